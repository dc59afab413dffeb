"""The tools go by the detector that a recording stores, and show each version of its settings."""

import json

import pytest
from peers import SimpleSender, all_blocks, results_in
from processes import ANY_PORT
from recordings import END_MARK, FILE_HEADER, record
from tpctrack.v1.envelope_pb2 import TOPIC_CLUSTERS, TOPIC_RUN_START
from tpctrack.v1.event_pb2 import Event
from tpctrack.v1.run_pb2 import RunStart

GENERIC = "detector.file = 'generic-12'\n"
RUN3 = "detector.file = 'alice-run3'\nconditions.dead_slices = [3]\nconditions.drift_scale = [1.01, 0.99]\n"


@pytest.fixture
def config(tmp_path):
    def write(text):
        (tmp_path / "mine.toml").write_text(text)
        return "--config", "mine.toml"

    return write


@pytest.fixture
def hash_of(tpctrack, config):
    return lambda text: int(tpctrack("config", *config(text)).stdout.split()[3], 16)


def hashes(path):
    return [result.summary.settings_hash for _, result in results_in(path)]


@pytest.mark.parametrize("text", [GENERIC, RUN3])
def test_each_tool_does_what_it_would_if_it_were_told(tpctrack, tmp_path, config, text):
    told = config(text)
    tpctrack("simulate", "--events", 2, "--multiplicity", 30, "-o", "events.tpc", *told)

    def outputs(*options):
        tpctrack("reco", "events.tpc", "-o", "tracks.tpc", *options)
        tpctrack("display", "events.tpc", "-o", "page.html", *options)
        tpctrack("compare", "events.tpc", "--dump", "stages", *options)
        return (
            [(result.tracks, result.summary.settings_hash) for _, result in results_in(tmp_path / "tracks.tpc")],
            (tmp_path / "page.html").read_text(),
            {path: path.read_bytes() for path in tmp_path.glob("stages/**/*output*")},
            json.loads(tpctrack("bench", "events.tpc", "--runs", 1, "--json", *options).stdout)["tracks"],
            json.loads(tpctrack("qa", "tracks.tpc", "--events", "events.tpc", "--json", *options).stdout),
        )

    untold = outputs()
    assert all(untold) and untold == outputs(*told, "--ignore-stored-detector")
    assert untold[-1]["primary"]["efficiency_percent"] > 90


@pytest.mark.parametrize("overlay, whole", [
    ("tracking.fit.min_clusters = 40", RUN3 + "tracking.fit.min_clusters = 40"),
    ("conditions.beam = [0.1, 0.2]", RUN3 + "conditions.beam = [0.1, 0.2]"),
    ("detector.edge_width = 2", RUN3 + "detector.edge_width = 2"),
    ("conditions.dead_slices = [5]", RUN3.replace("[3]", "[5]")),
    ("detector.file = 'alice-run3'", "detector.file = 'alice-run3'"),
])
def test_a_file_overlays_the_stored_detector(tpctrack, tmp_path, config, hash_of, overlay, whole):
    tpctrack("simulate", "--events", 1, "-o", "events.tpc", *config(RUN3))
    tpctrack("reco", "events.tpc", "-o", "tracks.tpc", "--config", "/dev/stdin", input=overlay)
    assert hashes(tmp_path / "tracks.tpc") == [hash_of(whole)]


@pytest.mark.parametrize("text, cause", [
    (GENERIC, "36 slices against 24"),
    ("detector.file = 'alice-run2'", "152 rows against 159"),
    ("detector.drift_length = 200", "a drift length of 250 cm against 200"),
])
def test_a_contradiction_is_refused_before_anything_is_written(tpctrack, tmp_path, config, text, cause):
    tpctrack("simulate", "--events", 1, "-o", "events.tpc", *config(RUN3))
    tpctrack("reco", "events.tpc", "-o", "tracks.tpc")
    for call in ("reco events.tpc -o out", "display events.tpc -o out", "qa tracks.tpc --report out",
                 "compare events.tpc --dump out", "bench events.tpc"):
        error = tpctrack(*call.split(), *config(text), status=2).stderr
        assert "is of the detector alice-run3, but mine.toml gives" in error and cause in error
        assert not (tmp_path / "out").exists()


def test_a_contradiction_names_both_the_option_and_the_file_that_overlays_it(tpctrack, config):
    tpctrack("simulate", "--events", 1, "-o", "events.tpc", *config(RUN3))
    error = tpctrack("reco", "events.tpc", "-o", "out", "--detector", "alice-run3",
                     *config("detector.drift_length = 200"), status=2).stderr
    assert "but --detector with mine.toml gives" in error


def test_rows_in_other_places_are_a_contradiction(tpctrack, config):
    tpctrack("simulate", "--events", 1, "-o", "events.tpc")
    whole = tpctrack("config").stdout
    tpctrack("reco", "events.tpc", "-o", "out", *config(whole.replace("85.195", "85.1")))
    error = tpctrack("reco", "events.tpc", "-o", "out", *config(whole.replace("85.195", "80")), status=2).stderr
    assert "row 0 at x = 85.195 cm against 80" in error


def test_tracks_of_another_detector_are_not_held_against_the_events(tpctrack, tmp_path, config, hash_of):
    tpctrack("simulate", "--events", 1, "--multiplicity", 0, "--clean", "-o", "events.tpc", *config(RUN3))
    tpctrack("reco", "events.tpc", "-o", "tracks.tpc", "--ignore-stored-detector")
    assert hashes(tmp_path / "tracks.tpc") == [hash_of("")]
    for call in ["qa", "tracks.tpc"], ["display", "tracks.tpc", "-o", "page.html"]:
        assert "152 rows against 159" in tpctrack(*call, "--events", "events.tpc", status=2).stderr
        tpctrack(*call, "--events", "events.tpc", "--ignore-stored-detector")


def test_each_run_is_tracked_with_its_own_detector(tpctrack, tmp_path, config, hash_of):
    texts, joined = [RUN3, GENERIC, ""], b""
    for seed, text in enumerate(texts):
        tpctrack("simulate", "--events", 2, "--seed", seed, "-o", "one.tpc", *config(text))
        joined += (tmp_path / "one.tpc").read_bytes()
    (tmp_path / "all.tpc").write_bytes(joined)
    tpctrack("reco", "all.tpc", "-o", "tracks.tpc", "--events-in-flight", 2, "--keep-clusters", "--keep-truth")
    assert hashes(tmp_path / "tracks.tpc") == [hash_of(text) for text in texts for _ in range(2)]
    assert "of 6 events" in tpctrack("compare", "all.tpc", "--against", "cpu-scalar").stdout
    assert "different detectors" in tpctrack("bench", "all.tpc", status=2).stderr
    assert "24 slices against 36" in tpctrack("qa", "tracks.tpc", status=2).stderr

    assert "24 slices against 36" in tpctrack("reco", "all.tpc", "-o", "some.tpc", *config(RUN3), status=2).stderr
    assert len(hashes(tmp_path / "some.tpc")) == 2


@pytest.mark.parametrize("text", ["", "{'gain': 3}", "[detector]\ngain = 3"])
def test_another_programs_configuration_is_no_detector(tpctrack, tmp_path, config, hash_of, text):
    start = RunStart(producers=[{"name": "readout", "configuration": text}]).SerializeToString()
    event = Event(bz=0.5, blocks=all_blocks()).SerializeToString()
    records = record(TOPIC_RUN_START, start) + record(TOPIC_CLUSTERS, event, whole_event=True)
    (tmp_path / "events.tpc").write_bytes(FILE_HEADER + records + END_MARK)
    tpctrack("reco", "events.tpc", "-o", "tracks.tpc", *config(RUN3))
    assert hashes(tmp_path / "tracks.tpc") == [hash_of(RUN3)]


def test_inspect_shows_each_version_of_the_settings_with_its_events(chain, tpctrack, hash_of):
    daemon = chain.serve("--control", ANY_PORT)
    recorder = chain.record(daemon.output)
    sender = SimpleSender(daemon.input)
    versions = [("", range(0, 3)), ("[tracking.fit]\nmin_clusters = 40\n", range(3, 5)), ("", range(5, 9))]
    for text, numbers in versions:
        daemon.ctl("pause")
        daemon.configure(text)
        daemon.ctl("reload", "--force")
        daemon.ctl("resume")
        for number in numbers:
            sender.send_event(number, all_blocks())
        daemon.wait_for_metric("acknowledged_events_total", numbers.stop)
    recorder.stop()

    (run,) = json.loads(tpctrack("inspect", "chain.tpc", "--json").stdout)["runs"]
    shown = [(int(version["producers"][-1]["settings_hash"], 16), version["events"], version["lowest_event"],
              version["highest_event"]) for version in run["versions"]]
    assert shown == [(hash_of(text), len(numbers), numbers[0], numbers[-1]) for text, numbers in versions]
    assert run["producers"] == run["versions"][-1]["producers"]
    second = tpctrack("inspect", "chain.tpc").stdout.split("version ")[2]
    assert "2 events, 3 to 4" in second and f"settings {shown[1][0]:016x}" in second
