"""What systemd hears, on a socket that stands in for its own."""

import os
import select
import socket

import pytest
from processes import ANY_PORT, PATIENCE, Daemon, free_endpoint, until

PLACES = ["--input", ANY_PORT, "--output", ANY_PORT, "--http", "off"]


class Systemd(socket.socket):
    def __init__(self, path):
        super().__init__(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.bind(str(path))
        self.settimeout(PATIENCE)
        self.environment = {**os.environ, "NOTIFY_SOCKET": str(path), "WATCHDOG_USEC": "200000"}

    def hear(self):
        return self.recv(4096).decode().split("\n")[0]

    def heard(self):
        """Counts what has come, without waiting."""
        count = 0
        while select.select([self], [], [], 0)[0]:
            count += bool(self.hear())
        return count


@pytest.fixture
def systemd(tmp_path):
    with Systemd(tmp_path / "notify") as made:
        yield made


@pytest.mark.parametrize("command", ["serve", "dispatch", "record"])
def test_ready_then_alive_then_stopping(chain, systemd, tmp_path, command):
    (tmp_path / "workers.txt").touch()
    arguments = {
        "serve": PLACES,
        "dispatch": [*PLACES, "--workers", "workers.txt"],
        "record": ["--from", f"bind:{ANY_PORT}", "-o", "chain.tpc"],
    }
    process = chain.start(command, *arguments[command], env=systemd.environment)
    assert [systemd.hear() for _ in range(4)] == ["READY=1", "WATCHDOG=1", "WATCHDOG=1", "WATCHDOG=1"]
    process.terminate()
    while (word := systemd.hear()) == "WATCHDOG=1":
        pass
    assert word == "STOPPING=1"
    process.ends()


def test_trackers_that_give_no_result_starve_the_watchdog(chain, systemd, tpctrack, tmp_path):
    """The event takes seconds, and is never waited for."""
    tpctrack("simulate", "--events", 1, "--multiplicity", 2000, "--no-truth", "-o", "events.tpc")
    (tmp_path / "hasty.toml").write_text("[daemon]\nbackend = 'cpu-scalar'\nhang_timeout_seconds = 0.001\n")
    daemon = chain.start("serve", "--config", "hasty.toml", *PLACES[:-1], "127.0.0.1:0", kind=Daemon,
                         env={**systemd.environment, "WATCHDOG_USEC": "4"})
    assert [systemd.hear(), systemd.hear()] == ["READY=1", "WATCHDOG=1"]
    chain.replay(daemon.wait_until_serving().input)
    until(lambda: (systemd.heard(), "have given no result" in daemon.log)[1])
    systemd.heard()
    # Each answer takes a turn of the loop, and with that time-out every healthy turn feeds the watchdog.
    assert [daemon.get(path) for path in ("/healthz", "/readyz")] == [(503, "the trackers have hung\n")] * 2
    assert systemd.heard() == 0


def test_a_daemon_that_cannot_start_is_never_ready(chain, systemd):
    port = free_endpoint()
    chain.start("serve", "--input", port, "--output", port, "--http", "off", env=systemd.environment).ends(1)
    assert systemd.heard() == 0
