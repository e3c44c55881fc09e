# NVIDIA's GPUs, through their driver and cuBLAS. Both are found at run time.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//codegen:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

exports_files(["kernel_abi.h"])

cc_library(
    name = "kernel_abi",
    hdrs = ["kernel_abi.h"],
)

cc_library(
    name = "cuda",
    srcs = glob(
        [
            "**/*.cc",
            "**/*.h",
        ],
        exclude = [
            "cuda_device.h",
            "kernel_abi.h",
        ],
    ),
    hdrs = ["cuda_device.h"],
    implementation_deps = [
        ":kernel_abi",
        "//base:locks",
        "//base:settings",
        "//numerics",
        "//runtime/cuda/kernels",
        "@tenuto_deps//:cuda",
    ],
    deps = ["//runtime:device"],
)
