"""An installed copy, moved away from where it was put: the program, the library, the module and the package."""

import csv
import json
import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BUILD, PROGRAM


def run(*call, status=0, **options):
    done = subprocess.run(list(map(str, call)), capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def best_backend(program):
    return next(entry["name"] for entry in json.loads(run(program, "backends", "--json").stdout) if entry["available"])


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", "first", cwd=folder)
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(scope="module")
def example(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    # The compiler and flags, such as the choice of a standard library, must match the library's.
    built_with = dict(re.findall(r"^CMAKE_CXX_(\w+):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE))
    run("cmake", "-S", prefix / "share/tpctrack/examples/cpp", "-B", folder, "-G", "Ninja",
        f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_COMPILER={built_with['COMPILER']}",
        f"-DCMAKE_CXX_FLAGS={built_with['FLAGS']} -Wall -Wextra -Werror")
    run("cmake", "--build", folder)
    return folder / "track_clusters"


def test_the_program_runs_on_its_own_back_ends(prefix, tmp_path):
    (tmp_path / "link").symlink_to(prefix / "bin/tpctrack")
    assert best_backend(tmp_path / "link") == best_backend(PROGRAM)
    loaded = run(tmp_path / "link", "backends", env={**os.environ, "LD_DEBUG": "files"}).stderr
    assert f"{prefix}/lib/tpctrack/cpu-scalar.so" in loaded and str(BUILD) not in loaded


def test_only_the_public_api_is_installed(prefix):
    assert files_in(prefix / "include") == {"tpctrack/tpctrack.hpp"}
    symbols = run("nm", "-DC", "--defined-only", "--just-symbols", prefix / "lib/libtpctrack.so").stdout.splitlines()
    names = {re.split(r"::|\(", symbol.removeprefix("tpctrack::api::"))[0] for symbol in symbols}
    assert names == {"Tracker", "PadCluster", "toPlane", "toRadius", "position", "momentum"}


def test_the_units_name_the_prefix(prefix):
    unit = (prefix / "lib/systemd/system/tpctrack-serve@.service").read_text()
    assert f'ExecStart="{prefix.parent}/first/bin/tpctrack" serve' in unit


def test_the_module_reads_a_recording(prefix, tpctrack, tmp_path):
    tpctrack("simulate", "--events", 2, "-o", "events.tpc")
    code = "import tpctrack; print([event.bz for event in tpctrack.read_recording('events.tpc')])"
    environment = {"PYTHONPATH": str(prefix / "lib/python3/dist-packages")}
    assert run(sys.executable, "-B", "-c", code, cwd=tmp_path, env=environment).stdout == "[0.5, 0.5]\n"


@pytest.mark.parametrize("config", [[], ["mine.toml"]])
def test_a_users_program_gets_the_tracks_of_reco(example, tpctrack, tmp_path, config):
    (tmp_path / "mine.toml").write_text("detector.file = 'generic-12'\n")
    option = ["--config", *config] if config else []
    tpctrack("simulate", "--events", 1, "--multiplicity", 30, "-o", "events.tpc", *option)
    tpctrack("reco", "events.tpc", "-o", "tracks.tpc", *option)
    for name in "events", "tracks":
        tpctrack("export", f"{name}.tpc", "--csv", ".")
    lines = [" ".join(line.split(",")[1:]) for line in (tmp_path / "clusters.csv").read_text().splitlines()[1:]]
    done = run(example, 0.5, *config, input="\n".join(reversed(lines)), cwd=tmp_path)
    assert f"back end {best_backend(PROGRAM)}\n" in done.stderr

    def bits(text):
        return [[struct.pack("f", float(row[name])) for name in ("q_over_pt", "tan_lambda", "chi2", "clusters")]
                for row in csv.DictReader(text.splitlines())]

    assert len(bits(done.stdout)) > 20 and bits(done.stdout) == bits((tmp_path / "tracks.csv").read_text())


@pytest.mark.parametrize("arguments, line, message", [
    ([0.5], "36 0 85 0 1 9", "cluster 0: slice 36 is outside 0 to 35"),
    ([0.5], "0 159 85 0 1 9", "row"),
    ([50], "", "the field is 50"),
    ([0.5, "/absent.toml"], "", "/absent.toml: No such file"),
])
def test_the_library_names_a_fault(example, arguments, line, message):
    assert message in run(example, *arguments, input=line, status=1).stderr


def test_every_binary_is_hardened(prefix):
    binaries = [prefix / "bin/tpctrack", *prefix.rglob("*.so")]
    assert {"libtpctrack.so", "cpu-avx2.so"} <= {binary.name for binary in binaries}
    for binary in binaries:
        elf = run("readelf", "--wide", "--headers", "--dynamic", "--dyn-syms", binary).stdout
        for sign in r"Type: +DYN", "GNU_RELRO", "BIND_NOW", r"GNU_STACK .* RW ", "__stack_chk_fail":
            assert re.search(sign, elf), f"{binary} lacks {sign}"
    assert re.search(r"__\w+_chk@", run("nm", "--dynamic", binaries[0]).stdout)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    if not Path("/etc/debian_version").exists():
        pytest.skip("needs Debian's package database")
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, cwd=folder)
    (package,) = folder.glob("tpctrack_*.deb")
    return package


def test_lintian_accepts_the_package(package):
    run("lintian", "--fail-on", "error,warning", package)


def test_other_packages_can_depend_on_the_library(package, prefix):
    soname = (prefix / "lib/libtpctrack.so").readlink().name
    assert run("dpkg-deb", "--info", package, "shlibs").stdout.split()[:2] == soname.split(".so.")


def test_the_package_holds_the_same_and_names_what_it_needs(package, prefix, tmp_path):
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    debians_own = {"share/doc/tpctrack/changelog.gz", "share/lintian/overrides/tpctrack"}
    assert files_in(tmp_path / "root/usr") == files_in(prefix) | debians_own
    assert {"share/man/man1/tpctrack-reco.1.gz", "share/bash-completion/completions/tpctrack"} <= files_in(prefix)
    unit = (tmp_path / "root/usr/lib/systemd/system/tpctrack-record@.service").read_text()
    assert '"/usr/bin/tpctrack" record' in unit
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    assert f"python3 (<< 3.{sys.version_info.minor + 1})" in depends
    needed = {entry.split()[0] for entry in depends.split(",")}
    assert {"libzmq5", "libtomlplusplus3", "python3-numpy"} <= needed
    assert not any(name.endswith("-dev") or "cuda" in name for name in needed)
