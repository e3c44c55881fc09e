load("//toolchain:rules.bzl", "cc_library")

cc_library(
    name = "locks",
    srcs = ["locks.cc"],
    hdrs = ["locks.h"],
    linkopts = ["-pthread"],
    visibility = ["//:__subpackages__"],
)

cc_library(
    name = "settings",
    srcs = ["settings.cc"],
    hdrs = ["settings.h"],
    implementation_deps = [
        "//include:base",
        "@tenuto_deps//:absl",
    ],
    visibility = ["//:__subpackages__"],
)
