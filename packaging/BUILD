# The shared libraries that `./run install` ships.

load("//toolchain:rules.bzl", "cc_library")

cc_library(
    name = "older_libstdcxx",
    srcs = ["older_libstdcxx.cc"],
    visibility = [
        "//python:__pkg__",
        "//tests/cuda_sim:__pkg__",
    ],
    alwayslink = True,
)

[
    cc_binary(
        name = "lib%s.so" % name,
        additional_linker_inputs = ["exports.map"],
        linkopts = [
            "-Wl,--version-script=$(location exports.map)",
            "-Wl,-soname,lib%s.so.0" % name,
            "-Wl,--gc-sections",
            "-Wl,--no-undefined",
        ],
        linkshared = True,
        visibility = ["//tests/api:__pkg__"],
        deps = [
            ":older_libstdcxx",
            "//:" + name,
        ],
    )
    for name in [
        "tenuto",
        "tenuto_runtime",
    ]
]
