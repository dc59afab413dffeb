"""The stated limits hold, and logs stay short and readable whatever comes in."""

import json
import re
import signal
from pathlib import Path

import pytest
import zmq
from conftest import PROGRAM
from peers import SimpleConsumer, SimpleSender, Subscriber, all_blocks, block, connect, envelope, read_recording
from processes import ANY_PORT, PATIENCE, until
from tpctrack.v1 import envelope_pb2, event_pb2, run_pb2


def start(chain, farm, **settings):
    return chain.dispatch([chain.serve(**settings)], **settings) if farm else chain.serve(**settings)


@pytest.mark.parametrize("farm", [False, True], ids=["serve", "dispatch"])
@pytest.mark.parametrize("limit", ["max_message_bytes", "max_event_clusters"])
def test_an_event_at_a_limit_passes_and_one_past_it_is_refused(chain, limit, farm):
    fits = event_pb2.Event(bz=0.5, blocks=all_blocks(60))
    settings = {limit: fits.ByteSize() if limit == "max_message_bytes" else 36 * 60}
    daemon = start(chain, farm, **settings)
    sender, consumer = SimpleSender(daemon.input), SimpleConsumer(daemon.output)
    sender.send_event(0, [*all_blocks(60, but=[35]), block(35, 61)], whole_event=True)
    refusal, = consumer.result()[1].summary.refusals
    assert refusal.reason == event_pb2.REFUSAL_REASON_TOO_LARGE and str(settings[limit]) in refusal.text
    sender.send(envelope_pb2.TOPIC_CLUSTERS, fits, event=1)
    summary = consumer.result()[1].summary
    assert (summary.flags, summary.tracks) == (0, 36)


@pytest.mark.parametrize("farm", [False, True], ids=["serve", "dispatch"])
@pytest.mark.parametrize("limit", [{"max_open_events": 3}, {"max_open_bytes": 200_000}], ids=lambda one: [*one][0])
def test_past_a_limit_on_open_events_the_oldest_leaves_at_once(chain, limit, farm):
    blocks = all_blocks(60, but=[3])
    # A dispatcher holds repeats too, so with them it meets the limit on messages before that on what is parsed.
    copies = 4 if farm and "max_open_bytes" in limit else 1
    if copies > 1:
        limit = {"max_open_bytes": event_pb2.Event(blocks=blocks).ByteSize() * 14}
    daemon = start(chain, farm, event_timeout_seconds=600, **limit)
    sender, consumer = SimpleSender(daemon.input), SimpleConsumer(daemon.output)
    for number in range(4):
        for _ in range(copies):
            sender.send_event(number, blocks)
    head, result = consumer.result()
    assert (head.event, [missing.slice for missing in result.summary.missing]) == (0, [3])
    until(lambda: daemon.metrics()["open_events"] == 3)


@pytest.mark.parametrize("farm", [False, True], ids=["serve", "dispatch"])
def test_an_oversized_message_costs_other_open_events_nothing(chain, farm):
    daemon = start(chain, farm, event_timeout_seconds=600, max_open_bytes=2_000_000, max_message_bytes=1_000_000)
    sender, consumer = SimpleSender(daemon.input), SimpleConsumer(daemon.output)
    for number in range(10):
        sender.send_event(number, all_blocks()[:18])
    sender.socket.send_multipart([envelope(envelope_pb2.TOPIC_CLUSTERS, event=10), bytes(2_100_000)])
    for number in range(10):
        sender.send_event(number, all_blocks()[18:])
    sender.send_event(10, all_blocks())
    summaries = {head.event: result.summary for head, result in (consumer.result() for _ in range(11))}
    assert [summaries[number].flags for number in range(11)] == [0] * 10 + [event_pb2.EVENT_FLAG_REFUSED_INPUT]
    assert "has 2100000 bytes" in summaries[10].refusals[0].text


def test_a_long_subscription_ends_its_connection_and_the_longest_topic_passes(chain):
    def publishing(topic):
        return f"[[daemon.outputs]]\nendpoint = '{ANY_PORT}'\nsocket = 'pub'\ntopic = '{topic}'\n"

    daemon = chain.serve(more=publishing("t" * 200))
    with connect(zmq.SUB, daemon.published) as peer, peer.get_monitor_socket(zmq.EVENT_DISCONNECTED) as ends:
        peer.subscribe("t" * 1025)
        assert ends.poll(PATIENCE * 1000)
        peer.disable_monitor()
    assert Subscriber(daemon.published, "t" * 200).receive()[0].topic == envelope_pb2.TOPIC_HEARTBEAT
    assert "over 200 bytes" in chain.start_daemon(more=publishing("t" * 201)).ends(2)


def test_a_start_of_run_with_too_many_entries_is_refused(chain):
    daemon = chain.serve()
    sender = SimpleSender(daemon.input)
    for extra in 1, 0:
        starts = [{"sources": [{}] * (4096 + extra)}, {"sources": [{"slices": [0] * (65536 + extra)}]},
                  {"producers": [{}] * (256 + extra)}]
        for run, fields in enumerate(starts):
            sender.send(envelope_pb2.TOPIC_RUN_START, run_pb2.RunStart(**fields), run=run)
    daemon.wait_for_metric("open_runs", 3)
    daemon.wait_for_metric('refusals_total{reason="too_large"}', 3)
    assert daemon.log.count("a run has at most 4096 sources") == 3


def peak_megabytes(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024


@pytest.mark.parametrize("farm", [False, True], ids=["serve", "dispatch"])
def test_with_the_reader_stalled_memory_stays_within_the_bound_and_everything_arrives(chain, tmp_path, farm):
    """Results of 140 MB in all, against a bound of 8. The clusters lie in no track, so they cost little time."""
    bound, events = 8, 350
    noise = [block(slice, 1, **{name: [value] * 460 for name, value in
                                dict(id=0, row=0, x=85.2, y=0, z=0, charge=1).items()}) for slice in range(36)]
    body = event_pb2.Event(bz=0.5, blocks=noise).SerializeToString()
    settings = {"max_queued_bytes": bound << 20, "carries": ["clusters"]}
    daemon = start(chain, farm, **settings)
    record = chain.record(daemon.output, "--follow", "--no-sync")
    senders = [SimpleSender(daemon.input) for _ in range(2)]

    def send(numbers):
        for number in numbers:
            head = envelope(envelope_pb2.TOPIC_CLUSTERS, event=number, whole_event=True)
            senders[number % 2].socket.send_multipart([head, body], copy=False)

    send([0])
    daemon.wait_for_metric("acknowledged_events_total", 1)
    warm = peak_megabytes(daemon)
    record.send_signal(signal.SIGSTOP)
    send(range(1, events))
    daemon.wait_for_metric('queued_bytes{queue="output"}', bound << 20)
    daemon.wait_for_metric("back_pressure_seconds_total", daemon.metrics()["back_pressure_seconds_total"] + 0.3)
    held = sum(value for name, value in daemon.metrics().items() if name.startswith("queued_bytes"))
    assert held < (bound << 20) + 5 * len(body)
    # ZeroMQ holds 17 more messages for each sender that ignores credit, and freed input lies in another thread's heap.
    # A sanitizer's own memory would hide the daemon's.
    if not re.search(b"__[at]san_init", PROGRAM.read_bytes()):
        assert peak_megabytes(daemon) - warm < 2 * bound + 2 * 17 * len(body) / 2**20 + 4
    record.send_signal(signal.SIGCONT)
    daemon.wait_for_metric("acknowledged_events_total", events)
    record.stop()
    assert sorted(head.event for head, _ in read_recording(tmp_path / "chain.tpc")[1:]) == list(range(events))


def test_a_flood_of_bad_input_gives_a_short_log(chain):
    daemon = chain.serve()
    sender = SimpleSender(daemon.input)
    for _ in range(1000):
        sender.socket.send(b"")
    daemon.wait_for_metric('refusals_total{reason="malformed"}', 1000)
    log = daemon.stop()
    left_out = sum(map(int, re.findall(r"(\d+) more warnings were left out", log)))
    assert left_out + log.count("refused input") == 1000 and left_out >= 400


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_peer_s_text_stays_within_its_line(chain, form):
    daemon = chain.serve("--role", "merge", "--log-format", form)
    text = 'one\n"two" \\ \x1b[31m é'
    result = event_pb2.Event(summary={"flags": event_pb2.EVENT_FLAG_NOT_TRACKED, "error": text})
    sender = SimpleSender(daemon.input)
    sender.send(envelope_pb2.TOPIC_RESULTS, result, slices={"last": 35})
    daemon.wait_for_log("is flagged")
    line, = (line for line in daemon.log.splitlines() if "refused input" in line)
    if form == "text":
        assert line.endswith('one?"two" \\ ?[31m é')
    else:
        assert json.loads(line)["level"] == "warning" and json.loads(line)["message"].endswith(text)


def test_a_string_that_is_not_utf8_leaves_the_log_json(chain):
    daemon = chain.serve("--log-format", "json")
    start = run_pb2.RunStart(producers=[{"name": "?"}]).SerializeToString().replace(b"?", b"\xff")
    sender = SimpleSender(daemon.input)
    sender.socket.send_multipart([envelope(envelope_pb2.TOPIC_RUN_START), start])
    daemon.wait_for_log("refused")
    assert all(json.loads(line)["message"] for line in daemon.log.splitlines())


@pytest.mark.parametrize("call", [
    ["serve", "--config"],
    ["dispatch", "--input", "ipc://in", "--output", "ipc://out", "--http", "off", "--workers"],
    ["replay", "--to", "ipc://in"],
    ["record", "--from", "ipc://out", "-o"],
], ids=lambda call: call[0])
def test_the_error_that_ends_a_command_is_json_too(chain, call):
    failed = chain.start(*call, "absent/file", "--log-format", "json")
    assert failed.wait() in (1, 2)
    line = json.loads(failed.log)
    assert line["level"] == "error" and "absent/file" in line["message"] and line["time"].endswith("Z")
