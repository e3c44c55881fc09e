# The only code that includes LLVM.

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
        "jit_perf_map.cc",
        "jit_perf_map.h",
        "jit_symbols.cc",
        "jit_symbols.h",
    ],
    hdrs = ["jit.h"],
    linkopts = ["-pthread"],
    textual_hdrs = ["math_library.def"],
    deps = [
        "//include:base",
        "//runtime:isa",
        "@tenuto_deps//:llvm",
        "@tenuto_deps//:sleef",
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
    textual_hdrs = ["math_library.def"],
    deps = [
        "//include:base",
        "//ir:op_kind",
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
