"""`import` and `simulate` with clusters by pad and time, and gzipped tables."""

import gzip
import random
import struct

import pytest
from peers import read_recording
from tpctrack.v1 import envelope_pb2, event_pb2

HEADER = "event,slice,row,pad,time,charge"
PADS = ("import", "-", "--bz", 0.5, "--detector", "alice-run3", "-o", "events.tpc")
TRIGGERED = (*PADS, "--drift", 0.5)
FRAMES = (*TRIGGERED, "--continuous")
PARTICLES = """event,particle,pdg,charge,primary,vx,vy,vz,px,py,pz,first_slice,first_row,first_y,first_z,\
first_px,first_py,first_pz,collision,time
0,5,211,1,1,0,0,0,0,0,0,0,0,0,0,0,0,0,2,-31.5
"""


def read_messages(path):
    """The envelope and body of each message of clusters."""
    clusters = [message for message in read_recording(path) if message[0].topic == envelope_pb2.TOPIC_CLUSTERS]
    return [(envelope, event_pb2.Event.FromString(body)) for envelope, body in clusters]


def read_events(path):
    return {envelope.event: body for envelope, body in read_messages(path)}


def read_clusters(event):
    """(slice, row, pad, time, charge, flags) by id, in the order of the blocks."""
    clusters = {}
    for block in event.blocks:
        rows = [row for row, count in enumerate(block.row_counts) for _ in range(count)]
        ids = block.id or range(block.first_id, block.first_id + len(rows))
        records = struct.iter_unpack("<IHH", block.pad_clusters)
        for number, row, (word, pad, charge) in zip(ids, rows, records, strict=True):
            clusters[number] = (block.slice, row, pad / 64, (word & 0xFFFFFF) / 64, charge, word >> 24)
    return clusters


def table(*lines, header=HEADER):
    return "\n".join([header, *(line if isinstance(line, str) else ",".join(map(str, line)) for line in lines)]) + "\n"


def test_lines_in_any_order_become_blocks_by_row_and_time(tpctrack, tmp_path):
    draw = random.Random(1).randrange
    lines = [(draw(3), draw(36), draw(3) * 70, draw(4000) / 64, draw(2**24) / 64, draw(2**16)) for _ in range(3000)]
    assert tpctrack(*FRAMES, input=table(*lines)).stderr == "events.tpc: 3 time frames, 3000 clusters\n"
    frames = read_events(tmp_path / "events.tpc")
    assert list(frames) == [0, 1, 2]
    for number, frame in frames.items():
        own = [(*line[1:], 0) for line in lines if line[0] == number]
        clusters = read_clusters(frame)
        assert clusters == dict(enumerate(own))
        places = [(slice_, row, time) for slice_, row, _, time, *_ in clusters.values()]
        assert places == sorted(places)
        assert [block.slice for block in frame.blocks] == list(range(36)) and not frame.blocks[0].has_pad_flags
        assert frame.readout.continuous and frame.readout.frame_bins == int(max(line[3] for line in own)) + 1


def test_options_give_the_readout(tpctrack, tmp_path):
    tpctrack(*FRAMES, "--frame-bins", 100, input=table("0,0,0,1,99.999,5"))
    frame = read_events(tmp_path / "events.tpc")[0]
    assert frame.readout.frame_bins == 100 and read_clusters(frame)[0][3] == 100 - 1 / 64
    tpctrack(*TRIGGERED, "--trigger-time", 2990.5, input=table("0,0,0,1,3000,5"))
    readout = read_events(tmp_path / "events.tpc")[0].readout
    assert (readout.continuous, readout.drift_velocity, readout.trigger_time) == (False, 0.5, 2990.5)


@pytest.mark.parametrize("column, given, kept", [("pad_flags", 9, 9), ("flags", 4, 4), ("readout_flags", 3, 7)])
def test_ids_and_flags_are_kept(tpctrack, tmp_path, column, given, kept):
    tpctrack(*FRAMES, input=table(f"0,1,2,3,9,5,4294967295,{given}", "0,1,2,3,10,5,0,", header=f"{HEADER},id,{column}"))
    frame = read_events(tmp_path / "events.tpc")[0]
    assert read_clusters(frame) == {2**32 - 1: (1, 2, 3, 9, 5, kept), 0: (1, 2, 3, 10, 5, 0)}
    assert frame.blocks[1].has_pad_flags


def test_truth_names_clusters_by_their_ids_and_keeps_times(tpctrack, tmp_path):
    (tmp_path / "particles.csv").write_text(PARTICLES)
    call = (*FRAMES, "--truth", "truth.csv", "--particles", "particles.csv")
    clusters = table("0,1,2,3,9,5,700", header=HEADER + ",id")
    (tmp_path / "truth.csv").write_text("event,cluster,particle,second_particle\n0,0,5,-1\n")
    error = tpctrack(*call, input=clusters, status=1).stderr
    assert "truth.csv:2: column cluster: event 0 has no cluster with id 0" in error
    (tmp_path / "truth.csv").write_text("event,cluster,particle,second_particle\n0,700,5,-1\n")
    tpctrack(*call, input=clusters)
    truth = read_events(tmp_path / "events.tpc")[0].truth
    assert (truth.cluster, truth.particles.collision, truth.particles.time) == ([700], [2], [-31.5])


GOOD = "0,0,0,1,2,3"
FAULTS = [
    (PADS, table(GOOD), 1, "input:1: the header lacks x, y, z; clusters by pad and time need a drift velocity"),
    ((*PADS, "--continuous"), table(GOOD), 2, "--drift: clusters by pad and time need a drift velocity"),
    ((*PADS, "--drift", 2.58e6), table(GOOD), 2, "--drift: the drift velocity is 2580000"),
    ((*TRIGGERED, "--frame-bins", 9), table(GOOD), 2, "--frame-bins goes with --continuous"),
    ((*FRAMES, "--trigger-time", 9), table(GOOD), 2, "a time frame has no --trigger-time"),
    (FRAMES, table(GOOD, "0,0,0,66,2,3"), 1, "input:3: column pad: 66 is outside row 0 of alice-run3"),
    (FRAMES, table(GOOD, "0,0,0,-0.2,2,3"), 1, "input:3: column pad: -0.2 is outside row 0"),
    (FRAMES, table(GOOD, "0,0,152,1,2,3"), 1, 'input:3: column row: "152" is outside 0 to 151'),
    (FRAMES, table(GOOD, "0,0,0,1,-2,3"), 1, "input:3: column time: -2 is outside the longest frame"),
    (FRAMES, table(GOOD, "0,0,0,1,262144,3"), 1, "input:3: column time: 262144 is outside the longest frame"),
    ((*FRAMES, "--frame-bins", 9), table(GOOD, "0,0,0,1,9,3"), 1, "input:3: column time: 9 is outside the frame"),
    (TRIGGERED, table(GOOD, "0,0,0,1,5000,3"), 1, "input:3: column time: 5000 is too far from the trigger's time"),
    (FRAMES, table(GOOD, "0,0,0,1,2,65536"), 1, 'input:3: column charge: "65536" is outside 0 to 65535'),
    (FRAMES, table(GOOD + ",7", GOOD + ",7", header=HEADER + ",id"), 1, "column id: event 0 has id 7 twice"),
    (FRAMES, table(GOOD + ",1,2,3", header=HEADER + ",x,y,z"), 1, "input:1: column x: the table gives clusters both"),
    (FRAMES, table(GOOD, header="event,slice,row,x,y,z"), 1, "--drift is for those by pad and time"),
    (TRIGGERED, table() + f"{GOOD}\n" * (2**20 + 1), 1, "input:1048578: column slice: the slice has more than 1048576"),
]


@pytest.mark.parametrize("call, text, status, message", FAULTS, ids=[fault[3] for fault in FAULTS])
def test_a_fault_is_named_and_nothing_is_written(tpctrack, tmp_path, call, text, status, message):
    assert message in tpctrack(*call, input=text, status=status).stderr
    assert not (tmp_path / "events.tpc").exists()


def test_without_a_drift_velocity_a_table_of_both_forms_is_read_by_position(tpctrack, tmp_path):
    assert "x, y and z were read" in tpctrack(*PADS, input=table(GOOD + ",85,2,3", header=HEADER + ",x,y,z")).stderr
    assert read_events(tmp_path / "events.tpc")[0].blocks[0].x == [85]


def test_a_large_frame_is_written_in_parts_after_its_truth(tpctrack, tmp_path):
    per_message = 2**22
    (tmp_path / "particles.csv").write_text(PARTICLES)
    (tmp_path / "truth.csv").write_text("event,cluster,particle,second_particle\n0,3,5,-1\n")
    text = table() + "0,2,0,1,2,3\n" * (per_message - 1) + "0,2,5,1,2,3\n" * 3 + "0,3,0,1,2,3\n"
    tpctrack(*FRAMES, "--truth", "truth.csv", "--particles", "particles.csv", input=text)
    envelopes, bodies = zip(*read_messages(tmp_path / "events.tpc"))
    assert [envelope.whole_event for envelope in envelopes] == [False, False, False, True]
    assert max(body.ByteSize() for body in bodies) < 8.01 * per_message
    assert (bodies[0].truth.cluster, bodies[1].truth.particles.id, len(bodies[1].blocks)) == ([3], [5], 0)
    filled = [block for body in bodies for block in body.blocks if block.pad_clusters]
    assert [(block.slice, block.part, block.parts, block.first_id, block.row_counts) for block in filled] == [
        (2, 0, 2, 0, [per_message - 1, 0, 0, 0, 0, 1]),
        (2, 1, 2, per_message, [0, 0, 0, 0, 0, 2]),
        (3, 0, 0, per_message + 2, [1]),
    ]
    assert sum(len(body.blocks) for body in bodies) == 37


def test_gzipped_tables(tpctrack, tmp_path):
    def import_bytes(data, status=0):
        (tmp_path / "clusters.csv.gz").write_bytes(data)
        return tpctrack("import", "clusters.csv.gz", *FRAMES[2:], status=status).stderr

    packed = gzip.compress(table("1e+06,0,0,1,2,3").encode())
    import_bytes(packed)
    assert read_clusters(read_events(tmp_path / "events.tpc")[10**6]) == {0: (0, 0, 1, 2, 3, 0)}
    assert "clusters.csv.gz: the gzipped file is cut off" in import_bytes(packed[:-3], 1)
    assert "clusters.csv.gz: the gzipped file is damaged" in import_bytes(packed[:-8] + bytes(8), 1)
    assert "expands to more than the limit" in import_bytes(packed + gzip.compress((b" " * 9999 + b"\n") * 4000), 1)


@pytest.mark.parametrize("form", [["--continuous"], []], ids=["frames", "triggered"])
def test_simulated_pads_come_back_from_their_tables(tpctrack, tmp_path, form):
    common = ("--detector", "alice-run3", "--drift", 0.5, *form)
    tpctrack("simulate", *common, "--events", 2, "--collisions", 3, "--flag-clusters", "-o", "made.tpc")
    tpctrack("export", "made.tpc", "--csv", ".")
    made = read_events(tmp_path / "made.tpc")
    length = ["--frame-bins", made[0].readout.frame_bins] if form else []
    tables = ("clusters.csv", "--truth", "truth.csv", "--particles", "particles.csv")
    tpctrack("import", *tables, *common, *length, "--bz", 0.5, "-o", "events.tpc")
    assert len(read_clusters(made[1])) > 5000
    assert set(made[1].truth.particles.collision) == ({0, 1, 2} if form else set())
    assert read_events(tmp_path / "events.tpc") == made


def test_the_rate_sets_a_simulated_frames_length(tpctrack, tmp_path):
    call = ("simulate", "--events", 1, "--collisions", 4, "--multiplicity", 1, "-o", "events.tpc")
    assert "go with --continuous" in tpctrack(*call, "--rate", 10, status=2).stderr
    assert "the limit is 262144" in tpctrack(*call, "--continuous", "--rate", 0.01, status=2).stderr
    assert not (tmp_path / "events.tpc").exists()
    tpctrack(*call, "--continuous", "--cut-tracks", "--rate", 30, "--bin-ns", 100)
    assert read_events(tmp_path / "events.tpc")[0].readout.frame_bins == 1334
