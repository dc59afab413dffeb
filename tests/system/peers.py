"""Programs of a user's own, written from docs/protocol.md alone, and a connection that can be cut."""

import select
import socket
import struct
import threading
import time

import zmq
from processes import PATIENCE
from tpctrack.v1 import clusters_pb2, envelope_pb2, event_pb2

SLICES = 36


def connect(kind, endpoint):
    peer = zmq.Context.instance().socket(kind)
    peer.setsockopt(zmq.LINGER, 0)
    peer.setsockopt(zmq.RCVTIMEO, PATIENCE * 1000)
    peer.setsockopt(zmq.SNDHWM, 0)
    peer.connect(endpoint)
    return peer


def envelope(topic, **fields):
    return envelope_pb2.Envelope(**{"version": 1, "topic": topic, "stream": 77, "run": 3, **fields}).SerializeToString()


def block(slice, clusters=0, **changes):
    """Clusters along a straight line through the first rows."""
    x = [85.2 + 0.75 * row for row in range(clusters)]
    columns = {
        "id": range(1000 * slice, 1000 * slice + clusters),
        "row": range(clusters),
        "x": x,
        "y": [0.05 * value for value in x],
        "z": [(0.5 if slice < SLICES // 2 else -0.5) * value for value in x],
        "charge": [50] * clusters,
    }
    return clusters_pb2.ClusterBlock(slice=slice, **{**columns, **changes})


def all_blocks(clusters=0, but=()):
    return [block(slice, clusters) for slice in range(SLICES) if slice not in but]


class SimpleSender:
    """Has no session, and ignores credit and acknowledgements."""

    def __init__(self, endpoint, kind=zmq.DEALER):
        self.socket = connect(kind, endpoint)

    def send(self, topic, body, **fields):
        self.socket.send_multipart([envelope(topic, **fields), body.SerializeToString()])

    def send_event(self, number, blocks, bz=0.5, **fields):
        self.send(envelope_pb2.TOPIC_CLUSTERS, event_pb2.Event(bz=bz, blocks=blocks), event=number, **fields)


class SimpleConsumer:
    """Does not number its receipts, and sets no limit unless told to."""

    def __init__(self, endpoint, **receipt):
        self.socket = connect(zmq.DEALER, endpoint)
        self.send_receipt(**receipt)

    def send_receipt(self, **fields):
        body = envelope_pb2.Receipt(**fields).SerializeToString()
        self.socket.send_multipart([envelope(envelope_pb2.TOPIC_RECEIPT), body])

    def acknowledge(self, head):
        entry = envelope_pb2.Acknowledgement(stream=head.stream, run=head.run)
        entry.run_start = head.topic == envelope_pb2.TOPIC_RUN_START
        entry.run_end = head.topic == envelope_pb2.TOPIC_RUN_END
        if head.topic == envelope_pb2.TOPIC_RESULTS:
            entry.events.append(head.event)
        self.send_receipt(acknowledgements=[entry])

    def receive(self, acknowledge=True):
        """Gives the envelope and the body of the next message that is no heartbeat."""
        for _ in range(PATIENCE * 4):
            head, body = self.socket.recv_multipart()
            head = envelope_pb2.Envelope.FromString(head)
            if head.topic != envelope_pb2.TOPIC_HEARTBEAT:
                if acknowledge:
                    self.acknowledge(head)
                return head, body
        raise AssertionError("only heartbeats came")

    def result(self, acknowledge=True):
        """Gives the envelope and the Event of the next result."""
        while True:
            head, body = self.receive(acknowledge=False)
            if acknowledge or head.topic != envelope_pb2.TOPIC_RESULTS:
                self.acknowledge(head)
            if head.topic == envelope_pb2.TOPIC_RESULTS:
                return head, event_pb2.Event.FromString(body)


class Subscriber:
    """Returns once the publisher has heard of it."""

    def __init__(self, endpoint, topic):
        self.socket = connect(zmq.SUB, endpoint)
        self.socket.subscribe(topic)
        assert self.socket.poll(PATIENCE * 1000)

    def receive(self):
        _, head, body = self.socket.recv_multipart()
        return envelope_pb2.Envelope.FromString(head), body

    def result(self):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            head, body = self.receive()
            if head.topic == envelope_pb2.TOPIC_RESULTS:
                return head, event_pb2.Event.FromString(body)
        raise AssertionError("no result came")


def read_recording(path):
    """Gives the envelope and the body of each whole record."""
    data = path.read_bytes()
    messages, at = [], 16
    while at + 24 <= len(data):
        _, head_size, body_size, _, _ = struct.unpack_from("<QIIII", data, at)
        body_at = at + 24 + head_size
        if head_size == 0 or body_at + body_size > len(data):
            break
        messages.append((envelope_pb2.Envelope.FromString(data[at + 24:body_at]), data[body_at:body_at + body_size]))
        at = body_at + body_size
    return messages


def results_in(path):
    results = (message for message in read_recording(path) if message[0].topic == envelope_pb2.TOPIC_RESULTS)
    return [(head, event_pb2.Event.FromString(body)) for head, body in results]


class CuttingProxy(threading.Thread):
    """Forwards one TCP connection at a time, and resets it, dropping what it has read, after so many bytes one way."""

    def __init__(self, target, cut_after, toward_target):
        super().__init__(daemon=True)
        self.target = ("127.0.0.1", int(target.rsplit(":", 1)[1]))
        self.cut_after = list(cut_after)
        self.toward_target = toward_target
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.endpoint = f"tcp://127.0.0.1:{self.listener.getsockname()[1]}"
        self.start()

    def run(self):
        while True:
            client, _ = self.listener.accept()
            try:
                with client, socket.create_connection(self.target) as server:
                    self.forward(client, server)
            except OSError:
                pass

    def forward(self, client, server):
        counted = 0
        while True:
            for source in select.select([client, server], [], [])[0]:
                data = source.recv(1 << 16)
                if not data:
                    return
                counted += len(data) if (source is client) == self.toward_target else 0
                if self.cut_after and counted > self.cut_after[0]:
                    self.cut_after.pop(0)
                    for end in client, server:
                        end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                    return
                (server if source is client else client).sendall(data)
