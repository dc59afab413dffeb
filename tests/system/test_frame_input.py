"""Clusters by pad and time, and time frames in parts, on their way to the tracker."""

import json

import pytest
from frames import FRAME, contents_of, pad_block, pad_event, simulate_frames, split_into_parts
from peers import SimpleConsumer, SimpleSender, block, read_recording
from recordings import END_MARK, FILE_HEADER, record, record_starts
from tpctrack.v1 import clusters_pb2, event_pb2
from tpctrack.v1.envelope_pb2 import TOPIC_CLUSTERS

import tpctrack as client

BAD_VALUE, TOO_LARGE = event_pb2.REFUSAL_REASON_BAD_VALUE, event_pb2.REFUSAL_REASON_TOO_LARGE
MALFORMED = event_pb2.REFUSAL_REASON_MALFORMED
TRIGGERED = clusters_pb2.Readout(drift_velocity=0.516)
CLUSTERS = 36 * 60


def start(chain, farm, *arguments, **settings):
    worker = chain.serve(*arguments, **settings)
    return chain.dispatch([worker], *arguments, **settings) if farm else worker


class Daemon:
    """Tracks one event at a time."""

    def __init__(self, daemon):
        self.sender, self.consumer = SimpleSender(daemon.input), SimpleConsumer(daemon.output)
        self.number = 0

    def track(self, *parts):
        self.number += 1
        for part in parts:
            self.sender.send(TOPIC_CLUSTERS, part, event=self.number)
        head, result = self.consumer.result()
        assert head.event == self.number
        return result


@pytest.mark.parametrize("farm", [False, True], ids=["serve", "dispatch"])
def test_frames_in_parts_far_past_the_limits_on_bytes_equal_reco_of_whole_ones(tpctrack, tmp_path, chain, farm):
    simulate_frames(tpctrack, "--no-truth")
    tpctrack("reco", "events.tpc", "-o", "whole.tpc")
    split_into_parts(tmp_path / "events.tpc", tmp_path / "parts.tpc", mark_last=farm)
    limits = {"max_open_bytes": 10_000, "max_message_bytes": 100_000, "max_queued_bytes": 10_000}
    daemon = start(chain, farm, **limits)
    recorder = chain.record(daemon.output)
    assert "replayed 2 events" in chain.replay(daemon.input, "--rate", 100, file="parts.tpc").ends()
    recorder.ends()
    tpctrack("reco", "parts.tpc", "-o", "joined.tpc", "--config", daemon.args[3])
    assert contents_of(tmp_path / "chain.tpc") == contents_of(tmp_path / "joined.tpc")
    assert contents_of(tmp_path / "chain.tpc") == contents_of(tmp_path / "whole.tpc")

    results, metrics = list(client.read_recording(tmp_path / "chain.tpc")), daemon.metrics()
    for given, result in zip(client.read_recording(tmp_path / "events.tpc"), results, strict=True):
        assert result.readout == given.readout and result.summary.flags == 0
        assert result.summary.clusters == len(given.clusters) > 100_000 / 8
        assert result.summary.collisions == len(result.collisions) > 0 and result.summary.windows > 0
    assert metrics["frames_total"] == 2
    for name, field in ("collisions", "collisions"), ("clusters", "clusters"), ("frame_windows", "windows"):
        assert metrics[f"{name}_total"] == sum(getattr(result.summary, field) for result in results)


def test_a_cluster_takes_at_most_12_bytes_in_a_recording(tpctrack, tmp_path):
    simulate_frames(tpctrack, "--no-truth")
    frames = [body for head, body in read_recording(tmp_path / "events.tpc") if head.topic == TOPIC_CLUSTERS]
    clusters = sum(len(event.clusters) for event in client.read_recording(tmp_path / "events.tpc"))
    row_counts = len(frames) * 36 * (159 * 4 + 32)
    assert 8 * clusters < sum(map(len, frames)) <= 12 * clusters + row_counts


@pytest.mark.parametrize("mark_last", [False, True])
def test_the_file_tools_join_a_frame_s_parts(tpctrack, tmp_path, mark_last):
    simulate_frames(tpctrack)
    split_into_parts(tmp_path / "events.tpc", tmp_path / "parts.tpc", mark_last)
    whole, parts = (tpctrack("inspect", name, "--events").stdout for name in ("events.tpc", "parts.tpc"))
    assert whole == parts and whole.count("a time frame of") == 2
    assert contents_of(tmp_path / "events.tpc") == contents_of(tmp_path / "parts.tpc")
    run, = json.loads(tpctrack("inspect", "parts.tpc", "--json").stdout)["runs"]
    bench = json.loads(tpctrack("bench", "parts.tpc", "--runs", 1, "--json").stdout)
    assert (run["frames"], bench["events"], bench["clusters"]) == (2, 2, run["clusters"])
    assert bench["ns_per_cluster"] > 0 and bench["tracks"] > 100
    assert "of 2 events" in tpctrack("compare", "parts.tpc", "--against", "cpu-scalar").stdout


def test_a_frame_whose_last_parts_are_cut_off_is_not_taken_for_whole(tpctrack, tmp_path):
    simulate_frames(tpctrack)
    split_into_parts(tmp_path / "events.tpc", tmp_path / "parts.tpc")
    data = (tmp_path / "parts.tpc").read_bytes()
    # The start, the first frame's 37 messages, and some or none of the second's.
    for records in 38, 50:
        (tmp_path / "cut.tpc").write_bytes(data[:record_starts(data)[records] + 30])
        assert json.loads(tpctrack("inspect", "cut.tpc", "--json").stdout)["runs"][0]["events"] == 1
        with pytest.warns(client.CutOffWarning):
            assert list(contents_of(tmp_path / "cut.tpc")) == [0]


BAD_BLOCKS = [
    (pad_block(3, time=1030), BAD_VALUE, "time 1030 is outside the frame, which has 1000 bins"),
    (pad_block(3, pad=500), BAD_VALUE, "pad 500 is outside row 0"),
    (pad_block(3, row_counts=[1] * 59), BAD_VALUE, "its rows' counts add up to 59"),
    (pad_block(3, row_counts=[1] * 60 + [0] * 200), BAD_VALUE, "has counts for 260 rows"),
    (pad_block(3, pad_clusters=bytes(9)), MALFORMED, "pad_clusters has 9 bytes"),
    (pad_block(3, id=[1, 2]), MALFORMED, "60 clusters, but 2 ids"),
    (pad_block(3, encoding=clusters_pb2.COLUMN_ENCODING_PLAIN), MALFORMED, "not the encoding COLUMN_ENCODING_PADS"),
]


@pytest.mark.parametrize("in_parts", [False, True], ids=["in place", "parsed"])
def test_a_bad_block_is_refused_alone_and_the_next_frame_is_unharmed(chain, in_parts):
    daemon = Daemon(chain.serve("--keep-clusters"))

    def track(event):
        parts = [event_pb2.Event(bz=0.5, blocks=[one]) for one in event.blocks]
        parts[-1].readout.CopyFrom(event.readout)
        return daemon.track(*parts) if in_parts else daemon.track(event)

    sound = track(pad_event())
    assert (sound.summary.flags, sound.summary.tracks, sound.blocks) == (0, 36, pad_event().blocks)
    for bad, reason, cause in BAD_BLOCKS:
        result = track(pad_event(bad))
        refusal, = result.summary.refusals
        assert (refusal.reason, refusal.slice) == (reason, 3) and cause in refusal.text
        assert (result.summary.flags, result.summary.tracks) == (event_pb2.EVENT_FLAG_REFUSED_INPUT, 35)
        assert [one.slice for one in result.blocks] == [slice for slice in range(36) if slice != 3]
        assert track(pad_event()).tracks == sound.tracks


BAD_FRAMES = [
    (pad_event(readout=None), BAD_VALUE, "need a drift velocity"),
    (pad_event(readout=clusters_pb2.Readout(continuous=True, frame_bins=1000)), BAD_VALUE, "need a drift velocity"),
    (pad_event(readout=clusters_pb2.Readout(drift_velocity=float("nan"))), BAD_VALUE, "the drift velocity is nan"),
    (pad_event(readout=clusters_pb2.Readout(drift_velocity=0.516, continuous=True)), BAD_VALUE, "frame's length is 0"),
    (pad_event(block(3, 20)), event_pb2.REFUSAL_REASON_UNSUPPORTED, "slice 3 has clusters by x, y and z"),
    (pad_event(pad_block(3, 61)), TOO_LARGE, f"more than max_frame_clusters, {CLUSTERS}"),
]


@pytest.mark.parametrize("farm", [False, True], ids=["serve", "dispatch"])
def test_a_bad_frame_is_refused_whole_and_the_next_is_unharmed(chain, farm):
    # A frame's limit is its own.
    daemon = Daemon(start(chain, farm, max_frame_clusters=CLUSTERS, max_event_clusters=100))
    sound = daemon.track(pad_event(block(3)))
    assert (sound.summary.flags, sound.summary.tracks) == (0, 35)
    for bad, reason, cause in BAD_FRAMES:
        if not bad.readout.continuous:
            del bad.blocks[1:]
            bad.blocks.extend(block(slice) for slice in range(1, 36))
        summary = daemon.track(bad).summary
        refusal, = summary.refusals
        assert refusal.reason == reason and cause in refusal.text and summary.error == refusal.text
        assert summary.flags == event_pb2.EVENT_FLAG_REFUSED_INPUT | event_pb2.EVENT_FLAG_NOT_TRACKED
        assert daemon.track(pad_event(block(3))).tracks == sound.tracks
    assert daemon.track(pad_event()).summary.flags == 0
    assert daemon.track(pad_event(readout=TRIGGERED)).summary.refusals[0].reason == TOO_LARGE


def test_replay_sends_all_of_a_frame_that_is_larger_than_what_it_keeps_unacknowledged(tmp_path, chain):
    count = 500_000
    with open(tmp_path / "events.tpc", "wb") as file:
        file.write(FILE_HEADER)
        for slice in range(36):
            part = event_pb2.Event(bz=0.5, readout=FRAME, blocks=[
                pad_block(slice, row_counts=[count], pad_clusters=bytes(8 * count))])
            file.write(record(TOPIC_CLUSTERS, part.SerializeToString(), event=0))
        file.write(record(TOPIC_CLUSTERS, pad_event().SerializeToString(), event=1) + END_MARK)
    daemon = chain.serve(max_frame_clusters=count)
    consumer, replay = SimpleConsumer(daemon.output), chain.replay(daemon.input)
    refused, sound = consumer.result()[1].summary, consumer.result()[1].summary
    assert "max_frame_clusters" in refused.error and not refused.missing and sound.flags == 0
    consumer.receive()
    replay.ends()
    (tmp_path / "events.tpc").unlink()


def test_repeated_pad_blocks_and_ids_and_a_second_readout_are_noticed(chain):
    served = chain.serve()
    daemon = Daemon(served)

    def with_first(*blocks, readout=FRAME):
        return daemon.track(event_pb2.Event(blocks=blocks, readout=readout), pad_event()).summary

    assert with_first(pad_block(3)).flags == 0 and served.metrics()["duplicates_total"] == 1
    for other in pad_block(3, pad=31), pad_block(3, first_id=90_000), block(3):
        assert "slice 3: part 0 comes again with other clusters" in with_first(other).refusals[0].text
    for repeat in pad_block(3, first_id=2059), pad_block(3, id=[*range(90_000, 90_059), 2059]):
        assert "two clusters have the id 2059" in daemon.track(pad_event(repeat)).summary.suspicions[0]
    assert "the id 0" in daemon.track(pad_event(pad_block(3, first_id=2**32 - 59))).summary.suspicions[0]
    summary = daemon.track(event_pb2.Event(readout=FRAME), pad_event(readout=TRIGGERED), pad_event()).summary
    assert "a frame of 1000 bins at 0.516 cm a bin, and another as a trigger at bin 0" in summary.refusals[0].text


def test_a_wrong_trigger_time_is_flagged_as_misplacement(chain):
    daemon = Daemon(chain.serve())
    result = daemon.track(pad_event(readout=TRIGGERED))
    assert (result.summary.flags, result.summary.tracks, result.summary.windows) == (0, 36, 0)
    assert result.readout == TRIGGERED and not result.tracks.time
    summary = daemon.track(pad_event(readout=clusters_pb2.Readout(drift_velocity=0.516, trigger_time=500))).summary
    assert summary.flags == event_pb2.EVENT_FLAG_MISPLACED_CLUSTERS and "trigger at bin 500" in summary.misplacement


def test_the_roles_take_triggered_pad_events_and_refuse_frames(tpctrack, tmp_path):
    tpctrack("simulate", "--events", 2, "--multiplicity", 20, "--drift", 0.516, "-o", "events.tpc")

    def merged(*ranges):
        for name in ranges:
            tpctrack("reco", "events.tpc", "--role", "slices", "--slices", name, "--keep-clusters", "-o", name)
        (tmp_path / "slices.tpc").write_bytes(b"".join((tmp_path / name).read_bytes() for name in ranges))
        tpctrack("reco", "slices.tpc", "--role", "merge", "-o", "merged.tpc")
        return list(client.read_recording(tmp_path / "merged.tpc"))

    for one, two in zip(merged("0-35"), merged("0-10", "11-35"), strict=True):
        assert one.summary.flags == two.summary.flags == 0 and one.readout == TRIGGERED
        assert len(one.tracks) > 20 and one.message.tracks == two.message.tracks
    simulate_frames(tpctrack)
    assert "time frame" in tpctrack("reco", "events.tpc", "--role", "slices", "-o", "frames.tpc", status=1).stderr
