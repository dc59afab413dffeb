"""How conditions reach every tracker and recording, and what becomes of an event whose conditions are in doubt."""

import json

import numpy as np
import pytest
from distortion_maps import map_lines, write_map
from peers import CuttingProxy, SimpleConsumer, SimpleSender, all_blocks, envelope, read_recording, results_in
from processes import ANY_PORT, PATIENCE
from recordings import flip, record_starts
from tpctrack import CLUSTER, DistortionMap, Receiver, Sender
from tpctrack.v1 import conditions_pb2
from tpctrack.v1.envelope_pb2 import TOPIC_DISTORTION_MAP
from tpctrack.v1.event_pb2 import EVENT_FLAG_NOT_TRACKED, EVENT_FLAG_SUSPECT_INPUT

NO_CLUSTERS = np.empty(0, CLUSTER)


def make_map(strength=1.0, **grid):
    return DistortionMap(np.genfromtxt(map_lines(strength, **grid), delimiter=",", names=True))


def name_of(strength):
    return f"{make_map(strength).hash:016x}"


def ranges(tpctrack, file):
    (run,) = json.loads(tpctrack("inspect", file, "--json").stdout)["runs"]
    assert not any(one["lacks_map"] for one in run["conditions"])
    return [(one["first_event"], one["last_event"], one["drift_velocity"], one["distortions"])
            for one in run["conditions"]]


@pytest.fixture
def table(tpctrack, tmp_path):
    """Makes twelve events and the maps 1.csv to 6.csv, and gives a function that writes a conditions file."""
    tpctrack("simulate", "--events", 12, "--multiplicity", 2, "-o", "events.tpc")
    for strength in range(1, 7):
        write_map(tmp_path / f"{strength}.csv", strength)

    def write(*lines):
        (tmp_path / "conditions.csv").write_text("\n".join(lines) + "\n")
        return "--conditions", "conditions.csv"

    return write


def test_a_recording_keeps_each_version_with_its_range(tpctrack, table):
    option = table("First Event;Drift Velocity;Distortions;Comment", "9;;1.csv;back again", "2;;1.csv;", "5;0,5;2.csv;")
    tpctrack("reco", "events.tpc", *option, "-o", "tracks.tpc")
    assert ranges(tpctrack, "tracks.tpc") == [
        (0, 1, None, None), (2, 4, None, name_of(1)), (5, 8, 0.5, name_of(2)), (9, 11, 0.5, name_of(1))]
    assert f"events 5 to 8, drift velocity 0.5, map {name_of(2)}\n" in tpctrack("inspect", "tracks.tpc").stdout
    assert ranges(tpctrack, "events.tpc") == []

    tpctrack("reco", "events.tpc", *table("run,first_event,distortions", "0,0,1.csv", "1,4,2.csv", "2,0,3.csv"),
             "-o", "tracks.tpc")
    assert ranges(tpctrack, "tracks.tpc") == [(0, 3, None, None), (4, 11, None, name_of(2))]


def test_a_drift_velocity_flags_clusters_that_it_cannot_move(tpctrack, tmp_path, table):
    tpctrack("reco", "events.tpc", "-o", "plain.tpc")
    tpctrack("reco", "events.tpc", *table("first_event,drift_velocity", "11,0.5"), "-o", "tracks.tpc")
    plain, changed = ([one for _, one in results_in(tmp_path / name)] for name in ("plain.tpc", "tracks.tpc"))
    assert [one.tracks for one in plain] == [one.tracks for one in changed]
    assert [one.summary.flags for one in changed] == [0] * 11 + [EVENT_FLAG_SUSPECT_INPUT]
    assert "does not move clusters that are given as x, y and z" in changed[-1].summary.suspicions[0]


@pytest.mark.parametrize("lines, message", [
    (["first_event,drift", "0,0.5"], "conditions.csv:1: the header has neither drift_velocity nor distortions"),
    (["first_event,drift,distortions", "0,0.5,1.csv"], 'lacks drift_velocity, and has the unknown column "drift"'),
    (["first_event,drift_velocity"], "conditions.csv:1: the table has no rows"),
    (["first_event,drift_velocity", "3,0.5", "3,0.6"], "conditions.csv:3: column first_event: an earlier line starts"),
    (["first_event,drift_velocity", "3,0"], 'conditions.csv:2: column drift_velocity: "0" is outside'),
    (["first_event,distortions", "0,1.csv", "9,7.csv"], "conditions.csv:3: column distortions: 7.csv: No such file"),
    (["first_event,distortions", "9,conditions.csv"], "conditions.csv:2: column distortions: conditions.csv: found no"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_faulty_table_is_refused_before_any_event(tpctrack, tmp_path, table, lines, message):
    assert message in tpctrack("reco", "events.tpc", *table(*lines), "-o", "tracks.tpc", status=2).stderr
    assert not (tmp_path / "tracks.tpc").exists()


@pytest.mark.parametrize("output", ["conditions.csv", "1.csv"])
def test_the_output_may_not_replace_the_table_or_a_map(tpctrack, table, output):
    option = table("first_event,distortions", "0,1.csv")
    assert "destroy" in tpctrack("reco", "events.tpc", *option, "-o", output, status=2).stderr


def test_more_maps_than_a_hop_keeps_reach_every_file_of_a_series_and_a_subscriber(chain, tpctrack, tmp_path, table):
    option = table("first_event,distortions", *(f"{event},{event % 6 + 1}.csv" for event in range(12)))
    farm = chain.dispatch([chain.serve(), chain.serve()], "--publish", ANY_PORT)
    subscriber = chain.record(farm.published, "--topic", "results", file="published.tpc")
    subscriber.wait_for_log("subscribed to")
    recorder = chain.record(farm.output, "--rotate-bytes", 8000)
    chain.replay(farm.input, *option).ends()
    recorder.ends()
    subscriber.ends()
    expected = [(event, event, None, name_of(event % 6 + 1)) for event in range(12)]
    files = list(tmp_path.glob("chain-*.tpc"))
    assert len(files) > 2 and sorted(sum((ranges(tpctrack, file) for file in files), [])) == expected
    assert ranges(tpctrack, "published.tpc") == expected
    assert not any(result.summary.flags for file in files for _, result in results_in(file))


def test_the_events_of_a_damaged_map_are_not_tracked_with_another(tpctrack, tmp_path, table):
    option = table("first_event,distortions", "0,1.csv", "8,2.csv")
    tpctrack("reco", "events.tpc", *option, "--keep-clusters", "-o", "kept.tpc")
    second = [i for i, (head, _) in enumerate(read_recording(tmp_path / "kept.tpc"))
              if head.topic == TOPIC_DISTORTION_MAP][1]
    data = (tmp_path / "kept.tpc").read_bytes()
    (tmp_path / "kept.tpc").write_bytes(flip(data, record_starts(data)[second] + 200))
    assert f"map {name_of(2)}, which is missing" in tpctrack("inspect", "kept.tpc", status=1).stdout

    tpctrack("reco", "kept.tpc", "-o", "again.tpc", status=1)
    assert [one.summary.error for _, one in results_in(tmp_path / "again.tpc")] == [""] * 8 + [
        f"it needs the distortion map {name_of(2)}, which did not come before it"] * 4
    tpctrack("reco", "kept.tpc", *option, "-o", "again.tpc", status=1)
    assert not any(one.summary.flags for _, one in results_in(tmp_path / "again.tpc"))


def test_a_live_source_repeats_its_maps_after_cut_connections(chain, tpctrack):
    daemon = chain.serve()
    recorder = chain.record(daemon.output)
    proxy = CuttingProxy(daemon.input, [2500, 4000, 6000], toward_target=True)
    with Sender(proxy.endpoint, timeout=PATIENCE) as sender:
        sender.change_conditions(drift_velocity=0.5, distortions=make_map(1))
        sender.change_conditions(distortions=make_map(2), first_event=10)
        for number in range(40):
            if number in (20, 30):
                sender.change_conditions(drift_velocity=0.25, distortions=make_map(number // 10 + 1))
            sender.send(NO_CLUSTERS, 0.5)
        with pytest.raises(ValueError, match="from event 40 at the earliest"):
            sender.change_conditions(drift_velocity=0.3, first_event=39)
    recorder.ends()
    assert not proxy.cut_after and "flagged" not in daemon.log
    assert ranges(tpctrack, "chain.tpc") == [(10 * i, 10 * i + 9, 0.25 if i > 1 else 0.5, name_of(i + 1))
                                             for i in range(4)]


def test_a_source_forgets_the_versions_that_no_event_needs(chain):
    daemon = chain.serve()
    chain.record(daemon.output)
    with Sender(daemon.input, timeout=PATIENCE) as sender:
        sender.change_conditions(distortions=make_map(1), first_event=5)
        sender.send(NO_CLUSTERS, 0.5, number=7)
        sender.flush()
        sender.change_conditions(distortions=make_map(2))
        with pytest.raises(ValueError, match="event 6 is too late: conditions before event 8 are forgotten"):
            sender.send(NO_CLUSTERS, 0.5, number=6)


def test_a_consumer_in_python_sees_the_conditions_and_passes_over_the_maps(chain, table):
    daemon = chain.serve()
    replay = chain.replay(daemon.input, *table("first_event,distortions", "0,1.csv", "6,2.csv"))
    with Receiver(daemon.output, timeout=PATIENCE) as receiver:
        assert [event.conditions.distortions for event in receiver] == [make_map(1).hash] * 6 + [make_map(2).hash] * 6
    replay.ends()


def test_an_event_whose_conditions_are_in_doubt_is_not_tracked(chain):
    daemon = chain.serve()
    sender, consumer = SimpleSender(daemon.input), SimpleConsumer(daemon.output)
    good, other, small = make_map(1), make_map(2), make_map(1, radii=[80, 120])
    numbers = iter(range(100))

    def send_map(body, hash):
        sender.socket.send_multipart([envelope(TOPIC_DISTORTION_MAP, conditions={"distortions": hash}), body])

    def error_of(*halves):
        number = next(numbers)
        for conditions, blocks in zip(halves, (all_blocks(40)[:18], all_blocks(40)[18:])):
            sender.send_event(number, blocks, conditions=conditions)
        summary = consumer.result()[1].summary
        assert summary.flags & EVENT_FLAG_NOT_TRACKED if summary.error else summary.flags == 0
        return summary.error

    def naming(map):
        return {"distortions": map.hash}

    send_map(good.body, good.hash)
    send_map(small.body, small.hash)
    assert error_of(naming(good), naming(good)) == ""
    assert error_of(naming(good), None) == f"its messages name different conditions: map {good.hash:016x}; none"
    assert "different conditions: drift velocity 0.5; drift velocity 0.25" in error_of(
        {"drift_velocity": 0.5}, {"drift_velocity": 0.25})
    assert "does not fit the detector: r goes from 80 to 120" in error_of(naming(small), naming(small))

    cut_short = conditions_pb2.DistortionMap.FromString(other.body)
    cut_short.values = cut_short.values[12:]
    for body in good.body, b"\x07", cut_short.SerializeToString():
        send_map(body, other.hash)
    assert "which did not come before it" in error_of(naming(other), naming(other))
    assert f"the distortion map {other.hash:016x}: its contents have the hash {good.hash:016x}" in daemon.log
    assert daemon.metrics()['refusals_total{reason="bad_value"}'] == 3

    for strength in 3, 4, 5:
        send_map(make_map(strength).body, make_map(strength).hash)
    assert "which did not come before it" in error_of(naming(good), naming(good))
    assert error_of(naming(make_map(3)), naming(make_map(3))) == ""
