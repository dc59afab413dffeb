"""tpctrack.Tracker, against `reco` and a daemon."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import BUILD
from distortion_maps import write_map
from frames import FRAME, contents, simulate_frames
from processes import PATIENCE
from tpctrack import CLUSTER, Client, DistortionMap, FlaggedEventWarning, Readout, Tracker, pads, read_recording

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
TWO_CLUSTERS = {"slice": [3, 3], "row": [0, 0], "x": [85.2, 85.2], "y": [0, 5], "z": [9, 9], "charge": [50, 50]}


@pytest.fixture
def simulate(tpctrack, tmp_path):
    def run(*options):
        tpctrack("simulate", "--events", 3, "--multiplicity", 20, "--no-truth", "-o", "events.tpc", *options)
        return list(read_recording(tmp_path / "events.tpc"))

    return run


@pytest.fixture
def reco(tpctrack, tmp_path):
    def run(*options):
        tpctrack("reco", "events.tpc", "-o", "tracks.tpc", *options)
        results = list(read_recording(tmp_path / "tracks.tpc"))
        assert all(len(result.tracks) > 10 for result in results)
        return list(map(contents, results))

    return run


def tracked(tracker, events, change=lambda clusters: clusters):
    return [contents(tracker.track(change(event.clusters), event.bz, event.readout)) for event in events]


def shuffled(clusters):
    return np.random.default_rng(1).permutation(clusters)


def columns_as(dtype):
    return lambda clusters: {name: clusters[name].astype(dtype(clusters[name])) for name in clusters.dtype.names}


@pytest.mark.parametrize("flags", [[], ["--flag-clusters"]])
def test_arrays_of_any_order_type_and_layout_give_the_result_of_reco(simulate, reco, flags):
    events, wanted, tracker = simulate(*flags), reco(), Tracker()
    assert ("readout_flags" in events[0].clusters.dtype.names) == bool(flags)
    for change in (lambda clusters: clusters, shuffled, lambda clusters: clusters[::-1], columns_as(lambda _: float),
                   columns_as(lambda column: column.dtype.newbyteorder(">")),
                   lambda clusters: {name: clusters[name].tolist() for name in clusters.dtype.names}):
        assert tracked(tracker, events, change) == wanted


def test_it_gives_what_a_client_does(simulate, chain):
    events, daemon, tracker = simulate(), chain.serve(), Tracker()
    without_ids = [event.clusters[list(CLUSTER.names[1:])] for event in events]
    with Client(daemon.input, daemon.output, timeout=PATIENCE) as client:
        for clusters in *without_ids, without_ids[0][:1], np.empty(0, CLUSTER):
            ours, theirs = tracker.track(clusters, -0.5), client.track(clusters, -0.5)
            assert (ours.run, ours.number, contents(ours)) == (theirs.run, theirs.number, contents(theirs))
    assert [tracker.track(TWO_CLUSTERS, 0, number=number).number for number in (70, None)] == [70, 71]


def test_each_option_is_that_of_reco(simulate, reco, tmp_path):
    events = simulate()
    (tmp_path / "mine.toml").write_text("conditions.z_offset = [1, -1]\n")
    (tmp_path / "field.csv").write_text("r,z,br,bz\n0,-260,0,0.98\n0,260,0,1\n260,-260,0,1\n260,260,0,1\n")
    write_map(tmp_path / "map.csv")
    results = [tracked(Tracker(), events)]
    for name, value in [("config", tmp_path / "mine.toml"), ("field_map", tmp_path / "field.csv"),
                        ("distortions", tmp_path / "map.csv"), ("backend", "cpu-scalar"), ("residuals", True)]:
        results.append(tracked(Tracker(**{name: value}), events))
        assert results[-1] == reco("--" + name.replace("_", "-"), *[value] * (value is not True)), name
    assert len(set(map(tuple, results))) == len(results)
    assert tracked(Tracker(threads=2), events) == results[0]
    assert Tracker(backend="cpu-scalar").backend == "cpu-scalar"

    events = simulate("--detector", "generic-12")
    assert tracked(Tracker("generic-12"), events) == reco()


def test_config_passes_on_what_a_recording_stores(tpctrack, simulate, reco, tmp_path):
    (tmp_path / "mine.toml").write_text("conditions.z_offset = [1, -1]\n")
    write_map(distortions := tmp_path / "map.csv")
    events = simulate("--detector", "alice-run3", "--config", "mine.toml", "--distortions", distortions)
    (stored := tmp_path / "stored.toml").write_text(tpctrack("config", "--recording", "events.tpc").stdout)
    assert tracked(Tracker(config=stored, distortions=distortions), events) == reco()


def test_time_frames_in_parts_give_the_result_of_reco(tpctrack, tmp_path, reco, monkeypatch):
    monkeypatch.setattr(pads, "CLUSTERS_PER_MESSAGE", 700)
    simulate_frames(tpctrack, "--no-truth")
    (tmp_path / "small.toml").write_text("daemon.max_message_bytes = 100000\n")
    frames = list(read_recording(tmp_path / "events.tpc"))
    assert tracked(Tracker(config=tmp_path / "small.toml"), frames, shuffled) == reco()


def test_changed_conditions_hold_from_the_next_event(simulate, reco, tmp_path):
    events, name = simulate("--drift", 0.5), write_map(tmp_path / "map.csv")
    distortions = DistortionMap(np.genfromtxt(tmp_path / name, delimiter=",", names=True))

    def tracks(tracker, readout=events[0].readout):
        return tracker.track(events[0].clusters, 0.5, readout).tracks.tobytes()

    tracker, from_file = Tracker(), Tracker(distortions=tmp_path / name)
    assert tracked(tracker, events) == reco()
    tracker.change_conditions(distortions=distortions)
    assert tracks(tracker) == tracks(from_file) == tracks(Tracker(distortions=distortions)) != tracks(Tracker())
    tracker.change_conditions(drift_velocity=0.49)
    assert tracks(tracker) == tracks(from_file, Readout(drift_velocity=0.49)) != tracks(from_file)


@pytest.mark.parametrize("change, message", [
    ({"slice": [3, 36]}, "cluster 1: slice is 36, outside 0 to 35"),
    ({"row": [0, 159]}, "cluster 1: row 159 is outside 0 to 158"),
    ({"row": [0, 1.5]}, "cluster 1: row is 1.5, not a whole number"),
    ({"y": [0, np.nan]}, "cluster 1: y is nan"),
    ({"y": np.float32([0, np.nan])}, "cluster 1: y is nan"),
    ({"z": [0, 1e6]}, "cluster 1: z is 1e.06"),
    ({"charge": [1, -1]}, "cluster 1: charge is -1"),
    ({"readout_flags": np.uint8([0, 4])}, "cluster 1: readout_flags is 4"),
    ({"x": np.ma.array([85, 85], mask=[0, 1])}, "cluster 1: x is masked"),
    ({"x": [1, 2, 3]}, "column x has 3 values, but slice has 2"),
    ({"x": ["1", "2"]}, "column x is not a plain row of numbers"),
    ({"x": [[1], [2, 3]]}, "column x is not a plain row of numbers"),
    ({"charge": None}, "lack the columns charge"),
])
def test_a_bad_column_is_named_and_the_tracker_goes_on(change, message):
    tracker = Tracker()
    with pytest.raises(ValueError, match=message):
        tracker.track({name: column for name, column in (TWO_CLUSTERS | change).items() if column is not None}, 0.5)
    assert tracker.track(TWO_CLUSTERS, 0.5).summary.clusters == 2


def test_what_is_no_table_is_named(simulate):
    event = simulate()[0]
    for clusters in event, event.clusters.tolist(), "events.tpc", None:
        for readout in None, FRAME:
            with pytest.raises(TypeError, match=f"or a data frame, not {type(clusters).__name__}"):
                Tracker().track(clusters, 0.5, readout)


def test_empty_columns_may_have_any_type():
    """Those of an empty data frame hold objects."""
    assert len(Tracker().track({name: np.empty(0, object) for name in TWO_CLUSTERS}, 0.5).tracks) == 0


def test_a_bad_field_readout_or_size_is_named():
    tracker, pad = Tracker(), {"slice": [0], "row": [0], "pad": [1], "time": [2000], "charge": [9]}
    too_many = np.broadcast_to(np.zeros(1, CLUSTER), 1 << 30)
    for arguments, message in [((TWO_CLUSTERS, 5000), "bz is 5000"), ((pad, 0.5, FRAME), "outside the frame"),
                               ((pad, 0.5, Readout()), "drift velocity"), ((too_many, 0.5), "and the limit is")]:
        with pytest.raises(ValueError, match=message):
            tracker.track(*arguments)


@pytest.mark.parametrize("options, message", [
    ({"detector": "alice-run9"}, "none of the built-in detectors: alice-run2"),
    ({"config": os.fsdecode(b"/absent\xb5.toml")}, "/absent.*toml: No such file"),
    ({"field_map": "/absent.csv"}, "/absent.csv"),
    ({"distortions": "/absent.csv"}, "/absent.csv"),
    ({"backend": "abacus"}, "abacus"),
    ({"threads": 0}, "threads is 0"),
])
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        Tracker(**options)


def test_a_flagged_event_is_given_with_a_warning():
    with pytest.warns(FlaggedEventWarning, match="event 0 is flagged: two clusters have the id 7"):
        assert Tracker().track(TWO_CLUSTERS | {"id": [7, 7]}, 0.5).summary.flags


@pytest.mark.parametrize("name", ["ID", "Readout Flags"])
def test_an_optional_column_in_another_spelling_is_named(name):
    columns = TWO_CLUSTERS | {name: [1, 2]}
    for clusters in columns, np.rec.fromarrays(columns.values(), names=list(columns)):
        with pytest.warns(UserWarning, match=f"the column {name} is passed over"):
            Tracker().track(clusters, 0.5)


def test_threads_may_share_a_tracker(simulate, reco):
    events, tracker = simulate(), Tracker()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: tracked(tracker, events, shuffled), range(8))) == [reco()] * 8


def test_threads_that_share_a_tracker_get_different_event_numbers(simulate):
    tracker = Tracker()
    event = simulate()[0]
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: tracker.track(event.clusters, event.bz).number, range(40))) == list(range(40))


@pytest.mark.parametrize("in_child", ["tracker = Tracker(threads=4)", "del tracker", "pass"])
def test_a_forked_process_may_drop_the_tracker_that_it_inherits(in_child):
    """As a pool's worker does that makes its own. The inherited one's threads are not there to be joined."""
    script = f"""
import os, signal, sys
from tpctrack import Tracker
tracker = Tracker(threads=4)
if os.fork() == 0:
    signal.alarm({int(PATIENCE)})
    tracker.track({TWO_CLUSTERS}, 0.5)
    {in_child}
else:
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    subprocess.run([sys.executable, "-B", "-c", script], env=os.environ | {"PYTHONPATH": str(BUILD / "python")},
                   check=True)


def test_other_threads_run_while_it_tracks(simulate):
    """Python is told never to take the GIL from a thread, so the other one runs only if track() gives it up."""
    clusters, tracker = simulate()[0].clusters, Tracker()
    may_run, has_run = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: may_run.wait() and has_run.set())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(PATIENCE)
    try:
        other.start()
        may_run.set()
        assert any(tracker.track(clusters, 0.5) and has_run.is_set() for _ in range(500))
    finally:
        sys.setswitchinterval(interval)
        other.join()
