"""The farm of `scripts/chaos --direct`: each program on a host of its own, which is a network namespace.

The script's own namespace, which it has made too, is the router between them."""

import os
import subprocess
import sys
import time
from pathlib import Path

from chaos_chain import CONFIG, PATIENCE, SOURCE_PROGRAM, SOURCES, WORKER_TIMEOUT, Chain, Process

RECORDERS = 3
PORT = 5555
# Faults come so close together that sound events could lose the usual 3 workers, and be set aside.
ATTEMPTS = 8
# On a busy machine, an event may take over half a second to be acknowledged.
WORKER_EVENTS = 128
_INSIDE = "TPCTRACK_CHAOS_NAMESPACE"


def enter_own_network() -> None:
    """Runs the script again, in a new network namespace, unless this is that run."""
    if os.environ.get(_INSIDE) != str(os.getpid()):
        os.environ[_INSIDE] = str(os.getpid())
        os.execvp("unshare", ["unshare", "--user", "--map-root-user", "--net", sys.executable, *sys.argv])


def ip(commands: str, inside: list[str]) -> None:
    subprocess.run([*inside, "ip", "-batch", "-"], input=commands.replace("; ", "\n"), text=True, check=True)


class Host:
    def __init__(self, number: int) -> None:
        self.address, router = f"10.0.{number}.2", f"10.0.{number}.1"
        # The namespace lasts until this script's end closes the pipe.
        self.keeper = subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE)
        namespace = f"/proc/{self.keeper.pid}/ns/net"
        while os.readlink(namespace) == os.readlink("/proc/self/ns/net"):
            time.sleep(0.001)
        self.inside = ["nsenter", f"--net={namespace}"]
        ip(f"link add name host{number} type veth peer name eth0 netns {self.keeper.pid}; "
           f"address add {router}/24 dev host{number}; link set host{number} up", [])
        ip(f"address add {self.address}/24 dev eth0; link set eth0 up; route add default via {router}", self.inside)

    def cut(self) -> None:
        """Resets all its connections, and so drops the bytes that are under way."""
        subprocess.run([*self.inside, "ss", "--kill", "--tcp", "state", "established"], check=True, capture_output=True)

    def silence(self, other: "Host", action: str) -> None:
        """With "add", the router drops its packets for the other host without a word; with "delete", no longer."""
        ip(f"rule {action} from {self.address} to {other.address} blackhole", [])


class DirectChain(Chain):
    """Three sources or a replay, a scheduler, workers and recorders."""

    def start(self, workers: int, events: int, rate: float) -> None:
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
        (self.folder / "farm.toml").write_text(CONFIG)
        self.hosts: dict[str, Host] = {}
        self.recorders = []
        for name in (f"recorder{number}" for number in range(RECORDERS)):
            record = f"record --from bind:{self.place(name)} -o {name}.tpc --append --follow"
            self.recorders.append(self.run(name, record))
        recorders = ",".join(self.place(one.name) for one in self.recorders)
        self.dispatcher = self.daemon("scheduler", f"dispatch --direct --recorders {recorders} "
                                                   f"--worker-events {WORKER_EVENTS} "
                                                   f"--worker-timeout {WORKER_TIMEOUT} --attempts {ATTEMPTS}")
        self.daemons = {self.dispatcher: len(SOURCES) if self.has_sources else 1}
        for _ in range(workers):
            self.add_worker()
        to = f"--to={self.place('scheduler')}"
        if self.has_sources:
            environment = {**os.environ, "PYTHONPATH": str(self.build / "python")}
            for number, (_, _, speed) in enumerate(SOURCES):
                command = [sys.executable, "-B", str(SOURCE_PROGRAM), "events.tpc", *self.conditions.split(), to,
                           "--direct", f"--number={number}", f"--events={events}", f"--rate={speed * rate}",
                           "--shares", *(slices for slices, _, _ in SOURCES)]
                name = f"source{number}"
                self.sources.append(Process(name, self.host(name).inside + command, self.folder, environment))
            self.processes += self.sources
            self.wait_until_connected()
            (self.folder / "begin").touch()
        else:
            self.sources = [self.run("replay", f"replay events.tpc --direct {to} --rate {rate} "
                                               f"--end-timeout {PATIENCE} {self.conditions}")]
        for source in self.sources:
            source.expected_to_run = False

    def host(self, name: str) -> Host:
        if name not in self.hosts:
            self.hosts[name] = Host(len(self.hosts))
        return self.hosts[name]

    def place(self, name: str) -> str:
        return f"tcp://{self.host(name).address}:{PORT}"

    def run(self, name: str, arguments: str) -> Process:
        command = [*self.host(name).inside, str(self.build / "bin/tpctrack"), *arguments.split()]
        self.processes.append(Process(name, command, self.folder))
        return self.processes[-1]

    def daemon(self, name: str, arguments: str, feeds: Process | None = None) -> Process:
        places = f"--input {self.place(name)} --control ipc://{name}.ctl --http off"
        return self.run(name, f"{arguments} --config farm.toml {places}")

    def add_worker(self) -> None:
        self.workers.append(self.daemon(f"worker{self.workers_started}", f"serve --join {self.place('scheduler')}"))
        self.workers_started += 1

    def recordings(self) -> list[Path]:
        return [self.folder / f"{one.name}.tpc" for one in self.recorders]
