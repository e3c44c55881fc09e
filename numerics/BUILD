# FFTs and factorisations, which no compiler should generate. They know nothing of tensors.

load("//toolchain:rules.bzl", "cc_library")

exports_files(["functions.h"])

cc_library(
    name = "numerics",
    srcs = [
        "butterflies.cc",
        "butterflies.h",
        "call.cc",
        "eigenvalues.cc",
        "eigenvalues.h",
        "elimination.cc",
        "elimination.h",
        "exponential.cc",
        "exponential.h",
        "fft.cc",
        "fft.h",
        "product.cc",
        "reflectors.cc",
        "reflectors.h",
        "rotations.cc",
        "rotations.h",
        "svd.cc",
        "svd.h",
        "tasks.cc",
    ],
    hdrs = [
        "call.h",
        "functions.h",
        "matrix.h",
        "product.h",
        "tasks.h",
    ],
    copts = ["-O3"],  # for plain loops to become vectors
    implementation_deps = ["//include:base"],
    visibility = [
        "//ir/interpreter:__pkg__",
        "//lazy/ops:__pkg__",
        "//runtime/cpu:__pkg__",
        "//runtime/cuda:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":vector_loops",
        "@tenuto_deps//:absl",
    ],
)

cc_library(
    name = "vector_loops",
    srcs = ["vector_loops.cc"],
    hdrs = ["vector_loops.h"],
    copts = ["-ffp-contract=fast"],
)
