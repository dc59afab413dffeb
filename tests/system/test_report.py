"""The page of `qa --report` says what the figures are, and what they cannot be."""

import csv
import json
import re

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from test_pages import browser, chromium, simulate  # noqa: F401

WITH_TRUTH = ["qa", "tracks.tpc", "--events", "events.tpc"]


@pytest.fixture
def report(tpctrack, tmp_path, browser):  # noqa: F811
    """Opens the page of a call, and gives its figures."""

    def open_report(*call):
        figures = json.loads(tpctrack(*call, "--json", "--report", "qa.html").stdout)
        browser.open(tmp_path / "qa.html")
        browser.check()
        return figures

    return open_report


def figure(page, title):
    return page.driver.find_element(By.XPATH, f"//figure[h3 = '{title}']")


def test_a_dead_side_is_named(tpctrack, tmp_path, browser, report):  # noqa: F811
    tpctrack("simulate", "--events", 8, "--multiplicity", 130, "--no-truth", "-o", "whole.tpc")
    tpctrack("export", "whole.tpc", "--csv", ".")
    with open(tmp_path / "clusters.csv") as file:
        header, *rows = csv.reader(file)
    stray = next(row for row in rows if row[1] == "20")
    for survives, when in (
        (lambda row: row is stray, ""),
        (lambda row: row[1] == "20" or row is stray, ""),
        (lambda row: int(row[0]) < 5 and row[1] != "30", " in events 6 to 8 of the 8"),
    ):
        with open(tmp_path / "kept.csv", "w") as file:
            csv.writer(file).writerows([header, *(row for row in rows if int(row[1]) < 18 or survives(row))])
        tpctrack("import", "kept.csv", "--bz", 0.5, "-o", "events.tpc")
        tpctrack("reco", "events.tpc", "--carry", "tracks", "-o", "tracks.tpc")
        for call in WITH_TRUTH, WITH_TRUTH[:2]:
            figures = report(*call)
            assert (figures["sides"]["dead"], figures["slices"]["high"]) == (1, 0)
            assert browser.text(".notice").startswith(f"The side z < 0 is dead{when}:")
            assert "too few" not in browser.text()
    assert "Low occupancy: slice 30 (" in browser.text()
    tpctrack("reco", "whole.tpc", "-o", "tracks.tpc")
    assert report(*WITH_TRUTH[:2])["sides"]["dead"] == 0 and "is dead" not in browser.text()


def test_without_a_field_there_are_no_figures_by_pt(tpctrack, browser, report):  # noqa: F811
    simulate(tpctrack, "--bz", 0, events=2, multiplicity=100)
    figures = report(*WITH_TRUTH)
    assert all(part["fake_percent"] is None and part["primary"]["findable"] == 0 for part in figures["by_pt"])
    assert any(part["fake_percent"] is not None for part in figures["by_eta"])
    titles = browser.js("return [...document.querySelectorAll('h3, .tiles span')].map((node) => node.innerText)")
    assert "Fakes by η" in titles and not [title for title in titles if re.search(r"\bpt\b|momentum", title)]
    assert "no field" in browser.text() and "by pt" not in tpctrack(*WITH_TRUTH).stdout


def test_what_the_recording_lacks_is_named(tpctrack, browser, report):  # noqa: F811
    simulate(tpctrack)
    for carried, words in ("tracks", "its tracks list no clusters"), ("slice_outputs", "it carries no tracks"):
        tpctrack("reco", "events.tpc", "--carry", carried, "-o", "tracks.tpc")
        for more in [], ["--report", "qa.html"]:
            error = tpctrack(*WITH_TRUTH, *more, status=1).stderr
            assert words in error and "--carry tracks,cluster_lists" in error
    assert report(*WITH_TRUTH[:2])["events_without_tracks"] == 1
    assert "carries no tracks for 1 event" in browser.text() and "tracks in an event" not in browser.text()


def test_the_reports_bins_divide_those_that_qa_prints(tpctrack, browser, report):  # noqa: F811
    simulate(tpctrack, events=2, multiplicity=100)
    figures = report(*WITH_TRUTH)
    assert figures["slices"]["low"] == 0 == json.loads(tpctrack(*WITH_TRUTH, "--json").stdout)["slices"]["low"]
    for by in "pt", "eta":
        curve = browser.js("return pageData().truth[arguments[0]]", by)
        for printed in figures[f"by_{by}"]:
            within = curve["bins"][curve["edges"].index(printed["from"]):curve["edges"].index(printed["to"])]
            assert sum(part["tracks"] for part in within) == printed["tracks"]
            assert sum(part["primary.findable"] for part in within) == printed["primary"]["findable"]


def test_no_point_covers_another_and_pointer_and_keyboard_reach_each(tpctrack, browser, report):  # noqa: F811
    simulate(tpctrack, events=20, multiplicity=100)
    report(*WITH_TRUTH)
    chart = figure(browser, "Efficiency by azimuth")
    covered = browser.js("""arguments[0].scrollIntoView();
        return [...arguments[0].querySelectorAll('circle[data-series]')].map((point) => {
          const {x, y, width, height} = point.getBoundingClientRect();
          return [point.dataset.series, document.elementFromPoint(x + width / 2, y + height / 2) !== point];
        });""", chart)
    assert {series for series, _ in covered} == {"primary", "secondary", "soft"}
    assert not any(is_covered for _, is_covered in covered)
    readout, picture = chart.find_element(By.CLASS_NAME, "readout"), chart.find_element(By.TAG_NAME, "svg")
    point = chart.find_elements(By.CSS_SELECTOR, "circle[data-series=primary]")[1]
    ActionChains(browser.driver, duration=0).move_to_element(point).perform()
    assert readout.text.startswith("primary, 0.175 to 0.349: ")
    browser.js("arguments[0].focus()", picture)
    for keys, start in (Keys.HOME, "primary, 0 to"), (Keys.RIGHT * 2, "primary, 0.349 to"), (Keys.END, "soft, "):
        ActionChains(browser.driver).send_keys(keys).perform()
        assert readout.text.startswith(start)
    ActionChains(browser.driver).send_keys(Keys.TAB).perform()
    assert readout.text == "" and figure(browser, "Clones by pt").find_element(By.CLASS_NAME, "readout").text


def test_a_narrow_window_leaves_every_label_readable(tpctrack, browser, report):  # noqa: F811
    simulate(tpctrack, multiplicity=100)
    report(*WITH_TRUTH)
    for width in 400, 650, 900:
        browser.resize(width, 800)
        smallest = browser.js("""return Math.min(...[...document.querySelectorAll('figure svg')].map((picture) =>
            parseFloat(getComputedStyle(picture).fontSize) * picture.getScreenCTM().a));""")
        assert smallest >= 9 and browser.js("return document.documentElement.scrollWidth") <= width


def test_no_label_runs_into_another_and_counts_have_whole_ticks(tpctrack, browser, report):  # noqa: F811
    tpctrack("simulate", "--events", 4, "--multiplicity", 100, "-o", "events.tpc")
    tpctrack("reco", "events.tpc", "--residuals", "-o", "tracks.tpc")
    report(*WITH_TRUTH)
    # A text's box is some pixels higher than its letters.
    for width in 400, 900, 1400:
        browser.resize(width, 800)
        assert browser.js("""const meet = (a, b) =>
                a.left < b.right && b.left < a.right && a.top < b.bottom - 4 && b.top < a.bottom - 4;
            return [...document.querySelectorAll('figure svg')].filter((picture) => {
              const boxes = [...picture.querySelectorAll('text')].map((text) => text.getBoundingClientRect());
              return boxes.some((box, i) => boxes.slice(0, i).some((other) => meet(box, other)));
            }).map((picture) => picture.ariaLabel);""") == []
    ticks = figure(browser, "Along the beam").find_elements(By.CSS_SELECTOR, "text.end")
    assert ticks and all(tick.text.isdigit() for tick in ticks)
