"""The streaming commands start, report and stop as a supervisor expects."""

import os
import signal
import socket
import uuid
from pathlib import Path

import pytest
from peers import SimpleConsumer, SimpleSender, all_blocks, block, read_recording, results_in
from processes import ANY_PORT, free_endpoint, until
from tpctrack.v1 import envelope_pb2, run_pb2


@pytest.fixture
def events(tpctrack):
    tpctrack("simulate", "--events", 10, "-o", "events.tpc")


def test_metrics_agree_with_the_recording(chain, tmp_path, events):
    daemon = chain.serve()
    record = chain.record(daemon.output)
    chain.replay(daemon.input).ends()
    record.ends()
    results = [result for _, result in results_in(tmp_path / "chain.tpc")]
    metrics = daemon.metrics()
    for name in "events_total", "acknowledged_events_total", "event_latency_seconds_count", "tracking_seconds_count":
        assert metrics[name] == 10
    assert metrics["tracks_total"] == sum(len(result.tracks.chi2) for result in results) > 0
    assert metrics["segments_total"] == sum(len(result.slice_outputs[0].slice) for result in results) > 0
    assert metrics["clusters_total"] == sum(result.summary.clusters for result in results) > 0
    assert metrics["result_bytes_total"] == sum(result.ByteSize() for result in results)
    assert metrics["received_bytes_total"] > 24 * metrics["clusters_total"]
    assert metrics["tracking_cpu_seconds_total"] > 0
    assert len(results[0].summary.stages) > 1
    for index, stage in enumerate(results[0].summary.stages):
        total = sum(result.summary.stages[index].seconds for result in results)
        assert metrics[f'stage_seconds_sum{{stage="{stage.name}"}}'] == pytest.approx(total)


@pytest.mark.parametrize("pinned", [False, True])
def test_pinned_trackers_get_a_processor_each(chain, events, pinned):
    daemon = chain.serve("--events-in-flight", 2, *["--pin-threads"] * pinned)
    chain.record(daemon.output, "--follow")
    chain.replay(daemon.input, "--repeat", 20).ends()
    tasks = [task for task in Path(f"/proc/{daemon.pid}/task").iterdir() if (task / "comm").read_text() == "tracker\n"]
    allowed = sorted(os.sched_getaffinity(daemon.pid))
    expected = [[allowed[i % len(allowed)]] if pinned else allowed for i in range(2)]
    assert sorted(sorted(os.sched_getaffinity(int(task.name))) for task in tasks) == expected


def test_http_is_read_only_and_outlives_bad_clients(chain):
    daemon = chain.serve()
    address = ("127.0.0.1", int(daemon.http.split(":")[1]))
    with socket.create_connection(address), socket.create_connection(address) as garbled:
        garbled.sendall(b"\x00\x01 not HTTP\r\n\r\n")
        assert garbled.recv(100).startswith(b"HTTP/1.1 400")
        assert daemon.get("/healthz") == (200, "ok\n")
    assert daemon.get("/readyz?verbose") == (200, "serving\n")
    assert daemon.get("/metrics", method="HEAD") == (200, "")
    assert daemon.get("/metrics", method="POST")[0] == 405
    assert daemon.get("/nothing")[0] == 404


@pytest.mark.parametrize("place", ["input", "output", "http", "control"])
def test_a_second_daemon_names_the_port_that_is_taken(chain, place):
    first = chain.serve(control=ANY_PORT)
    taken = getattr(first, place)
    log = chain.start_daemon(**{place: taken}).ends(1)
    assert taken in log and "in use" in log
    assert first.get("/readyz")[0] == 200


@pytest.mark.parametrize("name", ["in", "@{unique}"], ids=["path", "abstract"])
def test_an_ipc_endpoint_is_taken_for_as_long_as_its_daemon_lives(chain, tmp_path, name):
    places = {"input": "ipc://" + name.format(unique=f"tpctrack-test-{uuid.uuid4()}"), "output": "ipc://*"}
    first = chain.serve(**places)
    log = chain.start_daemon(**places).ends(1)
    assert places["input"] in log and "in use" in log
    sender = SimpleSender(places["input"].replace("//in", f"//{tmp_path}/in"))
    sender.send_event(0, all_blocks())
    first.wait_for_metric("events_total", 1)
    first.crash()
    chain.serve(**places)
    assert [file.name for file in tmp_path.glob("*.lock")] == ["in.lock"] * (name == "in")


@pytest.mark.parametrize("farm", [False, True], ids=["serve", "dispatch"])
def test_a_run_ends_although_one_source_s_end_went_to_an_earlier_daemon(chain, farm):
    settings = {"event_timeout_seconds": 0.1}
    daemon = chain.dispatch([chain.serve()], **settings) if farm else chain.serve(**settings)
    record, sender = chain.record(daemon.output), SimpleSender(daemon.input)
    sources = [{"id": 0, "slices": range(18)}, {"id": 1, "slices": range(18, 36)}]
    sender.send(envelope_pb2.TOPIC_RUN_START, run_pb2.RunStart(sources=sources))
    sender.send(envelope_pb2.TOPIC_RUN_END, run_pb2.RunEnd(sources=[1], events=4))
    assert "run 3 had 4 events" in record.ends()
    assert "not all its sources have ended it" in daemon.log and daemon.metrics()["open_runs"] == 0


@pytest.mark.parametrize(
    "wrong, named",
    [
        ({"input": "127.0.0.1:1"}, "127.0.0.1:1"),
        ({"output": "htp://x"}, "htp://x"),
        ({"http": "nonsense"}, "nonsense"),
        ({"http": "127.0.0.1:70000"}, "70000"),
        ({"input_socket": "pub"}, "input_socket"),
        ({"max_queued_byte": 1}, "max_queued_byte"),
        ({"threads": 0}, "threads"),
        ({"backend": "abacus"}, "abacus"),
        ({"input": "udp://127.0.0.1:1"}, "udp://"),
        ({"carries": ["track"]}, "daemon.carries has 'track', which is none of slice_outputs, tracks,"),
        ({"slices": "0-3"}, "only the role slices"),
        ({"role": "slices", "slices": "18-36"}, "within 0-35"),
        ({"more": "[[daemon.outputs]]\ntopic = 'a'"}, "lacks the key endpoint"),
        ({"more": "[[daemon.outputs]]\nendpoint = 'ipc://a'\n" * 2}, "cannot tell the topic"),
        ({"output": "ipc://a", "more": "[[daemon.outputs]]\nendpoint = 'ipc://a'"}, "only published ones can share"),
    ],
)
def test_a_wrong_configuration_is_named(chain, wrong, named):
    assert named in chain.start_daemon(**wrong).ends(2)


def test_sigterm_while_starting(chain, tmp_path):
    os.mkfifo(tmp_path / "slow.toml")
    stuck = chain.start("serve", "--config", "slow.toml")
    with open(tmp_path / "slow.toml", "w"):
        stuck.stop(-signal.SIGTERM)

    # It has bound, and waits for somebody to read its pipe.
    os.mkfifo(tmp_path / "unread.tpc")
    stuck = chain.record("bind:ipc://results", file="unread.tpc")
    until((tmp_path / "results").exists)
    stuck.stop(-signal.SIGTERM)

    # Its input is bound before its trackers start.
    endpoint = tmp_path / "input"
    starting = chain.start_daemon(input=f"ipc://{endpoint}", events_in_flight=8)
    until(endpoint.exists)
    assert "stopped" in starting.stop()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_while_idle(chain, stop):
    daemon = chain.serve(drain_timeout_seconds=600)
    daemon.send_signal(stop)
    daemon.ends()


def test_a_killed_daemon_leaves_nothing_that_stops_the_next(chain, events):
    places = {"input": "ipc://in", "output": "ipc://out", "control": "ipc://control"}
    first = chain.serve("--publish", "ipc://copy", **places)
    replay = chain.replay(first.input)
    first.wait_for_metric("events_total", 1)
    first.crash()
    second = chain.serve("--publish", "ipc://copy", http=first.http, **places)
    assert "recorded 10 events" in chain.record(second.output).ends()
    replay.ends()
    assert second.ctl("status")["acknowledged_events"] == 10


def test_draining_delivers_what_the_daemon_holds(chain):
    daemon = chain.serve(drain_timeout_seconds=600, event_timeout_seconds=600)
    sender = SimpleSender(daemon.input)
    sender.send_event(0, all_blocks())
    sender.send_event(1, all_blocks(but=[2]))
    daemon.wait_for_metric("pending_events", 2)
    daemon.terminate()
    until(lambda: daemon.get("/readyz") == (503, "draining\n"))
    assert daemon.get("/healthz")[0] == 200
    sender.send_event(1, [block(2)])
    consumer = SimpleConsumer(daemon.output)
    assert [(head.event, result.summary.flags) for head, result in (consumer.result(), consumer.result())] == [
        (0, 0),
        (1, 0),
    ]
    assert "2 events acknowledged, 0 left" in daemon.ends()


@pytest.mark.parametrize("timeout", [0.1, 600], ids=["time-out", "second signal"])
def test_a_drain_that_is_cut_short_says_what_it_lost(chain, timeout):
    daemon = chain.serve(drain_timeout_seconds=timeout)
    sender = SimpleSender(daemon.input)
    sender.send_event(0, all_blocks())
    daemon.wait_for_metric("events_total", 1)
    daemon.terminate()
    daemon.wait_for_log("draining")
    if timeout == 600:
        daemon.terminate()
    assert "1 events are lost" in daemon.ends(1)


def test_sigterm_while_held_back_leaves_the_events_with_their_sender(chain, events):
    daemon = chain.serve(drain_timeout_seconds=600, max_queued_bytes=50_000)
    replay = chain.replay(daemon.input)
    daemon.wait_for_metric("back_pressure_seconds_total", 0.1)
    assert "0 events acknowledged" in daemon.stop()
    assert "unacknowledged, the first being event 0" in replay.stop(1)


def test_sigterm_in_a_slow_replay_ends_the_run(chain, tmp_path, events):
    daemon = chain.serve()
    record = chain.record(daemon.output)
    replay = chain.replay(daemon.input, "--rate", 0.0001)
    daemon.wait_for_metric("acknowledged_events_total", 1)
    assert "replayed 1 events" in replay.stop()
    assert "warning" not in record.ends()
    assert read_recording(tmp_path / "chain.tpc")[-1][0].topic == envelope_pb2.TOPIC_RUN_END


def test_sigterm_with_nobody_at_the_other_end(chain, tpctrack, tmp_path, events):
    replay = chain.replay(free_endpoint())
    record = chain.record(free_endpoint())
    replay.wait_for_log("waiting for an answer")
    until((tmp_path / "chain.tpc").exists)
    assert "replayed 0 events" in replay.stop()
    record.stop()
    assert "cut off" not in tpctrack("inspect", "chain.tpc").stderr


def test_record_replaces_other_data_only_when_told_to(chain, tmp_path):
    (tmp_path / "notes.txt").write_text("keep me")
    assert "--overwrite" in chain.record(free_endpoint(), file="notes.txt").ends(2)
    assert "not a tpctrack recording" in chain.record(free_endpoint(), "--append", file="notes.txt").ends(1)
    assert (tmp_path / "notes.txt").read_text() == "keep me"


def test_swapped_endpoints_are_noticed(chain, events):
    daemon = chain.serve()
    chain.replay(daemon.output)
    daemon.wait_for_log("are input and output swapped")
    chain.record(daemon.input)
    daemon.wait_for_log("the input takes no such topic")
