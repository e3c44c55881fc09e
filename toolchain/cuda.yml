# What the GPU back end is built and tested with: CUDA's headers, libdevice and ptxas. Their
# dependencies, which are the large libraries, are left out.
channels:
  - conda-forge
dependencies:
  - cuda-cccl_linux-64=13.0.85
  - cuda-crt-dev_linux-64=13.0.88
  - cuda-cudart-dev_linux-64=13.0.96
  - cuda-nvcc-tools=13.0.88
  - cuda-nvvm-tools=13.0.88
  - libcublas-dev=13.1.0.3
