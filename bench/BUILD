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
        "//runtime/cpu:isa",
        "//runtime/host:allocator",
        "//runtime/host:thread_pool",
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
