load("//toolchain:rules.bzl", "cc_library")

cc_library(
    name = "locks",
    srcs = ["locks.cc"],
    hdrs = ["locks.h"],
    linkopts = ["-pthread"],
    visibility = ["//:__subpackages__"],
)
