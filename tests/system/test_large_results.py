"""A time frame's result that is past max_message_bytes has several bodies, and is still one message."""

import filecmp
import json

import pytest
from frames import contents, contents_of, simulate_frames, split_into_parts
from peers import Subscriber, read_recording
from processes import ANY_PORT, PATIENCE
from recordings import flip, record_starts
from tpctrack.v1.envelope_pb2 import TOPIC_RESULTS

import tpctrack as client

LIMIT = 400_000
EVERYTHING = ["slice_outputs", "tracks", "cluster_lists", "clusters", "truth"]
SETTINGS = {"max_message_bytes": LIMIT, "carries": EVERYTHING}
RESIDUALS = "[tracking.output]\nresiduals = 1\n"


@pytest.fixture
def results(tpctrack, tmp_path):
    """Leaves the same results in one.tpc, in a body each, and in several.tpc. Gives their contents."""
    simulate_frames(tpctrack, file="whole.tpc")
    split_into_parts(tmp_path / "whole.tpc", tmp_path / "events.tpc")
    for name, limit in ("one", 1 << 29), ("several", LIMIT):
        (tmp_path / f"{name}.toml").write_text(
            f"[daemon]\nmax_message_bytes = {limit}\ncarries = {EVERYTHING}\n{RESIDUALS}")
        tpctrack("reco", "events.tpc", "--config", f"{name}.toml", "-o", f"{name}.tpc")
    return contents_of(tmp_path / "one.tpc")


def test_the_bodies_keep_to_the_limit_and_together_are_the_result(tpctrack, tmp_path, results):
    bodies = [body for head, body in read_recording(tmp_path / "several.tpc") if head.topic == TOPIC_RESULTS]
    assert len(bodies) >= 10 and max(map(len, bodies)) <= LIMIT
    assert contents_of(tmp_path / "several.tpc") == results
    for name in "one", "several":
        tpctrack("export", f"{name}.tpc", "--csv", name)
    tables = [path.name for path in (tmp_path / "one").iterdir() if path.name != "summaries.csv"]
    assert len(tables) >= 7 and filecmp.cmpfiles(tmp_path / "one", tmp_path / "several", tables, False)[0] == tables
    # With its clusters it is input again.
    tpctrack("reco", "several.tpc", "--config", "several.toml", "-o", "again.tpc")
    assert contents_of(tmp_path / "again.tpc") == results


def test_segments_in_several_bodies_keep_their_parents(tpctrack, tmp_path):
    simulate_frames(tpctrack, "--no-truth", file="whole.tpc")
    split_into_parts(tmp_path / "whole.tpc", tmp_path / "events.tpc")
    (tmp_path / "small.toml").write_text("[daemon]\nmax_message_bytes = 60000\ncarries = ['slice_outputs']\n")
    (tmp_path / "large.toml").write_text("[daemon]\ncarries = ['slice_outputs']\n")
    for name in "small", "large":
        tpctrack("reco", "events.tpc", "--config", f"{name}.toml", "-o", f"{name}.tpc")
        tpctrack("export", f"{name}.tpc", "--csv", name)
    assert max(head.bodies for head, _ in read_recording(tmp_path / "small.tpc")) >= 3
    assert (next(client.read_recording(tmp_path / "small.tpc")).segments["parent"] >= 0).any()
    assert contents_of(tmp_path / "small.tpc") == contents_of(tmp_path / "large.tpc")
    assert filecmp.cmp(tmp_path / "small/segments.csv", tmp_path / "large/segments.csv", False)


@pytest.mark.parametrize("farm", [False, True], ids=["serve", "dispatch"])
def test_they_reach_a_recorder_and_a_subscriber_to_summaries_gets_one_body(tmp_path, chain, results, farm):
    options = {"more": RESIDUALS, **SETTINGS}
    daemon = (chain.dispatch([chain.serve(**options)], "--publish", ANY_PORT, **options) if farm
              else chain.serve("--publish", ANY_PORT, **options))
    subscriber = Subscriber(daemon.published, "summaries")
    recorder = chain.record(daemon.output, "--compress")
    chain.replay(daemon.input).ends()
    assert "recorded 2 events" in recorder.ends()
    assert contents_of(tmp_path / "chain.tpc") == results
    assert subscriber.result()[1].summary.tracks > 100


def test_they_reach_a_receiver_in_python(chain, results):
    daemon = chain.serve(more=RESIDUALS, **SETTINGS)
    replay = chain.replay(daemon.input)
    with client.Receiver(daemon.output, timeout=PATIENCE) as receiver:
        assert {event.number: contents(event) for event in receiver} == results
    replay.ends()


def first_records(path):
    """Of each result."""
    return [index for index, (head, _) in enumerate(read_recording(path)) if head.bodies and not head.body_index]


def test_a_result_that_lacks_a_body_is_damage_and_costs_no_other(tpctrack, tmp_path, results):
    data = (tmp_path / "several.tpc").read_bytes()
    starts, (first, second) = record_starts(data), first_records(tmp_path / "several.tpc")
    for lost in first, first + 1, second - 1:
        for damaged in data[:starts[lost]] + data[starts[lost + 1]:], flip(data, starts[lost] + 100):
            (tmp_path / "damaged.tpc").write_bytes(damaged)
            listing = tpctrack("inspect", "damaged.tpc", "--events", status=1).stdout
            assert "event 1:" in listing and "event 0:" not in listing
            read = {}
            with pytest.raises(client.RecordingError):
                for event in client.read_recording(tmp_path / "damaged.tpc"):
                    read[event.number] = contents(event)
            assert read == {1: results[1]}


def test_a_recorder_that_died_between_two_bodies_writes_that_result_again(tpctrack, tmp_path, chain, results):
    data = (tmp_path / "several.tpc").read_bytes()
    _, second = first_records(tmp_path / "several.tpc")
    (tmp_path / "chain.tpc").write_bytes(data[:record_starts(data)[second + 2]])
    report = json.loads(tpctrack("inspect", "chain.tpc", "--json").stdout)
    assert (report["cut_off"], report["damaged"], report["runs"][0]["events"]) == (True, False, 1)
    daemon = chain.serve(more=RESIDUALS, **SETTINGS)
    recorder = chain.record(daemon.output, "--append")
    chain.replay(daemon.input, "--first", 1).ends()
    recorder.ends()
    assert contents_of(tmp_path / "chain.tpc") == results
    assert len(first_records(tmp_path / "chain.tpc")) == 2
