# Text generation with GPT-2, on the public API alone.

package(default_visibility = ["//tests/examples:__pkg__"])

cc_binary(
    name = "gpt2",
    srcs = ["gpt2_main.cc"],
    deps = [
        ":config",
        ":hub",
        ":model",
        "//:tenuto",
        "//examples/gpt2/tokenizer",
        "@tenuto_deps//:absl",
    ],
)

cc_library(
    name = "model",
    srcs = [
        "generate.cc",
        "model.cc",
        "token_choice.cc",
        "weights.cc",
    ],
    hdrs = [
        "generate.h",
        "model.h",
        "token_choice.h",
        "weights.h",
    ],
    deps = [
        ":config",
        "//:tenuto",
        "@tenuto_deps//:absl",
    ],
)

cc_library(
    name = "config",
    srcs = ["config.cc"],
    hdrs = ["config.h"],
    deps = [
        ":input_file",
        "@tenuto_deps//:absl",
        "@tenuto_deps//:json",
    ],
)

cc_library(
    name = "hub",
    srcs = ["hub.cc"],
    hdrs = ["hub.h"],
    deps = ["@tenuto_deps//:absl"],
)

cc_library(
    name = "input_file",
    srcs = ["input_file.cc"],
    hdrs = ["input_file.h"],
    visibility = [":__subpackages__"],
    deps = [
        "@tenuto_deps//:absl",
        "@tenuto_deps//:json",
    ],
)
