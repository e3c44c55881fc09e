# From the key of a recorded graph to an executable. It knows no Node, and takes no GraphLock.

load("//toolchain:build_id.bzl", "build_id")
load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//lazy:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "compile",
    srcs = glob(["*.cc"]) + [":build_id"],
    hdrs = glob(["*.h"]),
    deps = [
        "//base:settings",
        "//codegen",
        "//files:container",
        "//ir/interpreter",
        "//ir/passes:resolve",
        "//lazy/debug:reports",
        "//runtime:all_devices",
        "//runtime/serialized:stored_program",
    ],
)

# All that turns a canonical graph into stored code, and all that this code calls.
build_id(
    name = "build_id",
    settings = [
        "//toolchain:build.yml",
        "//toolchain:cuda.yml",
        "//toolchain:gpu_code.bzl",
        "//toolchain:prefix.bzl",
        "//toolchain:rules.bzl",
    ],
    deps = [
        "//codegen",
        "//runtime:all_devices",
        "//runtime/serialized:stored_program",
    ],
)
