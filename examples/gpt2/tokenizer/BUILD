# GPT-2's byte-pair tokenizer.

package(default_visibility = [
    "//examples/gpt2:__pkg__",
    "//tests/examples:__pkg__",
])

cc_library(
    name = "tokenizer",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//examples/gpt2:input_file",
        "@tenuto_deps//:absl",
        "@tenuto_deps//:json",
        "@tenuto_deps//:pcre2",
    ],
)
