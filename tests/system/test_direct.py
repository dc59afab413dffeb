"""dispatch --direct, with real sources, workers and recorders."""

import json
import random
import signal
import threading
from pathlib import Path

import pytest
import zmq
from peers import SimpleSender, all_blocks, connect, envelope, results_in
from processes import ANY_PORT, PATIENCE, free_endpoint, until
from tpctrack import DirectSender
from tpctrack.v1 import envelope_pb2, event_pb2, run_pb2, scheduler_pb2

FILES = "part0.tpc,part1.tpc"
HALVES = [range(18), range(18, 36)]


class Farm:
    def __init__(self, chain, *options, keys=(), recording=(), **settings):
        self.chain, self.keys, self.recording, self.settings = chain, keys, recording, settings
        self.places, self.input = [free_endpoint() for _ in range(2)], free_endpoint()
        self.options = ["--direct", "--recorders", ",".join(self.places), "--control", ANY_PORT, *options, *keys]
        self.recorders = [self.record(number) for number in range(2)]
        self.schedule()

    def record(self, number):
        return self.chain.record(f"bind:{self.places[number]}", "--append", *self.keys, *self.recording,
                                 file=f"part{number}.tpc")

    def schedule(self):
        self.scheduler = self.chain.serve(*self.options, command="dispatch", input=self.input, **self.settings)

    def join(self, *options, state="ready", **settings):
        worker = self.chain.serve("--join", self.input, "--control", ANY_PORT, *options, *self.keys,
                                  **self.settings, **settings)
        self.wait_for(worker, state)
        return worker

    def wait_for(self, worker, state):
        series = f'worker_state{{state="{state}",worker="{worker.input}"}}'
        until(lambda: self.scheduler.metrics().get(series), f"a worker to be {state}")

    def results(self):
        for recorder in self.recorders:
            recorder.ends()
        return sorted((found for name in FILES.split(",") for found in results_in(self.chain.folder / name)),
                      key=lambda found: found[0].event)


def tracks(results):
    return [(head.event, event.summary.flags, event.tracks) for head, event in results]


@pytest.fixture
def expected(tpctrack, tmp_path):
    tpctrack("simulate", "--events", 300, "--multiplicity", 1, "-o", "events.tpc")
    tpctrack("reco", "events.tpc", "-o", "reco.tpc")
    return tracks(results_in(tmp_path / "reco.tpc"))


def half_of(source):
    blocks = [block for block in all_blocks(20) if block.slice in HALVES[source]]
    for block in blocks:
        block.source = source
    return event_pb2.Event(bz=0.5, blocks=blocks).SerializeToString()


def exchange_until(senders, condition):
    until(lambda: [sender.exchange() for sender in senders] and condition())


def test_a_kill_of_each_role_loses_and_repeats_nothing(chain, expected, tpctrack, tmp_path):
    farm = Farm(chain)
    workers = [farm.join(), farm.join()]
    replay = chain.replay(farm.input, "--direct", "--rate", 150)
    farm.scheduler.wait_for_metric("acknowledged_events_total", 10)
    # No run ends without this recorder, so the other kills strike within the run.
    farm.recorders[0].crash()
    until(lambda: farm.scheduler.metrics()[f'worker_pending_events{{worker="{workers[0].input}"}}'] > 0)
    workers[0].crash()
    farm.scheduler.wait_for_metric("reassigned_events_total", 1)
    farm.scheduler.crash()
    farm.schedule()
    farm.recorders[0] = farm.record(0)
    assert "replayed 300 events" in replay.ends()
    assert tracks(farm.results()) == expected
    assert farm.scheduler.metrics()["received_bytes_total"] < (tmp_path / "events.tpc").stat().st_size / 100

    assert "each event once yes" in tpctrack("inspect", FILES).stdout
    assert "no: the run had 300, in the files of 2 recorders" in tpctrack("inspect", "part0.tpc").stdout
    assert "are repeated" in tpctrack("inspect", f"{FILES},part0.tpc").stdout
    assert [run["each_event_once"] for run in json.loads(tpctrack("inspect", FILES, "--json").stdout)["runs"]] == [True]
    for name, files in ("farm", FILES), ("reco", "reco.tpc"):
        tpctrack("export", files, "--csv", name)
    assert sorted((tmp_path / "farm/tracks.csv").open()) == sorted((tmp_path / "reco/tracks.csv").open())


def test_a_worker_that_wakes_after_its_lease_was_taken_back_delivers_no_part_of_an_event(chain):
    farm = Farm(chain, "--worker-timeout", 0.5, event_timeout_seconds=1)
    first = farm.join()
    senders = [DirectSender(farm.input, stream=5, shares=HALVES, source=n, timeout=PATIENCE) for n in range(2)]
    for number in range(3):
        senders[0].send_part(number, half_of(0))
    exchange_until(senders, lambda: first.metrics()["open_events"] == 3)
    first.send_signal(signal.SIGSTOP)
    exchange_until(senders, lambda: "lost worker" in farm.scheduler.log)
    first.send_signal(signal.SIGCONT)
    exchange_until(senders, lambda: farm.scheduler.log.count("has joined") == 2)
    for number in range(3):
        senders[1].send_part(number, half_of(1))
    for sender in senders:
        sender.end_run()
    exchange_until(senders, lambda: all(sender.done for sender in senders))
    assert [(head.event, event.summary.flags, event.summary.clusters) for head, event in farm.results()] == [
        (number, 0, 720) for number in range(3)]
    for sender in senders:
        sender.close()


def test_a_source_that_missed_an_acknowledgement_does_not_wait_for_the_part_of_one_that_had_it(chain):
    farm = Farm(chain)
    first = farm.join()
    senders = [DirectSender(farm.input, stream=5, shares=HALVES, source=n, timeout=PATIENCE) for n in range(2)]
    senders[1].send_part(0, half_of(1))
    exchange_until(senders, lambda: first.metrics()["open_events"] == 1)
    senders[0].send_part(0, half_of(0))
    exchange_until(senders[:1], lambda: senders[0].unacknowledged == 0)
    first.crash()
    for link in senders[1]._links.values():
        while link.hop.receive(0.05):
            pass
    second = farm.join()
    for sender in senders:
        sender.end_run()
    exchange_until(senders, lambda: all(sender.done for sender in senders))
    assert [(head.event, event.summary.flags) for head, event in farm.results()] == [(0, 0)]
    assert second.metrics()["duplicates_total"] == 0 and farm.scheduler.metrics()["reassigned_events_total"] == 1
    for sender in senders:
        sender.close()


def test_events_are_closed_without_a_source_that_is_killed(chain):
    farm = Farm(chain, event_timeout_seconds=0.5)
    farm.join()
    senders = [DirectSender(farm.input, stream=5, shares=HALVES, source=n, timeout=PATIENCE) for n in range(2)]
    for source, sender in enumerate(senders):
        sender.send_part(0, half_of(source))
    exchange_until(senders, lambda: all(sender.done for sender in senders))
    senders[1].close()
    with senders[0]:
        senders[0].send_part(1, half_of(0))
    assert [event.summary.flags for _, event in farm.results()] == [0, event_pb2.EVENT_FLAG_INCOMPLETE]


def test_an_event_that_loses_workers_is_set_aside_and_the_others_are_tracked(chain, tpctrack, tmp_path):
    farm = Farm(chain, "--attempts", 2, "--worker-events", 40)
    sender = DirectSender(farm.input, timeout=PATIENCE)
    # Event 3 is kept from each worker, which is then killed, as if the event had done that.
    withheld = threading.Event()
    for losses in 1, 2:
        worker = farm.join()
        exchange_until([sender], lambda: any(link.heard > 0 for link in sender._links.values()))
        for link in sender._links.values():
            add = link.add
            link.add = lambda head, bodies, add=add: withheld.set() if head.event == 3 else add(head, bodies)
        for number in range(8) if losses == 1 else ():
            sender.send_part(number, event_pb2.Event(bz=0.5, blocks=all_blocks(20)).SerializeToString())
        exchange_until([sender], lambda: withheld.is_set() and sender.unacknowledged == 1)
        withheld.clear()
        worker.crash()
        exchange_until([sender], lambda: not sender._links)
        assert farm.scheduler.metrics()["worker_losses_total"] == losses
    farm.join()
    with sender:
        pass
    summaries = [event.summary for _, event in farm.results()]
    assert [summary.flags for summary in summaries] == [0, 0, 0, event_pb2.EVENT_FLAG_NOT_TRACKED, 0, 0, 0, 0]
    [file] = tmp_path.glob("set-aside-*.tpc")
    assert summaries[3].error.startswith(f"set aside in {file.name}: 2 workers were lost")
    tpctrack("reco", file, "-o", "again.tpc")
    assert [(head.event, event.summary.clusters) for head, event in results_in(tmp_path / "again.tpc")] == [(3, 720)]


def test_keys_settings_run_control_and_service_discovery(chain, expected, tpctrack, tmp_path):
    for name in "farm", "stranger":
        tpctrack("keygen", name)
    farm = Farm(chain, keys=["--key", "farm.key", "--server-key", "farm.pub", "--allow", "farm.pub"])
    client = ["--key", "farm.key", "--server-key", "farm.pub"]
    scheduler, resting = farm.scheduler, farm.join()
    unlike = farm.join(state="refused", max_event_clusters=1000)
    assert "max_event_clusters 1000" in unlike.get("/readyz")[1] and "refused worker" in scheduler.log
    assert {group["targets"][0] for group in json.loads(scheduler.get("/targets")[1])} == {resting.http, unlike.http}
    assert json.loads(scheduler.get("/page/status.json")[1])["command"] == "dispatch --direct"
    stranger = chain.replay(farm.input, "--direct", "--key", "stranger.key", "--server-key", "farm.pub")
    scheduler.wait_for_log("refused a connection")
    stranger.crash()

    resting.ctl("pause", *client)
    farm.wait_for(resting, "paused")
    assert scheduler.ctl("pause", *client)["state"] == "paused"
    replay = chain.replay(farm.input, "--direct", *client)
    unlike.configure()
    unlike.ctl("reload", *client)
    farm.wait_for(unlike, "ready")
    scheduler.wait_for_metric("waiting_events", 300)
    assert "has not ended" in scheduler.ctl("reload", *client, status=1)
    scheduler.ctl("reload", "--force", *client)
    scheduler.ctl("resume", *client)
    replay.ends()
    assert tracks(farm.results()) == expected
    assert (resting.metrics()["events_total"], unlike.metrics()["events_total"]) == (0, 300)
    unlike.stop()
    until(lambda: len(json.loads(scheduler.get("/targets")[1])) == 1)
    assert scheduler.metrics()["worker_losses_total"] == 0
    scheduler.ctl("drain", *client)
    scheduler.ends()


def test_a_recorder_stays_until_the_acknowledgement_of_the_last_end_has_been_read(chain):
    recorder = chain.record(f"bind:{ANY_PORT}")
    with connect(zmq.DEALER, recorder.wait_for_log(r"listening on (\S+)")[1]) as scheduler:
        for sequence, topic in enumerate([envelope_pb2.TOPIC_RUN_START, envelope_pb2.TOPIC_RUN_END], 1):
            scheduler.send_multipart([envelope(topic, session=1, sequence=sequence), b""])
        receipt = envelope_pb2.Receipt()
        while not any(run.run_end for run in receipt.acknowledgements):
            receipt.ParseFromString(scheduler.recv_multipart()[1])
        assert receipt.session_broken
        assert envelope_pb2.Receipt.FromString(scheduler.recv_multipart()[1]).session_broken
        scheduler.send_multipart([envelope(envelope_pb2.TOPIC_HEARTBEAT, session=2, sequence=1), b""])
        recorder.ends()


def test_workers_go_on_while_a_recorder_is_slow_to_acknowledge(chain, tpctrack):
    tpctrack("simulate", "--events", 100, "--multiplicity", 1, "-o", "events.tpc")
    with zmq.Context() as context, context.socket(zmq.ROUTER) as recorder:
        recorder.linger, recorder.rcvtimeo = 0, 1000 * PATIENCE
        place = f"tcp://127.0.0.1:{recorder.bind_to_random_port('tcp://127.0.0.1')}"
        scheduler = chain.serve("--direct", "--recorders", place, command="dispatch")
        chain.serve("--join", scheduler.input)
        chain.replay(scheduler.input, "--direct")
        numbers = []

        def has_all_without_acknowledging_any():
            peer, head, _ = recorder.recv_multipart()
            head = envelope_pb2.Envelope.FromString(head)
            receipt = envelope_pb2.Receipt()
            if head.topic == envelope_pb2.TOPIC_RUN_START:
                receipt.acknowledgements.add(stream=head.stream, run=head.run, run_start=True)
            recorder.send_multipart([peer, envelope(envelope_pb2.TOPIC_RECEIPT), receipt.SerializeToString()])
            numbers.extend([head.event] * (head.topic == envelope_pb2.TOPIC_RESULTS))
            return len(numbers) == 100

        until(has_all_without_acknowledging_any)
    assert sorted(numbers) == list(range(100))


def test_a_worker_that_has_long_had_no_orders_delivers_nothing_later(chain, tmp_path):
    farm = Farm(chain, "--worker-timeout", 3)
    worker = farm.join()
    with DirectSender(farm.input, timeout=PATIENCE) as sender:
        for source in range(2):
            sender.send_part(source, event_pb2.Event(bz=0.5, blocks=all_blocks(20)).SerializeToString())
            if source == 0:
                sender.flush()
                for recorder in farm.recorders:
                    recorder.send_signal(signal.SIGSTOP)
        exchange_until([sender], lambda: worker.metrics()["pending_events"] == 1)
        for process in farm.scheduler, *farm.recorders:
            process.crash()
        worker.wait_for_log("has not heard from the scheduler for 3(.0)? s")
        assert worker.ctl("status")["queued_bytes"] == worker.metrics()["pending_events"] == 0
        farm.recorders = [farm.record(number) for number in range(2)]
        farm.schedule()
    assert [(head.event, event.summary.flags) for head, event in farm.results()] == [(0, 0), (1, 0)]


def test_an_event_that_another_source_knows_to_be_recorded_gives_no_second_result(chain):
    farm = Farm(chain)
    worker = farm.join()
    senders = [DirectSender(farm.input, stream=5, shares=HALVES, source=n, timeout=PATIENCE) for n in range(2)]
    senders[1].send_part(0, half_of(1))
    exchange_until(senders, lambda: worker.metrics()["open_events"] == 1)
    for link in senders[0]._links.values():
        link.add(envelope_pb2.Envelope(topic=envelope_pb2.TOPIC_CLUSTERS, stream=5, run=1, recorded=True), [b""])
    exchange_until(senders, lambda: senders[1].done)
    metrics = worker.metrics()
    assert metrics["events_total"] == metrics['flagged_events_total{flag="incomplete"}'] == 0
    for sender in senders:
        sender.close()


def borrows_memory(process):
    return any(" r--s " in line and "memfd:tpctrack-" in line for line in Path(f"/proc/{process.pid}/maps").open())


def test_events_and_results_go_by_handles_and_a_kill_of_a_worker_loses_none(chain, expected):
    farm = Farm(chain, recording=["--shared-memory"])
    workers = [farm.join(), farm.join()]
    replay = chain.replay(farm.input, "--direct", "--shared-memory", "--rate", 150)
    until(lambda: all(map(borrows_memory, [*workers, *farm.recorders])))
    workers[0].crash()
    replay.ends()
    assert tracks(farm.results()) == expected
    assert "handle" not in workers[1].log


def test_a_python_source_sends_handles_and_passes_over_a_worker_that_it_cannot_dial(chain, caplog):
    farm = Farm(chain)
    worker, status = farm.join(), farm.scheduler.ctl("status")
    report = scheduler_pb2.Report(member=1, worker={
        "tenure": 1, "input": "nowhere", "reaches_recorders": True,
        "producer": {"settings_hash": int(status["settings_hash"], 16), "result_options": status["result_options"]}})
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.connect(farm.input)
        socket.send_multipart([envelope(envelope_pb2.TOPIC_REPORT), report.SerializeToString()])
        farm.scheduler.wait_for_log("worker nowhere has joined")
        with DirectSender(farm.input, timeout=PATIENCE, shared_memory=True) as sender:
            for number in range(20):
                sender.send_part(number, event_pb2.Event(bz=0.5, blocks=all_blocks(number)).SerializeToString())
                if number % 5 == 0:
                    sender.flush()
            assert borrows_memory(worker)
    assert [(event.summary.flags, event.summary.clusters) for _, event in farm.results()] == [
        (0, 36 * number) for number in range(20)]
    assert caplog.text.count("cannot connect to the worker 'nowhere'") == 1


def test_a_worker_is_judged_by_what_its_recorders_get(chain):
    farm = Farm(chain)
    monitor = f"[[daemon.outputs]]\nendpoint = '{ANY_PORT}'\ncarries = "
    farm.join(more=monitor + "['clusters']")
    farm.join(state="refused", carries=["tracks"], more=monitor + "['slice_outputs', 'cluster_lists']")
    assert "its main output has 'role whole; carries tracks;" in farm.scheduler.log


def test_senders_and_reports_that_do_not_belong_are_named(chain):
    farm = Farm(chain)
    for daemon, words in (farm.scheduler, "a source needs --direct"), (farm.join(), "did not come by the scheduler"):
        sender = SimpleSender(daemon.input)
        sender.send_event(0, all_blocks(20))
        daemon.wait_for_log(words)
        sender.socket.close()
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.connect(farm.input)
        for held, words in ([5, 1], "rising"), ([1], "rising"), ([0, 2**64 - 1], "over 65536 events"):
            report = scheduler_pb2.Report(member=len(words) + len(held))
            report.source.runs.add(held=held).start.SetInParent()
            socket.send_multipart([envelope(envelope_pb2.TOPIC_REPORT), report.SerializeToString()])
            refusal = ""
            while words not in refusal:
                assert socket.poll(1000 * PATIENCE)
                refusal = scheduler_pb2.Orders.FromString(socket.recv_multipart()[1]).refusal
    assert farm.scheduler.metrics()["waiting_events"] == 0


def test_random_reports_never_get_leases_that_overlap_or_that_name_no_worker(chain):
    farm, draw = Farm(chain), random.Random(1)
    status = farm.scheduler.ctl("status")
    producer = run_pb2.Producer(settings_hash=int(status["settings_hash"], 16), result_options=status["result_options"])
    numbers, leases = [*range(40), *range(2**64 - 20, 2**64)], set()
    with zmq.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.connect(farm.input)
        for serial in range(1, 1500):
            report = scheduler_pb2.Report(member=draw.randrange(6), serial=serial)
            if report.member < 3:
                report.worker.CopyFrom(scheduler_pb2.WorkerReport(
                    tenure=1 + report.member + 3 * (serial // 100), input=f"w{report.member}", producer=producer,
                    reaches_recorders=True, hung=draw.random() < 0.02))
            else:
                report.source.reached.extend(range(100))
                held = [number for number in sorted(draw.sample(numbers, draw.randrange(30))) for _ in range(2)]
                report.source.runs.add(run=draw.random() < 0.1, held=held).start.SetInParent()
            socket.send_multipart([envelope(envelope_pb2.TOPIC_REPORT), report.SerializeToString()])
            orders = scheduler_pb2.Orders()
            while orders.serial != serial:
                assert socket.poll(1000 * PATIENCE)
                orders.ParseFromString(socket.recv_multipart()[1])
            for run in orders.runs:
                assert all(one.first <= one.last < other.first for one, other in zip(run.leases, run.leases[1:]))
                assert {lease.tenure for lease in run.leases} <= {worker.tenure for worker in orders.workers}
                leases |= {lease.number for lease in run.leases}
    assert len(leases) > 20
