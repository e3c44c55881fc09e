# Tensors that record their ops.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//bench:__subpackages__",
    "//lazy:__subpackages__",
    "//tests:__subpackages__",
    "//tools:__subpackages__",
])

# Recording and evaluating are one library, since an op may force a read.
cc_library(
    name = "core",
    srcs = glob(["*.cc"]) + [
        "//lazy/eval:sources",
        "//lazy/tensor:sources",
    ],
    hdrs = [
        "//lazy/eval:headers",
        "//lazy/tensor:headers",
    ],
    deps = [
        "//base:settings",
        "//include:api",
        "//lazy/compile",
        "//lazy/debug:call_site",
        "//runtime",
        "//runtime/host:caches",
        "//runtime/host:generator",
        "//runtime/host:strided_copy",
        "//runtime/host:thread_pool",
    ],
    alwayslink = True,
)

cc_library(
    name = "lazy",
    visibility = ["//:__subpackages__"],
    deps = [
        ":core",
        "//lazy/autograd",
        "//lazy/debug",
        "//lazy/io",
        "//lazy/ops",
    ],
)
