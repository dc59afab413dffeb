"""The event folders of ALICE O2's standalone benchmark, built here from their documented layout."""

import json
import math
import struct

import pytest

# id, row, flags, x, y, z, charge
FIRST = (7, 0, 0, 85.25, -1.5, 30.125, 100)
SLICES = {2: [FIRST, (0, 151, 0, 235.5, 2, 99, 55.5)], 35: [(-1, 63, 0, 135.25, 7, -249.5, 0)]}
IMPORT = ("import", "--o2-dump", "in", "-o", "events.tpc")
EXPORT = ("export", "events.tpc", "--o2-dump", "out")


def u32(value):
    return struct.pack("<I", value)


def event(slices=SLICES, geometry=1):
    data = b"CAv1" + u32(geometry) + u32(0)
    for records in (slices.get(number, []) for number in range(36)):
        data += u32(len(records)) + b"".join(struct.pack("<ihh4f", *record) for record in records)
    return data


def settings(kilogauss=-5, constant=1, last_time_bin=0, size=24):
    return struct.pack("<Qf5i", size, kilogauss, constant, 0, last_time_bin, 0, 0)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(autouse=True)
def folder(tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "settings.dump").write_bytes(settings())
    (folder / "event.0.dump").write_bytes(event())
    return folder


def test_import_keeps_values_ids_and_event_numbers(tpctrack, tmp_path, folder):
    (folder / "event.10.dump").write_bytes(event({4: [(0, *FIRST[1:])]}))
    (folder / "event.2.dump").write_bytes(event()[:8])
    (folder / "tpctransform.dump").write_text("no event")
    assert tpctrack(*IMPORT).stderr == "events.tpc: 3 events, 4 clusters\n"
    tpctrack("export", "events.tpc", "--csv", "csv")
    assert (tmp_path / "csv/fields.csv").read_text() == "event,bz\n0,-0.5\n2,-0.5\n10,-0.5\n"
    assert (tmp_path / "csv/cluster_ids.csv").read_text().split()[1:] == ["0,1,7", "0,2,4294967295"]
    assert (tmp_path / "csv/clusters.csv").read_text().split()[1:] == [
        "0,2,151,235.5,2,99,55.5",
        "0,2,0,85.25,-1.5,30.125,100",
        "0,35,63,135.25,7,-249.5,0",
        "10,4,0,85.25,-1.5,30.125,100",
    ]


def test_a_folder_comes_back_byte_for_byte(tpctrack, tmp_path, folder):
    (folder / "event.1.dump").write_bytes(event({}))
    tpctrack(*IMPORT)
    tpctrack(*EXPORT)
    assert contents(tmp_path / "out") == contents(folder)


def test_export_numbers_events_from_zero_and_orders_rows(tpctrack, tmp_path):
    lines = ["event,slice,row,x,y,z,charge", "5,3,1,86,2,3,4", "5,3,0,85,6,7,8", "9,0,0,85,0,0,1"]
    tpctrack("import", "-", "--bz", 0.2, "-o", "events.tpc", input="\n".join(lines))
    tpctrack(*EXPORT)
    assert contents(tmp_path / "out") == {
        "settings.dump": settings(2),
        "event.0.dump": event({3: [(1, 0, 0, 85, 6, 7, 8), (0, 1, 0, 86, 2, 3, 4)]}),
        "event.1.dump": event({0: [(0, 0, 0, 85, 0, 0, 1)]}),
    }


def test_run_3_needs_its_detector_and_keeps_it(tpctrack, tmp_path, folder):
    (folder / "event.0.dump").write_bytes(event(geometry=2))
    assert 'detector.file = "alice-run3"' in tpctrack(*IMPORT, status=2).stderr
    (tmp_path / "run3.toml").write_text('detector.file = "alice-run3"')
    tpctrack(*IMPORT, "--config", "run3.toml")
    tpctrack(*EXPORT)
    assert contents(tmp_path / "out") == contents(folder)


FAULTS = [
    ("event.1.dump", b"event,slice,row", "does not start with CAv1"),
    ("event.1.dump", b"", "cut off at byte 0, in the header"),
    ("event.1.dump", event(geometry=3), "geometry 3 is neither"),
    ("event.1.dump", event()[:8] + u32(17) + bytes(99), "block type 17, at byte 8, is not understood"),
    ("event.1.dump", event() + b"junk", "block type 1802401130, at byte 228, is not understood"),
    ("event.1.dump", event() + u32(9) + u32(1), "cut off at byte 236, in block type 9, raw clusters"),
    ("event.1.dump", event()[:8] + u32(9) + bytes(144), "it has only raw clusters, of type 9"),
    ("event.1.dump", event() + event()[8:], "a second block of clusters starts at byte 228"),
    ("event.1.dump", event() + b"\n", "cut off at byte 229, in a block's type"),
    ("event.1.dump", event()[:18], "cut off at byte 18, in the count of slice 1"),
    ("event.1.dump", event()[:-1], "cut off at byte 227, in slice 35's 1 clusters"),
    ("event.1.dump", event()[:12] + u32(2**20), "cut off at byte 16, in slice 0's 1048576 clusters"),
    ("event.1.dump", event()[:12] + u32(2**32 - 1), "slice 0 claims 4294967295 clusters, past the limit"),
    ("event.1.dump", event({1: [(7, -1, *FIRST[2:])]}), "slice 1, cluster 7: row -1"),
    ("event.1.dump", event({1: [(7, 159, *FIRST[2:])]}), "slice 1, cluster 7: row 159 is outside 0 to 158"),
    ("event.1.dump", event({1: [(*FIRST[:5], math.nan, 1)]}), "slice 1, cluster 7: z is nan"),
    ("event.01.dump", event(), "the name is not event.N.dump"),
    ("settings.dump", settings()[:20], "cut off at byte 20, in the settings"),
    ("settings.dump", settings(size=20), "settings of 20 bytes are not understood"),
    ("settings.dump", settings(size=28), "cut off at byte 32, in the settings"),
    ("settings.dump", settings(-1e6), "the field is -1000000 kG"),
    ("settings.dump", settings(math.nan), "the field is nan kG"),
]


@pytest.mark.parametrize("name, data, message", FAULTS, ids=[fault[2] for fault in FAULTS])
def test_a_fault_is_named_and_leaves_the_output_alone(tpctrack, tmp_path, folder, name, data, message):
    (folder / name).write_bytes(data)
    (tmp_path / "events.tpc").write_text("precious")
    error = tpctrack(*IMPORT, status=1).stderr
    assert f"in/{name}: " in error and message in error
    assert (tmp_path / "events.tpc").read_text() == "precious"


def test_missing_files_are_named_and_bz_stands_in_for_the_settings(tpctrack, folder):
    (folder / "settings.dump").unlink()
    assert "cannot read in/settings.dump" in tpctrack(*IMPORT, status=1).stderr
    tpctrack(*IMPORT, "--bz", 0.25)
    assert "event 0: bz 0.25 T" in tpctrack("inspect", "events.tpc", "--events").stdout
    (folder / "event.0.dump").unlink()
    assert "in holds no event.N.dump" in tpctrack(*IMPORT, status=1).stderr
    folder.rmdir()
    assert "cannot read the folder in" in tpctrack(*IMPORT, status=1).stderr


def test_bz_must_agree_with_settings_that_can_be_read(tpctrack, tmp_path, folder):
    (folder / "settings.dump").write_bytes(settings(-5.00668))
    assert "T, but --bz is 0.5 T" in tpctrack(*IMPORT, "--bz", 0.5, status=1).stderr
    assert not (tmp_path / "events.tpc").exists()
    tpctrack(*IMPORT, "--bz=-0.5")
    assert "event 0: bz -0.5 T" in tpctrack("inspect", "events.tpc", "--events").stdout
    (folder / "settings.dump").write_bytes(bytes(40))
    tpctrack(*IMPORT, "--bz", 0.5)


def test_what_a_recording_cannot_keep_gets_a_warning(tpctrack, folder):
    (folder / "settings.dump").write_bytes(settings(constant=0, last_time_bin=500))
    warnings = tpctrack(*IMPORT).stderr
    assert "field map" in warnings and "continuous readout" in warnings


def test_flags_are_translated_both_ways(tpctrack, tmp_path, folder):
    def flagged(*flags):
        return event({0: [(number, 0, bits, *FIRST[3:]) for number, bits in enumerate(flags)]})

    (folder / "event.0.dump").write_bytes(flagged(0, 1, 2, 4, 8, 6))
    tpctrack(*IMPORT)
    tpctrack("export", "events.tpc", "--csv", "tables")
    rows = (tmp_path / "tables/clusters.csv").read_text().splitlines()
    assert [row.split(",")[-1] for row in rows] == ["readout_flags", "0", "2", "2", "1", "0", "3"]
    tpctrack(*EXPORT)
    assert (tmp_path / "out/event.0.dump").read_bytes() == flagged(0, 3, 3, 4, 0, 7)


def test_wrong_calls(tpctrack, folder):
    before = contents(folder)
    for name in before:
        assert "destroy" in tpctrack(*IMPORT[:-1], folder / name, status=2).stderr
    assert "either a CSV file or --o2-dump" in tpctrack(*IMPORT, "clusters.csv", status=2).stderr
    assert "either a CSV file or --o2-dump" in tpctrack("import", "-o", "x", status=2).stderr
    assert "--bz is required" in tpctrack("import", "clusters.csv", "-o", "x", status=2).stderr
    assert "--truth" in tpctrack(*IMPORT, "--truth", "a", "--particles", "b", status=2).stderr
    tpctrack(*IMPORT)
    assert "either --csv or --o2-dump" in tpctrack(*EXPORT, "--csv", "csv", status=2).stderr
    assert "either --csv or --o2-dump" in tpctrack("export", "events.tpc", status=2).stderr
    assert "in/event.0.dump exists" in tpctrack(*EXPORT[:-1], "in", status=2).stderr
    assert contents(folder) == before


def test_runs_with_different_fields_are_exported_one_at_a_time(tpctrack, tmp_path):
    for bz in (1, 2):
        (tmp_path / "in/settings.dump").write_bytes(settings(10 * bz))
        tpctrack(*IMPORT[:-1], bz, "--bz", bz)
    (tmp_path / "events.tpc").write_bytes((tmp_path / "1").read_bytes() + (tmp_path / "2").read_bytes())
    assert len(json.loads(tpctrack("inspect", "events.tpc", "--json").stdout)["runs"]) == 2
    assert "its field is 2 T after 1 T" in tpctrack(*EXPORT[:-1], "both", status=1).stderr
    assert "only 2 runs" in tpctrack(*EXPORT, "--nth-run", 3, status=2).stderr
    tpctrack(*EXPORT, "--nth-run", 2)
    assert contents(tmp_path / "out") == {"settings.dump": settings(20), "event.0.dump": event()}


def test_export_refuses_what_a_folder_cannot_hold(tpctrack, tmp_path):
    tpctrack("simulate", "--events", 1, "-o", "clusters.tpc")
    tpctrack("reco", "clusters.tpc", "-o", "events.tpc")
    assert "event 0: the recording does not carry its clusters" in tpctrack(*EXPORT, status=1).stderr
    (tmp_path / "other.toml").write_text('detector.file = "generic-12"')
    tpctrack("simulate", "--events", 1, "--config", "other.toml", "-o", "events.tpc")
    assert "alice-run2 or alice-run3, not generic-12" in tpctrack(*EXPORT, status=1).stderr
    assert contents(tmp_path / "out") == {}
