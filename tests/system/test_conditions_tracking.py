"""Each event is tracked with its own drift velocity and map, whichever way it goes."""

import csv
import re

import pytest
from distortion_maps import write_map
from peers import read_recording, results_in
from recordings import END_MARK, FILE_HEADER, seal
from tpctrack.v1 import envelope_pb2, event_pb2

FORMS = {
    "positions": [],
    "pads": ["--drift", 0.516],
    "frames": ["--drift", 0.516, "--continuous", "--collisions", 3],
}
# The first event, the drift velocity and the map.
VERSIONS = [(0, None, None), (2, None, "weak.csv"), (4, 0.515, "strong.csv"), (6, 0.517, "weak.csv")]
EVENTS = 8


def with_velocity(path, velocity):
    """The recording, with another drift velocity in each event's readout."""
    records = []
    for head, body in read_recording(path):
        if head.topic == envelope_pb2.TOPIC_CLUSTERS and velocity:
            event = event_pb2.Event.FromString(body)
            event.readout.drift_velocity = velocity
            body = event.SerializeToString()
        records.append(seal(head.SerializeToString(), body))
    return FILE_HEADER + b"".join(records) + END_MARK


@pytest.fixture
def run(tpctrack, tmp_path):
    """Makes events.tpc and conditions.csv, and gives a function that reads a recording's tracks."""
    def run(form):
        tpctrack("simulate", "--events", EVENTS, "--multiplicity", 5, *FORMS[form], "-o", "events.tpc")
        write_map(tmp_path / "weak.csv", 0.2)
        write_map(tmp_path / "strong.csv", 0.5)
        with open(tmp_path / "conditions.csv", "w") as file:
            csv.writer(file).writerows([("first_event", "drift_velocity", "distortions"), *(
                (first, velocity if FORMS[form] else None, map) for first, velocity, map in VERSIONS[1:])])
        return tracks_in

    def tracks_in(name):
        results = sorted(results_in(tmp_path / name), key=lambda result: result[0].event)
        assert len(results) == EVENTS and all(one.summary.flags == 0 < one.summary.tracks for _, one in results)
        return [one.tracks for _, one in results]

    return run


@pytest.mark.parametrize("form, split", [*((form, False) for form in FORMS), ("positions", True), ("pads", True)])
def test_a_change_gives_the_tracks_of_a_run_that_had_those_conditions_throughout(tpctrack, tmp_path, run, form, split):
    def track(*arguments):
        if split:
            tpctrack("reco", *arguments, "--role", "slices", "--keep-clusters", "-o", "slices.tpc")
            arguments = "slices.tpc", "--role", "merge"
        tpctrack("reco", *arguments, "-o", "tracks.tpc")
        return tracks_in("tracks.tpc")

    tracks_in = run(form)
    changed = track("events.tpc", "--conditions", "conditions.csv")
    for first, velocity, map in VERSIONS:
        (tmp_path / "other.tpc").write_bytes(with_velocity(tmp_path / "events.tpc", velocity if FORMS[form] else None))
        steady = track("other.tpc", "--distortions", map or "")
        agree = [event for event in range(EVENTS) if steady[event] == changed[event]]
        assert agree == ([2, 3, 6, 7] if map == "weak.csv" and not FORMS[form] else [first, first + 1])


@pytest.mark.parametrize("form", FORMS)
def test_a_farm_and_the_recording_that_it_leaves_give_the_same_tracks(chain, tpctrack, run, form):
    tracks_in = run(form)
    tpctrack("reco", "events.tpc", "--conditions", "conditions.csv", "-o", "changed.tpc")
    farm = chain.dispatch([chain.serve("--keep-clusters") for _ in range(2)], "--keep-clusters")
    for file, options, output in ("events.tpc", ["--conditions", "conditions.csv"], "1.tpc"), ("1.tpc", [], "2.tpc"):
        recorder = chain.record(farm.output, file=output)
        chain.replay(farm.input, *options, file=file).ends()
        recorder.ends()
    tpctrack("reco", "2.tpc", "--distortions", "", "-o", "3.tpc")
    assert tracks_in("changed.tpc") == tracks_in("1.tpc") == tracks_in("2.tpc") == tracks_in("3.tpc")


@pytest.mark.parametrize("form", ["pads", "frames"])
def test_the_file_tools_go_by_an_events_own_conditions(tpctrack, tmp_path, run, form):
    def drawn(*arguments):
        tpctrack("display", *arguments, "--event", 5, "-o", "event.html")
        return re.search(r'"xyz":"[^"]{1000,}"', (tmp_path / "event.html").read_text())[0]

    run(form)
    tpctrack("reco", "events.tpc", "--conditions", "conditions.csv", "-o", "changed.tpc")
    (tmp_path / "other.tpc").write_bytes(with_velocity(tmp_path / "events.tpc", 0.515))
    assert drawn("changed.tpc", "--events", "events.tpc") == drawn("other.tpc", "--distortions", "strong.csv")
    assert drawn("other.tpc", "--distortions", "strong.csv") != drawn("other.tpc")

    tpctrack("reco", "events.tpc", "--conditions", "conditions.csv", "--keep-clusters", "-o", "kept.tpc")
    tpctrack("export", "kept.tpc", "--csv", "tables")
    rows = csv.DictReader((tmp_path / "tables/fields.csv").read_text().splitlines())
    assert [row["drift_velocity"] for row in rows] == ["0.516"] * 4 + ["0.515"] * 2 + ["0.517"] * 2
