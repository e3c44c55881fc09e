# What building, testing and linting need. ./run installs it.
channels:
  - conda-forge
dependencies:
  - bazel=7.7.1
  - benchmark=1.9.5
  - buildifier=8.5.1
  - clang-22=22.1.0  # for the headers that clang-tidy needs
  - clang-tools=22.1.0
  - dlpack=1.3
  - gtest=1.18.0
  - gxx_linux-64=14.4.0
  - huggingface_hub=1.32.0
  - libabseil=20260107.1
  - libz3=5.1.0
  - llvmdev=22.1.0
  - mypy=1.20.0
  - nanobind=2.12.0
  - nlohmann_json=3.12.0
  - patchelf=0.17.2
  - pcre2=10.47
  - python=3.13
  - ruff=0.16.9
  - sleef=3.9.0
  - sysroot_linux-64=2.28
