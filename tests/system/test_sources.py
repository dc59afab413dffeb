"""Whoever runs ahead is held back, and an event is closed without a source only when that source is lost."""

import signal

import pytest
from peers import SimpleConsumer, SimpleSender, all_blocks, results_in
from processes import ANY_PORT, until
from sources import HALVES, Half, exchange_until, finish
from tpctrack.v1 import envelope_pb2
from tpctrack.v1.event_pb2 import Event
from tpctrack.v1.run_pb2 import RunStart, Source

TIMEOUT = 0.3


def start(chain, farm, *arguments, **settings):
    return chain.dispatch([chain.serve()], *arguments, **settings) if farm else chain.serve(*arguments, **settings)


def missing(path):
    """The sources that each event lacks, or for a merger the first slice."""
    return {head.event: {one.source if one.HasField("source") else one.slice for one in result.summary.missing[:1]}
            for head, result in results_in(path)}


def is_held_back_for(daemon, seconds):
    return daemon.metrics()["back_pressure_seconds_total"] > seconds


def split_chain(chain, **settings):
    merger = chain.serve("--role", "merge", **settings)
    halves = [chain.serve("--role", "slices", "--slices", slices, "--keep-clusters", "--control", ANY_PORT,
                          output=f"connect:{merger.input}", event_timeout_seconds=TIMEOUT)
              for slices in ("0-17", "18-35")]
    merger.wait_for_metric("senders", 2)
    return merger, halves


@pytest.mark.parametrize("farm, limit", [(False, {"max_open_events": 8}), (False, {"max_open_bytes": 200_000}),
                                         (True, {"max_open_events": 8}), (True, {"max_open_bytes": 1})])
def test_a_source_that_runs_ahead_of_a_stopped_one_is_held_back_within_the_limit(chain, tmp_path, farm, limit):
    daemon = start(chain, farm, event_timeout_seconds=TIMEOUT, **limit)
    record = chain.record(daemon.output)
    fast, slow = sources = [Half(daemon.input, number, clusters=60) for number in (0, 1)]
    exchange_until(sources, lambda: daemon.metrics()["senders"] == 2)
    fast.put_all(range(300))
    fast.end()
    exchange_until([fast], lambda: is_held_back_for(daemon, 2 * TIMEOUT))
    metrics = daemon.metrics()
    assert metrics["events_total"] == 0 and 0 < metrics["open_events"] <= 8
    assert metrics['queued_bytes{queue="building"}'] < 0.5 * 300 * len(fast.body)
    slow.put_all(range(300))
    slow.end()
    exchange_until(sources, lambda: fast.done and slow.done)
    record.ends()
    assert missing(tmp_path / "chain.tpc") == dict.fromkeys(range(300), set())


def has_waited_for_a_source(daemon):
    return "waits for source 1" in daemon.log


@pytest.mark.parametrize("first_body", [b"\xff\xff\xff", Event(bz=0.5).SerializeToString()], ids=["garbled", "empty"])
def test_a_source_whose_first_message_has_no_blocks_is_still_waited_for(chain, tmp_path, first_body):
    daemon = chain.serve(event_timeout_seconds=TIMEOUT)
    record = chain.record(daemon.output)
    fast, slow = sources = [Half(daemon.input, number) for number in (0, 1)]
    exchange_until(sources, lambda: daemon.metrics()["senders"] == 2)
    fast.put_all(range(6))
    slow.put(0, first_body)
    # Event 0 closes at its time-out, which is that of the others too.
    exchange_until(sources, lambda: daemon.metrics()["events_total"] >= 1)
    exchange_until(sources, lambda: has_waited_for_a_source(daemon) or daemon.metrics()["open_events"] == 0)
    slow.put_all(range(1, 6))
    finish(sources)
    record.ends()
    assert missing(tmp_path / "chain.tpc") == {number: set() if number else {1} for number in range(6)}


def test_an_end_for_all_waits_for_a_source_that_has_only_started(chain, tmp_path):
    daemon = chain.serve(event_timeout_seconds=TIMEOUT)
    record = chain.record(daemon.output)
    fast, slow = sources = [Half(daemon.input, number) for number in (0, 1)]
    run_start = RunStart(sources=[Source(id=number, slices=half) for number, half in enumerate(HALVES)])
    exchange_until(sources, lambda: daemon.metrics()["received_bytes_total"] >= 2 * run_start.ByteSize(), "both starts")
    fast.put_all(range(5))
    fast._hold(fast._envelope(envelope_pb2.TOPIC_RUN_END, 0), [b""])
    exchange_until(sources, lambda: has_waited_for_a_source(daemon) or daemon.metrics()["events_total"] > 0)
    slow.put_all(range(5))
    exchange_until(sources, lambda: fast.done and slow.done)
    record.ends()
    assert missing(tmp_path / "chain.tpc") == dict.fromkeys(range(5), set())


def test_a_stream_that_is_held_back_costs_a_simple_sender_nothing(chain):
    daemon = chain.serve(event_timeout_seconds=600, max_open_events=8)
    consumer = SimpleConsumer(daemon.output)
    fast, _ = sources = [Half(daemon.input, number) for number in (0, 1)]
    fast.put_all(range(20))
    exchange_until(sources, lambda: daemon.metrics()["open_events"] == 8)
    simple = SimpleSender(daemon.input)
    for number in range(5):
        simple.send_event(number, all_blocks()[:18])
        simple.send_event(number, all_blocks()[18:])
    assert [consumer.result()[1].summary.flags for _ in range(5)] == [0] * 5


def test_a_lost_source_costs_its_blocks_and_holds_nobody_up(chain, tmp_path):
    daemon = chain.serve(event_timeout_seconds=TIMEOUT, max_open_events=8)
    record = chain.record(daemon.output)
    stays, leaves = sources = [Half(daemon.input, number) for number in (0, 1)]
    exchange_until(sources, lambda: daemon.metrics()["senders"] == 2)
    stays.put_all(range(2000))
    leaves.put_all(range(5))
    exchange_until(sources, lambda: leaves.done)
    leaves.close()
    finish([stays])
    record.ends()
    assert missing(tmp_path / "chain.tpc") == {number: {1} if number >= 5 else set() for number in range(2000)}


@pytest.mark.parametrize("numbers", [[n for n in range(100) if n % 7 != 3], range(50, 150), range(99, -1, -1)],
                         ids=["gaps", "late start", "backwards"])
def test_sources_that_disagree_on_events_or_their_order_never_deadlock(chain, tmp_path, numbers):
    daemon = chain.serve(event_timeout_seconds=TIMEOUT, max_open_events=8)
    record = chain.record(daemon.output)
    first, second = sources = [Half(daemon.input, number) for number in (0, 1)]
    exchange_until(sources, lambda: daemon.metrics()["senders"] == 2)
    first.put_all(range(100))
    second.put_all(numbers)
    exchange_until(sources, lambda: first.done)
    finish(sources)
    record.ends()
    found = missing(tmp_path / "chain.tpc")
    assert found.keys() == {*range(100), *numbers}
    if numbers[0] < numbers[1]:
        assert {number for number, lacks in found.items() if not lacks} == set(range(100)) & set(numbers)


def test_a_source_that_joins_late_and_fills_the_limit_costs_no_event_that_both_send(chain, tmp_path):
    daemon = chain.serve(event_timeout_seconds=TIMEOUT, max_open_events=8)
    record = chain.record(daemon.output)
    early, late = sources = [Half(daemon.input, number) for number in (0, 1)]
    exchange_until(sources, lambda: daemon.metrics()["senders"] == 2)
    late.put_all(range(50, 100))
    exchange_until(sources, lambda: daemon.metrics()["open_events"] == 8)
    early.put_all(range(100))
    finish(sources)
    record.ends()
    assert missing(tmp_path / "chain.tpc") == {number: {1} if number < 50 else set() for number in range(100)}


@pytest.mark.parametrize("ahead", [0, 1])
@pytest.mark.parametrize("behind_first", [False, True])
def test_events_that_one_source_alone_repeats_cost_the_others_nothing(chain, tmp_path, ahead, behind_first):
    """As after a daemon that died when it had acknowledged 20 events to one source alone."""
    daemon = chain.serve(event_timeout_seconds=600, max_open_events=8)
    record = chain.record(daemon.output)
    sources = [Half(daemon.input, number) for number in (0, 1)]
    exchange_until(sources, lambda: daemon.metrics()["senders"] == 2)
    if behind_first:
        sources[1 - ahead].put_all(range(4))
        exchange_until(sources, lambda: daemon.metrics()["open_events"] == 4)
    sources[ahead].put_all(range(20, 60))
    exchange_until(sources, lambda: is_held_back_for(daemon, 0))
    sources[1 - ahead].put_all(range(4 * behind_first, 60))
    finish(sources)
    record.ends()
    assert missing(tmp_path / "chain.tpc") == {number: {ahead} if number < 20 else set() for number in range(60)}


def test_a_forced_reload_gives_open_events_back_to_their_sources(chain, tmp_path):
    daemon = chain.serve("--control", ANY_PORT, event_timeout_seconds=600, max_open_events=8)
    record = chain.record(daemon.output)
    fast, slow = sources = [Half(daemon.input, number) for number in (0, 1)]
    fast.put_all(range(20))
    exchange_until(sources, lambda: daemon.metrics()["open_events"] == 8)
    daemon.ctl("pause")
    status = daemon.ctl("reload", "--force")
    assert (status["open_events"], status["pending_events"], len(status["open_runs"])) == (0, 0, 1)
    daemon.ctl("resume")
    slow.put_all(range(20))
    finish(sources)
    record.ends()
    assert missing(tmp_path / "chain.tpc") == dict.fromkeys(range(20), set())


@pytest.mark.parametrize("fault, cause", [("pause", "whose daemon is paused"), ("stop", "whose sender is silent")])
def test_a_merger_waits_for_a_slice_daemon_and_names_it(chain, tmp_path, fault, cause):
    merger, halves = split_chain(chain, event_timeout_seconds=TIMEOUT, max_open_events=8)
    record = chain.record(merger.output)
    sources = [Half(half.input, number) for number, half in enumerate(halves)]
    exchange_until(sources, lambda: all(half.metrics()["senders"] == 1 for half in halves))
    sources[1].put_all([0])
    exchange_until(sources, lambda: merger.metrics()["open_events"] + merger.metrics()["events_total"] > 0)
    halves[1].ctl("pause") if fault == "pause" else halves[1].send_signal(signal.SIGSTOP)
    sources[0].put_all(range(50))
    sources[1].put_all(range(1, 50))
    exchange_until(sources, lambda: f"held up: run 1 waits for slices 18 to 35, {cause}" in merger.log)
    assert merger.metrics()['holdup_seconds{kind="source",name="slices 18 to 35"}'] >= 3
    halves[1].ctl("resume") if fault == "pause" else halves[1].send_signal(signal.SIGCONT)
    finish(sources)
    record.ends()
    assert missing(tmp_path / "chain.tpc") == dict.fromkeys(range(50), set())
    merger.wait_for_log("no longer held up")


@pytest.mark.parametrize("source", ["lost", "simple"])
def test_a_merger_goes_on_without_a_slice_daemon_that_has_no_source(chain, tmp_path, source):
    merger, halves = split_chain(chain, event_timeout_seconds=TIMEOUT)
    record = chain.record(merger.output)
    stays = Half(halves[0].input, 0)
    if source == "lost":
        leaves = Half(halves[1].input, 1)
        leaves.put_all([0])
        exchange_until([stays, leaves], lambda: halves[1].metrics()["events_total"] == 1)
        leaves.close()
    else:
        leaves = SimpleSender(halves[1].input)
        leaves.send_event(0, all_blocks(), run=1)
    stays.put_all(range(3))
    finish([stays])
    record.ends()
    found = missing(tmp_path / "chain.tpc")
    assert (found.keys(), found[1], found[2]) == ({0, 1, 2}, {18}, {18})


def test_a_merger_waits_for_a_result_that_a_hung_worker_delays(chain, tpctrack, tmp_path):
    tpctrack("simulate", "--events", 20, "--multiplicity", 1, "-o", "events.tpc")
    merger = chain.serve("--role", "merge", event_timeout_seconds=TIMEOUT)
    role = ["--role", "slices", "--keep-clusters", "--slices"]
    workers = [chain.serve(*role, "0-17") for _ in range(2)]
    farm = chain.dispatch(workers, *role, "0-17", "--worker-timeout", 1.5, output=f"connect:{merger.input}")
    other = chain.serve(*role, "18-35", output=f"connect:{merger.input}")
    until(lambda: farm.log.count("has joined") == 2)
    merger.wait_for_metric("senders", 2)
    workers[0].send_signal(signal.SIGSTOP)
    record = chain.record(merger.output)
    chain.replay(f"{farm.input},{other.input}").ends()
    record.ends()
    assert farm.metrics()["reassigned_events_total"] > 0
    assert missing(tmp_path / "chain.tpc") == dict.fromkeys(range(20), set())


def test_a_sender_that_ignores_credit_while_held_back_has_to_repeat(chain):
    daemon = chain.serve(event_timeout_seconds=600, max_open_events=1)
    ahead, behind = Half(daemon.input, 0), Half(daemon.input, 1)
    ahead.put_all(range(2))
    exchange_until([ahead, behind], lambda: is_held_back_for(daemon, 0))
    for number in range(2, 80):
        ahead._hop.send(ahead._envelope(envelope_pb2.TOPIC_CLUSTERS, number), bytes(1 << 20))
    daemon.wait_for_log("is held back and goes on sending")
    chain.record(daemon.output)
    behind.put_all(range(2))
    finish([ahead, behind])
    assert daemon.metrics()["events_total"] == 2 and "flagged" not in daemon.log
