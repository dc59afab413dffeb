# Builds and runs tpctrack on any x86-64 Linux, without root:
#   conda env create -f environment.yml && conda activate tpctrack && scripts/demo
name: tpctrack
channels:
  - conda-forge
  - nodefaults
dependencies:
  # To build.
  - binutils
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  - cli11
  - cppzmq
  - fmt
  - gtest
  - libboost-devel
  - libhwy
  - libprotobuf
  - libsystemd0
  - nlohmann_json
  - prometheus-cpp
  - spdlog >=1.12  # Older ones hold a second copy of fmt.
  - tomlplusplus
  - xxhash
  - zlib
  - zstd
  # To build the Python module, also with pip.
  - python
  - pip
  - pybind11
  - setuptools
  - wheel
  # To use it.
  - numpy
  - protobuf
  - python-xxhash
  - pyzmq
  - zstandard
  # For ROOT trees and Parquet.
  - pyarrow
  - uproot
