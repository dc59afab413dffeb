"""The streaming commands as real processes on loopback, on ports that the system picks."""

import json
import re
import socket
import subprocess
import time
import urllib.error
import urllib.request

import pytest
from conftest import PROGRAM

# Seconds. Only a failing test waits this long.
PATIENCE = 60
ANY_PORT = "tcp://127.0.0.1:*"


def until(condition, what="a condition"):
    """Gives the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return value


def free_endpoint():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


def write_config(path, more, settings):
    """`more` is TOML for other tables."""
    path.write_text("[daemon]\n" + "".join(f"{key} = {value!r}\n" for key, value in settings.items()) + more)


class Process(subprocess.Popen):
    def __init__(self, log, arguments, **options):
        self.log_file = log
        with open(log, "w") as out:
            super().__init__([PROGRAM, *map(str, arguments)], cwd=log.parent, stdout=out, stderr=out, **options)

    @property
    def log(self):
        return self.log_file.read_text()

    def wait_for_log(self, pattern):
        until(lambda: self.poll() is not None or re.search(pattern, self.log), pattern)
        match = re.search(pattern, self.log)
        assert match, self.log
        return match

    def ends(self, status=0):
        assert self.wait(PATIENCE) == status, self.log
        return self.log

    def stop(self, status=0):
        self.terminate()
        return self.ends(status)

    def crash(self):
        self.kill()
        self.ends(-9)


class Daemon(Process):
    def wait_until_serving(self):
        self.input, self.output, self.http = self.wait_for_log(r"ing: input (\S+) output (\S+) http (\S+)").groups()
        return self

    @property
    def control(self):
        return re.search(r"control on ([^\s\"]+)", self.log)[1]

    @property
    def published(self):
        return re.search(r"publishing \S+ on (\S+)", self.log)[1]

    def ctl(self, action, *arguments, status=0):
        """Gives the status that follows, or the error."""
        call = [PROGRAM, "ctl", action, "--to", self.control, "--json", "--timeout", str(PATIENCE), *arguments]
        done = subprocess.run(call, cwd=self.log_file.parent, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr if status else json.loads(done.stdout)

    def configure(self, more="", **settings):
        """Rewrites its file, for a reload."""
        write_config(self.log_file.parent / self.args[self.args.index("--config") + 1], more, settings)

    def get(self, path, **options):
        """Gives the status and the text."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            reply = opener.open(urllib.request.Request(f"http://{self.http}{path}", **options), timeout=PATIENCE)
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            return reply.status, reply.read().decode()

    def metrics(self):
        samples = (line.rsplit(" ", 1) for line in self.get("/metrics")[1].splitlines() if not line.startswith("#"))
        return {name.removeprefix("tpctrack_"): float(value) for name, value in samples}

    def wait_for_metric(self, name, least):
        until(lambda: self.metrics()[name] >= least, f"{name} >= {least}")


class Chain:
    def __init__(self, folder):
        self.folder = folder
        self.processes = []

    def start(self, *arguments, kind=Process, **options):
        self.processes.append(kind(self.folder / f"{len(self.processes)}-{arguments[0]}.log", arguments, **options))
        return self.processes[-1]

    def start_daemon(self, *arguments, input=ANY_PORT, output=ANY_PORT, http="127.0.0.1:0", more="",
                     command="serve", **settings):
        config = self.folder / f"{len(self.processes)}.toml"
        write_config(config, more, settings)
        places = ["--input", input, "--output", output, "--http", http]
        return self.start(command, "--config", config, *places, *arguments, kind=Daemon)

    def serve(self, *arguments, **settings):
        return self.start_daemon(*arguments, **settings).wait_until_serving()

    def dispatch(self, workers, *arguments, **settings):
        """Its workers are named by their places in the list."""
        listing = self.folder / f"{len(self.processes)}-workers.txt"
        listing.write_text("".join(f"{i} {w.input} {w.output}\n" for i, w in enumerate(workers)))
        return self.serve("--workers", listing, *arguments, command="dispatch", **settings)

    def restart(self, daemon, **settings):
        return self.serve(input=daemon.input, output=daemon.output, http=daemon.http, **settings)

    def replay(self, endpoint, *arguments, file="events.tpc"):
        return self.start("replay", file, "--to", endpoint, *arguments)

    def record(self, endpoint, *arguments, file="chain.tpc", **options):
        return self.start("record", "--from", endpoint, "-o", file, *arguments, **options)


@pytest.fixture
def chain(tmp_path):
    """Starts processes in the test's own folder, and ends those that the test leaves."""
    made = Chain(tmp_path)
    yield made
    for process in made.processes:
        process.kill()
        process.wait()
        print(f"--- {process.log_file.name}\n{process.log[-3000:]}")
