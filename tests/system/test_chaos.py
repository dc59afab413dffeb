"""scripts/chaos, in short."""

import re
import runpy
import subprocess
import sys

import pytest
from conftest import BUILD, PROGRAM, ROOT

CHAOS = ROOT / "scripts/chaos"
sys.path.append(str(CHAOS.parent))


@pytest.mark.parametrize("layout, faults, options, passed, more", [
    ("whole", 9, "--events 6000", "6000 events,", []),
    ("split", 14, "--events 6000 --input pads --changes 60", "6000 events in 61 ranges of conditions,",
     ["KILL of merger", "KILL of slices", "STOP of source", "paused"]),
    ("parts", 12, "--events 600 --input frames --changes 30 --rate 200", "600 frames in 31 ranges of conditions,",
     ["STOP of source", "paused"]),
], ids=["whole", "split", "parts"])
def test_every_kind_of_fault_loses_and_repeats_nothing(layout, faults, options, passed, more):
    call = [CHAOS, "--build", BUILD, "--faults", str(faults), "--layout", layout, *options.split()]
    # A sanitizer's own memory would hide the daemons'.
    call += ["--max-memory", "100000"] * bool(re.search(b"__[at]san_init", PROGRAM.read_bytes()))
    done = subprocess.run(call, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"passed: {passed}" in done.stdout
    for fault in "KILL of worker", "KILL of dispatcher", "KILL of recorder", "SIGSTOP", "cut", "stall", "joins", *more:
        assert fault in done.stdout


def test_a_scheduler_s_farm_outlasts_kills_cuts_and_partitions():
    if subprocess.run(["unshare", "--user", "--map-root-user", "--net", "true"]).returncode != 0:
        pytest.skip("this system gives no network namespaces")
    options = "--direct --faults 7 --events 400 --input frames --changes 20 --rate 100 --max-memory 100000"
    done = subprocess.run([CHAOS, "--build", BUILD, *options.split()], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    for words in "KILL of worker", "KILL of scheduler", "KILL of recorder", "cut", "one way", "both ways":
        assert words in done.stdout
    assert "passed: 400 frames in 21 ranges of conditions" in done.stdout


@pytest.mark.parametrize("change", [["--events", 4], ["--events", 6], ["--events", 5, "--seed", 2]])
def test_its_check_notices_other_events(tpctrack, tmp_path, change):
    chaos = runpy.run_path(str(CHAOS))
    for name, arguments in ("a", ["--events", 5]), ("b", change):
        tpctrack("simulate", *arguments, "-o", "events.tpc")
        tpctrack("reco", "events.tpc", "-o", f"{name}.tpc")
    assert chaos["compare"](tmp_path / "a.tpc", tmp_path / "a.tpc") > 0
    with pytest.raises(chaos["Failure"], match="differ from reco's"):
        chaos["compare"](tmp_path / "a.tpc", tmp_path / "b.tpc")
    with pytest.raises(chaos["Failure"], match="repeated"):
        chaos["compare"](tmp_path / "a.tpc", tmp_path / "a.tpc", tmp_path / "a.tpc")


def test_its_check_notices_a_change_of_conditions_that_comes_one_event_late(tpctrack, tmp_path):
    chaos = runpy.run_path(str(CHAOS))
    tpctrack("simulate", "--events", 5, "--continuous", "-o", "events.tpc")
    for first in 2, 3:
        (tmp_path / "table.csv").write_text(f"first_event,drift_velocity\n{first},0.5161\n")
        tpctrack("reco", "events.tpc", "--conditions", "table.csv", "-o", f"{first}.tpc")
    with pytest.raises(chaos["Failure"], match="1 missing or changed, first event 2"):
        chaos["compare"](tmp_path / "2.tpc", tmp_path / "3.tpc")
