"""The three pages, in a real browser."""

import cmath
import csv
import json
import shutil
import statistics
import sys

import pytest
from conftest import ROOT
from peers import SimpleConsumer, SimpleSender, all_blocks, block, read_recording
from processes import free_endpoint, until
from recordings import as_first_release, rewrite_results
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from tpctrack.v1 import envelope_pb2

sys.path.append(str(ROOT / "scripts"))
from browser import start_chromium, start_firefox  # noqa: E402

MARKUP = "<!--<script><img src=x onerror=window.ran=1>&amp;{{dom.js}}\"'"
# With a folder in it, a path can close the element that holds the page's data.
MARKUP_PATH = "</script>" + MARKUP


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def js(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def open(self, path):
        self.driver.get(path.as_uri())
        self.settle()

    def settle(self):
        until(lambda: self.js("return typeof display === 'undefined' || display.views.every((view) => view.settled)"))

    def resize(self, width, height):
        """The page's own size, which may be below the least that a window can have."""
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
        self.settle()

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def text(self, selector="body"):
        return self.js("return document.querySelector(arguments[0]).innerText", selector)

    def pairs(self, selector):
        """The rows of a table, or tiles, by their first parts."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .map((node) => [...node.children].map((child) => child.innerText))"""
        return {first: rest[0] for first, *rest in self.js(script, selector)}

    def coloured_pixels(self, index=0):
        """Those that are far from grey."""
        return self.js("""const canvas = document.querySelectorAll('.view canvas')[arguments[0]];
            const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
            let count = 0;
            for (let i = 0; i < data.length; i += 4) {
              count += Math.max(data[i], data[i + 1], data[i + 2]) - Math.min(data[i], data[i + 1], data[i + 2]) > 100;
            }
            return count;""", index)

    def check(self):
        """No script failed, nothing was refused or injected, and no number is missing."""
        assert [line for line in self.driver.get_log("browser") if line["level"] == "SEVERE"] == []
        assert self.js("return [window.ran, document.images.length]") == [None, 0]
        assert not any(word in self.text() for word in ("NaN", "undefined", "null", "[object"))


@pytest.fixture(scope="module")
def chromium():
    with start_chromium() as driver:
        yield driver


@pytest.fixture
def firefox():
    if not (shutil.which("firefox-esr") and shutil.which("geckodriver")):
        pytest.skip("needs firefox-esr and geckodriver")
    with start_firefox() as driver:
        yield Browser(driver)


@pytest.fixture
def browser(chromium):
    yield Browser(chromium)
    chromium.get("about:blank")
    chromium.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    chromium.get_log("browser")


def rows_of(path):
    with open(path) as file:
        return [{name: float(value) for name, value in row.items()} for row in csv.DictReader(file)]


def simulate(tpctrack, *options, events=1, multiplicity=20):
    tpctrack("simulate", "--events", events, "--multiplicity", multiplicity, *options, "-o", "events.tpc")
    tpctrack("reco", "events.tpc", "-o", "tracks.tpc")


def test_a_click_gives_the_track_under_it_after_zoom_and_pan(tpctrack, tmp_path, browser):
    simulate(tpctrack, events=2)
    tpctrack("export", "tracks.tpc", "--csv", ".")
    tpctrack("display", "tracks.tpc", "--events", "events.tpc", "--event", 1, "-o", "event.html")
    tracks = [row for row in rows_of(tmp_path / "tracks.csv") if row["event"] == 1]
    browser.open(tmp_path / "event.html")
    assert "event 1 " in browser.text("#event-caption") and f"{len(tracks)} tracks" in browser.text("#event-caption")
    assert browser.coloured_pixels(0) > 1000 and browser.coloured_pixels(1) > 1000

    track = min(tracks, key=lambda row: abs(row["q_over_pt"]))
    point = complex(track["last_x"], track["last_y"]) * cmath.rect(1, track["last_alpha"])
    canvas = browser.find(".view canvas")
    scale = browser.js("return display.views[0].projection().scale")
    right, down = round(scale * point.real), round(-scale * point.imag)
    actions = ActionChains(browser.driver, duration=0)
    actions.scroll_from_origin(ScrollOrigin.from_element(canvas, right, down), 0, -1000).perform()
    until(lambda: browser.js("return display.views[0].projection().scale") > 2 * scale)
    actions.move_to_element_with_offset(canvas, right, down).click_and_hold()
    actions.move_by_offset(40, -30).release().perform()
    assert not browser.pairs("#track tr"), "a drag is no click"
    view = browser.js("return display.views[0].projection()")
    right_now = view["left"] + view["scale"] * point.real - canvas.size["width"] / 2
    down_now = view["top"] - view["scale"] * point.imag - canvas.size["height"] / 2
    # The pointer lay within a pixel or two of the point before the zoom.
    assert (right_now, down_now) == pytest.approx((right + 40, down - 30), abs=2 * view["scale"] / scale)
    actions.move_to_element_with_offset(canvas, round(right_now), round(down_now)).click().perform()
    shown = browser.pairs("#track tr")
    assert browser.find("#track-number").get_property("value") == str(int(track["track"]))
    assert float(shown["pt"].split()[0]) == pytest.approx(1 / abs(track["q_over_pt"]), rel=0.005)
    assert shown["charge"] == ("+" if track["q_over_pt"] > 0 else "−")
    assert shown["χ² / ndf"] == f"{track['chi2']:.1f} / {track['ndf']:.0f}"
    assert shown["clusters"] == f"{track['clusters']:.0f}, {(track['ndf'] + 5) / 2:.0f} used"
    assert shown["σ y, σ z"] == f"{10 * track['sigma_y']:.2f}, {10 * track['sigma_z']:.2f} mm"

    canvas.send_keys(Keys.ESCAPE, "0")
    browser.find("#minPt").send_keys(Keys.RIGHT * 5)
    assert browser.text("#shown") == f"{sum(abs(row['q_over_pt']) <= 2 for row in tracks)} tracks shown"
    for name in ("#lines", "#trackClusters"):
        browser.settle()
        assert browser.coloured_pixels() > 100
        browser.find(name).click()
    browser.settle()
    assert browser.coloured_pixels() == 0
    browser.check()


@pytest.mark.parametrize("bz", [0.5, -0.2, 0])
def test_tracks_are_drawn_through_their_clusters(tpctrack, tmp_path, browser, bz):
    tpctrack("simulate", "--events", 1, "--multiplicity", 60, "--bz", bz, "-o", "events.tpc")
    tpctrack("display", "events.tpc", "-o", "event.html")
    browser.open(tmp_path / "event.html")
    distances = browser.js("""const {tracks, clusters: {xyz, cmPerUnit}} = display.event;
        return tracks.map(({path, from, to, flags}) => {
          const point = range(3).map((i) => xyz[3 * (from + to >> 1) + i] * cmPerUnit);
          const dot = (a, b) => sum(a.map((value, i) => value * b[i]));
          return [flags & 2, Math.min(...range(path.length / 3 - 1).map((step) => {
            const along = range(3).map((i) => path[3 * step + 3 + i] - path[3 * step + i]);
            const off = range(3).map((i) => point[i] - path[3 * step + i]);
            const share = clamp(dot(off, along) / dot(along, along), 0, 1);
            return Math.hypot(...off.map((value, i) => value - share * along[i]));
          }))];
        });""")
    plain = [cm for looper, cm in distances if not looper]
    assert len(plain) > 100 and statistics.quantiles(plain, n=20)[-1] < 1
    assert bz <= 0 or statistics.median(cm for looper, cm in distances if looper) < 3
    browser.find("#track-number").send_keys("3")
    assert ("pt" in browser.pairs("#track tr")) == (bz != 0)
    browser.check()


def test_a_collision_can_be_chosen_with_its_tracks(tpctrack, tmp_path, browser):
    simulate(tpctrack)
    tpctrack("export", "tracks.tpc", "--csv", ".")
    tracks, collision = rows_of(tmp_path / "tracks.csv"), rows_of(tmp_path / "collisions.csv")[0]
    tpctrack("display", "tracks.tpc", "-o", "event.html")
    browser.open(tmp_path / "event.html")
    assert "1 collision" in browser.text("#event-caption")
    for index in -1, 0:
        Select(browser.find("#collision")).select_by_value(str(index))
        assert browser.text("#shown").split()[0] == str(sum(track["collision"] == index for track in tracks))
    z = browser.pairs("#collision-details tr")["z"].replace("−", "-").split()
    assert (float(z[0]), float(z[2])) == pytest.approx((collision["z"], collision["sigma_z"]), abs=0.01)
    track = next(track for track in tracks if track["collision"] == 0)
    browser.find("#track-number").send_keys(f"{track['track']:.0f}")
    shown = browser.pairs("#track tr")
    assert (shown["collision"], shown["pt at the beam"]) == ("0", f"{abs(complex(track['px'], track['py'])):.3f} GeV")
    start = browser.js("return [...display.views[0].selected.stem.subarray(0, 3)]")
    assert start == pytest.approx([collision[axis] for axis in "xyz"], abs=5 * track["sigma_dca_xy"] + 1)
    browser.find("#byCollision").click()
    browser.settle()
    browser.check()


def test_results_of_the_first_release_show_no_collisions(tpctrack, tmp_path, browser):
    simulate(tpctrack)
    rewrite_results(tmp_path / "tracks.tpc", tmp_path / "old.tpc", as_first_release)
    tpctrack("display", "old.tpc", "-o", "event.html")
    browser.open(tmp_path / "event.html")
    browser.find("#track-number").send_keys("3")
    assert "pt" in browser.pairs("#track tr") and not any(word in browser.text() for word in ("collision", "beam"))
    browser.check()
    figures = json.loads(tpctrack("qa", "old.tpc", "--events", "events.tpc", "--report", "qa.html", "--json").stdout)
    assert not any(value for part in ("beam", "collisions", "residuals") for value in figures[part].values())
    browser.open(tmp_path / "qa.html")
    assert not {"At the beam line", "Collisions", "Residuals"} & set(browser.text().splitlines())
    browser.check()


def test_the_outline_has_circular_rows_one_side_and_the_first_slices_angle(tpctrack, tmp_path, browser):
    (tmp_path / "odd.toml").write_text("[detector]\nfile = 'sphenix-like'\nsides = 1\nfirst_slice_angle = -15.0\n")
    simulate(tpctrack, "--config", "odd.toml")
    tpctrack("display", "events.tpc", "-o", "event.html")
    browser.open(tmp_path / "event.html")
    end, side = browser.js("return display.views.map(({kind}) => kind.outline(display.event.detector, 0))")
    corners = [complex(*point) for point in end["lines"][0]]
    assert len(corners) > 20 and len({round(abs(point), 3) for point in corners}) == 2
    assert max(map(cmath.phase, corners)) == pytest.approx(cmath.pi / 12) == -min(map(cmath.phase, corners))
    assert {z for line in side["lines"] for z, _ in line} == {0, 105} and not browser.find("#side").is_displayed()
    browser.check()
    tpctrack("qa", "tracks.tpc", "--events", "events.tpc", "--report", "qa.html")
    browser.open(tmp_path / "qa.html")
    assert len(browser.js("return pageData().occupancy.slices")) == 12
    browser.check()


def test_a_recording_with_settings_of_another_build_is_drawn(tpctrack, tmp_path, chain):
    tpctrack("simulate", "--events", 1, "-o", "events.tpc")
    recorder = chain.record("bind:" + (endpoint := free_endpoint()))
    sender = SimpleSender(endpoint)
    for head, body in read_recording(tmp_path / "events.tpc"):
        if head.topic == envelope_pb2.TOPIC_RUN_START:
            assert b"events_in_flight" in body
            body = body.replace(b"events_in_flight", b"key_of_the_past_").replace(b"alice-run2", b"recorded-1")
        sender.socket.send_multipart([head.SerializeToString(), body])
    recorder.ends()
    tpctrack("display", "chain.tpc", "-o", "event.html")
    assert '"name":"recorded-1"' in (tmp_path / "event.html").read_text()


def test_what_cannot_be_drawn_or_written_is_named(tpctrack):
    simulate(tpctrack, events=3, multiplicity=5)
    tpctrack("simulate", "--events", 3, "--seed", 2, "-o", "other.tpc")
    for arguments, status, message in (
        (["display", "tracks.tpc", "--event", 7, "-o", "x"], 1, "no event 7; it goes from event 0 of run 1 to event 2"),
        (["display", "tracks.tpc", "--run", 7, "-o", "x"], 1, "no event of run 7"),
        (["display", "tracks.tpc", "--events", "other.tpc", "-o", "x"], 1, "other events"),
        (["display", "tracks.tpc", "-o", "/dev/full"], 1, "cannot write /dev/full"),
        (["display", "tracks.tpc", "--events", "events.tpc", "-o", "events.tpc"], 2, "would destroy it"),
        (["qa", "tracks.tpc", "--report", "tracks.tpc"], 2, "would destroy it"),
        (["qa", "tracks.tpc", "--report", "absent/x"], 1, "cannot write absent/x"),
        (["qa", "events.tpc", "--report", "x"], 1, "not tracked"),
    ):
        assert message in tpctrack(*arguments, status=status).stderr


def test_the_report_shows_the_figures_that_qa_prints(tpctrack, tmp_path, browser):
    simulate(tpctrack, events=4, multiplicity=100)
    tpctrack("reco", "events.tpc", "--residuals", "-o", "tracks.tpc")
    call = ["qa", "tracks.tpc", "--events", "events.tpc", "--json"]
    figures = json.loads(tpctrack(*call).stdout)
    assert json.loads(tpctrack(*call, "--report", "qa.html").stdout) == figures
    browser.open(tmp_path / "qa.html")
    tiles = browser.pairs(".tiles .card")
    assert tiles["primaries found"] == f"{figures['primary']['efficiency_percent']:.2f}%"
    assert tiles["fakes"] == f"{figures['fake_percent']:.2f}%"
    assert f"Pull of q/pt: width {figures['pull']['q_over_pt']:.2f}" in browser.text()
    assert f"Pull of DCA z: width {figures['beam']['pull_z']:.2f}" in browser.text()
    assert browser.pairs("#collision-figures tr")["found"] == f"{figures['collisions']['found_percent']:.2f}%"
    assert f"width {figures['residuals']['pull_y']:.2f}" in browser.text() and "Mean by pad row" in browser.text()
    assert "nothing to show" not in browser.text() and "occupancy:" not in browser.text()
    data = browser.js("return pageData()")
    for curve in ("pt", "azimuth"):
        assert sum(part["primary.findable"] for part in data["truth"][curve]["bins"]) == figures["primary"]["findable"]
    for name in ("pt", "eta", "phi", "clusters", "chi2"):
        assert sum(data[name]["counts"]) + data[name]["outside"] == figures["tracks"]
    browser.check()


def test_a_dead_slice_stands_out_without_truth(tpctrack, tmp_path, browser):
    (tmp_path / "dead.toml").write_text("[conditions]\ndead_slices = [22]\n")
    (tmp_path / "unaware.toml").write_text(unaware := "[conditions]\ndead_slices = []\n")
    (tmp_path / "lean.toml").write_text(unaware + '[daemon]\ncarries = ["tracks"]\n')
    simulate(tpctrack, "--no-truth", "--config", "dead.toml", events=4, multiplicity=150)
    tpctrack("reco", "events.tpc", "--config", "lean.toml", "-o", "lean.tpc")
    tpctrack("reco", "events.tpc", "--config", "unaware.toml", "-o", "tracks.tpc")
    tpctrack("reco", "events.tpc", "-o", "known.tpc")
    for source, low, text in (
        (["tracks.tpc", "--events", "events.tpc"], 1, "Low occupancy: slice 22 (0% of the median)."),
        (["tracks.tpc"], 1, None),
        (["lean.tpc"], 1, None),
        (["known.tpc"], 0, "Dead by the configuration: slice 22."),
    ):
        slices = json.loads(tpctrack("qa", *source, "--report", "qa.html", "--json").stdout)["slices"]
        assert slices == {"low": low, "high": 0, "not_judged": 0}
        if text:
            browser.open(tmp_path / "qa.html")
            assert browser.text(".notice") == text and "Efficiency by" not in browser.text()
    browser.check()


def test_names_stay_text_on_pages_of_next_to_nothing(tpctrack, tmp_path, browser):
    (tmp_path / "odd.toml").write_text(f"[detector]\nname = {json.dumps(MARKUP_PATH)}\n")
    (tmp_path / "<").mkdir()
    tpctrack("simulate", "--events", 1, "--multiplicity", 0, "--bz", 0, "-o", "events.tpc")
    tpctrack("reco", "events.tpc", "--config", "odd.toml", "-o", MARKUP_PATH)
    for call, words in ((["display", MARKUP_PATH, "-o"], "0 tracks"), (["qa", MARKUP_PATH, "--report"], "too few")):
        tpctrack(*call, "page.html")
        browser.open(tmp_path / "page.html")
        assert browser.text().count(MARKUP_PATH) == 2 and MARKUP_PATH in browser.driver.title
        assert words in browser.text()
        browser.check()


def test_the_daemon_shows_its_run_its_errors_and_its_latest_event(chain, browser):
    daemon = chain.serve("--keep-clusters", "--control", "tcp://127.0.0.1:*",
                         more=f"[detector]\nname = {json.dumps(MARKUP_PATH)}\n")
    browser.driver.get(f"http://{daemon.http}/")
    until(lambda: browser.pairs(".tiles .card").get("state") == "serving")
    assert "None yet" in browser.text("#noEvent") and MARKUP_PATH in browser.text("#origin")

    sender, consumer = SimpleSender(daemon.input), SimpleConsumer(daemon.output)
    sender.send_event(5, all_blocks(60))
    sender.send_event(2**63 + 1, all_blocks(60, but=[4]) + [block(4, 1, row=[999])])
    summary = [consumer.result() for _ in range(2)][1][1].summary
    (chain.folder / daemon.args[daemon.args.index("--config") + 1]).write_text(f"{json.dumps(MARKUP_PATH)} = 1\n")
    daemon.ctl("pause")
    daemon.ctl("reload", status=2)
    until(lambda: f"Run 3, event {2**63 + 1}" in browser.text("#event-caption") and "paused" in browser.text("#tiles"))
    caption = f"{summary.clusters:,} clusters · {summary.tracks} tracks · 1 collision · refusals: 1"
    assert caption in browser.text("#event-caption")
    until(lambda: browser.coloured_pixels() > 500 and "<!--<script><img src=x" in browser.text("#problems"))
    tiles = browser.pairs(".tiles .card")
    assert (tiles["run"], tiles["events"]) == ("3", "2")
    latency = browser.js("return new Interval(page.samples[0], page.samples.at(-1)).meanMs('event_latency_seconds')")
    assert latency == pytest.approx(1000 * daemon.metrics()["event_latency_seconds_sum"] / 2)
    assert browser.pairs("#tables tr")["refused: bad value"] == "1" and "999" in browser.text("#problems")
    browser.check()

    assert daemon.get("/", data=b"", method="POST")[0] == 405
    daemon.stop()
    until(lambda: "No answer from the daemon" in browser.text("#notices"))


def test_a_dispatcher_shows_its_workers_and_their_tracks(chain, browser):
    dispatcher = chain.dispatch([chain.serve()])
    sender, consumer = SimpleSender(dispatcher.input), SimpleConsumer(dispatcher.output)
    sender.send_event(5, all_blocks(60))
    tracks = consumer.result()[1].summary.tracks
    browser.driver.get(f"http://{dispatcher.http}/")
    until(lambda: f"carries no clusters · {tracks} tracks" in browser.text("#event-caption"))
    assert browser.pairs("#tables tr")["worker 0"].startswith("ready")
    browser.check()


def test_the_daemon_draws_only_when_asked_and_thins_a_large_event(tpctrack, chain):
    tpctrack("simulate", "--events", 1, "--multiplicity", 1200, "--no-truth", "-o", "events.tpc")
    daemon = chain.serve("--keep-clusters")
    recorder = chain.record(daemon.output)
    chain.replay(daemon.input).ends()
    recorder.ends()
    assert daemon.get("/page/event.json") == (200, "null")
    until(lambda: json.loads(daemon.get("/page/status.json")[1])["picture"] == 1)
    text = daemon.get("/page/event.json")[1]
    assert len(text) < 4 << 20 and json.loads(text)["every"] == 2
    assert json.loads(text)["clusterCount"] == daemon.metrics()["clusters_total"]
