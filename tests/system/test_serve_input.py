"""The daemon builds events from what users' own programs send, and survives their mistakes."""

import math
import random

import pytest
import zmq
from peers import SLICES, SimpleConsumer, SimpleSender, all_blocks, block, connect, envelope
from processes import until
from tpctrack.v1 import envelope_pb2, event_pb2, run_pb2
from tpctrack.v1.envelope_pb2 import TOPIC_CLUSTERS, TOPIC_RUN_END, TOPIC_RUN_START


def serve_peers(chain, **settings):
    daemon = chain.serve(**settings)
    return daemon, SimpleSender(daemon.input), SimpleConsumer(daemon.output)


def test_blocks_from_two_sources_in_any_order_give_the_tracks_of_one_message(chain):
    daemon, first, consumer = serve_peers(chain, event_timeout_seconds=600)
    senders = [first, SimpleSender(daemon.input)]
    sources = [run_pb2.Source(id=source, slices=range(source, SLICES, 2)) for source in (0, 1)]
    for sender in senders:
        sender.send(TOPIC_RUN_START, run_pb2.RunStart(sources=sources))
    first.send_event(0, [block(slice, 60, source=slice % 2) for slice in range(SLICES)])
    whole = consumer.result()[1]
    assert whole.summary.tracks == SLICES

    pieces = []
    for number in 1, 2, 3:
        for slice in range(SLICES):
            full = block(slice, 60)
            for part in 0, 1:
                columns = {name: getattr(full, name)[part::2] for name in ("id", "row", "x", "y", "z", "charge")}
                pieces.append((number, block(slice, source=slice % 2, part=part, parts=2, **columns)))
    random.Random(1).shuffle(pieces)
    for number, piece in pieces:
        senders[piece.source].send_event(number, [piece])
    for source, sender in enumerate(senders):
        sender.send(TOPIC_RUN_END, run_pb2.RunEnd(sources=[source]))

    results = [consumer.result() for _ in range(3)]
    assert sorted(head.event for head, _ in results) == [1, 2, 3]
    for _, result in results:
        assert (result.summary.flags, result.tracks, result.slice_outputs) == (0, whole.tracks, whole.slice_outputs)
    assert consumer.receive()[0].topic == TOPIC_RUN_END


def test_bad_blocks_are_refused_counted_and_flagged(chain):
    daemon, sender, consumer = serve_peers(chain)
    cases = [
        (block(5, 2, y=[0, math.nan]), "bad_value", "slice 5, cluster 5001: y is nan"),
        (block(5, 2, z=[math.inf, 0]), "bad_value", "z is inf"),
        (block(5, 2, row=[0, 159]), "bad_value", "row 159 is outside 0 to 158"),
        (block(5, 2, charge=[1]), "malformed", "column charge has 1 values, but id has 2"),
        (block(5, 2, encoding=9), "unsupported", "encoding 9 is unknown"),
        (block(36, 2), "bad_identity", "slice 36 is outside 0 to 35"),
        (block(5, 2, part=2, parts=2), "bad_identity", "part 2 is outside 0 to 1"),
    ]
    for number, (bad, reason, text) in enumerate(cases):
        name = f'refusals_total{{reason="{reason}"}}'
        before = daemon.metrics()[name]
        sender.send_event(number, [bad, *all_blocks(60, but=[5])], whole_event=True)
        summary = consumer.result()[1].summary
        assert summary.flags & event_pb2.EVENT_FLAG_REFUSED_INPUT
        assert (summary.refusal_count, summary.clusters, summary.tracks) == (1, 35 * 60, 35)
        assert text in summary.refusals[0].text and text in daemon.log
        assert daemon.metrics()[name] == before + 1
    assert daemon.metrics()['flagged_events_total{flag="refused_input"}'] == len(cases)
    sender.send_event(100, all_blocks(60))
    summary = consumer.result()[1].summary
    assert (summary.flags, summary.tracks) == (0, SLICES)


@pytest.mark.parametrize("bz", [None, math.nan, 1e9])
def test_an_event_without_a_usable_field_still_gets_a_summary(chain, bz):
    _, sender, consumer = serve_peers(chain)
    sender.send_event(1, all_blocks(3), bz=bz)
    summary = consumer.result()[1].summary
    assert summary.flags & event_pb2.EVENT_FLAG_NOT_TRACKED
    assert "bz" in summary.error


def test_empty_missing_surplus_and_garbled_frames(chain):
    daemon, sender, consumer = serve_peers(chain)
    body = event_pb2.Event(bz=0.5, blocks=all_blocks()).SerializeToString()
    nameless = [[b""], [b"", b""], [b"", envelope(TOPIC_CLUSTERS), body], [b"\xff" * 9, body], [b"x"] * 50]
    unknown = [[envelope(TOPIC_CLUSTERS, version=2), body], [envelope(99), b""], [envelope(0), b""]]
    named = [[], [body, b"surplus"], [body[:-1]], [b"\xff" * 9]]
    for frames in nameless + unknown:
        sender.socket.send_multipart(frames)
    for number, frames in enumerate(named):
        sender.socket.send_multipart([envelope(TOPIC_CLUSTERS, event=number, whole_event=True), *frames])
        summary = consumer.result()[1].summary
        assert [refusal.reason for refusal in summary.refusals] == [event_pb2.REFUSAL_REASON_MALFORMED]
    metrics = daemon.metrics()
    assert metrics['refusals_total{reason="malformed"}'] == len(nameless) + len(named)
    assert metrics['refusals_total{reason="unsupported"}'] == len(unknown)

    for frames in nameless + unknown:
        consumer.socket.send_multipart(frames)
    sender.send_event(100, all_blocks(1))
    assert consumer.result()[1].summary.flags == 0
    daemon.wait_for_log("only receipts belong")


def padding(size):
    """Field 100, which this version does not know."""
    return b"\xa2\x06" + bytes([size]) + b"p" * size


def test_columns_at_every_alignment_give_the_same_tracks(chain):
    _, sender, consumer = serve_peers(chain)
    body = event_pb2.Event(bz=0.5, blocks=all_blocks(60)).SerializeToString()
    for size in range(8):
        sender.socket.send_multipart([envelope(TOPIC_CLUSTERS, event=size) + padding(size), padding(size) + body])
    results = [consumer.result()[1] for _ in range(8)]
    assert len(results[0].tracks.chi2) == SLICES
    assert all(result.tracks == results[0].tracks and result.summary.flags == 0 for result in results)


@pytest.mark.parametrize("column, value", [("row", 159), ("x", 1001), ("y", -1001), ("z", float("nan")),
                                           ("charge", -1), ("charge", float("inf"))])
def test_a_bad_cluster_in_a_large_message_costs_only_its_block(chain, column, value):
    daemon, sender, consumer = serve_peers(chain)
    blocks = all_blocks(60)
    for spoilt in 4, 30:
        getattr(blocks[spoilt], column)[17] = value
    body = event_pb2.Event(bz=0.5, blocks=blocks).SerializeToString()
    for size in range(4):
        sender.socket.send_multipart([envelope(TOPIC_CLUSTERS, event=size), padding(size) + body])
        summary = consumer.result()[1].summary
        assert (summary.flags, summary.tracks, summary.clusters) == (event_pb2.EVENT_FLAG_REFUSED_INPUT, 34, 34 * 60)
        assert [refusal.slice for refusal in summary.refusals] == [4, 30]
        assert f"slice 4, cluster 4017: {column}" in summary.refusals[0].text
    assert daemon.metrics()['refusals_total{reason="bad_value"}'] == 8


@pytest.mark.parametrize("policy", ["track", "drop"])
def test_a_withheld_slice_is_named_and_dropped_if_it_comes_late(chain, policy):
    daemon, sender, consumer = serve_peers(chain, event_timeout_seconds=0.1, incomplete_events=policy)
    sender.send_event(8, [block(20, part=1, parts=3), *all_blocks(60, but=[7, 20])], timestamp_ns=12345)
    head, result = consumer.result()
    assert (head.stream, head.run, head.event, head.timestamp_ns) == (77, 3, 8, 12345)
    flags, tracks = (event_pb2.EVENT_FLAG_NOT_TRACKED, 0) if policy == "drop" else (0, 34)
    assert (result.summary.flags, len(result.tracks.chi2)) == (flags | event_pb2.EVENT_FLAG_INCOMPLETE, tracks)
    assert [(m.slice, m.parts_received, m.parts) for m in result.summary.missing] == [(7, 0, 0), (20, 1, 3)]
    daemon.wait_for_log(r"event 8 of run 3 is flagged: .*missing slice 7, slice 20 from source 0 \(1 of 3 parts came\)")

    sender.send_event(8, [block(7, 60)])
    sender.send_event(9, all_blocks())
    assert consumer.result()[0].event == 9
    assert daemon.metrics()["duplicates_total"] == 1


def test_a_noise_burst_is_flagged_and_the_next_event_is_intact(chain):
    daemon, sender, consumer = serve_peers(chain)
    point = {name: [value] * 20_000 for name, value in dict(row=40, x=115.2, y=0, z=50, charge=1).items()}
    for number, first in enumerate([block(0, 60), block(0, id=range(10**6, 10**6 + 20_000), **point), block(0, 60)]):
        sender.send_event(number, [first, *all_blocks(60, but=[0])])
    before, burst, after = (consumer.result()[1] for _ in range(3))
    assert (burst.summary.flags, burst.summary.tracks) == (event_pb2.EVENT_FLAG_EXCEEDED_LIMITS, SLICES - 1)
    assert (after.summary.flags, after.tracks) == (0, before.tracks)
    assert daemon.metrics()['flagged_events_total{flag="exceeded_limits"}'] == 1


def test_a_burst_and_then_silence_drains(chain):
    daemon, sender, consumer = serve_peers(chain, max_queued_bytes=200_000)
    blocks = all_blocks()
    for number in range(1500):
        sender.send_event(number, blocks)
    assert [consumer.result()[0].event for _ in range(1500)] == list(range(1500))
    until(lambda: daemon.metrics()["pending_events"] == 0)
    assert [value for name, value in daemon.metrics().items() if name.startswith("queued_bytes")] == [0, 0, 0]


def test_an_open_event_does_not_time_out_while_the_input_is_held_back(chain):
    daemon = chain.serve(max_queued_bytes=20_000, event_timeout_seconds=1)
    sender = SimpleSender(daemon.input)
    sender.send_event(0, all_blocks(but=[3]))
    for number in range(1, 40):
        sender.send_event(number, all_blocks())
    sender.send_event(0, [block(3)])
    daemon.wait_for_metric("back_pressure_seconds_total", 1.5)
    consumer = SimpleConsumer(daemon.output)
    results = [consumer.result() for _ in range(40)]
    assert [(head.event, result.summary.flags) for head, result in results] == [(n, 0) for n in [*range(1, 40), 0]]


def test_an_open_event_times_out_while_the_daemon_is_kept_busy(chain):
    daemon = chain.serve(max_queued_bytes=1, event_timeout_seconds=1)
    sender, consumer = SimpleSender(daemon.input), SimpleConsumer(daemon.output)
    sender.send_event(0, all_blocks(but=[3]))
    for number in range(1, 100):
        sender.send_event(number, all_blocks(60))
    # Each result fills the queue, and the consumer lets 0.1 s of back pressure pass before it acknowledges it.
    for _ in range(20):
        head, result = consumer.result(acknowledge=False)
        if head.event == 0:
            break
        daemon.wait_for_metric("back_pressure_seconds_total", daemon.metrics()["back_pressure_seconds_total"] + 0.1)
        consumer.acknowledge(head)
    assert (head.event, result.summary.flags) == (0, event_pb2.EVENT_FLAG_INCOMPLETE)


def test_a_sender_with_a_session_hears_only_once_the_consumer_has_acknowledged(chain):
    daemon, sender, consumer = serve_peers(chain)

    def receipt():
        head, body = sender.socket.recv_multipart()
        assert envelope_pb2.Envelope.FromString(head).session == 5
        return envelope_pb2.Receipt.FromString(body)

    sender.send_event(4, all_blocks(), session=5, sequence=1)
    head, _ = consumer.result(acknowledge=False)
    for _ in range(3):
        answer = receipt()
        assert answer.credit_bytes > 0 and not answer.acknowledgements and not answer.session_broken
    consumer.acknowledge(head)
    assert list(until(lambda: receipt().acknowledgements)[0].events) == [4]

    sender.send_event(5, all_blocks(), session=5, sequence=3)
    until(lambda: receipt().session_broken)
    assert daemon.metrics()["events_total"] == 1


def test_credit_follows_the_size_of_a_senders_messages(chain):
    _, sender, _ = serve_peers(chain)
    sent = []

    def room_after(blocks):
        """Sends an event, and gives a function that reads the credit left from the next receipt."""
        sent.append(event_pb2.Event(bz=0.5, blocks=blocks).ByteSize())
        sender.send_event(len(sent), blocks, session=5, sequence=len(sent))
        return lambda: envelope_pb2.Receipt.FromString(sender.socket.recv_multipart()[1]).credit_bytes - sum(sent)

    assert room_after(all_blocks(3))() == 2**20
    many = 200_000
    crowd = block(0, id=range(many), row=[0] * many, x=[85.2] * many, y=[0] * many, z=[9] * many, charge=[1] * many)
    room = room_after([crowd, *all_blocks(but=[0])])
    until(lambda: room() > 2**21)


def test_pull_input_and_push_output(chain):
    daemon = chain.serve(input_socket="pull", output_socket="push")
    sender = SimpleSender(daemon.input, zmq.PUSH)
    sender.send_event(6, all_blocks(60))
    daemon.wait_for_metric("events_total", 1)
    reader = connect(zmq.PULL, daemon.output)
    messages = [reader.recv_multipart() for _ in range(2)]
    heads = [envelope_pb2.Envelope.FromString(head) for head, _ in messages]
    assert [(head.topic, head.sequence) for head in heads] == [(TOPIC_RUN_START, 1), (envelope_pb2.TOPIC_RESULTS, 2)]
    assert event_pb2.Event.FromString(messages[1][1]).summary.tracks == SLICES
    daemon.stop()
