"""Clusters from, and tracks to, ROOT and Parquet. Debian 12 lacks the libraries; scripts/test-extras has them."""

import numpy as np
import pytest
from conftest import ROOT
from frames import contents, simulate_frames
from tpctrack import Tracker, helices_of, read_clusters, read_recording, track_files, write_tracks

pytestmark = [pytest.mark.filterwarnings("error::UserWarning")]
try:
    import awkward
    import pyarrow
    import uproot
    from pyarrow import parquet
except ModuleNotFoundError as error:
    pytestmark.append(pytest.mark.skip(reason=str(error)))

NUMBERS = [7, 3, 12]
COLUMNS = ["slice", "row", "x", "y", "z", "charge"]
FORMATS = ["ttree", "rntuple", "parquet"]


@pytest.fixture(params=[False, True], ids=["whole", "in_batches"])
def batches(request, monkeypatch):
    if request.param:
        monkeypatch.setattr("tpctrack.root_format._BATCH_SIZE", "1 B")
        monkeypatch.setattr("tpctrack.parquet_format._BATCH_VALUES", 10)


@pytest.fixture
def save(tmp_path):
    def write(kind, columns, **more_trees):
        path = tmp_path / "run:1.dat"
        if kind == "parquet":
            awkward.to_parquet(awkward.Array(columns), tmp_path / "saved", extensionarray=False, row_group_size=25)
        else:
            with uproot.recreate(tmp_path / "saved") as file:
                for name, tree in {"tpc/clusters": columns, **more_trees}.items():
                    entries = len(next(iter(tree.values())))
                    step = entries // 4 + 1
                    first, *rest = ({key: values[start:start + step] for key, values in tree.items()}
                                    for start in range(0, max(entries, 1), step))
                    written = (file.mktree if kind == "ttree" else file.mkrntuple)(name, first)
                    for piece in rest:
                        written.extend(piece)
        return (tmp_path / "saved").replace(path)

    return write


def made_up(sizes=(20, 31, 9)):
    engine = np.random.default_rng(1)
    return [{"slice": np.sort(engine.integers(0, 3, size)), "row": engine.integers(0, 159, size),
             **{name: engine.uniform(0, 100, size) for name in COLUMNS[2:]}} for size in sizes]


def flat(events, numbers=NUMBERS):
    return {"event": np.repeat(numbers, [len(event["row"]) for event in events]),
            **{name: np.concatenate([event[name] for event in events]) for name in events[0]}}


def lists(events):
    counts = [len(event["row"]) for event in events]
    return {name: awkward.unflatten(np.concatenate([event[name] for event in events]), counts) for name in events[0]}


def as_lists(numbered):
    return [(number, {name: values.tolist() for name, values in event.items()}) for number, event in numbered]


def read(path, **options):
    return as_lists(read_clusters(path, **options))


def renamed(columns, rename):
    return {rename(name): values for name, values in columns.items()}


@pytest.mark.parametrize("kind", FORMATS)
def test_every_layout_gives_the_same_events(save, kind, batches):
    events = made_up()
    wanted, table = as_lists(zip(NUMBERS, events)), flat(events)
    by_slice = [({name: event[name][event["slice"] == slice] for name in COLUMNS[1:]}, number, slice)
                for slice in range(3) for number, event in zip(NUMBERS, events)]
    assert read(save(kind, table)) == wanted
    assert read(save(kind, {"event": np.array(NUMBERS), **lists(events)})) == wanted
    assert read(save(kind, {"Event": np.array(NUMBERS), "Cluster": awkward.zip(lists(events))})) == wanted
    assert read(save(kind, lists(events))) == as_lists(enumerate(events))
    order, (pieces, numbers, slices) = np.argsort(table["slice"], kind="stable"), zip(*by_slice)
    for scattered in ({name: values[order] for name, values in table.items()},
                      {"event": np.array(numbers), "slice": np.array(slices), **lists(pieces)}):
        with pytest.warns(UserWarning, match="entries with the same event lie apart"):
            assert read(save(kind, scattered)) == wanted


@pytest.mark.parametrize("kind", FORMATS)
def test_names_and_types_as_physicists_choose_them(save, kind):
    events = made_up()
    wanted, table = as_lists(zip(NUMBERS, events)), flat(events)
    for rename in str.upper, lambda name: "f" + name.title(), lambda name: name if name == "event" else "cl_" + name:
        assert read(save(kind, renamed(table, rename))) == wanted
    assert read(save(kind, {name: values.astype(float) for name, values in table.items()})) == wanted
    assert read(save(kind, table | {"mc_x": table["y"], "time": table["z"], "vertex": table["z"]})) == wanted
    own = {"event": "evt", "slice": "Sector", "charge": "qTot"}
    path = save(kind, renamed(table, lambda name: own.get(name, name)) | {"id": table["row"]})
    assert read(path, columns=own | {"id": None}) == wanted


@pytest.mark.parametrize("kind", FORMATS)
def test_empty_events_and_those_of_other_runs_stay_apart(save, kind, batches):
    events = made_up((20, 0, 9))
    assert read(save(kind, {"event": np.array(NUMBERS), **lists(events)})) == as_lists(zip(NUMBERS, events))
    assert read(save(kind, {name: values[:0] for name, values in flat(events).items()})) == []
    events = made_up()
    table = flat(events, [1, 1, 1]) | {"run": flat(events)["event"]}
    assert read(save(kind, table)) == as_lists(zip([1, 1, 1], events))
    assert read(save(kind, {"event": np.array([1, 2, 1]), **lists(events)})) == as_lists(zip([1, 2, 1], events))
    assert read(save(kind, events[1]), columns={"event": None}) == as_lists([(0, events[1])])


def test_the_tree_of_clusters_is_found_among_others(save, tmp_path):
    events = made_up()
    wanted, table = as_lists(zip(NUMBERS, events)), flat(events)
    with uproot.recreate(path := tmp_path / "mixed.root") as file:
        file["charge"] = np.histogram(table["charge"])
        file.mktree("vertices", {"x": table["x"]})
        file.mktree("clusters", flat(events[:1], [5]))
        file.mktree("clusters", table)
        assert "clusters;2" in file.keys()
    assert read(path) == wanted
    path = save("ttree", table, noise=flat(events[:1], [5]))
    assert read(path, tree="tpc/clusters") == wanted
    (named := tmp_path / "two.root").hardlink_to(path)
    assert read(f"{named}:tpc/clusters") == wanted
    with pytest.raises(ValueError, match="the trees tpc/clusters, noise all hold clusters"):
        read(path)
    with pytest.raises(ValueError, match="no tree hits; its trees are: tpc/clusters, noise"):
        read(path, tree="hits")


def without(table, name):
    return {key: values for key, values in table.items() if key != name}


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("change, message", [
    (lambda table: without(table, "charge"), "lacks the columns charge, and has event, "),
    (lambda table: without(table, "event") | {"evt": table["event"]}, "lacks the column event, and has .*evt"),
    (lambda table: table | {"X": table["y"]}, "both [xX] and [xX] could be the column x"),
    (lambda table: table | {"event": table["event"] + 0.5}, "event is 7.5, not a whole number"),
    (lambda table: table | {"event": -table["event"]}, "event is -7, not a whole number"),
    (lambda table: table | {"z": table["z"] > 0}, "column z does not hold plain numbers"),
    (lambda table: renamed(table, "a_{}".format) | renamed(table, "b_{}".format), "each of the prefixes a, b"),
    (lambda _: lists(made_up()) | {"z": lists(made_up((20, 9, 31)))["z"]}, "lists of z and of slice differ in length"),
])
def test_what_is_unclear_is_named(save, kind, change, message):
    with pytest.raises(ValueError, match=f"(?s)run:1.dat: .*{message}"):
        read(save(kind, change(flat(made_up()))))


def test_parquet_with_categories_and_missing_values(tmp_path):
    events, path = made_up(), tmp_path / "clusters.parquet"
    table = flat(events)
    parquet.write_table(pyarrow.table(table | {"slice": pyarrow.array(table["slice"]).dictionary_encode()}), path)
    assert read(path) == as_lists(zip(NUMBERS, events))
    awkward.to_parquet(awkward.Array({"clusters": awkward.zip(lists(events))}), path)
    assert read(path) == as_lists(enumerate(events))
    parquet.write_table(pyarrow.table(table | {"row": [None, *table["row"][1:]]}), path)
    with pytest.raises(ValueError, match="column row has missing values"):
        read(path)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_that_is_cut_off_is_named(save, kind):
    path = save(kind, flat(made_up()))
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(ValueError, match="run:1.dat"):
        read(path)


def test_a_tree_with_a_damaged_basket_is_named(save):
    path = save("ttree", flat(made_up((2000, 3000, 1000))))
    with path.open("r+b") as file:
        with uproot.open(path.open("rb")) as root:
            file.seek(root["tpc/clusters/row"].member("fBasketSeek")[0] + 200)
        file.write(bytes(100))
    with pytest.raises(ValueError, match="run:1.dat cannot be read, and may be cut off or damaged"):
        read(path)


def load_tracks(path):
    if path.suffix == ".root":
        return uproot.open(path)["tracks"].arrays()
    return awkward.Array(parquet.read_table(path).to_pydict())


@pytest.mark.parametrize("ending, kind", [(".root", "ttree"), (".parquet", "parquet")])
@pytest.mark.parametrize("are_frames", [False, True])
def test_from_a_file_to_a_file_with_the_values_of_export(tpctrack, tmp_path, save, monkeypatch, ending, kind,
                                                         are_frames):
    monkeypatch.setattr(track_files, "_BATCH_EVENTS", 1 if are_frames else 2)
    if are_frames:
        simulate_frames(tpctrack, "--no-truth", "--flag-clusters")
    else:
        tpctrack("simulate", "--events", 3, "--multiplicity", 20, "--no-truth", "--flag-clusters", "-o", "events.tpc")
    tpctrack("reco", "events.tpc", "-o", "tracks.tpc")
    tpctrack("export", "tracks.tpc", "--csv", ".")
    events, wanted = (list(read_recording(tmp_path / name)) for name in ("events.tpc", "tracks.tpc"))
    given = save(kind, lists([{name: event.clusters[name] for name in event.clusters.dtype.names} for event in events]))
    tracker, path = Tracker(), tmp_path / f"tracks{ending}"
    results = [tracker.track(clusters, 0.5, events[number].readout) for number, clusters in read_clusters(given)]
    assert list(map(contents, results)) == list(map(contents, wanted))

    write_tracks(path, iter(results))
    table, exported = load_tracks(path), np.genfromtxt(tmp_path / "tracks.csv", np.float32, delimiter=",", names=True)
    assert len(table) == len(exported) > 50 and ("time" in table.fields) == are_frames
    for name in exported.dtype.names:
        tolerance = 1e-5 if name in ("px", "py", "pz") else 0
        assert np.allclose(np.asarray(table[name], np.float32), exported[name], tolerance, tolerance, True), name
    assert np.array_equal(helices_of(table, "beam_"), np.concatenate([result.tracks["beam"] for result in wanted]))
    assert table["cluster_ids"].tolist() == [ids.tolist() for result in wanted for ids in result.track_clusters]
    heights = [result.collisions["z"][index] if index >= 0 else np.nan
               for result in wanted for index in result.tracks["collision"]]
    np.testing.assert_array_equal(np.asarray(table["collision_z"]), heights)


@pytest.mark.parametrize("ending, kind", [(".root", "ttree"), (".parquet", "parquet")])
def test_only_whole_files_of_tracks_are_written_or_replaced(tpctrack, tmp_path, save, ending, kind):
    tpctrack("simulate", "--events", 1, "--multiplicity", 20, "-o", "events.tpc")
    tpctrack("reco", "events.tpc", "--carry", "tracks", "-o", "tracks.tpc")
    (event,), (result,) = (read_recording(tmp_path / name) for name in ("events.tpc", "tracks.tpc"))
    clusters = save(kind, flat(made_up())).rename(tmp_path / f"clusters{ending}")
    (text := tmp_path / f"text{ending}").write_text("notes")
    for other in clusters, text:
        with pytest.raises(FileExistsError, match="something other than tracks"):
            write_tracks(other, result)
    assert len(read(clusters)) == 3

    write_tracks(path := tmp_path / f"tracks{ending}", [])
    assert len(load_tracks(path)) == 0
    write_tracks(path, result)
    before = set(tmp_path.iterdir())
    with pytest.raises(ValueError, match="event 0 carries no tracks"):
        write_tracks(path, [result, event])
    with pytest.raises(TypeError, match="takes whole results"):
        write_tracks(path, result.tracks)
    with pytest.raises(FileNotFoundError, match="absent is no folder"):
        write_tracks(tmp_path / "absent" / path.name, result)
    assert load_tracks(path)["cluster_ids"].tolist() == [[]] * len(result.tracks) and set(tmp_path.iterdir()) == before


def test_the_example_of_the_manual(tpctrack, tmp_path, save, monkeypatch):
    tpctrack("simulate", "--events", 2, "--multiplicity", 20, "-o", "events.tpc")
    events = [{name: event.clusters[name] for name in COLUMNS} for event in read_recording(tmp_path / "events.tpc")]
    save("ttree", flat(events, [4, 9])).rename(tmp_path / "clusters.root")
    (example,) = (block for block in (ROOT / "docs/python.md").read_text().split("```") if "read_clusters(" in block)
    monkeypatch.chdir(tmp_path)
    exec("import tpctrack\n" + example.removeprefix("python"), {"tracker": Tracker()})
    assert set(load_tracks(tmp_path / "tracks.parquet")["event"].tolist()) == {4, 9}
