"""The checks of the source's layout can fail. Each test gives them a small tree of its own."""

import subprocess

import pytest
from conftest import ROOT


def write_tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def run(script, *arguments):
    done = subprocess.run([ROOT / "scripts" / script, *arguments], capture_output=True, text=True)
    return done.returncode, done.stderr


def including(*headers):
    return "".join(f'#include "{header}"\n' for header in headers)


def test_includes_that_point_down_pass(tmp_path):
    write_tree(tmp_path, {
        "tracker/stages/merger/a.hpp": including("tracker/stages/a.hpp", "tracker/stages/slice/a.hpp", "vector"),
        "tracker/backends/cpu/a.hpp": including("tracker/backends/a.hpp", "tracker/backends/cpu/b.hpp"),
        "gpu/opencl/a.clcpp": including("gpu/device/a.hpp", "tracker/api/a.hpp", "generated.inc"),
        "component/cli/a.cpp": including("component/farm/a.hpp", "zmq.hpp", "google/protobuf/arena.h"),
        "tests/gpu/a.cpp": including("component/cli/a.hpp", "tests/tracker/a.hpp"),
    })
    assert run("check-includes", tmp_path) == (0, "")


@pytest.mark.parametrize("name, text, cause", [
    ("tracker/math/a.hpp", including("tracker/records/a.hpp"), "tracker/records does not come before tracker/math"),
    ("tracker/stages/a.hpp", including("tracker/stages/fit/a.hpp"), "does not come before"),
    ("tracker/stages/fit/a.hpp", "  #  include <tracker/stages/slice/a.hpp>", "does not come before"),
    ("tracker/stages/merger/a.hpp", including("tracker/stages/kernels.hpp"), "does not come before"),
    ("tracker/api/a.cpp", including("gpu/device/a.hpp"), "does not come before"),
    ("gpu/opencl/a.cpp", including("gpu/cuda/a.hpp"), "does not come before"),
    ("gpu/cuda/a.cu", including("component/text/a.hpp"), "does not come before"),
    ("component/storage/a.cpp", including("component/pages/a.hpp"), "does not come before"),
    ("component/cli/a.cpp", including("tests/component/a.hpp"), "does not come before"),
    ("component/text/a.cpp", including("../cli/a.hpp"), "name it from the root"),
    ("component/extra/a.cpp", "", "not in the layers"),
    ("tracker/api/a.cpp", "#include <zmq.hpp>", "know nothing of ZeroMQ or Protobuf"),
    ("tracker/api/a.cpp", "#include <google/protobuf/arena.h>", "know nothing of ZeroMQ or Protobuf"),
    ("gpu/device/a.cpp", including("tpctrack/v1/event.pb.h"), "know nothing of ZeroMQ or Protobuf"),
    ("component/cli/a.cpp", "#include <fmt/core.h>", "include fmt/format.h"),
    ("tests/fuzz/a.cpp", "using Wire = google::protobuf::internal::WireFormatLite;", "internal namespace"),
])
def test_an_include_that_breaks_a_rule_is_named(tmp_path, name, text, cause):
    write_tree(tmp_path, {name: text})
    status, errors = run("check-includes", tmp_path)
    assert status == 1 and errors.startswith(f"{name}:") and cause in errors


def test_a_file_that_compiles_only_in_a_unity_build_is_named(tmp_path):
    write_tree(tmp_path, {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.25)\nproject(small CXX)\ninclude_directories(.)\n"
                          "add_library(small code/first.cpp code/second.cpp)\n",
        "code/base.hpp": "#pragma once\nstruct Base {};\n",
        "code/user.hpp": "#pragma once\nstruct User : Base {};\n",
        "code/first.cpp": including("code/base.hpp", "code/user.hpp"),
        "code/second.cpp": "Base base;\n",
    })
    options = ["-G", "Ninja", "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    subprocess.run(["cmake", "-S", tmp_path, "-B", tmp_path / "build", *options], check=True)
    subprocess.run(["cmake", "--build", tmp_path / "build"], check=True)
    status, errors = run("check-standalone", "--root", tmp_path)
    named = [line.split()[0] for line in errors.splitlines() if line.endswith("does not compile on its own:")]
    assert status == 1 and named == [f"{tmp_path}/code/second.cpp", f"{tmp_path}/code/user.hpp"]

    for name in "code/second.cpp", "code/user.hpp":
        write_tree(tmp_path, {name: including("code/base.hpp") + (tmp_path / name).read_text()})
    assert run("check-standalone", "--root", tmp_path) == (0, "")
