"""dispatch, with real workers. test_chaos.py kills the dispatcher and the recorder too."""

import re
import select
import signal
import struct
import threading

import pytest
from peers import (CuttingProxy, SimpleConsumer, SimpleSender, Subscriber, all_blocks, block, envelope, read_recording,
                   results_in)
from processes import ANY_PORT, Daemon, until
from tpctrack.v1 import envelope_pb2, event_pb2, run_pb2

DEADLY_FIELD = 0.4321


class Dispatcher(Daemon):
    def list_workers(self, workers):
        write_list(self.log_file.parent, workers)

    def wait_for_worker(self, name, state="ready"):
        until(lambda: self.metrics().get(f'worker_state{{state="{state}",worker="{name}"}}'), f"{name} to be {state}")


class Tripwire(CuttingProxy):
    """Stands before a worker, and kills it when an event with the deadly field comes."""

    def __init__(self, worker):
        self.worker, self.output = worker, worker.output
        super().__init__(worker.input, [], True)
        self.input = self.endpoint

    def forward(self, client, server):
        seen = b""
        while True:
            for source in select.select([client, server], [], [])[0]:
                data = source.recv(1 << 16)
                seen += data if source is client else b""
                if b"\x0d" + struct.pack("<f", DEADLY_FIELD) in seen:
                    self.worker.crash()
                    # Its port is free for anyone now, so the proxy must never dial it again.
                    client.close()
                    threading.Event().wait()
                if not data:
                    return
                (server if source is client else client).sendall(data)


def write_list(folder, workers):
    (folder / "workers.new").write_text("".join(f"{name} {w.input} {w.output}\n" for name, w in workers.items()))
    (folder / "workers.new").replace(folder / "workers.txt")


@pytest.fixture
def dispatch(chain, tmp_path):
    def start(workers, *arguments, wait=True, **settings):
        if workers is not None:
            write_list(tmp_path, workers)
        (tmp_path / "farm.toml").write_text("[daemon]\n" + "".join(f"{k} = {v!r}\n" for k, v in settings.items()))
        places = ["--input", ANY_PORT, "--output", ANY_PORT, "--http", "127.0.0.1:0", "--config", "farm.toml"]
        farm = chain.start("dispatch", "--workers", "workers.txt", *places, *arguments, kind=Dispatcher)
        farm.input, farm.output, farm.http = farm.wait_for_log(r"input (\S+) output (\S+) http (\S+)").groups()
        for name in workers if wait else []:
            farm.wait_for_worker(name)
        return farm

    return start


def send_events(farm, numbers, deadly=None):
    sender = SimpleSender(farm.input)
    for number in numbers:
        sender.send_event(number, all_blocks(20), DEADLY_FIELD if number == deadly else 0.5, whole_event=True)
    return sender


def take_results(consumer, count):
    results = {head.event: event for head, event in (consumer.result() for _ in range(count))}
    assert len(results) == count
    return results


def test_workers_share_a_run_and_give_reco_s_tracks(chain, dispatch, tpctrack, tmp_path):
    tpctrack("simulate", "--events", 40, "-o", "events.tpc")
    tpctrack("reco", "events.tpc", "-o", "reco.tpc")
    farm = dispatch({"a": chain.serve(), "b": chain.serve()})
    record = chain.record(farm.output)
    assert "replayed 40 events" in chain.replay(farm.input).ends()
    assert "warning" not in record.ends() + farm.log
    tracks = [{head.event: e.tracks for head, e in results_in(tmp_path / name)} for name in ("reco.tpc", "chain.tpc")]
    assert tracks[0] == tracks[1]
    (_, start), *events, (_, end) = read_recording(tmp_path / "chain.tpc")
    assert [producer.name for producer in run_pb2.RunStart.FromString(start).producers] == ["simulate", "dispatch"]
    assert len(events) == run_pb2.RunEnd.FromString(end).events == 40
    assert all(farm.metrics()[f'worker_results_total{{worker="{name}"}}'] > 0 for name in "ab")


@pytest.mark.parametrize("fate", ["dies", "hangs", "is unlisted"])
def test_a_worker_s_events_go_to_another_and_the_run_ends_after_them(chain, dispatch, fate):
    workers = {"a": chain.serve(), "b": chain.serve()}
    farm = dispatch(workers, "--worker-timeout", 1 if fate == "hangs" else 600)
    consumer = SimpleConsumer(farm.output)
    workers["a"].send_signal(signal.SIGSTOP)
    sender = send_events(farm, range(10))
    sender.send(envelope_pb2.TOPIC_RUN_END, run_pb2.RunEnd(events=10))
    farm.wait_for_metric("pending_events", 10)
    if fate == "dies":
        workers["a"].crash()
    if fate == "is unlisted":
        farm.list_workers({"b": workers["b"]})
    topics = [consumer.receive()[0].topic for _ in range(12)]
    assert topics == [envelope_pb2.TOPIC_RUN_START, *[envelope_pb2.TOPIC_RESULTS] * 10, envelope_pb2.TOPIC_RUN_END]
    assert farm.metrics()["reassigned_events_total"] > 0
    if fate == "hangs":
        assert re.search("lost worker a, .* no result in time", farm.log)
        workers["a"].send_signal(signal.SIGCONT)
        farm.wait_for_worker("a")
        assert workers["a"].metrics()["events_total"] > 0
        assert farm.metrics()["events_total"] == 10


def test_a_repeated_event_is_tracked_once(chain, dispatch):
    farm = dispatch({"a": chain.serve(), "b": chain.serve()})
    sender = send_events(farm, [0, 1, 0, 1, 2])
    assert set(take_results(SimpleConsumer(farm.output), 3)) == {0, 1, 2}
    assert (farm.metrics()["events_total"], farm.metrics()["duplicates_total"]) == (3, 2)
    sender.socket.close()


def test_an_event_in_many_messages_goes_to_one_worker(chain, dispatch):
    farm = dispatch({"a": chain.serve(), "b": chain.serve()})
    sender, consumer = SimpleSender(farm.input), SimpleConsumer(farm.output)
    sources = [run_pb2.Source(id=1, slices=[0]), run_pb2.Source(id=2, slices=[1])]
    sender.send(envelope_pb2.TOPIC_RUN_START, run_pb2.RunStart(sources=sources))
    for source, numbers in (1, [0, 1, 2]), (2, [1, 0]):
        for number in numbers:
            sender.send_event(number, [block(source - 1, 60, source=source)])
    sender.socket.send_multipart([envelope(envelope_pb2.TOPIC_CLUSTERS, event=3)])
    for source in 1, 2:
        sender.send(envelope_pb2.TOPIC_RUN_END, run_pb2.RunEnd(sources=[source]))
    summaries = {number: event.summary for number, event in take_results(consumer, 4).items()}
    assert [(summaries[number].flags, summaries[number].clusters) for number in (0, 1)] == [(0, 120)] * 2
    assert [(missing.source, missing.slice) for missing in summaries[2].missing] == [(2, 1)]
    assert summaries[3].flags & event_pb2.EVENT_FLAG_REFUSED_INPUT
    assert consumer.receive()[0].topic == envelope_pb2.TOPIC_RUN_END


def test_a_worker_is_refused_until_its_main_output_has_what_all_of_the_dispatcher_s_outputs_need(chain):
    monitor = f"[[daemon.outputs]]\nendpoint = '{ANY_PORT}'\ncarries = ['clusters']"
    worker = chain.serve("--control", ANY_PORT, more=monitor)
    farm = chain.dispatch([worker], more=monitor)
    farm.wait_for_log("refused worker 0 .*its main output has '[^']*cluster_lists;.* needs '[^']*clusters;")
    worker.configure(monitor, carries=["slice_outputs", "tracks", "cluster_lists", "clusters"])
    worker.ctl("reload")
    subscriber = Subscriber(farm.published, "results")
    sender = send_events(farm, [0])
    assert sum(len(one.id) for one in subscriber.result()[1].blocks) == 720
    sender.socket.close()


def test_the_text_that_workers_must_match_is_the_released_one_unless_frames_are_limited(chain):
    released = ("role whole; carries slice_outputs, tracks, cluster_lists; input_every 1; incomplete_events track; "
                "max_event_clusters 16777216; max_message_bytes 536870912")
    for settings, more in ({}, ""), ({"max_frame_clusters": 9}, "; max_frame_clusters 9"):
        assert chain.dispatch([], "--control", ANY_PORT, **settings).ctl("status")["result_options"] == released + more


def test_a_worker_with_other_settings_is_refused_by_name_until_it_has_the_right_ones(chain, dispatch, tmp_path):
    (tmp_path / "other.toml").write_text("[tracking.model]\nmin_field = 0.01\n")
    places = ["--input", "ipc://odd.in", "--output", "ipc://odd.out", "--http", "127.0.0.1:0"]
    odd = chain.start("serve", "--config", "other.toml", *places, kind=Daemon).wait_until_serving()
    farm = dispatch({}, wait=False)
    sender = send_events(farm, range(3))
    farm.list_workers({"odd": odd})
    farm.wait_for_worker("odd", "refused")
    assert re.search("refused worker odd at ipc://odd.in: its settings hash is [0-9a-f]{16}", farm.log)
    assert farm.get("/readyz") == (503, "no worker is ready\n") and farm.get("/healthz")[0] == 200
    assert odd.metrics()["events_total"] == 0
    odd.crash()
    chain.start("serve", *places)
    assert set(take_results(SimpleConsumer(farm.output), 3)) == {0, 1, 2}
    assert farm.get("/readyz")[0] == 200
    sender.socket.close()


def test_an_event_that_kills_workers_is_set_aside_and_the_others_are_tracked(chain, dispatch, tpctrack, tmp_path):
    workers = {name: Tripwire(chain.serve()) for name in "abcd"}
    farm = dispatch(workers)
    sender = send_events(farm, range(30), deadly=7)
    results = take_results(SimpleConsumer(farm.output), 30)
    summary = results.pop(7).summary
    assert summary.flags == event_pb2.EVENT_FLAG_NOT_TRACKED
    assert summary.error.startswith("set aside in set-aside.tpc: 3 workers were lost")
    assert all(event.summary.flags == 0 for event in results.values())
    assert sum(tripwire.worker.poll() is None for tripwire in workers.values()) == 1
    assert "event 7 of run 3 is set aside" in farm.log and farm.metrics()["set_aside_events_total"] == 1
    sender.socket.close()

    # A dispatcher that starts again meets the same event, and adds to the file.
    farm.crash()
    farm = dispatch({name: Tripwire(chain.serve()) for name in "ab"}, "--attempts", 2)
    sender = send_events(farm, [7], deadly=7)
    farm.wait_for_metric("set_aside_events_total", 1)
    assert len(read_recording(tmp_path / "set-aside.tpc")) == 2
    tpctrack("reco", "set-aside.tpc", "-o", "again.tpc")
    assert [(head.event, event.summary.clusters) for head, event in results_in(tmp_path / "again.tpc")] == [(7, 720)]


def test_a_stalled_consumer_holds_the_sender_back_within_the_bound(chain, dispatch, tpctrack):
    tpctrack("simulate", "--events", 300, "--multiplicity", 1, "-o", "events.tpc")
    farm = dispatch({"a": chain.serve()}, max_queued_bytes=200_000)
    replay = chain.replay(farm.input)
    until(lambda: (m := farm.metrics())['queued_bytes{queue="output"}'] >= 200_000 or m["events_total"] == 300)
    farm.wait_for_metric("back_pressure_seconds_total", farm.metrics()["back_pressure_seconds_total"] + 0.2)
    assert sum(value for name, value in farm.metrics().items() if name.startswith("queued_bytes")) < 300_000
    assert "recorded 300 events" in chain.record(farm.output).ends()
    replay.ends()
    assert farm.metrics()["worker_losses_total"] == 0


def test_sigterm_finishes_the_events_in_hand(chain, dispatch):
    worker = chain.serve()
    farm = dispatch({"a": worker})
    worker.send_signal(signal.SIGSTOP)
    sender = send_events(farm, range(5))
    farm.wait_for_metric("pending_events", 5)
    farm.terminate()
    until(lambda: farm.get("/readyz") == (503, "draining\n"))
    worker.send_signal(signal.SIGCONT)
    take_results(SimpleConsumer(farm.output), 5)
    assert "stopped: 5 events acknowledged" in farm.ends()
    sender.socket.close()


def test_stopping_says_what_it_loses(dispatch):
    farm = dispatch({}, drain_timeout_seconds=0.1)
    sender = send_events(farm, range(2))
    farm.wait_for_metric("pending_events", 2)
    assert "at least 2 events are lost" in farm.stop(1)
    sender.socket.close()


def test_the_list_may_be_typed_freely_and_a_bad_one_changes_nothing(chain, dispatch, tmp_path):
    worker = chain.serve()
    (tmp_path / "workers.txt").write_text(f'\ufeff# rack 1\r\n\r\n"a",\t{worker.input} ; {worker.output} # new\r\n')
    farm = dispatch(None, wait=False)
    farm.wait_for_worker("a")
    (tmp_path / "workers.new").write_text(f"\nb {worker.input}\n")
    (tmp_path / "workers.new").replace(tmp_path / "workers.txt")
    farm.wait_for_log("the workers stay as they are: workers.txt:2: a line is NAME INPUT OUTPUT")
    farm.wait_for_worker("a")


@pytest.mark.parametrize("text, arguments, status, cause", [
    (None, [], 1, "cannot read workers.txt"),
    ("a ipc://1 ipc://2\nb ipc://3 ipc://1", [], 2, "workers.txt:2: ipc://1 is listed twice"),
    ("a odd://1 ipc://2", [], 2, "cannot connect to 'odd://1'"),
    ("", ["--set-aside", "absent/x.tpc"], 1, "absent/x.tpc"),
])
def test_a_wrong_call_is_named(tpctrack, tmp_path, text, arguments, status, cause):
    if text is not None:
        (tmp_path / "workers.txt").write_text(text)
    places = ["--input", ANY_PORT, "--output", ANY_PORT, "--http", "off"]
    assert cause in tpctrack("dispatch", "--workers", "workers.txt", *places, *arguments, status=status).stderr
