# Matrix products: blocks, packing and threads around generated tiles.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//codegen/llvm/cpu:__subpackages__",
    "//runtime/cpu:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "matmul",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//runtime:device",
        "//runtime/cpu:kernel_abi",
        "//runtime/cpu:loaded_code",
        "//runtime/host:allocator",
        "//runtime/host:caches",
        "//runtime/host:thread_pool",
        "@tenuto_deps//:absl",
    ],
)
