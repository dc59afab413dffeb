"""The tools that run the tracker or read its output."""

import csv
import json
import math
import shutil
import struct
import subprocess
from collections import Counter

import pytest
from conftest import BUILD, ROOT


@pytest.fixture
def events(tpctrack):
    tpctrack("simulate", "--events", 3, "--multiplicity", 30, "-o", "events.tpc")
    return "events.tpc"


def read_table(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("bz", [0.5, 0])
def test_exported_results_fit_together(tpctrack, tmp_path, bz):
    tpctrack("simulate", "--events", 2, "--multiplicity", 30, "--bz", bz, "-o", "events.tpc")
    tpctrack("reco", "events.tpc", "-o", "tracks.tpc")
    tpctrack("export", "tracks.tpc", "--csv", "out")
    summaries = read_table(tmp_path / "out/summaries.csv")
    for kind in ("track", "segment"):
        rows = read_table(tmp_path / f"out/{kind}s.csv")
        assert len(rows) == sum(int(summary[f"{kind}s"]) for summary in summaries) > 50
        listed = Counter((row["event"], row[kind]) for row in read_table(tmp_path / f"out/{kind}_clusters.csv"))
        assert listed == {(row["event"], row[kind]): int(row["clusters"]) for row in rows}
        for row in rows:
            assert all(math.isfinite(float(value)) for value in row.values())
            assert all(float(value) > 0 for name, value in row.items() if "sigma_" in name)
            for name in ("y", "z", "sin_phi", "tan_lambda", "q_over_pt"):
                assert float(row[f"sigma_{name}"]) ** 2 == pytest.approx(float(row[f"cov_{name}_{name}"]), rel=1e-5)
    assert (tmp_path / "out/tracks.csv").read_text().startswith(
        "event,track,alpha,x,y,z,sin_phi,tan_lambda,q_over_pt,sigma_y,sigma_z,sigma_sin_phi,sigma_tan_lambda,"
        "sigma_q_over_pt,chi2,ndf,"
    )


def test_bench_times_what_reco_finds(tpctrack, events):
    tpctrack("reco", events, "-o", "tracks.tpc")
    (run,) = json.loads(tpctrack("inspect", "tracks.tpc", "--json").stdout)["runs"]
    bench = json.loads(tpctrack("bench", events, "--runs", 3, "--json").stdout)
    assert [bench[name] for name in ("events", "clusters", "tracks")] == [3, run["clusters"], run["tracks"]]
    assert 0 < bench["fastest_ms_per_event"] <= bench["ms_per_event"] <= bench["slowest_ms_per_event"]
    assert bench["ns_per_cluster"] == pytest.approx(1e6 * bench["ms_per_event"] * 3 / run["clusters"])
    assert 0 < sum(stage["ms_per_event"] for stage in bench["stages"].values()) <= bench["ms_per_event"]
    assert 0 < bench["stages"]["follow"]["lane_fill"] <= 1 and "lane_fill" not in bench["stages"]["load"]
    both = json.loads(tpctrack("bench", events, "--events-in-flight", 2, "--pin-threads", "--json").stdout)
    assert [both[name] for name in ("events_in_flight", "events", "tracks")] == [2, 3, run["tracks"]]
    assert "carries no clusters" in tpctrack("bench", "tracks.tpc", status=1).stderr
    assert "abacus" in tpctrack("bench", events, "--backend", "abacus", status=2).stderr


def test_every_back_end_that_is_listed_as_available_agrees_with_scalar(tpctrack, events):
    backends = json.loads(tpctrack("backends", "--json").stdout)
    assert {"name": "cpu-scalar", "available": True, "reason": ""} in backends
    for backend in backends:
        assert backend["available"] == (backend["reason"] == "")
        done = tpctrack("compare", events, "--backend", backend["name"], "--threads", 2, "--against", "cpu-scalar",
                        status=0 if backend["available"] else 1)
        assert ("agree" in done.stdout) == backend["available"]


def test_a_dump_holds_the_records_that_export_writes(tpctrack, tmp_path, events):
    tpctrack("compare", events, status=2)
    tpctrack("compare", events, "--dump", "dump")
    tpctrack("reco", events, "-o", "tracks.tpc")
    tpctrack("export", "tracks.tpc", "--csv", "out")
    folder = tmp_path / "dump/backend/run-1/event-2"
    assert len(list(folder.iterdir())) > len(list(folder.glob("*-output_*")))
    (ids,) = folder.glob("*-output_track_clusters.4.bin")
    exported = [int(row["cluster"]) for row in read_table(tmp_path / "out/track_clusters.csv") if row["event"] == "2"]
    assert [value for (value,) in struct.iter_unpack("<I", ids.read_bytes())] == exported


def test_qa_is_the_same_by_every_way_in(tpctrack, events):
    tpctrack("reco", events, "-o", "tracks.tpc")
    report = json.loads(tpctrack("qa", "tracks.tpc", "--events", events, "--json").stdout)
    primary = report["primary"]
    assert primary["efficiency_percent"] > 95
    assert primary["findable"] == sum(part["primary"]["findable"] for part in report["by_pt"]) > 100
    assert f"{primary['completeness_percent']:.3f}" in tpctrack("qa", "tracks.tpc", "--events", events).stdout

    tpctrack("export", events, "--csv", ".")
    tpctrack("import", "clusters.csv", "--truth", "truth.csv", "--particles", "particles.csv", "--bz", 0.5, "-o", "in")
    tpctrack("reco", "in", "--keep-clusters", "--keep-truth", "-o", "all.tpc")
    assert json.loads(tpctrack("qa", "all.tpc", "--json").stdout) == report


def test_qa_says_what_it_lacks(tpctrack, events):
    tpctrack("reco", events, "-o", "tracks.tpc")
    assert "--events" in tpctrack("qa", "tracks.tpc", status=1).stderr
    assert "not tracked" in tpctrack("qa", events, status=1).stderr
    for options, message in ((["--no-truth"], "no truth"), (["--events", 2], "event 2: other.tpc lacks it")):
        tpctrack("simulate", "--multiplicity", 30, *options, "-o", "other.tpc")
        assert message in tpctrack("qa", "tracks.tpc", "--events", "other.tpc", status=1).stderr
    tpctrack("simulate", "--multiplicity", 60, "-o", "other.tpc")
    assert "other events" in tpctrack("qa", "tracks.tpc", "--events", "other.tpc", status=1).stderr


def script(*command, status=0):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def test_the_demo_records_every_event_and_tracks_a_frame():
    events, frame = script(ROOT / "scripts/demo", "--no-build", BUILD).split("== Simulating a time frame")
    assert "  events          40\n" in events
    figures = dict(line.split() for line in frame.splitlines()[2:])
    assert float(figures["primary.efficiency_percent"]) > 95 and float(figures["time.within_2_bins_percent"]) > 90


def test_the_gpu_bundle_runs_elsewhere_on_its_own_libraries(tmp_path):
    script(ROOT / "scripts/gpu-check", "--no-build", BUILD, tmp_path / "made")
    bundle = shutil.move(tmp_path / "made", tmp_path / "other place")
    loaded = script(bundle / "bin/ld.so", "--library-path", bundle / "lib", "--list", bundle / "bin/tpctrack")
    assert "libc.so" in loaded
    assert all(str(bundle) in line for line in loaded.splitlines() if "=>" in line)
    run = (bundle / "run", "--quick", "--backend", "cpu-scalar")
    assert "0 checks failed" in script(*run)
    assert "2 checks failed" in script(*run, tmp_path / "absent.tpc", status=1)
