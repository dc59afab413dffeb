"""Distortion maps: their files, the settings hash and recordings."""

import math
import random

import pytest
from distortion_maps import TURN, map_lines, write_map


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
def test_phi_may_start_anywhere_and_repeat_its_first_point(write, hash_of, steps, offset):
    def hash_with(steps):
        return hash_of(*write(map_lines(phis=[TURN * (step + offset) / 6 for step in steps])))

    assert hash_with(steps) == hash_with(range(6))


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
