# The half of the PyTorch device that is the same for every release of PyTorch.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//python:__subpackages__",
    "//tests:__subpackages__",
])

# What python/device may call. tenuto/_C.so exports it.
INTERFACE = [
    "generator.h",
    "interrupted.h",
    "memory.h",
    "op.h",
    "strided.h",
]

cc_library(
    name = "interface",
    hdrs = INTERFACE,
    deps = ["//include:base"],
)

cc_library(
    name = "device",
    srcs = glob(["*.cc"]),
    hdrs = glob(
        ["*.h"],
        exclude = INTERFACE,
    ),
    deps = [
        ":interface",
        "//aten",
        "//runtime/host:allocator",
        "//runtime/host:generator",
    ],
    alwayslink = True,
)
