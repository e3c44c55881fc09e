# Training a small transformer, on the public API alone.

cc_binary(
    name = "train",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = ["//tests/examples:__pkg__"],
    deps = [
        "//:tenuto",
        "@tenuto_deps//:absl",
    ],
)
