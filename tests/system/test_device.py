"""The daemon on a device, which is PoCL's: batches, and faults under load."""

import filecmp
import os
import re

import pytest
from conftest import BUILD
from peers import SimpleConsumer, SimpleSender, all_blocks, results_in

pytestmark = pytest.mark.skipif(not (BUILD / "lib/tpctrack/opencl.so").exists(), reason="this build has no opencl")
EVENTS = 60


def device(**settings):
    return "[daemon.device]\n" + "".join(f"{key} = {value!r}\n" for key, value in settings.items())


@pytest.fixture(autouse=True)
def events(tpctrack):
    """Also has the driver compile the kernels, which may take longer than a test waits for a daemon."""
    tpctrack("simulate", "--multiplicity", 1, "-o", "one.tpc")
    tpctrack("reco", "one.tpc", "-o", "warm.tpc", "--backend", "opencl")
    tpctrack("simulate", "--events", EVENTS, "--multiplicity", 6, "--no-truth", "-o", "events.tpc")


def back_ends_of_the_same_tracks(tpctrack, tmp_path, recording):
    """Checks that the recording exports as cpu-scalar's does, and gives each event's back end."""
    tpctrack("reco", "events.tpc", "-o", "scalar.tpc", "--backend", "cpu-scalar")
    tpctrack("export", "scalar.tpc", "--csv", "expected")
    tpctrack("export", recording, "--csv", "got")
    tables = ["tracks.csv", "track_clusters.csv", "segments.csv", "segment_clusters.csv"]
    assert filecmp.cmpfiles(tmp_path / "expected", tmp_path / "got", tables, shallow=False)[0] == tables
    results = results_in(tmp_path / recording)
    assert [(head.event, result.summary.flags) for head, result in results] == [(n, 0) for n in range(EVENTS)]
    assert sum(result.summary.tracks for _, result in results) > 5 * EVENTS
    return [result.summary.backend for _, result in results]


def test_reco_exports_the_same_bytes_and_times_each_stage(tpctrack, tmp_path):
    tpctrack("reco", "events.tpc", "-o", "tracks.tpc", "--backend", "opencl", "--device", 0, "--events-in-flight", 2)
    assert set(back_ends_of_the_same_tracks(tpctrack, tmp_path, "tracks.tpc")) == {"opencl"}
    for _, result in results_in(tmp_path / "tracks.tpc"):
        stages = {stage.name: stage.seconds for stage in result.summary.stages}
        assert stages.pop("time") == 0, "only a time frame has that stage"
        assert min(stages.values()) > 0 and sum(stages.values()) <= 1.01 * result.summary.seconds


@pytest.mark.parametrize(
    "fault, cause, more",
    [
        ("error", "launching a kernel", {}),
        ("out_of_memory", "allocating device memory: out of memory", {}),
        ("hang", "a launch ran past the time limit of 4 s", {"time_limit_seconds": 4}),
        ("wrong_result", "in a cross-check, its segments differ", {"cross_check_every": 1}),
    ],
)
def test_a_fault_under_load_loses_no_event_and_changes_no_track(chain, tpctrack, tmp_path, fault, cause, more):
    settings = device(batch_events=4, inject_fault=fault, inject_at_launch=3, **more)
    daemon = chain.serve(backend="opencl", events_in_flight=2, more=settings)
    assert daemon.get("/readyz")[0] == 200 and daemon.metrics()["device_out_of_service"] == 0
    record = chain.record(daemon.output)
    chain.replay(daemon.input).ends()
    record.ends()

    back_ends = back_ends_of_the_same_tracks(tpctrack, tmp_path, "chain.tpc")
    on_cpu = sum(name.startswith("cpu-") for name in back_ends)
    assert 0 < on_cpu < EVENTS and back_ends.count("opencl") == EVENTS - on_cpu
    metrics = daemon.metrics()
    assert (metrics["device_out_of_service"], metrics['device_relieved_events_total{reason="fault"}']) == (1, on_cpu)
    status, text = daemon.get("/readyz")
    assert status == 503 and "is out of service" in text and cause in text
    assert daemon.get("/healthz")[0] == 200
    assert len(re.findall(f"opencl device 0: .* is out of service: {cause}", daemon.stop())) == 1


@pytest.mark.parametrize("fault, seconds, handlers_run", [("hang", 2, False), ("error", 30, True)])
def test_only_a_hang_makes_the_program_skip_the_drivers_exit_handlers(tpctrack, tmp_path, fault, seconds, handlers_run):
    (tmp_path / "drill.toml").write_text(device(inject_fault=fault, inject_at_launch=1, time_limit_seconds=seconds))
    call = ("reco", "events.tpc", "-o", "tracks.tpc", "--backend", "opencl", "--config", "drill.toml")
    # The loader then names each library whose exit handlers it calls.
    log = tpctrack(*call, env={**os.environ, "LD_DEBUG": "files"}).stderr
    assert "is out of service" in log
    assert bool(re.search(r"calling fini: .*/opencl\.so", log)) == handlers_run
    assert len(results_in(tmp_path / "tracks.tpc")) == EVENTS


def test_a_batch_leaves_when_it_is_full_or_has_waited(chain):
    for wait, sent in (600, 4), (0.01, 1):
        daemon = chain.serve(backend="opencl", more=device(batch_events=4, batch_wait_seconds=wait))
        sender, consumer = SimpleSender(daemon.input), SimpleConsumer(daemon.output)
        for number in range(sent):
            sender.send_event(number, all_blocks(60))
        assert [consumer.result()[0].event for _ in range(sent)] == list(range(sent))
        metrics = daemon.metrics()
        assert (metrics["device_launches_total"], metrics["device_events_total"]) == (1, sent)


def test_tools_that_measure_a_device_never_measure_the_cpu_instead(tpctrack, tmp_path):
    def failure(command, *arguments, **settings):
        (tmp_path / "drill.toml").write_text(device(**settings))
        call = (command, "events.tpc", "--backend", "opencl", "--config", "drill.toml", *arguments)
        return tpctrack(*call, status=1).stderr

    assert "launching a kernel" in failure("bench", inject_fault="error", inject_at_launch=2)
    assert "output_segments" in failure("compare", "--against", "cpu-scalar", inject_fault="wrong_result")
    assert "there is no device 77" in failure("reco", "-o", "tracks.tpc", "--device", 77)
    assert "in the self-check" in failure("reco", "-o", "tracks.tpc", inject_fault="wrong_result")
