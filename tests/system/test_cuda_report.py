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
    for generation in {generation for _, generation, _, _ in kernels} or ["none"]:
        names = " ".join(name for name, built_for, _, _ in stepping if built_for == generation)
        assert "Follow" in names and "Fit" in names
    assert [kernel for kernel in stepping if kernel[2:] != ("0", "0")] == []
