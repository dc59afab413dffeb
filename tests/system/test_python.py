"""The Python module and its examples, against the real daemon and the program's own reading of the same files."""

import os
import random
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import BUILD, ROOT
from peers import CuttingProxy, SimpleConsumer
from processes import PATIENCE, free_endpoint, until
from tpctrack import (CLUSTER, Client, CutOffWarning, Receiver, RecordingError, Sender, read_clusters, read_recording,
                      write_tracks)
from tpctrack.hop import NumberSet

ONE_CLUSTER = {"slice": [3], "row": [0], "x": [85.2], "y": [0], "z": [9], "charge": [50]}
EVENTS = 6


@pytest.fixture
def events(tpctrack, tmp_path):
    tpctrack("simulate", "--events", EVENTS, "--multiplicity", 20, "--no-truth", "-o", "events.tpc")
    tpctrack("reco", "events.tpc", "-o", "tracks.tpc")
    return list(read_recording(tmp_path / "events.tpc"))


@pytest.fixture
def expected(events, tmp_path):
    return contents(read_recording(tmp_path / "tracks.tpc"))


def contents(results):
    return [(event.number, event.summary.flags, event.message.tracks.SerializeToString()) for event in results]


def send_all(endpoint, events, **options):
    with Sender(endpoint, timeout=PATIENCE, **options) as sender:
        for event in events:
            sender.send(event.clusters, event.bz)


def test_arrays_hold_what_export_writes(events, tpctrack, tmp_path):
    for name in "events", "tracks":
        tpctrack("export", f"{name}.tpc", "--csv", "out")
    event = next(read_recording(tmp_path / "tracks.tpc"))

    def check(file, **columns):
        table = np.genfromtxt(tmp_path / "out" / file, delimiter=",", names=True, dtype=np.float32)
        for name, column in columns.items():
            assert len(column) > 20 and np.array_equal(table[name][table["event"] == 0], column), name

    def columns(table, prefix=""):
        return {prefix + name: table[name] for name in table.dtype.names if table[name].ndim == 1 and
                table[name].dtype.kind != "V" and name not in ("id", "cluster_count")}

    tracks, segments = event.tracks, event.segments
    check("clusters.csv", **columns(np.sort(events[0].clusters, order="id")))
    check("tracks.csv", **columns(tracks), **columns(tracks["first"]), **columns(tracks["last"], "last_"),
          clusters=list(map(len, event.track_clusters)), cov_z_y=tracks["first"]["covariance"][:, 1])
    check("track_clusters.csv", cluster=np.concatenate(event.track_clusters),
          used=np.concatenate(event.track_cluster_flags) & 1)
    check("segments.csv", **columns(segments), **columns(segments["parameters"]),
          clusters=list(map(len, event.segment_clusters)))
    check("segment_clusters.csv", cluster=np.concatenate(event.segment_clusters))
    assert (len(event.clusters), len(events[0].tracks), events[0].track_clusters) == (0, 0, [])


def test_a_compressed_recording_gives_the_same(expected, tpctrack, tmp_path):
    tpctrack("reco", "events.tpc", "--compress", "-o", "small.tpc")
    assert (tmp_path / "small.tpc").stat().st_size < 0.95 * (tmp_path / "tracks.tpc").stat().st_size
    assert contents(read_recording(tmp_path / "small.tpc")) == expected


def test_a_client_gets_the_tracks_of_reco_across_a_restart_with_keys(events, expected, chain, tpctrack, tmp_path):
    for name in "farm", "me":
        tpctrack("keygen", name)
    keys = "--key", "farm.key", "--allow", "me.pub"
    daemon = chain.serve(*keys)
    results = []
    with Client(daemon.input, daemon.output, timeout=PATIENCE, key=tmp_path / "me.key",
                server_key=tmp_path / "farm.pub") as client:
        for event in events:
            results.append(client.track(np.random.default_rng(1).permutation(event.clusters), event.bz))
            if event.number == 2:
                daemon.crash()
                chain.serve(*keys, input=daemon.input, output=daemon.output)
        empty = client.track(np.empty(0, CLUSTER), 0)
    assert contents(results) == expected
    assert (empty.summary.flags, len(empty.tracks)) == (0, 0)


def test_cut_connections_lose_and_repeat_nothing(events, expected, chain):
    daemon = chain.serve()
    into = CuttingProxy(daemon.input, [150_000, 30_000], toward_target=True)
    out_of = CuttingProxy(daemon.output, [90_000, 20_000], toward_target=False)
    with ThreadPoolExecutor() as pool, Receiver(out_of.endpoint, timeout=PATIENCE) as receiver:
        sent = pool.submit(send_all, into.endpoint, events, max_held_bytes=300_000)
        assert contents(receiver) == expected
        sent.result()
    assert into.cut_after == out_of.cut_after == []


def test_an_event_that_its_user_failed_on_goes_to_the_next_receiver(events, expected, chain):
    daemon = chain.serve()
    replay = chain.replay(daemon.input)
    with pytest.raises(ZeroDivisionError), Receiver(daemon.output, timeout=PATIENCE) as receiver:
        for event in receiver:
            1 / (event.number - 2)
    with Receiver(daemon.output, timeout=PATIENCE) as receiver:
        assert contents(receiver)[-4:] == expected[2:]
    replay.ends()


def test_a_sender_holds_events_until_they_are_acknowledged(chain):
    endpoint = free_endpoint()
    sender = Sender(endpoint, timeout=0, max_held_bytes=1)
    for _ in range(2):
        with pytest.raises(TimeoutError, match=endpoint):
            sender.send(ONE_CLUSTER, 0.5)
    assert sender.unacknowledged == 2
    daemon = chain.serve(input=endpoint)
    consumer = SimpleConsumer(daemon.output)
    with ThreadPoolExecutor() as pool:
        numbers = pool.submit(lambda: [consumer.result(acknowledge=done)[0].event for done in (False, True)])
        until(lambda: sender.exchange(0.01) or sender.unacknowledged < 2)
    assert (numbers.result(), sender.unacknowledged, sender.done) == ([0, 1], 1, False)
    sender.close()


@pytest.mark.parametrize("change, message", [
    ({"slice": [36]}, "cluster 0: slice is 36, outside 0 to 35"),
    ({"row": [-1]}, "row is -1, not a whole number"),
    ({"row": [1.5]}, "row is 1.5, not a whole number"),
    ({"id": [2**32]}, "id is 4294967296"),
    ({"y": [np.nan]}, "y is nan"),
    ({"z": [1e60]}, "z is 1e.60, not a finite"),
    ({"x": [1, 2]}, "column x has 2 values, but slice has 1"),
    ({"x": ["1"]}, "column x is not a plain row of numbers"),
    ({"charge": None}, "lack the columns charge"),
])
def test_what_the_columns_cannot_hold_is_refused(change, message):
    with pytest.raises(ValueError, match=message), Sender(free_endpoint(), timeout=0) as sender:
        sender.send({name: column for name, column in (ONE_CLUSTER | change).items() if column}, 0.5)


def test_wrong_calls_are_named(chain):
    daemon = chain.serve()
    with pytest.raises(ValueError, match="event 7 has been sent already"), Sender(daemon.input) as sender:
        for _ in range(2):
            sender.send(ONE_CLUSTER, 0.5, 7)
    with pytest.raises(TimeoutError, match="an event"), Receiver(daemon.input, timeout=0) as receiver:
        list(receiver)


def test_a_number_set_is_a_set():
    engine, numbers, plain = random.Random(1), NumberSet(), set()
    for number in (engine.randrange(300) for _ in range(2000)):
        assert numbers.add(number) == (number not in plain)
        plain.add(number)


def test_no_cut_or_flipped_bit_gives_a_wrong_event(tpctrack, tmp_path):
    (tmp_path / "c.csv").write_text("event,slice,row,x,y,z,charge\n4,1,0,85,0,1,9\n5,2,0,85,0,2,9\n")
    tpctrack("import", "c.csv", "--bz", 0.5, "-o", "whole.tpc")
    whole, path = (tmp_path / "whole.tpc").read_bytes(), tmp_path / "changed.tpc"

    def read(data):
        path.write_bytes(data)
        got, fault = [], None
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            try:
                for event in read_recording(path):
                    got.append((event.number, *event.clusters["z"]))
            except (CutOffWarning, RecordingError) as raised:
                fault = type(raised)
        assert set(got) <= {(4, 1), (5, 2)}
        return len(got), fault

    assert read(whole + whole) == (4, None)
    assert [read(data) for data in (b"", b"event,x", whole + b"x")] == [(0, RecordingError)] * 2 + [(2, RecordingError)]
    places = [*range(1, 60), *range(len(whole) - 700, len(whole), 5)]
    cuts = [read(whole[:at]) for at in places]
    assert cuts == sorted(cuts, key=lambda cut: cut[0]) and set(cuts) == {(n, CutOffWarning) for n in range(3)}
    for at in places:
        assert read(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1:])[1] == RecordingError


def test_the_examples(events, chain, tpctrack, tmp_path):
    def start(name, *arguments):
        return subprocess.Popen([sys.executable, "-B", ROOT / "examples/python" / name, *arguments], cwd=tmp_path,
                                env={**os.environ, "PYTHONPATH": str(BUILD / "python")}, stdout=subprocess.PIPE)

    tpctrack("export", "events.tpc", "--csv", "out")
    daemon = chain.serve()
    programs = [start("send.py", "out/clusters.csv", "0.5", daemon.input), start("spectrum.py", daemon.output),
                start("spectrum.py", "tracks.tpc")]
    try:
        sent, live, recorded = (program.communicate(timeout=PATIENCE)[0] for program in programs)
    finally:
        for program in programs:
            program.kill()
    assert [program.returncode for program in programs] == [0, 0, 0]
    assert f"event 5: {len(events[5].clusters)} clusters" in sent.decode()
    assert live == recorded
    tracks = sum(event.summary.tracks for event in read_recording(tmp_path / "tracks.tpc"))
    assert sum(int(line.split()[4]) for line in live.splitlines()) == tracks


def test_a_file_of_another_format_and_a_missing_library_are_named(tmp_path, monkeypatch):
    (path := tmp_path / "clusters.root").write_text("event,slice\n")
    with pytest.raises(ValueError, match="neither a ROOT nor a Parquet file.*tpctrack import"):
        next(read_clusters(path))
    with pytest.raises(ValueError, match="must end in .root or .parquet"):
        write_tracks(tmp_path / "tracks.csv", [])
    for library, ending in ("uproot", "root"), ("pyarrow", "parquet"):
        monkeypatch.setitem(sys.modules, library, None)
        monkeypatch.delitem(sys.modules, f"tpctrack.{ending}_format", raising=False)
        with pytest.raises(ImportError, match=f"need the package {library}"):
            write_tracks(tmp_path / f"tracks.{ending}", [])
