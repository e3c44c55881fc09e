package(default_visibility = [
    "//bench:__pkg__",
    "//codegen:__subpackages__",
    "//lazy:__pkg__",
    "//tests:__subpackages__",
])

cc_library(
    name = "kernel",
    srcs = ["kernel.cc"],
    hdrs = ["kernel.h"],
    deps = [
        "//ir:graph",
        "//runtime:executor",
    ],
)

# From a canonical graph to kernels and launches, for no target in particular.
cc_library(
    name = "schedule",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "compile.*",
            "kernel.*",
            "narrow_loops.h",
            "schedule.h",
            "specialise.*",
        ],
    ),
    hdrs = [
        "narrow_loops.h",
        "schedule.h",
    ],
    deps = [
        ":kernel",
        "//ir:canonicalize",
    ],
)

cc_library(
    name = "compile",
    srcs = [
        "compile.cc",
        "specialise.cc",
    ],
    hdrs = [
        "compile.h",
        "specialise.h",
    ],
    deps = [
        ":schedule",
        "//codegen/llvm:kernel_compiler",
        "//codegen/llvm:matmul_tiles",
    ],
)
