"""A session's large messages go over several connections, and still arrive once and in order."""

import contextlib
import select
import socket
import threading

import pytest
import zmq
from peers import SimpleConsumer, all_blocks, connect, envelope, results_in
from processes import PATIENCE
from tpctrack.v1 import envelope_pb2 as wire
from tpctrack.v1 import event_pb2

PASSES = 12
MEGABYTE = 1 << 20


class CountingProxy:
    """Forwards any number of connections. The `lossy`-th, from 0, delivers nothing after its first half megabyte."""

    def __init__(self, target, lossy=None):
        self.target, self.lossy, self.bytes = ("127.0.0.1", int(target.rsplit(":", 1)[1])), lossy, []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.endpoint = f"tcp://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            client, _ = self.listener.accept()
            self.bytes.append(0)
            threading.Thread(target=self.forward, args=(client, len(self.bytes) - 1), daemon=True).start()

    def forward(self, client, index):
        with contextlib.suppress(OSError), client, socket.create_connection(self.target) as server:
            while data := (source := select.select([client, server], [], [])[0][0]).recv(MEGABYTE):
                self.bytes[index] += len(data)
                if index != self.lossy or self.bytes[index] < MEGABYTE / 2:
                    (server if source is client else client).sendall(data)


@pytest.fixture
def expected(tpctrack, tmp_path):
    tpctrack("simulate", "--events", 2, "--multiplicity", 240, "--no-truth", "-o", "events.tpc")
    tpctrack("reco", "events.tpc", "-o", "reco.tpc")
    results = [event for _, event in results_in(tmp_path / "reco.tpc")]
    assert all(event.ByteSize() > MEGABYTE for event in results)
    return list(enumerate([event.tracks for event in results] * PASSES))


def run_through(chain, into, out_of, *keys):
    record = chain.record(out_of.endpoint, *keys)
    # At this rate the connections have time to open.
    chain.replay(into.endpoint, "--repeat", PASSES, "--rate", 20, *keys).ends()
    record.ends()
    results = results_in(chain.folder / "chain.tpc")
    assert not any(head.connection or event.summary.flags for head, event in results)
    return record, [(head.event, event.tracks) for head, event in results]


def test_large_events_and_results_share_several_connections_with_keys(chain, tpctrack, expected):
    tpctrack("keygen", "farm")
    daemon = chain.serve("--key", "farm.key", "--allow", "farm.pub")
    proxies = CountingProxy(daemon.input), CountingProxy(daemon.output)
    record, results = run_through(chain, *proxies, "--key", "farm.key", "--server-key", "farm.pub")
    assert results == expected
    for proxy, connections in zip(proxies, (6, 4)):
        assert len(proxy.bytes) == connections and min(proxy.bytes) > MEGABYTE
    assert "warning" not in daemon.log + record.log and daemon.metrics()["duplicates_total"] == 0


def test_a_further_connection_that_delivers_nothing_costs_no_event(chain, expected):
    daemon = chain.serve()
    record, results = run_through(chain, CountingProxy(daemon.input, lossy=1), CountingProxy(daemon.output, lossy=1))
    assert results == expected
    for log in daemon.log, record.log:
        assert log.count("has not come over a further connection") == 1


def test_small_events_keep_to_one_connection(chain, tpctrack):
    tpctrack("simulate", "--events", 5, "-o", "events.tpc")
    daemon = chain.serve()
    proxies = CountingProxy(daemon.input), CountingProxy(daemon.output)
    assert len(run_through(chain, *proxies)[1]) == 5 * PASSES
    assert [len(proxy.bytes) for proxy in proxies] == [1, 1]


def test_messages_that_overtake_wait_and_those_of_another_session_are_dropped(chain):
    daemon = chain.serve()
    first, second = connect(zmq.DEALER, daemon.input), connect(zmq.DEALER, daemon.input)
    first.send_multipart([envelope(wire.TOPIC_HEARTBEAT, session=5, sequence=1), b""])
    assert wire.Receipt.FromString(first.recv_multipart()[1]).max_connections == 6

    def send(peer, number, **fields):
        body = event_pb2.Event(bz=0.5, blocks=all_blocks(20)).SerializeToString()
        peer.send_multipart([envelope(wire.TOPIC_CLUSTERS, event=number, whole_event=True, **fields), body])

    send(second, 99, session=4, sequence=2, connection=2)
    send(second, 2, session=5, sequence=4, connection=2)
    send(second, 1, session=5, sequence=3, connection=2)
    # Once this one is through, the three before it have been read.
    send(second, 50)
    consumer = SimpleConsumer(daemon.output)
    assert consumer.result()[0].event == 50
    send(first, 0, session=5, sequence=2)
    send(first, 3, session=5, sequence=5, connection=1)
    assert [consumer.result()[0].event for _ in range(4)] == [0, 1, 2, 3]
    acknowledged = []
    for _ in range(4 * PATIENCE):
        receipt = wire.Receipt.FromString(first.recv_multipart()[1])
        acknowledged += (number for run in receipt.acknowledgements for number in run.events)
        if len(acknowledged) == 4:
            break
    assert acknowledged == [0, 1, 2, 3] and daemon.metrics()["senders"] == 1
