"""Distortion maps: their files, the settings hash and recordings."""

import math
import random

import numpy as np
import pytest
from distortion_maps import TURN, map_lines, write_map
from peers import read_recording, results_in
from tpctrack import DistortionMap
from tpctrack.v1.envelope_pb2 import TOPIC_DISTORTION_MAP


def from_lines(lines):
    return DistortionMap(np.genfromtxt(lines, delimiter=",", names=True))


@pytest.fixture
def write(tmp_path):
    def write(rows, name="map.csv"):
        (tmp_path / name).write_text("\n".join(rows) + "\n")
        return "--distortions", name

    return write


@pytest.fixture
def hash_of(tpctrack):
    return lambda *options: int(tpctrack("config", *options).stdout.split()[3], 16)


def test_the_hash_follows_the_values_and_not_their_spelling(tpctrack, tmp_path, write, hash_of):
    mapped = hash_of(*write(map_lines()))
    assert len({mapped, hash_of(), hash_of(*write(map_lines(1.01))), hash_of(*write(map_lines(phis=[0])))}) == 4
    header, *rows = map_lines()
    random.Random(1).shuffle(rows)
    saved = [row.replace(",", ";").replace(".", ",").replace("-0,0000", "0") for row in [header.upper(), *rows]]
    assert hash_of(*write(["Space charge, 2026", "", *saved, saved[-1]])) == mapped

    (tmp_path / "setup").mkdir()
    write_map(tmp_path / "setup/beside.csv")
    (tmp_path / "setup/mine.toml").write_text("conditions.distortions = 'beside.csv'")
    assert hash_of("--config", "setup/mine.toml") == mapped
    assert hash_of("--config", "setup/mine.toml", "--distortions", "") == hash_of()
    (tmp_path / "printed.toml").write_text(tpctrack("config", "--config", "setup/mine.toml").stdout)
    assert hash_of("--config", "printed.toml") == mapped


@pytest.mark.parametrize("offset", [0, 0.5])
@pytest.mark.parametrize("steps", [range(7), range(-3, 3), range(-3, 4), range(-2, 4), range(1, 7)])
def test_phi_may_start_anywhere_and_repeat_its_first_point(tpctrack, tmp_path, write, steps, offset):
    def lines(steps):
        return map_lines(phis=[TURN * (step + offset) / 6 for step in steps])

    tpctrack("simulate", "--events", 1, "--multiplicity", 1, *write(lines(steps)), "-o", "events.tpc")
    head, body = read_recording(tmp_path / "events.tpc")[0]
    for expected in from_lines(lines(range(6))), from_lines(lines(steps)):
        assert (head.conditions.distortions, body) == (expected.hash, expected.body)


def changed(line, text, rows=None):
    rows = rows or map_lines()
    rows[line - 1:line] = [text] if text else []
    return rows


@pytest.mark.parametrize("rows, message", [
    (changed(15, None), "map.csv:15: the grid has a hole next to this line's point: no line has r = 170, phi = 0, z ="),
    (changed(73, None), "the grid has a hole next to this line's point: no line has r = 260, phi = 4.71239, z = -250"),
    (changed(15, "1,170,0,125,0,NaN,0"), 'map.csv:15: column drphi: "NaN" is not a finite number'),
    (changed(15, "1,170,0,125,45,0,0"), 'map.csv:15: column dr: "45" is outside -30 to 30'),
    (changed(15, "0,170,0,125,0,0,0"), "map.csv:15: column side: it is 0, not 1 for z > 0 or -1 for z < 0"),
    (changed(15, "1,170,0,250,9,0,0"), "map.csv:16: the point r = 170, phi = 0, z = 250 is on line 15 too"),
    (changed(15, "1,170,0,12,0,0,0"), "map.csv:15: the grid is not regular: z goes from 0 to 12"),
    (map_lines(phis=range(0, 360, 90)), "map.csv:2: phi goes from 0 to 270 in steps of 90, but must go once round in "
                                        "radians; these seem to be degrees"),
    (map_lines(phis=range(-180, 181, 90)), "these seem to be degrees"),
    (map_lines(phis=[0, 0.1, 0.2]), "map.csv:2: phi goes from 0 to 0.2 in steps of 0.1, but must go once round"),
    (changed(8, "1,80,6.28319,0,5,0,0", map_lines(phis=[0, math.pi, TURN])),
     "map.csv:8: phi is a whole turn from that on line 2, but the values differ"),
    (map_lines(sides=[1]), "map.csv:2: the map has no points for side -1, but the detector has two sides"),
    (map_lines(sides=[-1]), "map.csv:2: the map has no points for side 1"),
    (map_lines(sides=[1]) + map_lines(sides=[-1], heights=[0, 250])[1:], "map.csv:38: side -1 has 3 r from 80 to 260"),
    (map_lines(heights=[0, -125, -250]), "map.csv:2: side 1 has z from -250 to 0, but side 1 is z > 0"),
    (map_lines(0.01, radii=[0.8, 1.7, 2.6]), "map.csv:2: r goes from 0.8 to 2.6, but must cover the gas"),
    (map_lines(radii=[800, 1300, 1800]), "r goes from 800 to 1800, but must cover the gas"),
    (map_lines(heights=[0, 100]), "map.csv:2: |z| goes from 0 to 100, but must cover the gas, from 0 to 250"),
    (map_lines(radii=[]), "map.csv:1: the map has no points"),
    (changed(1, "side,r,phi,z,dr,dphi,dz"), "map.csv:1: the header lacks drphi"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_faulty_map_is_refused_with_its_line(tpctrack, write, rows, message):
    assert message in tpctrack("config", *write(rows), status=2).stderr


@pytest.mark.parametrize("rows, message", [
    (changed(15, None), "side 1 lacks some of the 3 x 4 x 3 points"),
    (changed(15, "1,170,0,125,0,NaN,0"), "drphi of row 13 is nan"),
    (changed(15, "0,170,0,125,0,0,0"), "side must be 1 for z > 0"),
    (changed(15, "1,170,0,250,9,0,0"), "side 1 has a point twice"),
    (changed(15, "1,170,0,12,0,0,0"), "the 4 values of z are not evenly spaced"),
    (map_lines(phis=range(0, 360, 90)), "these seem to be degrees"),
    (changed(8, "1,80,6.28319,0,5,0,0", map_lines(phis=[0, math.pi, TURN])), "a whole turn from the first"),
    (map_lines(sides=[1]) + map_lines(sides=[-1], heights=[0, 250])[1:], "the two sides need the same grid"),
    (map_lines(heights=[0, -125, -250]), "side 1 has z from -250 to 0"),
    (changed(1, "side,r,phi,z,dr,dphi,dz"), "needs a column of numbers named drphi"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_python_refuses_a_faulty_map(rows, message):
    with pytest.raises(ValueError, match=message):
        from_lines(rows)


def test_a_recording_keeps_a_map_that_no_configuration_could_hold(chain, tpctrack, tmp_path, write, hash_of):
    option = write(map_lines(radii=range(80, 261, 4), phis=[TURN * i / 36 for i in range(36)],
                             heights=range(0, 251, 5)))
    mapped = hash_of(*option)
    assert "destroy" in tpctrack("simulate", *option, "-o", "map.csv", status=2).stderr
    tpctrack("simulate", "--events", 2, *option, "-o", "events.tpc")
    farm = chain.dispatch([chain.serve(*option, "--keep-clusters")], *option, "--keep-clusters")
    (tmp_path / "map.csv").unlink()
    recorder = chain.record(farm.output)
    chain.replay(farm.input).ends()
    recorder.stop()
    maps = [body for head, body in read_recording(tmp_path / "chain.tpc") if head.topic == TOPIC_DISTORTION_MAP]
    assert len(maps) == 1 and len(maps[0]) > 2_000_000

    tpctrack("reco", "events.tpc", "-o", "first.tpc")
    tpctrack("reco", "chain.tpc", "-o", "again.tpc")
    first, online, again = ([(one.summary.settings_hash, one.tracks) for _, one in results_in(tmp_path / name)]
                            for name in ("first.tpc", "chain.tpc", "again.tpc"))
    assert first == online == again and [settings for settings, _ in online] == [mapped] * 2

    (tmp_path / "stored.toml").write_text(tpctrack("config", "--recording", "chain.tpc").stdout)
    assert hash_of("--recording", "events.tpc", "--config", "stored.toml") == mapped
    assert "names a map that only a recording holds" in tpctrack("config", "--config", "stored.toml", status=2).stderr
