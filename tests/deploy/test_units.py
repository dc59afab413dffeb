"""The systemd units: systemd's own reading of them, and their commands under their system-call filters."""

import contextlib
import mmap
import os
import re
import shutil
import socket
import subprocess

import pytest
import seccomp
from conftest import PROGRAM, ROOT, tpctrack  # noqa: F401
from peers import results_in
from processes import ANY_PORT, Daemon
from test_supervision import Systemd

KINDS = ["serve", "dispatch", "record", "schedule"]


@pytest.fixture
def units(tmp_path):
    """A copy that names the built program, and the test's folder for /etc/tpctrack."""
    folder = shutil.copytree(ROOT / "deploy/systemd", tmp_path / "units")
    for unit in folder.glob("*.service"):
        text = unit.read_text().replace("/usr/local/bin/tpctrack", str(PROGRAM))
        unit.write_text(text.replace("/etc/tpctrack", str(tmp_path)))
    return folder


def analyze(units, *arguments):
    done = subprocess.run(["systemd-analyze", *arguments], env={**os.environ, "SYSTEMD_UNIT_PATH": f"{units}:"},
                          capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("gpu, most_exposure", [(False, 17), (True, 22)])
def test_systemd_accepts_the_units_and_finds_them_confined(units, gpu, most_exposure):
    if gpu:
        (units / "tpctrack-serve@.service.d").mkdir()
        shutil.copy(units / "gpu.conf", units / "tpctrack-serve@.service.d")
    names = [f"tpctrack-{kind}@main.service" for kind in KINDS]
    # An unknown key or a bad value is only a warning.
    assert "tpctrack" not in analyze(units, "verify", "--recursive-errors=no", *names)
    analyze(units, "security", "--offline=true", f"--threshold={most_exposure}", *(units / name for name in names))


def settings(units, kind, key):
    files = f"tpctrack-{kind}@.service", "tpctrack-.service.d/10-common.conf"
    text = "".join((units / name).read_text() for name in files)
    return re.findall(rf"^{key}=(.*)", text.replace("%i", kind), re.MULTILINE)


def test_driver_compilers_have_a_cache_that_the_daemon_may_write(units):
    variables = dict(re.findall(r"(\w+)=(\S+)", " ".join(settings(units, "serve", "Environment"))))
    [folder] = settings(units, "serve", "CacheDirectory")
    assert all(variables[name].startswith(f"%C/{folder}") for name in ("XDG_CACHE_HOME", "CUDA_CACHE_PATH"))


def test_a_gpu_daemon_starts_after_nvidia_uvm_is_loaded(units):
    (units / "tpctrack-serve@.service.d").mkdir()
    shutil.copy(units / "gpu.conf", units / "tpctrack-serve@.service.d")
    dump = subprocess.run(["systemd-analyze", "verify", "tpctrack-serve@main.service"], capture_output=True, text=True,
                          env={**os.environ, "SYSTEMD_UNIT_PATH": f"{units}:", "SYSTEMD_LOG_LEVEL": "debug"}).stdout
    for relation in "Wants", "After":
        assert f"{relation}: modprobe@nvidia_uvm.service" in dump


def confinement(units, kind):
    """The unit's filters of calls, address families and executable memory. A breach kills the process."""
    sets = {name: members for name, *members in
            (re.findall(r"^\s*([@\w-]+)$", part, re.MULTILINE) or [""]
             for part in analyze(units, "syscall-filter").split("\n\n"))}

    def calls(name):
        return set().union(*map(calls, sets[name])) if name.startswith("@") else {name}

    allowed = set()
    for line in settings(units, kind, "SystemCallFilter"):
        named = set().union(*map(calls, line.removeprefix("~").split()))
        allowed = allowed - named if line.startswith("~") else allowed | named
    rules = seccomp.SyscallFilter(seccomp.KILL_PROCESS)
    for name in allowed - {"socket", "mmap", "mprotect"}:
        # systemd also lists the calls of other architectures.
        with contextlib.suppress(RuntimeError):
            rules.add_rule(seccomp.ALLOW, name)
    for family in settings(units, kind, "RestrictAddressFamilies")[0].split():
        rules.add_rule(seccomp.ALLOW, "socket", seccomp.Arg(0, seccomp.EQ, getattr(socket, family)))
    for name, absent in ("mmap", mmap.PROT_WRITE), ("mmap", mmap.PROT_EXEC), ("mprotect", mmap.PROT_EXEC):
        rules.add_rule(seccomp.ALLOW, name, seccomp.Arg(2, seccomp.MASKED_EQ, absent, 0))
    return rules.load


@pytest.mark.parametrize("direct", [False, True], ids=["dispatcher", "scheduler"])
def test_the_units_commands_make_a_chain_within_their_filters(units, chain, tpctrack, tmp_path, direct):  # noqa: F811
    services = []

    def start(kind, **variables):
        assert settings(units, kind, "Type") == ["notify"]
        variables = {**dict(re.findall(r"(\w+)=(\S+)", " ".join(settings(units, kind, "Environment")))), **variables}
        line = re.sub(r"\$\{?(\w+)}?", lambda name: variables.get(name[1], ""), settings(units, kind, "ExecStart")[0])
        (tmp_path / f"{kind}.toml").write_text(
            f'[daemon]\ninput = "{ANY_PORT}"\noutput = "{ANY_PORT}"\nhttp = "127.0.0.1:0"\n'
            'backend = "cpu-scalar"\nthreads = 2\npin_threads = true\n')
        with Systemd(tmp_path / f"{kind}.notify") as systemd:
            process = chain.start(*line.split()[1:], kind=Daemon, env=systemd.environment,
                                  preexec_fn=confinement(units, kind))
            assert [systemd.hear(), systemd.hear()] == ["READY=1", "WATCHDOG=1"]
        services.append(process)
        return re.findall(r"input (\S+) output (\S+)", process.log)

    if direct:
        start("record", FROM=f"bind:{ANY_PORT}")
        events_in = start("schedule", RECORDERS=services[0].wait_for_log(r"listening on (\S+)")[1])[0][0]
        start("serve", OPTIONS=f"--join {events_in}")
    else:
        (tmp_path / "dispatch.workers").write_text("one {} {}".format(*start("serve")[0]))
        events_in, results_out = start("dispatch", OPTIONS="--worker-events 7")[0]
        start("record", FROM=results_out)
    tpctrack("simulate", "--events", 5, "-o", "events.tpc")
    chain.replay(events_in, *["--direct"] * direct).ends()
    assert len(results_in(tmp_path / "tracks.tpc")) == 5
    for process in services:
        process.stop()
