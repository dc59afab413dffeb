"""What the tools and pages make of time frames' results."""

import csv
import json
import statistics

import numpy as np
import pytest
import tpctrack as module
from processes import until
from test_display import assert_tracks_lie_on_their_clusters, write_distortions
from test_pages import browser, chromium, rows_of  # noqa: F401

DRIFT_BINS = 250 / 0.516


def track_frame(tpctrack, *options, collisions=12):
    tpctrack("simulate", "--continuous", "--events", 1, "--collisions", collisions, "--multiplicity", 30, *options,
             "-o", "events.tpc")
    tpctrack("reco", "events.tpc", "-o", "tracks.tpc")
    tpctrack("export", "tracks.tpc", "--csv", ".")


@pytest.mark.parametrize("simulated, imported", [
    (["--continuous", "--collisions", 3], ["--continuous", "--drift", 0.516]),
    (["--drift", 0.4, "--flag-clusters"], ["--drift", 0.4]),
])
def test_exported_clusters_are_imported_as_the_same_blocks(tpctrack, tmp_path, simulated, imported):
    tpctrack("simulate", "--events", 2, *simulated, "-o", "events.tpc")
    tpctrack("export", "events.tpc", "--csv", ".")
    trigger = rows_of(tmp_path / "fields.csv")[0]["trigger_time"]
    tpctrack("import", "clusters.csv", "--truth", "truth.csv", "--particles", "particles.csv", "--bz", 0.5, *imported,
             *(["--trigger-time", trigger] if trigger else []), "-o", "again.tpc")
    first, again = ([(list(event.message.blocks), event.message.truth) for event in module.read_recording(path)]
                    for path in (tmp_path / "events.tpc", tmp_path / "again.tpc"))
    assert len(first) == 2 and first[0][0][0].pad_clusters and first == again


def test_python_and_the_tables_give_the_same_times(tpctrack, tmp_path):
    track_frame(tpctrack)
    frame, = module.read_recording(tmp_path / "tracks.tpc")
    for table, array, names in (
        ("tracks", frame.tracks, ["time", "sigma_time", "earliest_time", "latest_time"]),
        ("collisions", frame.collisions, ["time", "sigma_time"]),
        ("segments", frame.segments, ["time"]),
    ):
        with open(tmp_path / f"{table}.csv") as file:
            header, *rows = csv.reader(file)
        assert header[-len(names):] == names == list(array.dtype.names[-len(names):])
        exported = np.array(rows, np.float32)[:, -len(names):]
        assert exported.any() and (exported == np.column_stack([array[name] for name in names])).all()


def test_qa_judges_times_in_its_text_its_json_and_its_report(tpctrack, tmp_path, browser):  # noqa: F811
    track_frame(tpctrack)
    call = ["qa", "tracks.tpc", "--events", "events.tpc"]
    figures = json.loads(tpctrack(*call, "--json", "--report", "qa.html").stdout)
    time = figures["time"]
    assert time["tracks"] == figures["fit"]["tracks"] == sum(part["time"]["tracks"] for part in figures["by_pt"]) > 100
    assert time["within_2_bins_percent"] > 80 and figures["fit"]["z_resolution_mm"] < 2
    assert figures["collisions"]["findable"] == 12 and figures["collisions"]["found_percent"] > 80
    lines = [line.split() for line in tpctrack(*call).stdout.splitlines()]
    assert ["time.resolution_bins", f"{time['resolution_bins']:.3f}"] in lines
    browser.open(tmp_path / "qa.html")
    assert browser.pairs("#time-figures tr")["past 5 σ"] == f"{time['past_5_sigma_percent']:.2f}%"
    assert "σ time" in browser.pairs("#collision-figures tr")
    browser.check()


def test_the_display_shows_a_range_of_time_or_one_collision(tpctrack, tmp_path, browser):  # noqa: F811
    write_distortions(tmp_path / "map.csv")
    track_frame(tpctrack, "--distortions", "map.csv")
    tracks, collisions = rows_of(tmp_path / "tracks.csv"), rows_of(tmp_path / "collisions.csv")
    largest = max(collisions, key=lambda collision: collision["tracks"])
    start = np.floor(largest["time"] - np.ceil(DRIFT_BINS) / 2)
    for options, is_shown in (
        ([], lambda row: start <= row["time"] < start + np.ceil(DRIFT_BINS)),
        (["--from-time", 100, "--to-time", 900], lambda row: 100 <= row["time"] < 900),
        (["--collision", 5], lambda row: row["collision"] == 5),
    ):
        tpctrack("display", "tracks.tpc", "--events", "events.tpc", *options, "-o", "event.html")
        browser.open(tmp_path / "event.html")
        shown = browser.js("return [display.event.tracks, display.event.collisions].map((all) => all.map("
                           "({index}) => index))")
        assert shown == [[row[name] for row in rows if is_shown(row)]
                         for name, rows in (("track", tracks), ("collision", collisions))]
        assert_tracks_lie_on_their_clusters(browser)
        browser.check()
    assert f"as if made at bin {collisions[5]['time']:.1f}" in browser.text("#track")
    browser.find("#track-number").send_keys(str(shown[0][0]))
    assert float(browser.pairs("#track tr")["time"].split()[0]) == pytest.approx(collisions[5]["time"], abs=0.5)
    browser.find("#track-number").clear()
    browser.find("#track-number").send_keys(f"{next(row['track'] for row in tracks if not is_shown(row)):.0f}")
    assert "is not on this page" in browser.text("#track")


def test_clusters_on_no_track_are_drawn_at_the_chosen_time(tpctrack, tmp_path, browser):  # noqa: F811
    (tmp_path / "clusters.csv").write_text("event,slice,row,pad,time,charge\n" + "".join(
        f"0,{slice},0,30,{time},50\n" for slice, time in ((0, 900), (0, 1100), (0, 1600), (18, 1300))))
    tpctrack("import", "clusters.csv", "--bz", 0.5, "--continuous", "--drift", 0.5, "-o", "events.tpc")
    tpctrack("display", "events.tpc", "--from-time", 1000, "-o", "event.html")
    browser.open(tmp_path / "event.html")
    z = browser.js("const {xyz, cmPerUnit} = display.event.clusters; return [...xyz].map((v) => v * cmPerUnit)")[2::3]
    assert z == pytest.approx([200, -100], abs=0.01)


def test_a_choice_that_the_frame_does_not_have_is_named(tpctrack):
    track_frame(tpctrack, collisions=2)
    tpctrack("simulate", "--events", 1, "-o", "triggered.tpc")
    for arguments, words in (
        (["tracks.tpc", "--collision", 9], "and so no collision 9"),
        (["tracks.tpc", "--from-time", 90000], "no part of the frame"),
        (["tracks.tpc", "--from-time", 50, "--to-time", 40], "no part of the frame"),
        (["tracks.tpc", "--from-time", 50, "--collision", 0], "either a range of time or --collision"),
        (["triggered.tpc", "--collision", 0], "are for time frames"),
    ):
        assert words in tpctrack("display", *arguments, "-o", "event.html", status=2).stderr


def test_the_daemons_page_draws_a_part_of_a_frame(tpctrack, chain, browser):  # noqa: F811
    tpctrack("simulate", "--continuous", "--events", 1, "--collisions", 20, "--multiplicity", 30, "-o", "events.tpc")
    daemon = chain.serve("--keep-clusters")
    recorder = chain.record(daemon.output)
    chain.replay(daemon.input).ends()
    recorder.ends()
    browser.driver.get(f"http://{daemon.http}/")
    until(lambda: "a time frame of" in browser.text("#event-caption"))
    until(lambda: browser.coloured_pixels() > 500)
    times = browser.js("return page.display.event.tracks.map(({time}) => time)")
    assert max(times) - min(times) <= DRIFT_BINS + 1 and statistics.stdev(times) > 0
    browser.check()
