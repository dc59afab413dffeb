"""Pad clusters and time frames in the Python module and the C++ library."""

import subprocess

import numpy as np
import pytest
from conftest import BUILD
from distortion_maps import write_map
from frames import FRAME, simulate_frames
from peers import CuttingProxy
from processes import PATIENCE
from tpctrack import pads
from tpctrack.v1.envelope_pb2 import Envelope

import tpctrack as client


def reco(tpctrack, tmp_path, *options):
    tpctrack("reco", "events.tpc", "-o", "tracks.tpc", *options)
    return list(client.read_recording(tmp_path / "tracks.tpc"))


@pytest.mark.parametrize("kind", [["--continuous", "--flag-clusters"], ["--drift", 0.5]], ids=["frames", "triggered"])
def test_shuffled_clusters_in_parts_over_a_failing_link_give_the_tracks_of_reco(tpctrack, tmp_path, chain, monkeypatch,
                                                                                kind):
    monkeypatch.setattr(pads, "CLUSTERS_PER_MESSAGE", 700)
    tpctrack("simulate", "--events", 2, "--collisions", 3, "--multiplicity", 20, "-o", "events.tpc", *kind)
    daemon = chain.serve("--keep-clusters")
    proxy = CuttingProxy(daemon.input, [100_000], toward_target=True)
    with client.Client(proxy.endpoint, daemon.output, timeout=PATIENCE) as tracker:
        for event, wanted in zip(client.read_recording(tmp_path / "events.tpc"), reco(tpctrack, tmp_path), strict=True):
            result = tracker.track(np.random.default_rng(1).permutation(event.clusters), event.bz, event.readout)
            assert result.summary.flags == 0 and max(block.parts for block in result.message.blocks) > 1
            assert len(result.tracks) > 100 and result.message.tracks == wanted.message.tracks
            assert ("pad_flags" in result.clusters.dtype.names) == result.is_frame
            assert np.array_equal(np.sort(result.clusters, order="id"), np.sort(event.clusters, order="id"))
            place = result.clusters[["slice", "row", "time"]].tolist()
            assert place == sorted(place)
    assert not proxy.cut_after


def table(**changes):
    return {"slice": [2, 2, 2], "row": [5, 1, 1], "pad": [1.5, 2, 3.004], "time": [7, 900.25, 3], "charge": [9, 8.5, 7],
            **changes}


def sent(clusters, readout=FRAME):
    return client.Event(Envelope(), *pads.to_bodies(clusters, 0.5, readout, 36))


def test_values_are_rounded_to_their_steps_and_a_frame_gets_its_length():
    event = sent(table(), client.Readout(drift_velocity=0.5, continuous=True))
    assert event.clusters.dtype == client.PAD_CLUSTER and event.readout.frame_bins == 901
    assert event.clusters.tolist() == [(2, 2, 1, 3, 3, 7), (1, 2, 1, 2, 900.25, 9), (0, 2, 5, 1.5, 7, 9)]
    block = sent(table(id=[12, 11, 10])).message.blocks[2]
    assert (block.first_id, block.id) == (10, [])
    assert len(sent({name: [] for name in table()}).message.blocks) == 36


@pytest.mark.parametrize("change, cause", [
    ({"time": [1, -1, 1]}, "cluster 1: time is -1, not a number from 0 to 262143.984"),
    ({"time": [1, 1, 262144]}, "cluster 2: time is 262144"),
    ({"pad": [1, np.nan, 1]}, "cluster 1: pad is nan"),
    ({"charge": [70000, 1, 1]}, "cluster 0: charge is 70000"),
    ({"row": [1, 1.5, 1]}, "row is 1.5, not a whole number"),
    ({"slice": [1, 36, 1]}, "slice is 36, outside 0 to 35"),
    ({"pad_flags": [1, 16, 1]}, "pad_flags is 16"),
    ({"id": [1, 2]}, "column id has 2 values"),
])
def test_a_value_that_a_record_cannot_hold_is_named(change, cause):
    with pytest.raises(ValueError, match=cause):
        sent(table(**change))


def test_pad_clusters_without_a_readout_are_named(chain):
    with client.Client((daemon := chain.serve()).input, daemon.output, timeout=PATIENCE) as tracker:
        with pytest.raises(ValueError, match="clusters by pad and time need a readout"):
            tracker.track(table(), 0.5)
        assert tracker.track(table(), 0.5, FRAME).summary.flags == 0


def test_the_library_gives_a_frame_s_tracks_and_times_as_reco_does(tpctrack, tmp_path):
    simulate_frames(tpctrack, "--cut-tracks")
    event = next(client.read_recording(tmp_path / "events.tpc"))
    given = "\n".join(" ".join(map(str, cluster)) for cluster in event.clusters.tolist())

    def library(*options, bins=event.readout.frame_bins, status=0):
        done = subprocess.run([BUILD / "tests/library_user", "frame", "0.5", "0.516", str(bins), *options], input=given,
                              text=True, capture_output=True, cwd=tmp_path)
        assert done.returncode == status, done.stderr
        lines = [line.split() for line in done.stdout.splitlines()]
        return done.stderr or [np.array([words[1:] for words in lines if words[0] == kind], np.float32).tolist()
                               for kind in ("track", "collision")]

    def of_reco(*options):
        result = reco(tpctrack, tmp_path, *options)[0]
        tracks, collisions = result.tracks, result.collisions
        assert len(collisions) > 0 and 0 < np.count_nonzero(tracks["flags"] & 16) < len(tracks)
        times = [tracks[name] for name in ("time", "sigma_time", "earliest_time", "latest_time")]
        columns = [tracks["first"]["z"], *times, tracks["flags"] & 16 != 0, [ids[0] for ids in result.track_clusters]]
        return [np.transpose(columns).tolist(), [list(one) for one in collisions[["z", "time", "sigma_time"]].tolist()]]

    name = write_map(tmp_path / "map.csv")
    plain, corrected = of_reco(), of_reco("--distortions", name)
    assert plain != corrected
    assert library() == library(f"change={name}", "change=") == plain
    assert library(f"distortions={name}") == library(f"change={name}") == corrected
    assert "is outside the frame, which has 100 bins" in library(bins=100, status=1)
    assert "missing.csv" in library("change=missing.csv", status=1)
