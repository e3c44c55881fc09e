cc_binary(
    name = "bench",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    deps = [
        "//:tenuto",
        "//runtime:isa",
        "//runtime:thread_pool",
        "@tenuto_deps//:benchmark",
    ],
)
