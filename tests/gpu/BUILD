# What only a GPU has. Other tests run on the GPU too: see `on_gpu` in tenuto_test.bzl.

load("//tests/python:pytest_test.bzl", "pytest_test")
load("//tests/support:tenuto_test.bzl", "SIMULATOR", "SIMULATOR_ENV", "tenuto_test")

tenuto_test(
    name = "kernels_test",
    size = "medium",
    default_device = "cuda",
)

tenuto_test(
    name = "devices_test",
    default_device = "cpu",
)

pytest_test(
    name = "python_test",
    size = "medium",
    srcs = glob(["*_test.py"]),
    data = SIMULATOR + [
        "conftest.py",
        "simulated.py",
        "//bench/gpu:workloads.py",
        "//runtime/cuda/kernels:embedded",
        "@tenuto_deps//:ptxas",
    ],
    env = SIMULATOR_ENV,
)
