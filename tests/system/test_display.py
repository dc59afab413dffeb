"""The display draws what the tracker used, and its controls do what they say."""

import statistics

import pytest
from processes import until
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from test_pages import browser, chromium, firefox, simulate  # noqa: F401

# For each track that is no looper: how far its first and last used clusters lie from its ends.
END_DISTANCES = """const {tracks, clusters: {xyz, flags, cmPerUnit}} = display.event;
    const distance = ({x, y, z}, at) => Math.hypot(...[x, y, z].map((cm, i) => cm - xyz[3 * at + i] * cmPerUnit));
    return tracks.filter((track) => !(track.flags & 2) && flags[track.from] & flags[track.to - 1] & 1)
        .flatMap(({first, last, from, to}) => [distance(first, from), distance(last, to - 1)]);"""


def write_distortions(path):
    """Some cm in each direction, which differ between the sides and grow with the drift."""
    rows = [f"{sign},{r},{phi},{sign * height},{(2 + sign) * drift * r / 250},{sign * 2 * drift},{sign * drift}"
            for sign in (1, -1) for r in (80, 260) for phi in (0, 3.14159265)
            for height, drift in ((0, 1), (250, 0))]
    path.write_text("\n".join(["side,r,phi,z,dr,drphi,dz", *rows, ""]))


def assert_tracks_lie_on_their_clusters(page):
    distances = page.js(END_DISTANCES)
    assert len(distances) > 40 and statistics.quantiles(distances, n=10)[-1] < 0.6


@pytest.fixture
def page(tpctrack, tmp_path, browser):  # noqa: F811
    simulate(tpctrack)
    tpctrack("display", "tracks.tpc", "--events", "events.tpc", "-o", "event.html")
    browser.open(tmp_path / "event.html")
    yield browser
    browser.check()


def softest_track(page):
    return page.js("return display.byPt[0].index")


def click_on(page, number):
    """On the track's last point in the end view."""
    place = page.js("""const view = display.views[0], {left, top, scale} = view.projection();
        const {x, y} = display.event.tracks[arguments[0]].last, box = view.canvas.getBoundingClientRect();
        return [box.left + left + scale * x, box.top + top - scale * y].map(Math.round);""", number)
    actions = ActionChains(page.driver, duration=0)
    actions.w3c_actions.pointer_action.move_to_location(*place)
    actions.click().perform()


def turn_wheel(page, pixels, actions=None):
    actions = actions or ActionChains(page.driver, duration=0)
    actions.scroll_from_origin(ScrollOrigin.from_element(page.find(".view canvas")), 0, pixels).perform()


def zoom(page):
    return page.js("return display.views[0].camera.zoom")


@pytest.mark.parametrize("conditions, options", [
    ("z_offset = [5, -5]", []),
    ("drift_scale = [1.03, 0.97]", []),
    ("distortions = 'map.csv'", []),
    ("distortions = 'map.csv'\nz_offset = [2, 3]\ndrift_scale = [1.02, 1.01]", ["--drift", 0.4]),
])
def test_clusters_are_drawn_where_the_tracker_took_them_to_be(
        tpctrack, tmp_path, browser, conditions, options):  # noqa: F811
    write_distortions(tmp_path / "map.csv")
    (tmp_path / "run.toml").write_text(f"[conditions]\n{conditions}\n")
    simulate(tpctrack, "--config", "run.toml", *options)
    tpctrack("display", "tracks.tpc", "--events", "events.tpc", "-o", "event.html")
    browser.open(tmp_path / "event.html")
    assert_tracks_lie_on_their_clusters(browser)
    browser.check()


def test_clusters_are_drawn_with_the_conditions_of_their_own_event(tpctrack, tmp_path, browser):  # noqa: F811
    write_distortions(tmp_path / "map.csv")
    (tmp_path / "conditions.csv").write_text("first_event,drift_velocity,distortions\n1,0.41,map.csv\n")
    tpctrack("simulate", "--events", 2, "--multiplicity", 20, "--drift", 0.4, "-o", "events.tpc")
    tpctrack("reco", "events.tpc", "--conditions", "conditions.csv", "-o", "tracks.tpc")
    for event in 0, 1:
        tpctrack("display", "tracks.tpc", "--events", "events.tpc", "--event", event, "-o", "event.html")
        browser.open(tmp_path / "event.html")
        assert_tracks_lie_on_their_clusters(browser)


def assert_controls_and_picture_agree(page):
    """By the page's text alone, since Firefox shows a test none of its variables."""
    assert (page.find("#minPt").get_property("value") == "0") == (page.text("#minPtText") == "any")
    assert page.find("#lines").is_selected() == (page.text("#shown") != "0 tracks shown")
    assert (page.find("#track-number").get_property("value") == "") == ("Click a track" in page.text("#track"))


def leave_and_come_back(page, elsewhere):
    elsewhere.write_text("<p>elsewhere")

    def leave_and_press_back():
        page.driver.get(elsewhere.as_uri())
        page.driver.back()

    for come_back in leave_and_press_back, page.driver.refresh:
        page.find("#reset-all").click()
        page.find("#minPt").send_keys(Keys.RIGHT * 3)
        page.find("#lines").click()
        page.find("#trackClusters").click()
        page.find("#track-number").send_keys("3")
        assert_controls_and_picture_agree(page)
        come_back()
        until(lambda: page.js("return document.readyState") == "complete")
        assert_controls_and_picture_agree(page)


def test_controls_and_picture_agree_after_back_and_reload(page, tmp_path):
    leave_and_come_back(page, tmp_path / "elsewhere.html")


def test_controls_and_picture_agree_after_back_and_reload_in_firefox(tpctrack, tmp_path, firefox):  # noqa: F811
    tpctrack("simulate", "--events", 1, "-o", "events.tpc")
    tpctrack("display", "events.tpc", "-o", "event.html")
    firefox.open(tmp_path / "event.html")
    leave_and_come_back(firefox, tmp_path / "elsewhere.html")


def test_a_track_that_is_absent_or_hidden_is_said_to_be(page):
    count, soft, field = page.js("return display.event.trackCount"), softest_track(page), page.find("#track-number")
    for typed in count, -1, 1.5, "e":
        field.send_keys(str(typed))
        assert page.text("#track") == f"There is no such track. They go from 0 to {count - 1}."
        field.send_keys(Keys.BACKSPACE * 5)
    field.send_keys(str(soft))
    assert "pt" in page.pairs("#track tr")
    page.find("#minPt").send_keys(Keys.RIGHT * 5)
    assert page.text("#track") == f"Track {soft} is hidden by the cuts."
    assert page.js("return display.views.every((view) => !view.selected)")
    page.find("#minPt").send_keys(Keys.HOME)
    assert "pt" in page.pairs("#track tr")


def test_with_everything_unticked_no_track_is_shown_or_clicked(page):
    everything = page.text("#shown")
    page.find("#lines").click()
    click_on(page, 0)
    assert page.text("#shown") == everything and page.pairs("#track tr")
    page.find("#trackClusters").click()
    page.find("#freeClusters").click()
    click_on(page, 0)
    assert page.text("#shown") == "0 tracks shown" and not page.pairs("#track tr")


def test_zero_resets_the_zoom_of_the_wheel_and_a_button_the_cuts_too(page):
    everything = page.text("#shown")
    page.find("#track-number").send_keys("1")
    turn_wheel(page, -500)
    until(lambda: zoom(page) > 2)
    ActionChains(page.driver).send_keys("0").perform()
    assert zoom(page) == 1 and page.find("#track-number").get_property("value") == "1"
    turn_wheel(page, -500)
    until(lambda: zoom(page) > 2)
    page.find("#minPt").send_keys(Keys.RIGHT * 5)
    page.find("#freeClusters").click()
    assert page.text("#shown") != everything
    page.find("#reset-all").click()
    assert (zoom(page), page.text("#shown"), page.text("#minPtText")) == (1, everything, "any")
    assert page.find("#freeClusters").is_selected() and not page.pairs("#track tr")


@pytest.mark.parametrize("width", [400, 900])
def test_a_narrow_window_scrolls_and_keeps_a_clicked_track_in_sight(page, width):
    page.resize(width, 800)
    assert page.js("return document.documentElement.scrollWidth") <= width
    click_on(page, page.js("return display.event.tracks.find(({last}) => last.y > 100).index"))
    rows = page.js("return [...document.querySelectorAll('#track tr')].map((row) => row.getBoundingClientRect())")
    assert len(rows) > 10 and all(0 < row["top"] and row["bottom"] < 800 and row["right"] <= width for row in rows)
    if width > 400:
        assert max(row["height"] for row in rows) < 1.5 * min(row["height"] for row in rows), "a value wraps"
    page.find(".view canvas").send_keys(Keys.ESCAPE)
    turn_wheel(page, -500, ActionChains(page.driver, duration=0).key_down(Keys.CONTROL))
    ActionChains(page.driver).key_up(Keys.CONTROL).perform()
    zoomed = until(lambda: zoom(page) > 2 and zoom(page))
    before = page.js("return scrollY")
    turn_wheel(page, 200)
    until(lambda: page.js("return scrollY") > before)
    assert zoom(page) == zoomed


@pytest.mark.parametrize("carried, words", [("tracks", "carries no cluster_lists"),
                                            ("slice_outputs", "carries no tracks")])
def test_what_the_recording_lacks_is_named(tpctrack, tmp_path, browser, carried, words):  # noqa: F811
    simulate(tpctrack)
    tpctrack("reco", "events.tpc", "--carry", carried, "-o", "lean.tpc")
    tpctrack("display", "lean.tpc", "--events", "events.tpc", "-o", "event.html")
    browser.open(tmp_path / "event.html")
    assert words in browser.text("#event-caption") and "on no track" not in browser.text()
    browser.check()
