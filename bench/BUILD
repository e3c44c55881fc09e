cc_binary(
    name = "bench",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["encoder.cc"],
    ),
    deps = [
        "//:tenuto",
        "//lazy:core",
        "//runtime:buffer",
        "//runtime:isa",
        "//runtime:thread_pool",
        "@tenuto_deps//:benchmark",
    ],
)

cc_binary(
    name = "encoder",
    srcs = ["encoder.cc"],
    deps = [
        "//:tenuto",
        "@tenuto_deps//:absl",
    ],
)
