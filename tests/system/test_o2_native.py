"""O2's native clusters, and the blocks about them, built here from their documented layout."""

import struct

import pytest
from test_o2_dump import contents, event, settings, u32
from test_pad_import import read_clusters, read_events

# (slice, row): time, flags, pad, charge
ROWS = {
    (0, 0): [(431.25, 0, 20.5, 101), (105.75, 4, 0, 196)],
    (0, 151): [(7, 3, 99, 2000)],
    (35, 2): [(892.5, 8, 1, 5)],
}
IMPORT = ("import", "--o2-dump", "in", "--detector", "alice-run3", "-o", "events.tpc")
NATIVE = (*IMPORT, "--drift", 0.5)
EXPORT = ("export", "events.tpc", "--o2-dump", "out")
HEADER = b"CAv1" + u32(2)
RAW = u32(9) + u32(2) + bytes(48) + bytes(4 * 35)
LABELS = u32(15) + struct.pack("<Q", 5) + b"12345"
ORBITS = u32(19) + u32(1) + bytes(32)


def native(rows=ROWS, widths=(22, 16), peak=lambda charge: charge // 6):
    records = [record for key in sorted(rows) for record in rows[key]]
    data = u32(10) + u32(len(records))
    for time, flags, pad, charge in records:
        data += struct.pack("<IH2B2H", int(time * 64) | flags << 24, int(pad * 64), *widths, peak(charge), charge)
    return data + b"".join(u32(len(rows.get((number, row), []))) for number in range(36) for row in range(152))


def expected(rows=ROWS):
    listed = [(*key, pad, time, charge, flags) for key in sorted(rows) for time, flags, pad, charge in rows[key]]
    return dict(enumerate(listed))


@pytest.fixture(autouse=True)
def folder(tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "settings.dump").write_bytes(settings(last_time_bin=892))
    (folder / "event.0.dump").write_bytes(HEADER + native())
    return folder


def test_a_frame_comes_back_but_for_widths_and_peaks(tpctrack, tmp_path, folder):
    (folder / "event.1.dump").write_bytes(HEADER)
    assert tpctrack(*NATIVE).stderr == "events.tpc: 2 time frames, 4 clusters\n"
    frame = read_events(tmp_path / "events.tpc")[0]
    assert (frame.readout.continuous, frame.readout.frame_bins, frame.readout.drift_velocity) == (True, 893, 0.5)
    assert read_clusters(frame) == expected() and frame.blocks[0].has_pad_flags
    tpctrack(*EXPORT)
    again = HEADER + native(widths=(0, 0), peak=lambda charge: min(charge, 1023))
    assert contents(tmp_path / "out") == {**contents(folder), "event.0.dump": again}


@pytest.mark.parametrize(
    "data, continuous, bins",
    [
        (settings(), False, 0),
        (settings(last_time_bin=-1), True, 893),
        (settings(last_time_bin=999, size=28) + u32(0), True, 1000),
    ],
    ids=["triggered", "open length", "longer settings"],
)
def test_the_settings_say_what_the_events_are(tpctrack, tmp_path, folder, data, continuous, bins):
    (folder / "settings.dump").write_bytes(data)
    tpctrack(*NATIVE)
    imported = read_events(tmp_path / "events.tpc")[0]
    assert (imported.bz, imported.readout.continuous, imported.readout.frame_bins) == (-0.5, continuous, bins)
    tpctrack(*EXPORT)
    assert (tmp_path / "out/settings.dump").read_bytes() == settings(last_time_bin=max(bins - 1, 0))


def test_known_blocks_are_skipped_and_drift_chooses_the_form(tpctrack, tmp_path, folder):
    truth = u32(3) + u32(1) + bytes(24)
    (folder / "event.0.dump").write_bytes(event(geometry=2) + RAW + native() + LABELS + ORBITS + truth)
    assert tpctrack(*NATIVE).stderr == "events.tpc: 1 time frames, 4 clusters\n"
    assert read_clusters(read_events(tmp_path / "events.tpc")[0]) == expected()
    assert tpctrack(*IMPORT).stderr.endswith("events.tpc: 1 events, 3 clusters\n")


def test_what_follows_a_block_of_unknown_length_is_named(tpctrack, tmp_path, folder):
    known = HEADER + native() + ORBITS
    (folder / "event.0.dump").write_bytes(known + u32(4) + bytes(96))
    warning = tpctrack(*NATIVE).stderr
    assert f"its clusters were read, but not the 100 bytes from byte {len(known)} on" in warning and "type 4" in warning
    assert read_clusters(read_events(tmp_path / "events.tpc")[0]) == expected()


FAULTS = [
    (native()[:30], "cut off at byte 38, in its 4 native clusters"),
    (native()[:-1], "in the rows' counts"),
    (native()[:-4] + u32(2**32 - 1), "its rows' counts add up to 4294967299"),
    (u32(10) + u32(2**27 + 1), "claims 134217729 native clusters, past the limit"),
    (native() + native(), "a second block of clusters"),
    (native() + LABELS[:4] + struct.pack("<Q", 2**64 - 1), "in block type 15"),
    (native({(3, 0): [(1, 0, 70, 1)]}), "slice 3, cluster 0: pad 70 is outside row 0"),
    (native({(3, 0): [(893, 0, 1, 1)]}), "time 893 is outside the frame, which has 893 bins"),
    (u32(12) + struct.pack("<Q", 1) + b"x" + ORBITS, "it has only compressed clusters"),
]


@pytest.mark.parametrize("data, message", FAULTS, ids=[fault[1] for fault in FAULTS])
def test_a_fault_is_named_and_nothing_is_written(tpctrack, tmp_path, folder, data, message):
    (folder / "event.1.dump").write_bytes(HEADER + data)
    error = tpctrack(*NATIVE, status=1).stderr
    assert "in/event.1.dump: " in error and message in error
    assert not (tmp_path / "events.tpc").exists()


def test_wrong_calls(tpctrack, folder):
    assert "no drift velocity; give --drift" in tpctrack(*IMPORT, status=2).stderr
    assert "no --trigger-time" in tpctrack(*NATIVE, "--trigger-time", 3, status=2).stderr
    (folder / "settings.dump").write_bytes(settings())
    assert "is of triggered events" in tpctrack(*NATIVE, "--continuous", status=2).stderr
    (folder / "settings.dump").unlink()
    assert "1 time frames" in tpctrack(*NATIVE, "--continuous", "--bz", 0.5).stderr


def test_a_folder_has_one_kind_of_event_and_its_longest_frame(tpctrack, tmp_path):
    table = "event,slice,row,pad,time,charge\n0,0,0,1,10,5\n1,0,0,1,300,5\n2,0,0,1,20,5\n"
    for name, options in ("frames", ["--continuous"]), ("triggered", []):
        tpctrack("import", "-", "--bz=-0.5", "--drift", 0.5, *options, "-o", name, input=table)
    (tmp_path / "events.tpc").write_bytes((tmp_path / "frames").read_bytes() + (tmp_path / "triggered").read_bytes())
    assert "either time frames or triggered events" in tpctrack(*EXPORT, status=1).stderr
    assert (tmp_path / "out/settings.dump").read_bytes() == settings(last_time_bin=300)
