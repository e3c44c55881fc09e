# Joins a schedule with its machine code.

load("//toolchain:rules.bzl", "cc_library", "sources")

cc_library(
    name = "driver",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//lazy:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//codegen:schedule",
        "//codegen/llvm:kernel_compiler",
        "//codegen/llvm:matmul_tiles",
        "//ir:text",
        "//runtime:stored_program",
    ],
)

sources()
