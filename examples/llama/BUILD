# Text generation with the Llama family, on the public API alone.

package(default_visibility = ["//tests/examples:__pkg__"])

cc_binary(
    name = "llama",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    deps = [
        "//:tenuto",
        "//examples/text:generation",
        "//examples/text:hub",
        "//examples/text:input_file",
        "//examples/text:report",
        "//examples/text/chat",
        "//examples/text/tokenizer",
        "@tenuto_deps//:absl",
        "@tenuto_deps//:json",
    ],
)
