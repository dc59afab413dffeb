"""ctl, on a daemon and on a dispatcher."""

import signal

import pytest
import zmq
from peers import SimpleConsumer, SimpleSender, all_blocks, connect, envelope, read_recording, results_in
from processes import ANY_PORT, free_endpoint, until
from tpctrack.v1 import control_pb2, envelope_pb2, event_pb2, run_pb2

OTHER_SETTINGS = "[tracking.model]\nmin_field = 0.01\n"


@pytest.fixture(params=["serve", "dispatch"])
def start(chain, request):
    def start(**settings):
        if request.param == "serve":
            return chain.serve("--control", ANY_PORT, **settings)
        farm = chain.dispatch([chain.serve()], "--control", ANY_PORT, **settings)
        farm.wait_for_metric("ready", 1)
        return farm

    return start


def test_status_names_the_open_run_and_what_is_held(start, tpctrack):
    daemon = start(event_timeout_seconds=600)
    sender = SimpleSender(daemon.input)
    sender.send_event(0, all_blocks(60))
    sender.send_event(1, all_blocks(but=[3]))
    daemon.wait_for_metric("events_total", 1)
    daemon.wait_for_metric("open_events", 1)
    status = daemon.ctl("status")
    assert (status["state"], status["pending_events"], status["open_events"]) == ("serving", 2, 1)
    assert status["open_runs"] == [{"stream": f"{77:016x}", "run": 3, "events": 1}]
    assert [(one["endpoint"], one["connected"]) for one in status["outputs"]] == [(daemon.output, False)]
    assert status["queued_bytes"] == status["outputs"][0]["queued_bytes"] > 0
    assert [worker["state"] for worker in status["workers"]] == ["ready"] * (status["name"] == "dispatch")
    assert "3 of stream 000000000000004d: 1 events" in tpctrack("ctl", "status", "--to", daemon.control).stdout


def test_a_pause_past_every_time_out_with_full_queues_loses_nothing(start, chain, tpctrack):
    tpctrack("simulate", "--events", 20, "-o", "events.tpc")
    daemon = start(event_timeout_seconds=1, consumer_timeout_seconds=1)
    record = chain.record(daemon.output, "--follow")
    sender = SimpleSender(daemon.input)
    sender.send_event(0, all_blocks(but=[3]))
    daemon.wait_for_metric("open_events", 1)
    assert daemon.ctl("pause")["state"] == daemon.ctl("pause")["state"] == "paused"
    assert daemon.get("/readyz") == (503, "paused\n") and daemon.metrics()['state{state="paused"}'] == 1
    for number in range(1, 100):
        sender.send_event(number, all_blocks())
    sender.send_event(0, all_blocks()[3:4])
    replay = chain.replay(daemon.input)
    replay.wait_for_log("waiting for an answer")  # after 2 s
    assert daemon.metrics()["events_total"] == 0
    assert daemon.ctl("resume")["state"] == "serving"
    replay.ends()
    daemon.wait_for_metric("acknowledged_events_total", 120)
    assert "recorded 120 events" in record.stop()
    assert "flagged" not in daemon.log


@pytest.mark.parametrize("stop", [signal.SIGTERM, "drain"])
def test_a_paused_daemon_stops(start, stop):
    daemon = start(drain_timeout_seconds=600)
    daemon.ctl("pause")
    if stop == "drain":
        assert daemon.ctl("drain")["state"] == "stopped"
    else:
        daemon.send_signal(stop)
    daemon.ends()


def test_drain_answers_when_all_is_delivered_and_cannot_be_undone(start, chain):
    daemon = start(drain_timeout_seconds=600)
    sender = SimpleSender(daemon.input)
    sender.send_event(0, all_blocks())
    daemon.wait_for_metric("events_total", 1)
    drain = chain.start("ctl", "drain", "--to", daemon.control)
    daemon.wait_for_log("draining")
    for action in "pause", "resume", "reload":
        assert "it is draining" in daemon.ctl(action, status=1)
    assert drain.poll() is None
    # The answer and the end of the connection then reach it together.
    drain.send_signal(signal.SIGSTOP)
    consumer = SimpleConsumer(daemon.output)
    consumer.result()
    daemon.ends()
    drain.send_signal(signal.SIGCONT)
    assert "1 acknowledged" in drain.ends()


def test_a_drain_that_loses_events_fails(chain):
    daemon = chain.serve(control=ANY_PORT, drain_timeout_seconds=0)
    sender = SimpleSender(daemon.input)
    sender.send_event(0, all_blocks())
    daemon.wait_for_metric("events_total", 1)
    assert "1 events are lost" in daemon.ctl("drain", status=1)


def test_a_reload_between_runs_gives_reco_s_tracks_for_each_configuration(chain, tpctrack, tmp_path):
    daemon = chain.serve("--control", ANY_PORT)
    for detector in "alice-run2", "generic-12", "alice-run3":
        (tmp_path / "wanted.toml").write_text(more := f"[detector]\nfile = '{detector}'\n")
        tpctrack("simulate", "--config", "wanted.toml", "--events", 3, "-o", "events.tpc")
        tpctrack("reco", "--config", "wanted.toml", "events.tpc", "-o", "reco.tpc")
        daemon.configure(more)
        settings = daemon.ctl("reload")["settings_hash"]
        record = chain.record(daemon.output, "--overwrite")
        chain.replay(daemon.input).ends()
        record.ends()
        wanted, got = ([(e.tracks, e.summary.settings_hash) for _, e in results_in(tmp_path / name)]
                       for name in ("reco.tpc", "chain.tpc"))
        assert got == wanted and got[0][1] == int(settings, 16)
        start = run_pb2.RunStart.FromString(read_recording(tmp_path / "chain.tpc")[0][1])
        assert start.producers[-1].settings_hash == got[0][1]
    assert daemon.metrics()['reloads_total{outcome="applied"}'] == 3


def test_a_bad_configuration_is_refused_and_the_old_one_stays(chain):
    daemon = chain.serve("--control", ANY_PORT)
    before = daemon.ctl("status")
    cases = [
        ({"thread": 2}, "0.toml:2:1: unknown key daemon.thread"),
        ({"backend": "abacus"}, "no back end 'abacus'"),
        ({"input_socket": "pull"}, "input_socket takes a restart"),
        ({"role": "slices", "slices": "5-4"}, "daemon.slices is '5-4'"),
    ]
    for settings, cause in cases:
        daemon.configure(OTHER_SETTINGS, **settings)
        assert cause in daemon.ctl("reload", status=2)
    assert daemon.ctl("status") == before
    assert daemon.metrics()['reloads_total{outcome="refused"}'] == len(cases)
    sender = SimpleSender(daemon.input)
    sender.send_event(0, all_blocks(60))
    summary = SimpleConsumer(daemon.output).result()[1].summary
    assert (summary.tracks, summary.settings_hash) == (36, int(before["settings_hash"], 16))


def test_a_reload_within_a_run_takes_force_and_starts_the_run_again(chain):
    daemon = chain.serve("--control", ANY_PORT, event_timeout_seconds=600)
    sender, consumer = SimpleSender(daemon.input), SimpleConsumer(daemon.output)
    sender.send(envelope_pb2.TOPIC_RUN_START, run_pb2.RunStart(sources=[run_pb2.Source(slices=[0, 1])]))
    sender.send_event(0, all_blocks(60)[:1])
    daemon.wait_for_metric("open_events", 1)
    daemon.configure(OTHER_SETTINGS, carries=["tracks"])
    assert "run 3 has not ended" in daemon.ctl("reload", status=1)
    assert "still being built" in daemon.ctl("reload", "--force", status=1)
    sender.send_event(0, all_blocks(60)[1:2])
    assert consumer.result()[1].slice_outputs
    settings = int(daemon.ctl("reload", "--force")["settings_hash"], 16)
    for number in 0, 1:
        sender.send_event(number, all_blocks(60)[:2])
    assert run_pb2.RunStart.FromString(consumer.receive()[1]).producers[0].settings_hash == settings
    head, result = consumer.result()
    assert (head.event, result.summary.flags, result.summary.settings_hash) == (1, 0, settings)
    assert len(result.tracks.chi2) == 2 and not result.slice_outputs


def test_a_forced_reload_of_a_paused_daemon_closes_its_open_events_flagged(start):
    daemon = start(event_timeout_seconds=600)
    sender, consumer = SimpleSender(daemon.input), SimpleConsumer(daemon.output)
    sender.send_event(0, all_blocks(60, but=[3]))
    daemon.wait_for_metric("open_events", 1)
    old = daemon.ctl("pause")["settings_hash"]
    daemon.configure(thread=2)
    daemon.ctl("reload", "--force", status=2)
    daemon.configure(OTHER_SETTINGS)
    assert "has not ended" in daemon.ctl("reload", status=1)
    assert daemon.metrics()["open_events"] == 1
    assert daemon.ctl("reload", "--force")["settings_hash"] != old
    summary = consumer.result()[1].summary
    assert (summary.flags, summary.tracks, summary.settings_hash) == (event_pb2.EVENT_FLAG_INCOMPLETE, 35, int(old, 16))
    assert [daemon.metrics()[f'reloads_total{{outcome="{one}"}}'] for one in ("applied", "refused")] == [1, 2]


@pytest.mark.parametrize("change, cause", [({"more": OTHER_SETTINGS}, "its settings hash is"),
                                           ({"carries": ["tracks", "clusters"]}, "carries tracks, clusters;")])
def test_a_worker_that_is_reloaded_first_is_refused_until_its_dispatcher_follows(chain, change, cause):
    workers = [chain.serve("--control", ANY_PORT) for _ in range(2)]
    farm = chain.dispatch(workers, "--control", ANY_PORT)

    def wait_for_workers(*states):
        until(lambda: tuple(worker["state"] for worker in farm.ctl("status")["workers"]) == states)

    def run(number):
        for event in range(6):
            sender.send_event(event, all_blocks(60), run=number)
        sender.send(envelope_pb2.TOPIC_RUN_END, run_pb2.RunEnd(), run=number)
        results = [consumer.result()[1] for _ in range(6)]
        assert consumer.receive()[0].topic == envelope_pb2.TOPIC_RUN_END
        return {(result.summary.settings_hash, len(result.blocks)) for result in results}

    sender, consumer = SimpleSender(farm.input), SimpleConsumer(farm.output)
    wait_for_workers("ready", "ready")
    old = run(1)
    for daemon in *workers, farm:
        daemon.configure(**change)
    workers[0].ctl("reload")
    assert run(2) == old
    wait_for_workers("refused", "ready")
    assert cause in farm.log
    farm.ctl("reload")
    wait_for_workers("ready", "refused")
    workers[1].ctl("reload")
    wait_for_workers("ready", "ready")
    assert len(new := run(3)) == 1 and new != old


def test_a_paused_worker_is_passed_over_without_blame(chain):
    workers = [chain.serve("--control", ANY_PORT) for _ in range(2)]
    farm = chain.dispatch(workers, "--worker-timeout", 600)
    farm.wait_for_metric('worker_state{state="ready",worker="0"}', 1)
    workers[0].ctl("pause")
    sender, consumer = SimpleSender(farm.input), SimpleConsumer(farm.output)
    for number in range(10):
        sender.send_event(number, all_blocks(20))
    assert {consumer.result()[0].event for _ in range(10)} == set(range(10))
    farm.wait_for_log("worker 0 is paused")
    workers[0].ctl("resume")
    farm.wait_for_metric('worker_state{state="ready",worker="0"}', 1)
    assert farm.metrics()["worker_losses_total"] == 0


def test_faulty_requests_get_an_error_and_change_nothing(chain):
    daemon = chain.serve(control=ANY_PORT)
    client = connect(zmq.DEALER, daemon.control)
    head = envelope(envelope_pb2.TOPIC_CONTROL_REQUEST)
    drain = control_pb2.ControlRequest(action=control_pb2.ACTION_DRAIN).SerializeToString()
    for frames in [b""], [head], [head, drain, b""], [head, b"\xff"], [head, b""], [envelope(1), drain]:
        client.send_multipart(frames)
        reply = control_pb2.ControlReply.FromString(client.recv_multipart()[1])
        assert reply.error and reply.status.state == control_pb2.STATE_SERVING


def test_ctl_says_when_nobody_answers(chain, tpctrack):
    assert "is not there" in tpctrack("ctl", "status", "--to", free_endpoint(), "--timeout", 0.1, status=1).stderr
    daemon = chain.serve()
    assert daemon.input in tpctrack("ctl", "drain", "--to", daemon.input, "--timeout", 0.2, status=1).stderr
    assert daemon.get("/readyz")[0] == 200
