# The forms of ops that only PyTorch's ATen has, written on the op library. It links no PyTorch.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//python:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "aten",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//lazy/autograd",
        "//lazy/ops",
    ],
)
