"""The built program, for tests that use it as users do. TPCTRACK_BUILD names the build folder."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TPCTRACK_BUILD", ROOT / "build"))
PROGRAM = BUILD / "bin" / "tpctrack"
sys.path.insert(0, str(BUILD / "python"))
pytest_plugins = ["processes"]


@pytest.fixture
def tpctrack(tmp_path):
    """Runs a command to its end in the test's own folder, and checks its exit status."""

    def run(*arguments, status=0, **options):
        done = subprocess.run(
            [PROGRAM, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True, timeout=300, **options
        )
        assert done.returncode == status, done.stderr
        return done

    return run
