# The op library: every public op, written on the primitives of ir/ops.def.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//aten:__subpackages__",
    "//lazy:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "ops",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    deps = [
        "//lazy:core",
        "//numerics",
        "@tenuto_deps//:absl",
    ],
    alwayslink = True,
)
