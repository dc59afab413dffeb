"""pip's install of the finished build. scripts/pip-check lets pip compile too, from a folder and from a git URL."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from conftest import BUILD, PROGRAM, ROOT

ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def run(*call, status=0, cwd=None, **variables):
    done = subprocess.run(list(map(str, call)), capture_output=True, text=True, timeout=300, cwd=cwd,
                          env=ENVIRONMENT | variables)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture
def pip(tmp_path):
    """Installs into venv/, from a copy of the sources that it then removes."""
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", tmp_path / "venv")

    def install(*options, build=BUILD, status=0):
        (source := tmp_path / "source").mkdir()
        for name in "CMakeLists.txt", "README.md", "pyproject.toml", "setup.py":
            shutil.copy(ROOT / name, source)
        done = run(tmp_path / "venv/bin/python", "-m", "pip", "install", "--no-build-isolation", "--no-index", *options,
                   source, status=status, TPCTRACK_PREBUILT=str(build))
        shutil.rmtree(source)
        return done.stdout + done.stderr

    return install


def test_the_command_and_the_module_track_on_their_own_back_ends(pip, tmp_path):
    venv = tmp_path / "venv"
    before = {path for path in venv.rglob("*") if path.is_file()}
    pip()
    run(venv / "bin/tpctrack", "simulate", "--events", 2, "--multiplicity", 20, "-o", "events.tpc", cwd=tmp_path)
    done = run(venv / "bin/python", ROOT / "scripts/python-cost", "events.tpc", "--program", venv / "bin/tpctrack",
               "--rounds", 0, cwd=tmp_path, LD_DEBUG="files")
    best = next(entry["name"] for entry in json.loads(run(PROGRAM, "backends", "--json").stdout) if entry["available"])
    assert f"2 events on {best}: the tracks are those of reco" in done.stdout
    assert f"{venv}/lib/tpctrack/{best}.so" in done.stderr and str(BUILD) not in done.stderr

    run(venv / "bin/python", "-m", "pip", "uninstall", "--yes", "tpctrack")
    assert {path for path in venv.rglob("*") if path.is_file()} == before


def test_what_cannot_be_installed_is_named(pip, tmp_path):
    assert "has not been built: it needs pybind11" in pip(build=tmp_path, status=1)
    assert "there is no editable install" in pip("--editable", status=1)
