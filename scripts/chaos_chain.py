"""The processes that scripts/chaos breaks, and the proxies between them."""

import contextlib
import json
import os
import re
import select
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

WORKER_TIMEOUT = 1.0  # seconds; about half of the short stops last longer
TIMEOUT = 3.0  # seconds, of all else; a killed daemon is back well within it
PATIENCE = 60  # seconds without a new event in the recording
# Short queues, so that every fault finds events in each part of the chain and others still to be sent.
CONFIG = "[daemon]\nmax_queued_bytes = 1048576\nmax_open_events = 256\n" + "".join(
    f"{name}_timeout_seconds = {TIMEOUT}\n" for name in ("event", "consumer", "drain", "hang"))
SOURCE_PROGRAM = Path(__file__).resolve().with_name("lossless_source.py")
# Each source's slices, the daemon that it feeds when split, and its rate against the slowest's.
SOURCES = [("0-8", "dispatcher", 4), ("9-17", "dispatcher", 1), ("18-35", "slices", 2)]


class Failure(Exception):
    pass


class Proxy:
    """Forwards from a loopback port, which it keeps, to the Unix socket of a process that comes and goes."""

    def __init__(self, target: Path) -> None:
        self.target = target
        self.cuts = 0
        self.flowing = threading.Event()
        self.flowing.set()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.endpoint = f"tcp://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            threading.Thread(target=self.forward, args=[self.listener.accept()[0]], daemon=True).start()

    def forward(self, client: socket.socket) -> None:
        cuts = self.cuts
        with contextlib.suppress(OSError), client, socket.socket(socket.AF_UNIX) as server:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            server.connect(str(self.target))
            while True:
                for source in select.select([client, server], [], [])[0]:
                    self.flowing.wait()
                    data = source.recv(1 << 18)
                    # A cut drops what has just been read.
                    if not data or cuts != self.cuts:
                        return
                    (server if source is client else client).sendall(data)


class Process:
    def __init__(self, name: str, command: list[str], folder: Path, environment: dict[str, str] | None = None) -> None:
        self.name, self.command, self.folder, self.environment = name, command, folder, environment
        self.peak_megabytes = 0
        self.expected_to_run = False
        self.start()

    def start(self) -> None:
        with open(self.folder / f"{self.name}.log", "a") as log:
            self.child = subprocess.Popen(self.command, cwd=self.folder, env=self.environment, stdout=log, stderr=log)
        self.expected_to_run = True

    def measure(self) -> None:
        if self.child.poll() is None:
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.child.pid}/status").read_text())
            self.peak_megabytes = max(self.peak_megabytes, int(peak[1]) >> 10 if peak else 0)

    def kill(self) -> None:
        self.measure()
        self.expected_to_run = False
        self.child.kill()
        self.child.wait()

    def log(self) -> str:
        return (self.folder / f"{self.name}.log").read_text()

    def check(self) -> None:
        if self.expected_to_run and self.child.poll() is not None:
            raise Failure(f"{self.name} ended with status {self.child.returncode}:\n{self.log()[-1000:]}")


class Chain:
    """With a proxy on every hop, either

        replay -> dispatch -> workers -> dispatch -> record

    or the same with three sources in the place of replay, or, split,

        two sources -> dispatch -> workers -> dispatch -> merge -> record
        a third     -> slices  ------------------------/
    """

    def __init__(self, build: Path, folder: Path, layout: str, conditions: str) -> None:
        """`conditions` is the sources' option for them, or empty."""
        self.build, self.folder, self.conditions = build, folder, conditions
        self.split, self.has_sources = layout == "split", layout != "whole"
        self.processes: list[Process] = []
        self.workers: list[Process] = []
        self.sources: list[Process] = []
        self.recorders: list[Process] = []
        # All but the workers, each with the number of its senders.
        self.daemons: dict[Process, int] = {}
        # The proxies before and behind each daemon or worker.
        self.hops: dict[str, list[Proxy]] = {}
        self.repairs: list[tuple[float, Callable[[], object]]] = []
        self.worker_role = "--role slices --slices 0-17 --keep-clusters" if self.split else ""
        self.workers_started = 0

    def start(self, workers: int, events: int, rate: float) -> None:
        (self.folder / "farm.toml").write_text(CONFIG)
        for _ in range(workers):
            self.add_worker()
        farm = f"dispatch --workers workers.txt --worker-timeout {WORKER_TIMEOUT} {self.worker_role}"
        if self.split:
            last = self.daemon("merger", "serve --role merge")
            self.dispatcher = self.daemon("dispatcher", farm, feeds=last)
            other = self.daemon("slices", "serve --role slices --slices 18-35 --keep-clusters", feeds=last)
            self.hops["merger"][0] = self.hops["slices"][1]
            self.daemons = {last: 2, self.dispatcher: 2, other: 1}
        else:
            last = self.dispatcher = self.daemon("dispatcher", farm)
            self.daemons = {last: len(SOURCES) if self.has_sources else 1}
        self.results = self.hops[last.name][1]
        self.recorder = self.run("recorder", f"record --from {self.results.endpoint} -o farm.tpc --append --follow")
        self.recorders = [self.recorder]
        if self.has_sources:
            self.start_sources(events, rate)
        else:
            to = self.hops["dispatcher"][0].endpoint
            replay = f"replay events.tpc --to {to} --end-timeout {PATIENCE} {self.conditions}"
            self.sources = [self.run("replay", replay)]
        for source in self.sources:
            source.expected_to_run = False

    def start_sources(self, events: int, rate: float) -> None:
        shares = [slices for slices, _, _ in SOURCES]
        for number, (_, daemon, speed) in enumerate(SOURCES):
            to = self.hops[daemon if self.split else "dispatcher"][0].endpoint
            command = [sys.executable, "-B", str(SOURCE_PROGRAM), "events.tpc", *self.conditions.split(),
                       f"--to={to}", f"--number={number}", f"--events={events}",
                       f"--rate={speed * rate}", "--shares", *shares]
            environment = {**os.environ, "PYTHONPATH": str(self.build / "python")}
            self.sources.append(Process(f"source{number}", command, self.folder, environment))
        self.processes += self.sources
        # A source that has never connected counts as lost, and Python may take longer to start than the time-out.
        self.wait_until_connected()
        (self.folder / "begin").touch()

    def run(self, name: str, arguments: str) -> Process:
        self.processes.append(Process(name, [str(self.build / "bin/tpctrack"), *arguments.split()], self.folder))
        return self.processes[-1]

    def daemon(self, name: str, arguments: str, feeds: Process | None = None) -> Process:
        behind = Proxy(self.folder / (f"{feeds.name}.in" if feeds else f"{name}.out"))
        self.hops[name] = [Proxy(self.folder / f"{name}.in"), behind]
        output = f"connect:{behind.endpoint}" if feeds else f"ipc://{name}.out"
        places = f"--input ipc://{name}.in --output {output} --control ipc://{name}.ctl --http off"
        return self.run(name, f"{arguments} --config farm.toml {places}")

    def add_worker(self) -> None:
        self.workers.append(self.daemon(f"worker{self.workers_started}", f"serve {self.worker_role}"))
        self.workers_started += 1
        lines = (" ".join([one.name, *(hop.endpoint for hop in self.hops[one.name])]) for one in self.workers)
        (self.folder / "workers.new").write_text("\n".join(lines))
        (self.folder / "workers.new").replace(self.folder / "workers.txt")

    def ctl(self, daemon: Process, action: str) -> int:
        """Gives the number of its senders."""
        call = [str(self.build / "bin/tpctrack"), "ctl", action, "--json", "--to", f"ipc://{daemon.name}.ctl"]
        return int(json.loads(subprocess.check_output(call, cwd=self.folder))["senders"])

    def wait_until_connected(self) -> None:
        deadline = time.monotonic() + PATIENCE
        while any(self.ctl(daemon, "status") != senders for daemon, senders in self.daemons.items()):
            self.tend()
            if time.monotonic() > deadline:
                raise Failure(f"the senders did not connect in {PATIENCE} s")
            time.sleep(0.05)

    def later(self, seconds: float, repair: Callable[[], object]) -> None:
        self.repairs.append((time.monotonic() + seconds, repair))

    def tend(self) -> None:
        for entry in [entry for entry in self.repairs if entry[0] <= time.monotonic()]:
            self.repairs.remove(entry)
            entry[1]()
        for process in self.processes:
            process.check()

    def recordings(self) -> list[Path]:
        return [self.folder / "farm.tpc"]

    def recorded_bytes(self) -> int:
        return sum(file.stat().st_size for file in self.recordings() if file.exists())
