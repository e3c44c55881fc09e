# What the Python package is tested with, and PyTorch, the reference for answers and speed.
# PyTorch pins another Abseil than Bazel does, so this is an environment of its own.
channels:
  - conda-forge
dependencies:
  - accelerate=1.13.0
  - peft=0.18.1
  - pytest=9.1.1
  - python=3.13
  - pytorch-cpu=2.14.1
  - transformers=5.9.0
  - pip
  - pip:
      - expecttest==0.3.0  # PyTorch's op database imports it
      - gguf==0.19.0  # the reference for that format
