"""Compact tracks round the covariances, lose nothing else, and are read wherever tracks are."""

import csv
import json

import numpy as np
import pytest
from frames import simulate_frames, split_into_parts
from peers import SimpleConsumer, Subscriber, read_recording, results_in
from processes import ANY_PORT
from recordings import rewrite_results

import tpctrack as client

COMPACT = ["--carry", "compact_tracks,cluster_lists"]
VARIANCES = [0, 2, 5, 9, 14]


def check_close(plain_file, compact_file):
    pairs = list(zip(client.read_recording(plain_file), client.read_recording(compact_file), strict=True))
    assert sum(len(plain.tracks) for plain, _ in pairs) > 20
    rows, columns = np.tril_indices(5)
    for plain, compact in pairs:
        for helix in "first", "last", "beam":
            exact, rounded = (event.tracks[helix]["covariance"].astype(float) for event in (plain, compact))
            sigmas = np.sqrt(exact[:, VARIANCES])
            close = np.abs(rounded - exact) <= 0.008 * sigmas[:, rows] * sigmas[:, columns]
            definite = np.linalg.eigvalsh(client.covariance_matrix(plain.tracks[helix]).astype(float))[:, 0] > 0
            assert close[:, VARIANCES].all() and close[definite].all() and definite.mean() > 0.9
            for event in plain, compact:
                getattr(event.message.tracks, helix).ClearField("covariance")
        assert compact.message.tracks == plain.message.tracks


@pytest.fixture
def recordings(tpctrack):
    tpctrack("simulate", "--events", 10, "-o", "events.tpc")
    tpctrack("reco", "events.tpc", "--carry", "tracks,cluster_lists", "-o", "plain.tpc")
    tpctrack("reco", "events.tpc", *COMPACT, "-o", "compact.tpc")


def test_only_the_covariances_differ(tmp_path, recordings):
    check_close(tmp_path / "plain.tpc", tmp_path / "compact.tpc")
    plain, compact = (sum(event.tracks.ByteSize() + event.compact_tracks.ByteSize()
                          for _, event in results_in(tmp_path / name)) for name in ("plain.tpc", "compact.tpc"))
    assert compact < 0.7 * plain


def test_ids_may_jump_across_their_whole_range(chain, tmp_path, tpctrack, recordings):
    event = next(client.read_recording(tmp_path / "events.tpc"))
    clusters = event.clusters.copy()
    clusters["id"] = (np.arange(len(clusters)) * 2654435761 - 1) % 2**32
    for name, carries in ("plain", "tracks,cluster_lists"), ("compact", COMPACT[1]):
        daemon = chain.serve("--carry", carries)
        record = chain.record(daemon.output, "--overwrite", file=f"{name}.tpc")
        with client.Sender(daemon.input) as sender:
            for _ in range(10):
                sender.send(clusters, event.bz)
        record.ends()
        tpctrack("export", f"{name}.tpc", "--csv", name)
    check_close(tmp_path / "plain.tpc", tmp_path / "compact.tpc")
    assert (tmp_path / "plain/track_clusters.csv").read_text() == (tmp_path / "compact/track_clusters.csv").read_text()


def test_the_file_tools_read_what_python_reads(tpctrack, tmp_path, recordings):
    expanded = {event.number: event.message for event in client.read_recording(tmp_path / "compact.tpc")}
    rewrite_results(tmp_path / "compact.tpc", tmp_path / "expanded.tpc", lambda n, event: event.CopyFrom(expanded[n]))
    for name in "compact", "expanded":
        tpctrack("export", f"{name}.tpc", "--csv", name)
    for table in "tracks.csv", "track_clusters.csv", "collisions.csv":
        text = (tmp_path / "compact" / table).read_text()
        assert len(list(csv.reader(text.splitlines()))) > 2 and text == (tmp_path / "expanded" / table).read_text()
    compact, plain = (json.loads(tpctrack("qa", f"{name}.tpc", "--events", "events.tpc", "--json").stdout)
                      for name in ("compact", "expanded"))
    assert compact == plain


def test_a_frame_s_compact_tracks_may_take_several_bodies(tpctrack, tmp_path):
    simulate_frames(tpctrack, "--no-truth", file="whole.tpc")
    split_into_parts(tmp_path / "whole.tpc", tmp_path / "events.tpc")
    (tmp_path / "small.toml").write_text("[daemon]\nmax_message_bytes = 60000\n")
    tpctrack("reco", "events.tpc", "--carry", "tracks,cluster_lists", "-o", "plain.tpc")
    tpctrack("reco", "events.tpc", "--config", "small.toml", *COMPACT, "-o", "compact.tpc")
    assert max(head.bodies for head, _ in read_recording(tmp_path / "compact.tpc")) >= 2
    check_close(tmp_path / "plain.tpc", tmp_path / "compact.tpc")
    for name in "plain", "compact":
        tpctrack("export", f"{name}.tpc", "--csv", name)
    assert (tmp_path / "plain/track_clusters.csv").read_text() == (tmp_path / "compact/track_clusters.csv").read_text()


@pytest.mark.parametrize("farm", [False, True], ids=["serve", "dispatch"])
def test_each_output_gets_the_form_that_it_carries(chain, tmp_path, recordings, farm):
    more = f"[[daemon.outputs]]\nendpoint = '{ANY_PORT}'\ntopic = 'small'\ncarries = ['compact_tracks']\n"
    both = ["slice_outputs", "tracks", "cluster_lists", "compact_tracks"]
    daemon = chain.dispatch([chain.serve(carries=both)], more=more) if farm else chain.serve(more=more)
    subscriber, consumer = Subscriber(daemon.published, "small"), SimpleConsumer(daemon.output)
    chain.replay(daemon.input, "--last", 0)
    main, small = consumer.result()[1], subscriber.result()[1]
    assert main.tracks == results_in(tmp_path / "plain.tpc")[0][1].tracks and not main.HasField("compact_tracks")
    expected = results_in(tmp_path / "compact.tpc")[0][1].compact_tracks
    expected.ClearField("cluster_steps")
    assert small.compact_tracks == expected and not small.HasField("tracks") and not small.slice_outputs


@pytest.mark.parametrize("column, tail, cause", [("beam_factor", b"\0", "differ in length"),
                                                 ("cluster_steps", b"\x80", "cut off or too long"),
                                                 ("cluster_steps", b"\xff" * 5 + b"\0", "cut off or too long")])
def test_a_faulty_column_is_named(tpctrack, tmp_path, recordings, column, tail, cause):
    def spoil(_, event):
        setattr(event.compact_tracks, column, getattr(event.compact_tracks, column) + tail)

    rewrite_results(tmp_path / "compact.tpc", tmp_path / "faulty.tpc", spoil)
    assert cause in tpctrack("export", "faulty.tpc", "--csv", "faulty", status=1).stderr
    with pytest.raises(client.RecordingError, match=cause):
        list(client.read_recording(tmp_path / "faulty.tpc"))
