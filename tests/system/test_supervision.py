"""What systemd hears, on a socket that stands in for its own."""

import os
import socket

import pytest
from processes import ANY_PORT, PATIENCE, free_endpoint

PLACES = ["--input", ANY_PORT, "--output", ANY_PORT, "--http", "off"]


class Systemd(socket.socket):
    def __init__(self, path):
        super().__init__(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.bind(str(path))
        self.settimeout(PATIENCE)
        self.environment = {**os.environ, "NOTIFY_SOCKET": str(path), "WATCHDOG_USEC": "200000"}

    def hear(self):
        return self.recv(4096).decode().split("\n")[0]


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


def test_a_daemon_that_cannot_start_is_never_ready(chain, systemd):
    port = free_endpoint()
    chain.start("serve", "--input", port, "--output", port, "--http", "off", env=systemd.environment).ends(1)
    systemd.setblocking(False)
    with pytest.raises(BlockingIOError):
        systemd.hear()
