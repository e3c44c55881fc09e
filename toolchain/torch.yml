# PyTorch, the reference for answers and speed. It pins another Abseil than Bazel does, so it
# lives in an environment of its own.
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pytorch-cpu=2.14.1
  - transformers=5.9.0
