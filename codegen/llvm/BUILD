# The only code that includes LLVM.

load("//toolchain:rules.bzl", "cc_library", "sources")

package(default_visibility = [
    "//bench:__subpackages__",
    "//codegen:__subpackages__",
    "//lazy:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "jit",
    srcs = [
        "jit.cc",
        "jit_image.cc",
        "jit_image.h",
        "jit_perf_map.cc",
        "jit_perf_map.h",
    ],
    hdrs = ["jit.h"],
    linkopts = ["-pthread"],
    deps = [
        "//base:locks",
        "//base:settings",
        "//include:base",
        "//runtime:code_image",
        "//runtime:isa",
        "@tenuto_deps//:llvm",
    ],
)

cc_library(
    name = "elementwise",
    srcs = [
        "elementwise.cc",
        "elementwise_casts.cc",
        "elementwise_casts.h",
        "math.cc",
        "math_lanes.cc",
        "math_random.cc",
        "math_random.h",
    ],
    hdrs = [
        "elementwise.h",
        "math.h",
        "math_lanes.h",
    ],
    deps = [
        "//include:base",
        "//ir:op_kind",
        "//runtime:code_image",
        "//runtime:isa",
        "@tenuto_deps//:llvm",
    ],
)

cc_library(
    name = "matmul_tiles",
    srcs = ["matmul_tiles.cc"],
    hdrs = ["matmul_tiles.h"],
    deps = [
        ":elementwise",
        ":jit",
        "//include:base",
        "//ir:op_kind",
        "//runtime:isa",
        "//runtime:matmul",
        "//runtime:thread_pool",
        "@tenuto_deps//:llvm",
    ],
)

cc_library(
    name = "kernel_compiler",
    srcs = glob(
        ["kernel_*"],
        exclude = ["kernel_compiler.h"],
    ),
    hdrs = ["kernel_compiler.h"],
    deps = [
        ":elementwise",
        ":jit",
        "//codegen:kernel",
        "@tenuto_deps//:llvm",
    ],
)

sources()

cc_library(
    name = "source_line",
    srcs = ["source_line.cc"],
    hdrs = ["source_line.h"],
    linkopts = ["-ldl"],
    deps = ["@tenuto_deps//:llvm"],
)
