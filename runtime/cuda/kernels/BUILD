# The GPU's kernels that depend on no program. They are compiled to PTX with the library.

load("//toolchain:gpu_code.bzl", "gpu_code")
load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//runtime/cuda:__pkg__",
    "//tests:__subpackages__",
])

ATTENTION_VARIANTS = [
    ("F16", 64),
    ("F16", 128),
    ("Bf16", 64),
    ("Bf16", 128),
    ("F32", 64),
    ("F64", 32),
]

# Each string of code.h, with its source and flags.
CODE = {
    "kCompaction": ["compaction.cu"],
    "kCopy": ["copy.cu"],
    "kFactorComplex": [
        "factor.cu",
        "-DTENUTO_NUMBER=Complex",
    ],
    "kFactorReal": [
        "factor.cu",
        "-DTENUTO_NUMBER=double",
    ],
    "kFft": ["fft.cu"],
    "kSort": ["sort.cu"],
} | {
    "k%s%sx%d" % (name, element, width): [
        source,
        "-DTENUTO_ELEMENT=" + element,
        "-DTENUTO_WIDTH=%d" % width,
    ]
    for name, source in [
        ("Attention", "attention.cu"),
        ("AttentionBackward", "attention_backward.cu"),
    ]
    for element, width in ATTENTION_VARIANTS
}

[
    gpu_code(
        name = name,
        # What a lambda captures stays in registers only if it is inlined.
        flags = ["-S -mllvm -inline-threshold=100000"] + arguments[1:],
        headers = glob(["*.h"]) + [
            "//numerics:functions.h",
            "//runtime/cuda:kernel_abi.h",
        ],
        source = arguments[0],
    )
    for name, arguments in CODE.items()
]

cc_library(
    name = "kernels",
    srcs = CODE.keys(),
    hdrs = [
        "arguments.h",
        "code.h",
    ],
    deps = ["//runtime/cuda:kernel_abi"],
)

filegroup(
    name = "embedded",
    srcs = CODE.keys(),
)
