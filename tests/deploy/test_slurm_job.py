"""deploy/slurm/farm.sbatch with real daemons, and stand-ins for Slurm and for the nodes' network and GPUs.

scripts/slurm-check runs it under Slurm itself.
"""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import PROGRAM, ROOT, tpctrack  # noqa: F401
from peers import results_in
from processes import PATIENCE, until
from test_endpoints import needs_ipv6

TASKS = 3
# This is node "one". The tests bind only on loopback, so 127.0.0.5 plays its address in the cluster's network.
STAND_INS = {
    "sinfo": 'if [[ $* == *--nodes* ]]; then echo "$NODE_ADDR"; else printf "%s\\n" "$NODE_ADDR" $OTHER_NODES; fi',
    "getent": """case "$*" in
        "ahostsv4 one") echo "127.0.1.1 STREAM one" ;;
        "ahostsv6 one") echo "::ffff:127.0.1.1 STREAM one" ;;
        "ahostsv4 two") echo "192.0.2.2 STREAM two" ;;
        *) exit 2 ;;
      esac""",
    "ip": '[[ $* == "route get 192.0.2.2" ]] && echo "192.0.2.2 dev ib0 src 127.0.0.5 uid 0"',
    "hostname": "echo 127.0.0.6 127.0.0.7",
    "nvidia-smi": 'for n in 0 1; do echo "GPU $n: A card (UUID: GPU-$n)"; done',
    "srun": f"""while [[ $1 != bash ]]; do shift; done
      for ((task = 0; task < {TASKS}; task++)); do
        SLURM_LOCALID=$task "$@" 2> >(sed -u "s/^/$task: /") &
        echo $! >>pids
      done
      wait""",
    "scancel": "xargs kill <pids",
}


@pytest.fixture
def submit(tmp_path):
    (tmp_path / "bin").mkdir()
    for name, script in STAND_INS.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/bash\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    jobs = []

    def run(*arguments, **variables):
        environment = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "TPCTRACK": str(PROGRAM), "SLURM_JOB_ID": "1",
                       "SLURMD_NODENAME": "one", "NODE_ADDR": "one", "OTHER_NODES": "unknown two", **variables}
        jobs.append(subprocess.Popen(["bash", ROOT / "deploy/slurm/farm.sbatch", "job", *arguments], cwd=tmp_path,
                                     env=environment, start_new_session=True))
        return jobs[-1]

    yield run
    for job in jobs:
        if job.poll() is None:
            os.killpg(job.pid, signal.SIGKILL)
            job.wait()


def wait_for_targets(tmp_path):
    targets = tmp_path / "job/targets.yml"
    until(lambda: targets.exists() and targets.read_text().count("\n") == 1 + TASKS, "every daemon")
    return targets


@pytest.mark.parametrize("variables, address", [
    ({}, "127.0.0.5"),
    ({"OTHER_NODES": ""}, "127.0.0.6"),
    ({"NODE_ADDR": "127.0.0.2"}, "127.0.0.2"),
    pytest.param({"NODE_ADDR": "::1"}, "[::1]", marks=needs_ipv6),
], ids=["debian's hosts line", "the only node", "an address", "ipv6"])
def test_daemons_bind_where_others_reach_them(submit, tpctrack, tmp_path, variables, address):  # noqa: F811
    job = submit(**variables)
    targets = wait_for_targets(tmp_path)
    assert targets.read_text().count(f"['{address}:") == 1 + TASKS
    assert (tmp_path / "job/workers.txt").read_text().count(f"tcp://{address}:") == 2 * TASKS

    tpctrack("simulate", "--events", 3, "--multiplicity", 2, "-o", "events.tpc")
    tpctrack("replay", "events.tpc", "--to", (tmp_path / "job/input").read_text().strip(), "--key", "job/farm.key",
             "--server-key", "job/farm.pub")
    job.terminate()
    assert job.wait(PATIENCE) == 0
    assert len(results_in(tmp_path / "job/tracks.tpc")) == 3
    assert targets.read_text() == ""


@pytest.mark.parametrize("variables, gpus", [
    ({"CUDA_VISIBLE_DEVICES": "4,6"}, ["4", "6", "4"]),
    ({"CUDA_VISIBLE_DEVICES": "5"}, ["5"] * TASKS),
    ({"CUDA_VISIBLE_DEVICES": ""}, [""] * TASKS),
    ({}, ["GPU-0", "GPU-1", "GPU-0"]),
])
def test_the_tasks_of_a_node_take_its_gpus_in_turn(submit, tmp_path, variables, gpus):
    submit(**variables)
    wait_for_targets(tmp_path)
    environments = [Path(f"/proc/{pid}/environ").read_text() for pid in (tmp_path / "job/pids").read_text().split()]
    assert [dict(entry.split("=", 1) for entry in text.split("\0") if entry)["CUDA_VISIBLE_DEVICES"]
            for text in environments] == gpus


def test_with_recorders_the_workers_join_a_scheduler(submit, tpctrack, tmp_path):  # noqa: F811
    tpctrack("simulate", "--events", 20, "--multiplicity", 2, "-o", "events.tpc")
    job = submit(TPCTRACK_RECORDERS="2")
    wait_for_targets(tmp_path)
    tpctrack("replay", "events.tpc", "--direct", "--to", (tmp_path / "job/input").read_text().strip(),
             "--key", "job/farm.key", "--server-key", "job/farm.pub")
    job.terminate()
    assert job.wait(PATIENCE) == 0
    assert "each event once yes" in tpctrack("inspect", "job/tracks-1.tpc,job/tracks-2.tpc").stdout
    assert (tmp_path / "job/workers.txt").read_text() == ""
