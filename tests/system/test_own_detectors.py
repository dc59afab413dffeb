"""Detectors other than the default: global positions, clusters' flags, and clusters that do not fit."""

import csv
import json
import re

import numpy as np
import pytest
from conftest import ROOT
from peers import SimpleConsumer, SimpleSender, all_blocks, block
from processes import PATIENCE
from tpctrack import CLUSTER, FLAGGED_CLUSTER, Client, read_recording
from tpctrack.v1.event_pb2 import EVENT_FLAG_MISPLACED_CLUSTERS, EVENT_FLAG_REFUSED_INPUT

IMPORT = ("import", "clusters.csv", "--bz", 0.5, "-o", "imported.tpc")


@pytest.fixture
def simulate(tpctrack, tmp_path):
    def simulate(*options):
        tpctrack("simulate", "--events", 1, "--multiplicity", 30, "-o", "events.tpc", *options)
        return next(read_recording(tmp_path / "events.tpc")).clusters

    return simulate


@pytest.fixture
def write(tmp_path):
    def write(clusters, names, **changes):
        columns = {"event": np.zeros(len(clusters))} | {name: clusters[name] for name in names.split()} | changes
        np.savetxt(tmp_path / "clusters.csv", np.column_stack(list(columns.values())), fmt="%.9g", delimiter=",",
                   header=",".join(columns), comments="")

    return write


def in_global_frame(clusters, slices_per_side, first_angle=0):
    angle = np.radians(first_angle + (clusters["slice"] % slices_per_side + 0.5) * 360 / slices_per_side)
    position = (clusters["x"] + 1j * clusters["y"]) * np.exp(1j * angle)
    return {"x": position.real, "y": position.imag}


@pytest.mark.parametrize("detector, slices_per_side, first_angle", [
    ("alice-run2", 18, 0), ("sphenix-like", 12, 0), ("mpd", 12, -15), ("star", 12, -15),
])
def test_global_positions_find_their_slices_and_rows(tpctrack, tmp_path, simulate, write, detector, slices_per_side,
                                                     first_angle):
    clusters = simulate("--detector", detector, "--clean")
    on_own_side = clusters[(clusters["z"] < 0) == (clusters["slice"] >= slices_per_side)]
    for given, names, options in (on_own_side, "z charge", []), (clusters, "slice z charge", ["--global"]):
        write(given, names, **in_global_frame(given, slices_per_side, first_angle))
        assert "warning" not in tpctrack(*IMPORT, "--detector", detector, *options).stderr
        imported = next(read_recording(tmp_path / "imported.tpc")).clusters
        assert len(imported) > 1000
        for name in "slice", "row", "x", "y", "z":
            assert np.allclose(imported[name], given[name], rtol=0, atol=1e-4), name
    assert "(0 flagged)" in tpctrack("reco", "imported.tpc", "-o", "tracks.tpc").stderr


@pytest.mark.parametrize("text, message", [
    ("event,x,y,z\n0,60,0,5\n0,62.4,0,5", "clusters.csv:3: column x: the cluster lies in no row of star: it is 62.40"),
    ("event,x,y,z\n0,0,600,5", "the nearest row, 44, is at 189.195 cm"),
    ("event,row,x,y,z\n0,0,60,0,5", "clusters.csv:1: column row: the header lacks slice"),
    ("event,x,y,z,readout_flags\n0,60,0,5,4",
     "clusters.csv:2: column readout_flags: 4 is not a sum of 1 (at an edge) and 2 (split)"),
])
def test_a_cluster_without_a_place_or_with_unknown_flags_is_refused(tpctrack, tmp_path, text, message):
    (tmp_path / "clusters.csv").write_text(text)
    assert message in tpctrack(*IMPORT, "--detector", "star", status=1).stderr


def figures(tpctrack, *options):
    tpctrack("simulate", "--events", 5, "--multiplicity", 100, "-o", "events.tpc", *options)
    assert "(0 flagged)" in tpctrack("reco", "events.tpc", "-o", "tracks.tpc").stderr
    primary = json.loads(tpctrack("qa", "tracks.tpc", "--events", "events.tpc", "--json").stdout)["primary"]
    assert primary["findable"] > 700
    return primary["efficiency_percent"], primary["clone_percent"]


@pytest.mark.parametrize("detector", sorted(path.stem for path in (ROOT / "config/detectors").iterdir()))
def test_each_built_in_detector_tracks_with_the_default_settings(tpctrack, detector):
    found, split = figures(tpctrack, "--detector", detector, "--bz", 1.4 if detector == "sphenix-like" else 0.5)
    assert found >= 98 and split <= 3


@pytest.mark.parametrize("flags", [[], ["--flag-clusters"]], ids=["without flags", "with flags"])
def test_mpd_tracks_through_edge_clusters_that_are_pulled_inward(tpctrack, flags):
    found, split = figures(tpctrack, "--detector", "mpd", "--edge-pull", 1, *flags)
    assert found >= 96 and split <= 3


def test_the_guides_detector_tracks(tpctrack, tmp_path):
    geometry, material, *_ = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/own-tpc.md").read_text(), re.S)
    for text in geometry, geometry.replace("[[detector.regions]]", material + "[[detector.regions]]"):
        (tmp_path / "my-tpc.toml").write_text(text)
        found, split = figures(tpctrack, "--detector", "my-tpc.toml", "--bz", 1)
        assert found >= 97 and split <= 3


def test_settings_that_can_find_no_track_are_refused_before_any_work(chain, tpctrack, tmp_path, simulate):
    simulate("--detector", "star")
    text = "[tracking.fit]\nmin_clusters = 46\n"
    (tmp_path / "mine.toml").write_text(text)
    reason = "with the detector star, no track could be found: tracking.fit.min_clusters is 46"
    for call in ["config", "--detector", "star"], ["reco", "events.tpc", "-o", "out"]:
        assert f"mine.toml: {reason}" in tpctrack(*call, "--config", "mine.toml", status=2).stderr
    assert not (tmp_path / "out").exists()
    assert reason in chain.start_daemon("--detector", "star", more=text).ends(2)


def test_local_positions_without_their_slices_get_a_warning(tpctrack, simulate, write):
    write(simulate("--detector", "mpd"), "x y z")
    warnings = tpctrack(*IMPORT, "--detector", "mpd").stderr
    assert "nearly all clusters lie about the +x axis" in warnings and "no column charge" in warnings


def test_flags_come_back_from_a_recording(tpctrack, tmp_path):
    text = "event,slice,row,x,y,z,charge,readout_flags\n0,0,0,85,0,9,50,\n1,7,0,85,0,9,50,3\n1,0,0,85,0,9,50,0\n"
    (tmp_path / "clusters.csv").write_text(text)
    tpctrack(*IMPORT)
    tpctrack("export", "imported.tpc", "--csv", "out")
    assert (tmp_path / "out/clusters.csv").read_text() == text
    assert [event.clusters.dtype for event in read_recording(tmp_path / "imported.tpc")] == [CLUSTER, FLAGGED_CLUSTER]


def test_flags_pass_from_python_through_a_farm(chain, simulate):
    clusters = simulate("--edge-pull", 1, "--flag-clusters", "--collisions", 3)
    assert set(clusters["readout_flags"]) >= {0, 1, 2}
    farm = chain.dispatch([chain.serve("--keep-clusters")], "--keep-clusters")
    with Client(farm.input, farm.output, timeout=PATIENCE) as client:
        assert np.array_equal(client.track(clusters, 0.5).clusters, clusters)
        clusters["readout_flags"][5] = 4
        with pytest.raises(ValueError, match="cluster 5: readout_flags is 4"):
            client.track(clusters, 0.5)


@pytest.mark.parametrize("clusters", [3, 100], ids=["parsed", "read in place"])
def test_flags_of_another_length_are_refused(chain, clusters):
    daemon = chain.serve()
    sender = SimpleSender(daemon.input)
    blocks = [block(0, clusters, readout_flags=b"\1\1"), block(1, clusters, readout_flags=bytes(clusters))]
    sender.send_event(0, blocks + all_blocks(min(clusters, 60), but=(0, 1)))
    summary = SimpleConsumer(daemon.output).result()[1].summary
    assert (summary.flags & EVENT_FLAG_REFUSED_INPUT, summary.refusal_count) == (EVENT_FLAG_REFUSED_INPUT, 1)
    assert summary.refusals[0].text == f"slice 0: column readout_flags has 2 values, but id has {clusters}"


@pytest.mark.parametrize("change, cause", [
    (lambda clusters: in_global_frame(clusters, 18), "have an x far from their row's"),
    (lambda clusters: {"y": clusters["y"] * 10}, "lie beside their slice"),
    (lambda clusters: {"z": (250 - abs(clusters["z"])) / 0.26 * np.sign(clusters["z"])}, "lie behind the pads"),
    (lambda clusters: {"z": abs(clusters["z"])}, "lie far on the other side"),
], ids=["global frame", "y in mm", "a time for z", "z without its sign"])
def test_misplaced_clusters_are_named_everywhere(chain, tpctrack, tmp_path, simulate, write, change, cause):
    clusters = simulate()
    write(clusters, "slice row x y z charge", **change(clusters))
    assert re.search(f"event 0 does not fit the detector alice-run2: about .*{cause}", tpctrack(*IMPORT).stderr)

    daemon = chain.serve()
    recorder = chain.record(daemon.output)
    chain.replay(daemon.input, file="imported.tpc").ends()
    recorder.stop()
    daemon.wait_for_log(f"is flagged: misplaced clusters: .*{cause}")
    assert daemon.metrics()['flagged_events_total{flag="misplaced_clusters"}'] == 1
    tpctrack("export", "chain.tpc", "--csv", "out")
    (summary,) = csv.DictReader((tmp_path / "out/summaries.csv").read_text().splitlines())
    assert int(summary["flags"]) == EVENT_FLAG_MISPLACED_CLUSTERS and cause in summary["misplacement"]


def test_a_charge_in_another_unit_than_mip_charge_is_flagged(tpctrack, tmp_path):
    tpctrack("simulate", "--events", 1, "--multiplicity", 50, "-o", "events.tpc")
    for mip_charge, flagged in ((75.0, False), (12.0, True), (0.0, False)):
        (tmp_path / "unit.toml").write_text(f"detector.mip_charge = {mip_charge}")
        tpctrack("reco", "events.tpc", "--config", "unit.toml", "-o", f"{mip_charge}.tpc")
        (event,) = read_recording(tmp_path / f"{mip_charge}.tpc")
        assert any("mip_charge" in text for text in event.summary.suspicions) == flagged
