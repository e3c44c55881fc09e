# What only a GPU has. Other tests run on the GPU too: see `on_gpu` in tenuto_test.bzl.

load("//tests/support:tenuto_test.bzl", "tenuto_test")

tenuto_test(
    name = "kernels_test",
    size = "medium",
    default_device = "cuda",
)

tenuto_test(
    name = "devices_test",
    default_device = "cpu",
)
