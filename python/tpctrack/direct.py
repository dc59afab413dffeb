"""A source of a scheduler's farm: it sends each event straight to the worker that has its lease."""

import logging
import socket
import time
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Sequence

import zmq

from .conditions import Schedule
from .hop import HEARTBEAT_SECONDS, File, Hop, NumberSet, poll, random_id
from .sender import _END, _START, Sender
from .shared_memory import SharedRegion
from .v1 import envelope_pb2 as wire
from .v1.run_pb2 import Producer, RunEnd, RunStart, Source
from .v1.scheduler_pb2 import Lease, Orders, Report, WorkerPlace

_NEWS_SECONDS = 0.05
_FRESH_SECONDS = 1
_SILENT_SECONDS = 3
_MAX_LISTED_EVENTS = 8192


class _WorkerLink:
    """The sending half of the hop to one worker, for one tenure."""

    def __init__(self, hop: Hop, tenure: int, start: tuple[wire.Envelope, list[bytes]], conditions: Schedule,
                 shared_memory: bool) -> None:
        self.hop, self._tenure, self._conditions = hop, tenure, conditions
        self._shared_memory = shared_memory
        self._region: SharedRegion | None = None
        self.heard = -float("inf")
        # By event number; the start has none.
        self._held: dict[int | None, tuple[wire.Envelope, list[bytes]]] = {None: start}
        self._open_session()

    def add(self, envelope: wire.Envelope, bodies: list[bytes]) -> None:
        self._held[envelope.event] = envelope, bodies
        self._unsent.extend((envelope.event, index) for index in range(len(bodies)))

    def read(self) -> list[int]:
        """Gives the events that are acknowledged."""
        numbers: list[int] = []
        while received := self.hop.receive(0):
            envelope, receipt = received[0], wire.Receipt.FromString(received[1][0])
            self.heard = time.monotonic()
            for done in receipt.acknowledgements:
                numbers += (number for number in done.events if self._held.pop(number, None))
            if envelope.session != self.hop.session:
                continue
            if receipt.session_broken or not self.hop.follows(envelope):
                self._open_session()
            else:
                self._credit = receipt.credit_bytes
                if self._shared_memory and not self._region and receipt.handles != wire.HANDLE_POLICY_REFUSED:
                    self._region = SharedRegion()
        if self._region:
            for number in numbers:
                self._region.release(number)
        return numbers

    def write(self, is_only_source: bool) -> None:
        while self._unsent and self._sent_bytes < self._credit:
            number, index = self._unsent[0]
            if number in self._held:
                envelope, bodies = self._held[number]
                if due := self._conditions.map_due_before(envelope):
                    if not self._send(*due):
                        break
                    self._conditions.count_sent(due[0])
                    continue
                is_last = number is not None and index == len(bodies) - 1
                envelope.whole_event = envelope.recorded or is_last and is_only_source
                if not self._send(envelope, bodies[index]):
                    break
            self._unsent.popleft()
        outlook = wire.OUTLOOK_MORE_TO_COME if self._unsent else wire.OUTLOOK_UNSPECIFIED
        if self.hop.heartbeat_due() and not self._send(wire.Envelope(topic=wire.TOPIC_HEARTBEAT, outlook=outlook), b""):
            self.heard = -float("inf")

    def close(self) -> None:
        self.hop.close(linger=False)
        self._close_region()

    def _close_region(self) -> None:
        if self._region:
            self._region.close()
        self._region = None

    def _send(self, envelope: wire.Envelope, body: bytes) -> bool:
        envelope.tenure = self._tenure
        del envelope.handles[:]
        if self._region and body and envelope.topic == wire.TOPIC_CLUSTERS:
            if handle := self._region.lend(envelope.event, body):
                envelope.handles.append(handle)
        if sent := self.hop.send(envelope, body):
            self._sent_bytes += len(body)
        return sent

    def _open_session(self) -> None:
        self.hop.open(random_id())
        self._close_region()
        self._conditions.open_session()
        self._credit = self._sent_bytes = 0
        self._unsent = deque((key, index) for key, (_, bodies) in self._held.items() for index in range(len(bodies)))


class DirectSender(Sender):
    """A Sender whose endpoint is that of `tpctrack dispatch --direct`.

    To be one of several sources, give the `stream` that all share, the slices of each in `shares`, and this one's place
    among them as `source`. It then sends with send_part(). With `shared_memory`, the workers of this node get handles.
    """

    def __init__(self, endpoint: str = "tcp://127.0.0.1:5555", *, slices: int = 36, run: int = 1,
                 timeout: float | None = None, max_held_bytes: int = 256 << 20, key: File | None = None,
                 server_key: File | None = None, stream: int | None = None, shares: Sequence[Sequence[int]] = (),
                 source: int = 0, shared_memory: bool = False) -> None:
        if shares and (stream is None or not 0 <= source < len(shares)):
            raise ValueError("with shares, give the stream of all sources, and a source that is a place in shares")
        super().__init__(endpoint, slices=slices, run=run, timeout=timeout, max_held_bytes=max_held_bytes, key=key,
                         server_key=server_key, shared_memory=shared_memory)
        self.stream = self.stream if stream is None else stream
        self._is_only_source = not shares
        self._sources = [source] if shares else []
        self._shares = [Source(id=number, slices=share) for number, share in enumerate(shares)]
        self._keys = key, server_key
        self._member, self._serial = random_id(), 0
        self._orders = Orders()
        self._reported = self._heard = -float("inf")
        self._links: dict[int, _WorkerLink] = {}
        self._unreachable: set[int] = set()
        # For each event, the serial of the first report that lists it, and the tenure under which it was last sent.
        self._listed: dict[int, list[int]] = {}
        self._recorded = NumberSet()
        self._known_leases: set[int] = set()
        self._suspects: list[Lease] = []

    def send_part(self, number: int, *bodies: bytes, timestamp_ns: int | None = None) -> None:
        """Each body is a serialised v1.Event, with blocks that name this source. Waits while the farm is full."""
        if self._ended or not bodies:
            raise ValueError("the run has ended" if self._ended else "a part has at least one body")
        self._put(self._envelope(wire.TOPIC_CLUSTERS, number, timestamp_ns), list(bodies))

    def exchange(self, seconds: float = 0) -> None:
        readable = poll([self._hop, *(link.hop for link in self._links.values())], seconds)
        for link in self._links.values():
            for number in link.read() if link.hop in readable else ():
                self._release(number)
        while self._hop in readable and (received := self._hop.receive(0)):
            if received[0].topic != wire.TOPIC_ORDERS:
                raise ConnectionError(f"{self._hop.endpoint} is not a scheduler")
            self._obey(Orders.FromString(received[1][0]))
        while self._unsent and (len(self._listed) < _MAX_LISTED_EVENTS or self._unsent[0][0][1] in self._listed):
            topic, number = self._unsent.popleft()[0]
            if topic == wire.TOPIC_CLUSTERS:
                self._listed.setdefault(number, [self._serial + 1, 0])
        if self._suspects and readable:
            self._send_leased(self._suspects)
        for link in self._links.values():
            link.write(self._is_only_source)
        has_news = self._orders.serial == self._serial and not self.done
        if time.monotonic() - self._reported >= (_NEWS_SECONDS if has_news else HEARTBEAT_SECONDS):
            self._report()

    def close(self) -> None:
        for link in self._links.values():
            link.close()
        super().close()

    def _release(self, number: int) -> None:
        if self._listed.pop(number, None):
            self._held_bytes -= sum(map(len, self._held.pop((wire.TOPIC_CLUSTERS, number))[1]))
            if not self._is_only_source:
                self._recorded.add(number)

    def _obey(self, orders: Orders) -> None:
        if orders.refusal:
            raise ConnectionError(f"the scheduler refuses this source: {orders.refusal}")
        if orders.scheduler != self._orders.scheduler:
            self._known_leases.clear()
        self._orders, self._heard = orders, time.monotonic()
        places = {worker.tenure: worker for worker in orders.workers}
        for tenure in self._links.keys() - places.keys():
            self._links.pop(tenure).close()
        self._unreachable &= places.keys()
        for tenure in places.keys() - self._links.keys():
            self._link_to(places[tenure])
        leases = [lease for run in orders.runs for lease in run.leases if lease.tenure in self._links]
        for lease in leases:
            if lease.number in self._known_leases:
                continue
            # Another source may have missed these acknowledgements, and will send its parts again.
            for number in self._recorded.between(lease.first, lease.last):
                notice = wire.Envelope(topic=wire.TOPIC_CLUSTERS, stream=self.stream, run=self.run, event=number,
                                       recorded=True, set_aside_after=lease.set_aside_after)
                self._links[lease.tenure].add(notice, [b""])
        self._known_leases = {lease.number for lease in leases}
        self._suspects = [lease for lease in leases if lease.one_at_a_time]
        self._send_leased(leases)
        if any(run.ended for run in orders.runs) and self.unacknowledged == 0:
            self._held.pop(_END, None)

    def _link_to(self, worker: WorkerPlace) -> None:
        try:
            hop = Hop(worker.input, *self._keys)
        except zmq.ZMQError as error:
            # A worker that it does not reach gets no lease.
            if worker.tenure not in self._unreachable:
                logging.getLogger("tpctrack").warning("cannot connect to the worker %r: %s", worker.input, error)
            self._unreachable.add(worker.tenure)
            return
        start = self._envelope(*_START), [RunStart(sources=self._shares, endless=True).SerializeToString()]
        self._links[worker.tenure] = _WorkerLink(hop, worker.tenure, start, self._conditions.for_another_hop(),
                                                 self._shared_memory and worker.host == socket.gethostname())

    def _send_leased(self, leases: Sequence[Lease]) -> None:
        numbers = sorted(self._listed)
        for lease in leases:
            leased = numbers[bisect_left(numbers, lease.first):bisect_right(numbers, lease.last)]
            tenure, serial = lease.tenure, self._orders.serial
            for number in leased[:1] if lease.one_at_a_time else leased:
                listed = self._listed[number]
                # The scheduler may already have dropped a lease in which it knew of no event.
                if listed[1] != tenure and listed[0] <= serial:
                    listed[1] = tenure
                    envelope, bodies = self._held[wire.TOPIC_CLUSTERS, number]
                    envelope.set_aside_after = lease.set_aside_after
                    self._links[tenure].add(envelope, bodies)

    def _report(self) -> None:
        self._serial, self._reported = self._serial + 1, time.monotonic()
        report = Report(member=self._member, serial=self._serial)
        report.source.SetInParent()
        if not (self._ended and self.done):
            held: list[int] = []
            for number in sorted(self._listed):
                held[-1:] = [number] if held and held[-1] + 1 == number else [*held[-1:], number, number]
            run = report.source.runs.add(stream=self.stream, run=self.run, sources=self._sources, held=held)
            if not self._orders.runs:
                run.start.CopyFrom(RunStart(sources=self._shares, producers=[Producer(name="python")]))
                run.start_timestamp_ns = self._held[_START][0].timestamp_ns
            if self._ended and self.unacknowledged == 0:
                run.end.CopyFrom(RunEnd.FromString(self._held[_END][1][0]))
                run.end_timestamp_ns = self._held[_END][0].timestamp_ns
        if self._reported - self._heard < _FRESH_SECONDS:
            report.source.reached.extend(tenure for tenure, link in self._links.items()
                                         if self._reported - link.heard < _SILENT_SECONDS)
        self._hop.send(wire.Envelope(topic=wire.TOPIC_REPORT), report.SerializeToString())
