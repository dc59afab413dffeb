"""scripts/compare-peer, with a mock peer whose times are known."""

import json
import re
import subprocess
import sys

import pytest
from conftest import PROGRAM, ROOT

# Prints what the peer prints. Its nth run takes 4, 1 and 2 ms, then 1 ms more for each later event, once it is warm.
MOCK_PEER = """
import json, os, signal, sys
from pathlib import Path
log = Path(sys.argv[0]).with_name("calls")
turn = len([line for line in log.read_text().splitlines() if "peer" in json.loads(line)])
folder = Path("events", sys.argv[sys.argv.index("-e") + 1])
with log.open("a") as file:
    print(json.dumps({"peer": " ".join(sys.argv[1:]), "files": sorted(p.name for p in folder.iterdir() if p.exists())}),
          file=file)
for warm in (False, True):
    for event in range(len(list(folder.glob("event.*.dump")))):
        if "--crash" in sys.argv:
            os.kill(os.getpid(), signal.SIGKILL)
        overflows = "--overflow" in sys.argv and "--PROCmemoryScalingFactor" not in sys.argv
        if (overflows or "--give-up" in sys.argv) and event == 1:
            print("Error occured", file=sys.stderr)
            sys.exit(0)
        print(f"Output Tracks: {10 + event} (1 / 2 / 3 / 4 clusters (fitted / attached / adjacent / total))")
        print(f"Total Wall Time: {1000 * ((4, 1, 2)[turn % 3] + event) if warm else 999999} us")
"""
# The real program, except that bench's nth run reports 0.5, 0.5 and 0.1 ms.
STEADY_TPCTRACK = f"""
import json, subprocess, sys
from pathlib import Path
done = subprocess.run([{str(PROGRAM)!r}, *sys.argv[1:]], stdout=subprocess.PIPE, text=True)
if sys.argv[1] == "bench":
    log = Path(sys.argv[0]).with_name("calls")
    turn = len([line for line in log.read_text().splitlines() if "bench" in json.loads(line)])
    with log.open("a") as file:
        print(json.dumps(dict(bench=" ".join(sys.argv[3:]))), file=file)
    done.stdout = json.dumps(json.loads(done.stdout) | dict(ms_per_event=(0.5, 0.5, 0.1)[turn % 3]))
print(done.stdout)
sys.exit(done.returncode)
"""


@pytest.fixture
def compare_peer(tpctrack, tmp_path):
    for name, text in (("peer", MOCK_PEER), ("tpctrack", STEADY_TPCTRACK)):
        (tmp_path / name).write_text(f"#!{sys.executable}{text}")
        (tmp_path / name).chmod(0o755)
    for name in ("calls", "tpctransform.dump", "tpctransformhelper.dump"):
        (tmp_path / name).touch()
    tpctrack("simulate", "--events", 3, "-o", "my events.tpc")

    def run(*arguments, status=0):
        command = [ROOT / "scripts/compare-peer", "--peer", "peer", "--transforms", ".", "--tpctrack", "tpctrack"]
        done = subprocess.run([*command, *arguments], cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == status, done.stderr
        return done

    return run


def calls(tmp_path):
    return [json.loads(line) for line in (tmp_path / "calls").read_text().splitlines()]


def test_the_figures_come_from_warm_runs_made_in_turn(compare_peer, tpctrack, tmp_path):
    lines = [" ".join(line.split()) for line in compare_peer("my events.tpc", "--runs", "3").stdout.splitlines()]
    bench = json.loads(tpctrack("bench", "my events.tpc", "--json", "--runs", 1).stdout)
    clusters = bench["clusters"]
    assert lines[0] == f"my events.tpc: 3 events, {clusters} clusters, 3 runs each"
    assert lines[2] == f"peer 1 3.000 (2.000 to 5.000) {9e6 / clusters:.1f} 33"
    assert re.fullmatch(rf"cpu-\w+ 1 0.500 \(0.100 to 0.500\) {1.5e6 / clusters:.1f} {bench['tracks']}", lines[3])
    assert lines[4] == "ratio, peer's time over tpctrack's: 10.00 (4.00 to 30.00)"

    made = calls(tmp_path)
    assert [next(iter(call)) for call in made] == ["bench", "peer"] * 3
    assert "--threads 1" in made[0]["bench"]
    for setting in ("--omp 1", "--RECTPCnWays 1", "--rundEdx 0", "--runCompression 0"):
        assert setting in made[1]["peer"]
    assert "memoryScalingFactor" not in made[1]["peer"]
    events = ["event.0.dump", "event.1.dump", "event.2.dump"]
    assert made[1]["files"] == [*events, "settings.dump", "tpctransform.dump", "tpctransformhelper.dump"]


def test_options_reach_their_program(compare_peer, tmp_path):
    compare_peer("my events.tpc", "--runs", "1", "--backend", "cpu-scalar", "--threads", "2", "--peer-threads", "3",
                 "--peer-options=--seed 5")
    ours, peer = calls(tmp_path)
    assert ours["bench"].endswith("--backend cpu-scalar --threads 2")
    assert "--omp 3" in peer["peer"] and peer["peer"].endswith("--seed 5")


def test_a_peer_that_overflows_gets_more_room_from_then_on(compare_peer, tmp_path):
    report = compare_peer("my events.tpc", "--runs", "2", "--peer-options=--overflow").stdout
    assert "the peer needed --PROCmemoryScalingFactor 1.5" in report
    runs = [call["peer"] for call in calls(tmp_path) if "peer" in call]
    assert ["--PROCmemoryScalingFactor 1.5" in run for run in runs] == [False, True, True]


@pytest.mark.parametrize("fault, message", [
    ("--crash", "Killed"),
    ("--give-up", "the peer gave 1 times and 1 track counts for two passes over 3 events"),
    ("--give-up", "Error occured"),
])
def test_a_peer_that_fails_gives_no_ratio(compare_peer, fault, message):
    done = compare_peer("my events.tpc", f"--peer-options={fault}", status=1)
    assert message in done.stderr and done.stdout == ""


def test_a_bad_set_does_not_stop_the_next(compare_peer, tmp_path):
    (tmp_path / "bad.tpc").write_text("this is no recording")
    done = compare_peer("bad.tpc", "my events.tpc", "--runs", "1", status=1)
    assert "compare-peer: bad.tpc: " in done.stderr and done.stdout.count("ratio") == 1


def test_wrong_calls(compare_peer, tmp_path):
    assert "--runs" in compare_peer("my events.tpc", "--runs", "0", status=2).stderr
    assert "there is no file absent.tpc" in compare_peer("absent.tpc", status=2).stderr
    (tmp_path / "tpctransform.dump").unlink()
    assert f"there is no file {tmp_path}/tpctransform.dump" in compare_peer("my events.tpc", status=2).stderr
    assert calls(tmp_path) == []
