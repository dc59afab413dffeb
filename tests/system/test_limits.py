"""The stated limits hold, and logs stay short and readable whatever comes in."""

import json
import re
import signal
from pathlib import Path

import pytest
from conftest import PROGRAM
from peers import SimpleConsumer, SimpleSender, all_blocks, block, envelope, read_recording
from processes import until
from tpctrack.v1 import envelope_pb2, event_pb2, run_pb2


@pytest.mark.parametrize("farm", [False, True], ids=["serve", "dispatch"])
@pytest.mark.parametrize("limit", ["max_message_bytes", "max_event_clusters"])
def test_an_event_at_a_limit_passes_and_one_past_it_is_refused(chain, limit, farm):
    fits = event_pb2.Event(bz=0.5, blocks=all_blocks(60))
    settings = {limit: fits.ByteSize() if limit == "max_message_bytes" else 36 * 60}
    daemon = chain.dispatch([chain.serve(**settings)], **settings) if farm else chain.serve(**settings)
    sender, consumer = SimpleSender(daemon.input), SimpleConsumer(daemon.output)
    sender.send_event(0, [*all_blocks(60, but=[35]), block(35, 61)], whole_event=True)
    refusal, = consumer.result()[1].summary.refusals
    assert refusal.reason == event_pb2.REFUSAL_REASON_TOO_LARGE and str(settings[limit]) in refusal.text
    sender.send(envelope_pb2.TOPIC_CLUSTERS, fits, event=1)
    summary = consumer.result()[1].summary
    assert (summary.flags, summary.tracks) == (0, 36)


@pytest.mark.parametrize("limit", [{"max_open_events": 3}, {"max_open_bytes": 200_000}], ids=lambda one: [*one][0])
def test_past_a_limit_on_open_events_the_oldest_leaves_at_once(chain, limit):
    daemon = chain.serve(event_timeout_seconds=600, **limit)
    sender, consumer = SimpleSender(daemon.input), SimpleConsumer(daemon.output)
    for number in range(4):
        sender.send_event(number, all_blocks(60, but=[3]))
    head, result = consumer.result()
    assert (head.event, [missing.slice for missing in result.summary.missing]) == (0, [3])
    until(lambda: daemon.metrics()["open_events"] == 3)


def test_a_start_of_run_with_too_many_entries_is_refused(chain):
    daemon = chain.serve()
    sender = SimpleSender(daemon.input)
    for extra in 1, 0:
        starts = [{"sources": [{}] * (4096 + extra)}, {"sources": [{"slices": [0] * (65536 + extra)}]},
                  {"producers": [{}] * (256 + extra)}]
        for run, start in enumerate(starts):
            sender.send(envelope_pb2.TOPIC_RUN_START, run_pb2.RunStart(**start), run=run)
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
    daemon = chain.dispatch([chain.serve(**settings)], **settings) if farm else chain.serve(**settings)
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
