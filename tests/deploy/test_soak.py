"""The soak notices a leak."""

import re
import subprocess

from conftest import PROGRAM, ROOT


def test_a_dispatcher_that_neither_frees_nor_closes_fails_it(tmp_path):
    subprocess.run(["g++", "-shared", "-xc", "-o", tmp_path / "leak.so", "-"], check=True, text=True,
                   input="void free() {} int close() { return 0; }")
    leaky = tmp_path / "bin/tpctrack"
    leaky.parent.mkdir()
    leaky.write_text(f'#!/bin/sh\n[ "$1" = dispatch ] && export LD_PRELOAD={tmp_path}/leak.so\nexec "{PROGRAM}" "$@"')
    leaky.chmod(0o755)
    short = "--seconds 1 --rate 1000 --multiplicity 1 --warm-up-runs 2".split()
    done = subprocess.run([ROOT / "scripts/soak", *short, "--build", tmp_path], capture_output=True, text=True)
    assert done.returncode == 1
    assert re.search(r"dispatcher grew by \d+ kB; dispatcher grew by \d+ descriptors", done.stderr), done.stderr
    assert re.search(r"^recorder .* (\d+) -> \1 +descriptors", done.stdout, re.MULTILINE), done.stdout
