# The device for x86-64.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//bench:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "kernel_abi",
    hdrs = ["kernel_abi.h"],
    visibility = [
        "//codegen:__pkg__",
        "//codegen/llvm/cpu:__pkg__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
)

cc_library(
    name = "isa",
    srcs = ["isa.cc"],
    hdrs = ["isa.h"],
    implementation_deps = ["//base:settings"],
    deps = ["//include:base"],
)

cc_library(
    name = "loaded_code",
    srcs = [
        "external_functions.cc",
        "loaded_code.cc",
        "perf_map.cc",
    ],
    hdrs = [
        "external_functions.h",
        "loaded_code.h",
        "perf_map.h",
    ],
    textual_hdrs = ["math_library.def"],
    visibility = [
        "//codegen/llvm/cpu:__subpackages__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//base:settings",
        "//runtime:program",
        "@tenuto_deps//:absl",
        "@tenuto_deps//:sleef",
    ],
)

cc_library(
    name = "selection",
    srcs = [
        "nonzero.cc",
        "sort.cc",
    ],
    hdrs = ["selection.h"],
    # The loops that make sort keys rely on the vectoriser.
    copts = ["-O3"],
    deps = [
        "//ir:op_kind",
        "//runtime/host:allocator",
        "//runtime/host:thread_pool",
        "@tenuto_deps//:absl",
    ],
)

cc_library(
    name = "cpu",
    srcs = [
        "bound_call.cc",
        "chain.cc",
        "cpu_device.cc",
        "cpu_executable.cc",
        "launch.cc",
        "size_watcher.cc",
    ],
    hdrs = [
        "bound_call.h",
        "chain.h",
        "cpu_device.h",
        "cpu_executable.h",
        "size_watcher.h",
    ],
    deps = [
        ":isa",
        ":kernel_abi",
        ":loaded_code",
        ":selection",
        "//numerics",
        "//runtime:device",
        "//runtime/cpu/attention",
        "//runtime/cpu/matmul",
    ],
)
