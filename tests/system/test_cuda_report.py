"""What nvcc says of the CUDA kernels, which needs no GPU."""

import re

import pytest
from conftest import BUILD

REPORT = BUILD / "gpu/cuda_report.txt"


@pytest.mark.skipif(not REPORT.exists(), reason="this build has no cuda back end")
def test_following_and_fitting_spill_no_register_on_any_generation():
    kernels = re.findall(
        r"entry function '(\w+)' for '(sm_\d+)'.*?(\d+) bytes spill stores, (\d+) bytes spill loads",
        REPORT.read_text(),
        re.DOTALL,
    )
    # The kernels that step a track are those that work a lane or a range at a time.
    stepping = [kernel for kernel in kernels if kernel[0].startswith(("lane", "range"))]
    cache = (BUILD / "CMakeCache.txt").read_text()
    (configured,) = re.findall(r"^TPCTRACK_CUDA_ARCHITECTURES:\w+=(.+)$", cache, re.MULTILINE)
    generations = {f"sm_{number}" for number in configured.split(";")}
    assert {generation for _, generation, _, _ in kernels} == generations
    for generation in generations:
        names = " ".join(name for name, built_for, _, _ in stepping if built_for == generation)
        assert "Follow" in names and "Fit" in names
    assert [kernel for kernel in stepping if kernel[2:] != ("0", "0")] == []
