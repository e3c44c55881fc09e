# Which nodes are stored, and which of those share a kernel.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//codegen:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "fusion",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//codegen:target",
        "//codegen/kernel",
        "//ir/passes:canonicalize",
    ],
)
