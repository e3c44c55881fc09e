# Running a compiled program on a device. Nothing here needs the compiler.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//bench:__subpackages__",
    "//codegen:__subpackages__",
    "//lazy:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "program",
    srcs = [
        "buffer_lives.cc",
        "machine_code.cc",
    ],
    hdrs = [
        "buffer_lives.h",
        "machine_code.h",
        "program.h",
    ],
    deps = ["//ir:graph"],
)

cc_library(
    name = "binding",
    srcs = ["binding.cc"],
    hdrs = ["binding.h"],
    deps = [":program"],
)

# The interface that each device implements.
cc_library(
    name = "device",
    srcs = ["buffer.cc"],
    hdrs = [
        "buffer.h",
        "device.h",
        "executor.h",
        "frame.h",
    ],
    deps = [
        ":program",
        "//runtime/host:allocator",
        "@tenuto_deps//:absl",
    ],
)

cc_library(
    name = "executor",
    srcs = [
        "executor.cc",
        "frame_memory.cc",
    ],
    hdrs = [
        "frame_memory.h",
        "interrupts.h",
    ],
    deps = [
        ":device",
        "//runtime/debug:profiler",
        "//runtime/host:thread_pool",
    ],
)

cc_library(
    name = "runtime",
    srcs = ["devices.cc"],
    hdrs = ["devices.h"],
    implementation_deps = ["//runtime/cpu"],
    deps = [
        ":binding",
        ":executor",
    ],
)

cc_library(
    name = "all_devices",
    srcs = ["default_device.cc"],
    deps = [
        ":runtime",
        "//base:settings",
        "//runtime/cuda",
    ],
)
