"""replay -> serve -> record gives what reco gives, whatever happens on the way."""

import itertools
import json
import resource
import signal

import pytest
from peers import CuttingProxy, SimpleConsumer, read_recording, results_in
from processes import free_endpoint, until
from tpctrack.v1 import envelope_pb2, run_pb2

EVENTS = 60
# A few events' worth, so that there is always something in flight, and something left to send.
SMALL_QUEUE = 300_000


@pytest.fixture(autouse=True)
def events(tpctrack):
    tpctrack("simulate", "--events", EVENTS, "-o", "events.tpc")


@pytest.fixture
def check_same_as_reco(tpctrack, tmp_path):
    def check():
        tpctrack("reco", "events.tpc", "-o", "reco.tpc")
        for name in "reco", "chain":
            assert "cut off" not in tpctrack("export", f"{name}.tpc", "--csv", name).stderr
        for table in "tracks.csv", "track_clusters.csv":
            expected = (tmp_path / "reco" / table).read_bytes()
            assert expected.count(b"\n") > EVENTS
            assert (tmp_path / "chain" / table).read_bytes() == expected
        assert [head.event for head, _ in results_in(tmp_path / "chain.tpc")] == list(range(EVENTS))

    return check


@pytest.mark.parametrize("order", itertools.permutations(["serve", "replay", "record"]), ids="-".join)
def test_the_commands_start_in_any_order(chain, tmp_path, check_same_as_reco, order):
    input, output = free_endpoint(), free_endpoint()
    for command in order:
        if command == "serve":
            daemon = chain.serve(input=input, output=output)
        elif command == "replay":
            replay = chain.replay(input)
        else:
            record = chain.record(output)
            until((tmp_path / "chain.tpc").exists)
    assert f"replayed {EVENTS} events" in replay.ends()
    assert f"recorded {EVENTS} events" in record.ends()
    assert "warning" not in replay.log + record.log + daemon.stop()
    check_same_as_reco()


def test_events_in_flight_leave_in_order(chain, check_same_as_reco):
    daemon = chain.serve("--events-in-flight", 3, "--threads", 2)
    record = chain.record(daemon.output)
    chain.replay(daemon.input).ends()
    record.ends()
    check_same_as_reco()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_restarting_the_daemon_loses_and_repeats_nothing(chain, check_same_as_reco, stop):
    daemon = chain.serve(max_queued_bytes=SMALL_QUEUE)
    holder = SimpleConsumer(daemon.output, credit_bytes=0)
    daemon.wait_for_metric("consumer_connected", 1)
    record = chain.record(daemon.output)
    replay = chain.replay(daemon.input, "--rate", 30)
    # The first time it holds results that nobody has seen; after that, it dies in mid-flow.
    daemon.wait_for_metric("events_total", 3)
    holder.socket.close()
    for _ in range(3):
        daemon.send_signal(stop)
        daemon.ends(-9 if stop == signal.SIGKILL else 0)
        daemon = chain.restart(daemon, max_queued_bytes=SMALL_QUEUE)
        daemon.wait_for_metric("events_total", 2)
    assert "sent again" in replay.ends()
    record.ends()
    check_same_as_reco()


def test_a_killed_recorder_goes_on_with_append(chain, tmp_path, check_same_as_reco):
    daemon = chain.serve()
    record = chain.record(daemon.output)
    replay = chain.replay(daemon.input, "--rate", 40)
    daemon.wait_for_metric("acknowledged_events_total", 5)
    record.crash()
    with open(tmp_path / "chain.tpc", "ab") as file:
        file.write(b"part of")
    assert "--append" in chain.record(daemon.output).ends(2)
    assert "cut off" in chain.record(daemon.output, "--append").ends()
    replay.ends()
    check_same_as_reco()


@pytest.mark.parametrize("lost", ["clusters", "results", "daemon's receipts", "recorder's receipts"])
def test_a_cut_connection_is_mended(chain, check_same_as_reco, lost):
    daemon = chain.serve(max_queued_bytes=SMALL_QUEUE)
    at_input = lost in ("clusters", "daemon's receipts")
    proxy = CuttingProxy(
        daemon.input if at_input else daemon.output,
        cut_after=[300, 400] if "receipts" in lost else [10, 100_000, 250_000],
        toward_target=lost in ("clusters", "recorder's receipts"),
    )
    record = chain.record(daemon.output if at_input else proxy.endpoint, "--follow")
    replay = chain.replay(proxy.endpoint if at_input else daemon.input)
    assert "end of the run" not in replay.ends()
    record.stop()
    assert proxy.cut_after == []
    check_same_as_reco()


def test_a_stalled_recorder_holds_the_chain_back_and_loses_nothing(chain, check_same_as_reco):
    daemon = chain.serve(max_queued_bytes=SMALL_QUEUE, event_timeout_seconds=0.1, consumer_timeout_seconds=1)
    record = chain.record(daemon.output)
    daemon.wait_for_metric("consumer_connected", 1)
    record.send_signal(signal.SIGSTOP)
    replay = chain.replay(daemon.input)
    daemon.wait_for_metric("back_pressure_seconds_total", 1.5)
    metrics = daemon.metrics()
    assert metrics['queued_bytes{queue="tracking"}'] + metrics['queued_bytes{queue="output"}'] < 2 * SMALL_QUEUE
    assert 0 < metrics["events_total"] < EVENTS
    assert replay.poll() is None
    record.send_signal(signal.SIGCONT)
    replay.ends()
    record.ends()
    check_same_as_reco()


def test_a_recorder_that_stands_by_replaces_a_silent_consumer(chain, check_same_as_reco):
    daemon = chain.serve(consumer_timeout_seconds=1)
    silent = SimpleConsumer(daemon.output)
    replay = chain.replay(daemon.input)
    silent.result(acknowledge=False)
    chain.record(daemon.output).ends()
    replay.ends()
    assert "is silent" in daemon.log
    check_same_as_reco()


def test_a_full_disk_stops_the_recorder_and_loses_nothing(chain, tpctrack, check_same_as_reco):
    daemon = chain.serve()
    replay = chain.replay(daemon.input)
    assert "No space left" in chain.record(daemon.output, file="/dev/full").ends(1)
    full = chain.record(daemon.output, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000,) * 2))
    assert "cannot write chain.tpc" in full.ends(1)
    kept = json.loads(tpctrack("inspect", "chain.tpc", "--json").stdout)["runs"][0]["events"]
    assert daemon.metrics()["acknowledged_events_total"] <= kept < EVENTS and kept > 0
    chain.record(daemon.output, "--append").ends()
    replay.ends()
    check_same_as_reco()


def test_each_replay_is_a_new_stream_and_each_pass_has_new_numbers(chain, tmp_path):
    daemon = chain.serve()
    record = chain.record(daemon.output, "--follow")
    chain.replay(daemon.input, "--repeat", 3).ends()
    chain.replay(daemon.input).ends()
    record.stop()
    heads = [head for head, _ in results_in(tmp_path / "chain.tpc")]
    assert [head.event for head in heads] == [*range(3 * EVENTS), *range(EVENTS)]
    assert heads[0].stream == heads[3 * EVENTS - 1].stream != heads[-1].stream
    messages = read_recording(tmp_path / "chain.tpc")
    ends = [run_pb2.RunEnd.FromString(body) for head, body in messages if head.topic == envelope_pb2.TOPIC_RUN_END]
    assert [end.events for end in ends] == [3 * EVENTS, EVENTS]


def test_a_recording_of_two_runs_is_recorded_whole(chain, tpctrack, tmp_path):
    tpctrack("simulate", "--events", 2, "--seed", 9, "-o", "second.tpc")
    (tmp_path / "both.tpc").write_bytes((tmp_path / "events.tpc").read_bytes() + (tmp_path / "second.tpc").read_bytes())
    daemon = chain.serve()
    record = chain.record(daemon.output)
    assert "warning" not in chain.replay(daemon.input, file="both.tpc").ends()
    assert f"recorded {EVENTS + 2} events" in record.ends()


def test_an_empty_run_ends_and_the_next_starts(chain, tmp_path):
    (tmp_path / "empty.tpc").write_bytes((tmp_path / "events.tpc").read_bytes()[:16])
    daemon = chain.serve()
    for file, count in ("empty.tpc", 0), ("events.tpc", EVENTS), ("empty.tpc", 0):
        record = chain.record(daemon.output, "--overwrite")
        assert f"replayed {count} events" in chain.replay(daemon.input, file=file).ends()
        record.ends()
        topics = [head.topic for head, _ in read_recording(tmp_path / "chain.tpc")]
        results = [envelope_pb2.TOPIC_RESULTS] * count
        assert topics == [envelope_pb2.TOPIC_RUN_START, *results, envelope_pb2.TOPIC_RUN_END]


def test_the_run_holds_the_configuration_that_made_its_results(chain, tmp_path):
    daemon = chain.serve(max_open_events=123)
    record = chain.record(daemon.output)
    chain.replay(daemon.input).ends()
    record.ends()
    producers = run_pb2.RunStart.FromString(read_recording(tmp_path / "chain.tpc")[0][1]).producers
    assert [producer.name for producer in producers] == ["simulate", "serve"]
    assert "max_open_events = 123" in producers[1].configuration
    summary = results_in(tmp_path / "chain.tpc")[0][1].summary
    assert (summary.build, summary.backend) == (producers[1].build, producers[1].backend)
    assert summary.settings_hash == producers[1].settings_hash != 0


def test_either_end_of_a_hop_may_bind(chain, check_same_as_reco):
    input, output = free_endpoint(), free_endpoint()
    chain.serve(input=f"connect:{input}", output=f"connect:{output}")
    record = chain.record(f"bind:{output}")
    chain.replay(f"bind:{input}").ends()
    record.ends()
    check_same_as_reco()


def test_replay_ends_if_only_the_end_of_the_run_stays_unacknowledged(chain):
    daemon = chain.serve()
    consumer = SimpleConsumer(daemon.output)
    replay = chain.replay(daemon.input, "--end-timeout", 0.1)
    for _ in range(EVENTS):
        consumer.result()
    assert "but the end of the run is not" in replay.ends()


def test_the_end_of_a_run_waits_for_a_daemon_that_is_away(chain):
    daemon = chain.serve()
    consumer = SimpleConsumer(daemon.output)
    replay = chain.replay(daemon.input, "--end-timeout", 1.9)
    for _ in range(EVENTS):
        consumer.result()
    assert consumer.receive(acknowledge=False)[0].topic == envelope_pb2.TOPIC_RUN_END
    daemon.crash()
    consumer.socket.close()
    replay.wait_for_log("waiting for an answer")  # after 2 s
    record = chain.record(daemon.output)
    chain.restart(daemon)
    record.ends()
    assert "the end of the run is not" not in replay.ends()
