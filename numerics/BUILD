# FFTs and factorisations, which no compiler should generate. They know nothing of tensors.

load("//toolchain:rules.bzl", "cc_library")

exports_files(["functions.h"])

cc_library(
    name = "numerics",
    srcs = [
        "call.cc",
        "elimination.cc",
        "elimination.h",
        "exponential.cc",
        "exponential.h",
        "reflectors.cc",
        "reflectors.h",
        "svd.cc",
        "svd.h",
    ],
    hdrs = [
        "call.h",
        "functions.h",
    ],
    implementation_deps = [
        ":fft",
        ":over_eigen",
        "//include:base",
    ],
    visibility = [
        "//ir/interpreter:__pkg__",
        "//lazy/ops:__pkg__",
        "//runtime/cpu:__pkg__",
        "//runtime/cuda:__subpackages__",
        "//tests:__subpackages__",
    ],
)

cc_library(
    name = "fft",
    srcs = [
        "butterflies.cc",
        "butterflies.h",
        "fft.cc",
    ],
    hdrs = ["fft.h"],
    copts = ["-O3"],  # for its loops to become vectors
    implementation_deps = [
        ":over_eigen",
        "//include:base",
    ],
)

# Each of Eigen's solvers takes many seconds to compile, so only these files include it.
cc_library(
    name = "over_eigen",
    srcs = [
        "eigenvalues.cc",
        "matrix.cc",
    ],
    hdrs = [
        "eigenvalues.h",
        "matrix.h",
    ],
    implementation_deps = [
        "//include:base",
        "@tenuto_deps//:eigen",
    ],
    # The sizes of the caches would otherwise set the order of a product's sums.
    local_defines = ["EIGEN_NO_CPUID"],
)
