"""Messages that carry handles: they give reco's results, and no sender's fault costs the daemon or an event."""

import fcntl
import mmap
import os
import re
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
import zmq
from frames import contents, contents_of, pad_event, simulate_frames, split_into_parts
from peers import SimpleConsumer, all_blocks, connect, envelope
from processes import PATIENCE, until
from tpctrack.v1 import envelope_pb2 as wire
from tpctrack.v1 import event_pb2

import tpctrack as client

# The recordings are read while their recorders run.
pytestmark = pytest.mark.filterwarnings("ignore::tpctrack.CutOffWarning")

EVENTS = 60
SHARED = "--shared-memory"
TOKEN = 0x123456789ABCDEF
BODY = event_pb2.Event(bz=0.5, blocks=all_blocks(60)).SerializeToString()
# A few events' worth, so that there is always something in flight, and something left to send.
SMALL_QUEUE = 300_000


def regions(process, access="r--s"):
    """The tokens of those that it has mapped: by default, other processes' regions."""
    return set(re.findall(rf" {access} .*/memfd:tpctrack-(\w+)", Path(f"/proc/{process.pid}/maps").read_text()))


@pytest.fixture
def expected(tpctrack, tmp_path):
    tpctrack("simulate", "--events", EVENTS, "-o", "events.tpc")
    tpctrack("reco", "events.tpc", "-o", "reco.tpc")
    return contents_of(tmp_path / "reco.tpc")


def start_chain(chain, *replay_options, **settings):
    daemon = chain.serve(**settings)
    record = chain.record(daemon.output, SHARED, "--follow")
    daemon.wait_for_metric("consumer_connected", 1)
    return daemon, record, chain.replay(daemon.input, SHARED, *replay_options)


class Lender:
    """A sender with a session and a region, written from the comment on v1.BodyHandle alone."""

    def __init__(self, endpoint, body=BODY, seals=fcntl.F_SEAL_SHRINK):
        self.file = open(os.memfd_create(f"tpctrack-{TOKEN:016x}", os.MFD_ALLOW_SEALING), "r+b", buffering=0)
        self.file.write(body)
        fcntl.fcntl(self.file, fcntl.F_ADD_SEALS, seals)
        self.size = len(body)
        self.socket = connect(zmq.DEALER, endpoint)
        self.session = 0
        assert self.open_session().handles == wire.HANDLE_POLICY_ACCEPTED

    def open_session(self):
        self.session += 1
        self.sequence = 0
        self.send(wire.TOPIC_HEARTBEAT)
        return self.receipt(lambda _: True)

    def send(self, topic, body=b"", **fields):
        self.sequence += 1
        head = envelope(topic, session=self.session, sequence=self.sequence, **fields)
        self.socket.send_multipart([head] if fields.get("handles") else [head, body])

    def handle(self, **changes):
        return wire.BodyHandle(**{"process": os.getpid(), "file": self.file.fileno(), "token": TOKEN,
                                  "size": self.size, **changes})

    def send_event(self, number, handles, body=b""):
        self.send(wire.TOPIC_CLUSTERS, body, event=number, whole_event=True, handles=handles)

    def receipt(self, wanted):
        for _ in range(PATIENCE * 4):
            head, body = self.socket.recv_multipart()
            found = wire.Receipt.FromString(body)
            if wire.Envelope.FromString(head).session == self.session and wanted(found):
                return found
        raise AssertionError("no such receipt came")


def test_a_chain_by_handles_gives_reco_s_results_and_leaves_no_memory(chain, tmp_path, expected):
    daemon, record, replay = start_chain(chain, max_queued_bytes=SMALL_QUEUE)
    replay.ends()
    assert regions(record) == regions(daemon, "rw-s") != set()
    assert contents_of(tmp_path / "chain.tpc") == expected
    assert "handle" not in daemon.log + record.log
    until(lambda: not regions(daemon), "the daemon to let the sender's memory go")
    daemon.crash()
    until(lambda: not regions(record), "the recorder to let the daemon's memory go")


def test_a_region_is_its_owner_s_alone_and_does_not_grow_with_the_run(chain, expected):
    daemon, _, replay = start_chain(chain, "--repeat", 1000, max_queued_bytes=SMALL_QUEUE)
    daemon.wait_for_metric("acknowledged_events_total", 20 * EVENTS)
    assert regions(daemon) == regions(replay, "rw-s") != set()
    for process, bytes_so_far in (replay, "received_bytes_total"), (daemon, "result_bytes_total"):
        process.send_signal(signal.SIGSTOP)
        (path,) = (path for path in Path(f"/proc/{process.pid}/fd").iterdir() if "memfd:" in os.readlink(path))
        process.send_signal(signal.SIGCONT)
        assert path.stat().st_mode & 0o777 == 0o600
        assert 0 < 512 * path.stat().st_blocks < daemon.metrics()[bytes_so_far] / 4
        with open(path, "r+b", buffering=0) as file:
            for change in lambda: file.truncate(0), lambda: file.write(b"x"):
                with pytest.raises(PermissionError):
                    change()


@pytest.mark.parametrize("victim", ["serve", "record"])
def test_a_kill_loses_nothing(chain, tmp_path, expected, victim):
    daemon, record, replay = start_chain(chain, "--rate", 30, max_queued_bytes=SMALL_QUEUE)
    daemon.wait_for_metric("acknowledged_events_total", 5)
    record.send_signal(signal.SIGSTOP)
    daemon.wait_for_metric("pending_events", 2)
    if victim == "serve":
        daemon.crash()
        record.send_signal(signal.SIGCONT)
        chain.restart(daemon)
    else:
        record.crash()
        chain.record(daemon.output, SHARED, "--append")
    replay.ends()
    assert contents_of(tmp_path / "chain.tpc") == expected


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_events_outlive_their_sender_unchanged(chain, tmp_path, expected, stop):
    daemon = chain.serve(max_queued_bytes=SMALL_QUEUE)
    replay = chain.replay(daemon.input, SHARED)
    daemon.wait_for_metric("events_total", 2)
    replay.send_signal(stop)
    replay.wait(PATIENCE)
    chain.record(daemon.output, "--follow")
    until(lambda: daemon.metrics()["acknowledged_events_total"] >= 2 and daemon.metrics()["pending_events"] == 0)
    until(lambda: not regions(daemon), "the daemon to let the sender's memory go")
    recorded = contents_of(tmp_path / "chain.tpc")
    assert len(recorded) >= 2 and recorded.items() <= expected.items()


def test_a_recorder_that_was_given_up_still_reads_its_own_results(chain, tmp_path, expected):
    daemon, silent, replay = start_chain(chain, "--rate", 30, consumer_timeout_seconds=1)
    daemon.wait_for_metric("acknowledged_events_total", 2)
    silent.send_signal(signal.SIGSTOP)
    daemon.wait_for_metric("pending_events", 3)
    chain.record(daemon.output, SHARED, file="second.tpc").ends()
    replay.ends()
    before = len(contents_of(tmp_path / "chain.tpc"))
    silent.send_signal(signal.SIGCONT)
    until(lambda: len(contents_of(tmp_path / "chain.tpc")) > before)
    silent.stop()
    assert contents_of(tmp_path / "chain.tpc").items() <= expected.items()


def test_frames_in_parts_and_results_in_several_bodies_go_by_handles(chain, tpctrack, tmp_path):
    simulate_frames(tpctrack, "--no-truth", file="whole.tpc")
    split_into_parts(tmp_path / "whole.tpc", tmp_path / "events.tpc")
    tpctrack("reco", "events.tpc", "--keep-clusters", "-o", "reco.tpc")
    carries = ["slice_outputs", "tracks", "cluster_lists", "clusters"]
    daemon, record, replay = start_chain(chain, max_message_bytes=100_000, carries=carries)
    replay.ends()
    assert regions(record) and "handle" not in daemon.log + record.log
    assert contents_of(tmp_path / "chain.tpc") == contents_of(tmp_path / "reco.tpc")


def test_a_dispatcher_takes_handles(chain, tmp_path, expected):
    dispatcher = chain.dispatch([chain.serve()])
    chain.record(dispatcher.output, SHARED)
    chain.replay(dispatcher.input, SHARED).ends()
    assert contents_of(tmp_path / "chain.tpc") == expected and "handle" not in dispatcher.log


def test_the_python_sender_lends_its_events(chain, tmp_path, expected):
    daemon = chain.serve(max_queued_bytes=SMALL_QUEUE)
    chain.record(daemon.output)
    with client.Sender(daemon.input, shared_memory=True, timeout=PATIENCE) as sender:
        for event in client.read_recording(tmp_path / "events.tpc"):
            sender.send(event.clusters, event.bz)
        sender.flush()
        assert len(regions(daemon)) == 1
    assert {event.number: contents(event) for event in client.read_recording(tmp_path / "chain.tpc")} == expected


def test_a_bad_handle_is_refused_and_its_event_may_come_again(chain, tmp_path):
    daemon = chain.serve()
    consumer = SimpleConsumer(daemon.output)
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        faults = [
            ("cannot open", {"file": 1 << 20}, {}),
            ("is not the shared memory", {"token": TOKEN + 1}, {}),
            ("is not the shared memory", {"file": pipe.fileno()}, {}),
            ("lie outside the region", {"offset": 1}, {}),
            ("lie outside the region", {"offset": 2**64 - 1, "size": 2}, {}),
            ("is over", {"size": 2**63}, {}),
            ("is not sealed", {}, {"seals": 0}),
            ("has 0 bytes", {}, {"body": b""}),
        ]
        for number, (cause, changes, region) in enumerate(faults):
            lender = Lender(daemon.input, **region)
            lender.send_event(number, [lender.handle(**changes)])
            lender.receipt(lambda receipt: receipt.session_broken)
            daemon.wait_for_log(f"event {number} of run 3 has a bad handle.*{cause}")
            assert lender.open_session().handles == wire.HANDLE_POLICY_REFUSED
            lender.send_event(number, [], BODY)
            head, result = consumer.result()
            assert (head.event, result.summary.flags, result.summary.clusters) == (number, 0, 36 * 60)
    assert daemon.metrics()['refusals_total{reason="malformed"}'] == len(faults)


def test_envelopes_with_handles_may_share_a_message(chain):
    daemon = chain.serve()
    lender, consumer = Lender(daemon.input), SimpleConsumer(daemon.output)
    lender.socket.send_multipart([*(envelope(wire.TOPIC_CLUSTERS, session=1, sequence=2 + number, event=number,
                                             handles=[lender.handle()]) for number in range(3)), b"no envelope"])
    assert [(head.event, result.summary.clusters) for head, result in (consumer.result() for _ in range(3))] == [
        (number, 36 * 60) for number in range(3)]
    daemon.wait_for_metric('refusals_total{reason="malformed"}', 1)


def test_a_handle_without_a_session_is_refused(chain):
    daemon = chain.serve()
    lender = Lender(daemon.input)
    lender.session = 0
    lender.send_event(0, [lender.handle()])
    assert "handles need a session" in SimpleConsumer(daemon.output).result()[1].summary.refusals[0].text


@pytest.mark.parametrize("kind", ["positions", "pads"])
def test_a_sender_that_changes_its_memory_harms_only_its_own_events(chain, kind):
    blocks = all_blocks(100)
    # Ids that fall take the bitmap in the search for repeats.
    blocks[0].id.reverse()
    body = (event_pb2.Event(bz=0.5, blocks=blocks) if kind == "positions" else pad_event()).SerializeToString()
    daemon = chain.serve()
    consumer = SimpleConsumer(daemon.output)
    lender = Lender(daemon.input, body)
    memory = np.frombuffer(mmap.mmap(lender.file.fileno(), len(body)), np.uint8)
    sound, done = memory.copy(), threading.Event()

    def scribble():
        random = np.random.default_rng(1)
        while not done.is_set():
            places = random.integers(len(body), size=30)
            memory[places] = 0x7F
            os.sched_yield()
            memory[places] = sound[places]

    thread = threading.Thread(target=scribble)
    thread.start()
    try:
        for number in range(200):
            lender.send_event(number, [lender.handle()])
        flags = [consumer.result()[1].summary.flags for _ in range(200)]
    finally:
        done.set()
        thread.join()
    lender.send_event(200, [lender.handle()])
    assert any(flags) and not consumer.result()[1].summary.refusals
