load("//tests/python:pytest_test.bzl", "pytest_test")

cc_library(
    name = "model_folder",
    testonly = True,
    srcs = ["model_folder.cc"],
    hdrs = ["model_folder.h"],
    deps = [
        "//tests/support:scratch",
        "@tenuto_deps//:absl",
        "@tenuto_deps//:gtest",
    ],
)

cc_test(
    name = "config_test",
    size = "small",
    srcs = ["config_test.cc"],
    deps = [
        ":model_folder",
        "//examples/gpt2:config",
        "@tenuto_deps//:gtest",
    ],
)

cc_test(
    name = "hub_test",
    size = "small",
    srcs = ["hub_test.cc"],
    deps = [
        ":model_folder",
        "//examples/gpt2:hub",
        "@tenuto_deps//:gtest",
    ],
)

cc_test(
    name = "tokenizer_test",
    size = "small",
    srcs = ["tokenizer_test.cc"],
    deps = [
        ":model_folder",
        "//examples/gpt2/tokenizer",
        "@tenuto_deps//:absl",
        "@tenuto_deps//:gtest",
    ],
)

cc_test(
    name = "model_test",
    size = "small",
    srcs = [
        "model_test.cc",
        "reference_model.cc",
        "reference_model.h",
    ],
    deps = [
        ":model_folder",
        "//:tenuto",
        "//examples/gpt2:config",
        "//examples/gpt2:model",
        "@tenuto_deps//:absl",
        "@tenuto_deps//:gtest",
    ],
)

pytest_test(
    name = "transformers_test",
    size = "medium",
    srcs = ["transformers_test.py"],
    data = ["//examples/gpt2"],
)

sh_test(
    name = "readme_test",
    size = "small",
    srcs = ["readme_test.sh"],
    data = [
        "//:README.md",
        "//examples:demo",
        "//examples:first_steps",
        "//examples:first_steps.cc",
    ],
)

sh_test(
    name = "train_test",
    srcs = ["train_test.sh"],
    data = [
        "//:LICENSE",
        "//examples/train",
    ],
)
