"""Each page's commands and code run as they are written, in order, and with the fixed ports that they name. So each
page has a network of its own, and a space of processes that ends with it."""

import os
import re
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT
from manual import HAND_WRITTEN
from processes import PATIENCE

# A block with one of these builds, installs or needs a cluster or uproot. The scripts and the other tests cover those.
NOT_RUN = re.compile(r"^(scripts/|sudo |sbatch |\./run|micromamba |.*\bpip install |.*\bread_clusters\()", re.MULTILINE)
# A block is saved as a file if the sentence before it ends with that file's name.
BLOCK = re.compile(r"(?: as `([\w.-]+)`:\n\n)?^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
OWN_NETWORK = "unshare --user --map-root-user --net --pid --fork --kill-child --mount-proc".split()
TUTORIAL = ROOT / "docs/tutorial.md"


def blocks_of(page, *languages):
    return [block for block in BLOCK.findall(page.read_text())
            if (block[1] in languages or not languages) and not NOT_RUN.search(block[2])]


@pytest.fixture
def users_files(tpctrack, tmp_path):
    """What the how-to pages take their reader to have."""
    tpctrack("simulate", "-o", "events.tpc")
    tpctrack("reco", "events.tpc", "-o", "tracks.tpc")
    tpctrack("export", "events.tpc", "--csv", ".")
    field = [f"{r},{z},0,1\n" for r in (0, 260) for z in (-250, 250)]
    (tmp_path / "field.csv").write_text("r,z,br,bz\n" + "".join(field))
    shifts = [f"{side},{r},0,{side * z},0.1,0.1,0\n" for side in (1, -1) for r in (80, 250) for z in (0, 250)]
    (tmp_path / "map.csv").write_text("side,r,phi,z,dr,drphi,dz\n" + "".join(shifts))


def run_page(page, folder):
    """Its Python blocks are one program, as in a notebook, which runs where the last of them stands."""
    (folder / "build").symlink_to(BUILD)
    (folder / "examples").symlink_to(ROOT / "examples")
    python = [code for _, _, code in blocks_of(page, "python")]
    (folder / "notebook.py").write_text("".join(python))
    script = ["ip link set lo up", blocks_of(TUTORIAL, "sh")[0][2]]
    for name, language, code in blocks_of(page):
        if name:
            (folder / name).write_text(code)
        elif language == "sh":
            script.append(code)
        elif language == "python" and code == python[-1]:
            script.append(f"{sys.executable} -W error notebook.py")
    call = [*OWN_NETWORK, "timeout", "--signal=KILL", str(3 * PATIENCE), "bash", "-e", "-c", "\n".join(script)]
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(call, cwd=folder, env=environment, capture_output=True, text=True)
    # A command in the background fails only by its message.
    assert done.returncode == 0 and "tpctrack: " not in done.stderr, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", [one for one in HAND_WRITTEN if one != TUTORIAL and blocks_of(one, "sh", "python")],
                         ids=lambda page: page.name)
def test_a_page_runs(page, users_files, tmp_path):
    run_page(page, tmp_path)


def test_the_tutorial_finds_the_peak_within_an_mev(tmp_path):
    printed = run_page(TUTORIAL, tmp_path)
    assert float(re.search(r"primary.efficiency_percent +(\S+)", printed)[1]) > 99
    bars = {int(low): len(bar) for low, bar in re.findall(r"^(\d+) (#*)$", printed, re.MULTILINE)}
    assert max(bars, key=bars.get) == 495 and bars[495] > 1.15 * max(bars[450], bars[545])
    mass, width, decays = map(float, re.findall(r"[\d.]+", printed.splitlines()[-1]))
    assert mass == pytest.approx(497.6, abs=1) and 4 < width < 8 and decays > 1000


def test_the_cpp_example_compiles():
    (_, _, code), = blocks_of(ROOT / "docs/library.md", "cpp")
    subprocess.run(["c++", "-std=c++20", "-fsyntax-only", "-I", ROOT / "component/library/include", "-xc++", "-"],
                   input=code, text=True, check=True)


def test_the_simple_peers_get_a_result(chain):
    daemon = chain.serve()
    printed = subprocess.check_output(
        [sys.executable, "-B", ROOT / "examples/python/simple_peers.py", daemon.input, daemon.output],
        env={**os.environ, "PYTHONPATH": str(BUILD / "python")}, text=True, timeout=PATIENCE)
    assert "backend:" in printed and "flags:" not in printed
    daemon.wait_for_metric("acknowledged_events_total", 1)


def test_the_blocks_that_are_not_run_name_files_that_exist():
    text = "".join(code for page in HAND_WRITTEN for _, _, code in BLOCK.findall(page.read_text()))
    paths = re.findall(r"(?<![\w/])(?:scripts|deploy|config|tests)/[\w./-]+", text)
    assert paths and not [path for path in paths if not (ROOT / path).exists()]
