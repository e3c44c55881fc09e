load("//toolchain:rules.bzl", "cc_library", "sources")

cc_library(
    name = "symint",
    srcs = [
        "compare.cc",
        "expr.cc",
        "interned.cc",
        "interned.h",
        "parse.cc",
        "polynomial.cc",
        "polynomial.h",
        "print.cc",
        "prover.cc",
        "prover.h",
        "range.cc",
        "range.h",
        "rewrite.cc",
        "rules.cc",
        "simplifier.cc",
        "simplifier.h",
        "tape.cc",
    ],
    hdrs = [
        "arithmetic.h",
        "compare.h",
        "expr.h",
        "parse.h",
        "rewrite.h",
        "rules.h",
        "tape.h",
    ],
    linkopts = ["-pthread"],
    visibility = [
        "//bench:__pkg__",
        "//codegen:__subpackages__",
        "//ir:__subpackages__",
        "//lazy:__subpackages__",
        "//runtime:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//base:locks",
        "//include:base",
        "@tenuto_deps//:absl",
    ],
)

sources()
