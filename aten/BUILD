# PyTorch's ops, written on the op library. Nothing here includes or links PyTorch.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//aten:__subpackages__",
    "//python:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "aten",
    srcs = glob([
        "forms/*.cc",
        "rows/*.cc",
        "table/*.cc",
    ]),
    hdrs = glob([
        "forms/*.h",
        "table/*.h",
    ]),
    deps = [
        "//lazy/autograd",
        "//lazy/ops",
    ],
)
