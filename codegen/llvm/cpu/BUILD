# The back end for x86-64.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//codegen:__pkg__",
    "//tests:__subpackages__",
])

cc_library(
    name = "cpu",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    precompiled = "//codegen/llvm:llvm_headers",
    deps = [
        "//codegen/kernel:transforms",
        "//codegen/llvm:back_end",
        "//codegen/llvm:code_generator",
        "//codegen/llvm:stages",
        "//runtime/cpu:kernel_abi",
        "//runtime/cpu:loaded_code",
        "//runtime/cpu/attention:row_functions",
        "//runtime/cpu/matmul",
        "//runtime/host:caches",
    ],
)
