"""Builds with CMake, and puts the module, the back ends and the `tpctrack` command into a wheel.

CMAKE_ARGS gives CMake further options. TPCTRACK_PREBUILT names a finished build, which is packed as it is.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import SetupError

# build/ is that of scripts/build.
FOLDER = "build-pip"


def configure(folder: Path) -> None:
    """Afresh, since the last install may have been into another environment. Objects that still fit are kept."""
    for link in folder.glob("python/tpctrack/*.py"):
        link.unlink()
    subprocess.check_call(["cmake", "--fresh", "-S", ".", "-B", folder, "-G", "Ninja", "-DTPCTRACK_TESTS=OFF",
                           f"-DPython_EXECUTABLE={sys.executable}", *shlex.split(os.environ.get("CMAKE_ARGS", ""))])


def make(folder: Path, target: str) -> None:
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(len(os.sched_getaffinity(0))))
    subprocess.check_call(["cmake", "--build", folder, "--parallel", jobs, "--target", target])


class BuildWithCMake(build_ext):  # type: ignore[misc]
    def run(self) -> None:
        if self.inplace:
            raise SetupError("there is no editable install; run scripts/build, and put build/python on PYTHONPATH")
        prebuilt = os.environ.get("TPCTRACK_PREBUILT")
        build = Path(prebuilt or FOLDER)
        if not prebuilt:
            configure(build)
            make(build, "tpctrack_python")
        if not (binding := build / "python" / self.get_ext_filename(self.extensions[0].name)).exists():
            raise SetupError(f"{binding} has not been built: it needs pybind11, the headers of Python, and CMake's "
                             f"Python_EXECUTABLE to be {sys.executable}")
        if not prebuilt:
            make(build, "tpctrack")

        # A wheel holds no links, so the package gets back ends of its own, and the command the prefix's.
        package = Path(self.build_lib, "tpctrack")
        shutil.rmtree(package, ignore_errors=True)
        left_out = shutil.ignore_patterns("__pycache__", "binding.*.so")
        shutil.copytree(build / "python/tpctrack", package, ignore=left_out)
        shutil.copy(binding, package / "lib")
        self.distribution.data_files = [("bin", [str(build / "bin/tpctrack")]),
                                        ("lib/tpctrack", list(map(str, build.glob("lib/tpctrack/*.so"))))]


setup(version=re.findall(r"project\(tpctrack VERSION (\S+)", Path("CMakeLists.txt").read_text())[0],
      ext_modules=[Extension("tpctrack.lib.binding", [])], cmdclass={"build_ext": BuildWithCMake},
      options={"build": {"build_base": f"{FOLDER}/wheel"}})
