load("//tests/python:pytest_test.bzl", "pytest_test")
load("//tests/support:tenuto_test.bzl", "tenuto_test")

cc_library(
    name = "programs",
    testonly = True,
    srcs = [
        "builder.cc",
        "builder.h",
        "check.cc",
        "dice.h",
        "expressions.h",
        "generator.cc",
        "memory_budget.cc",
        "outcome.cc",
        "outcome.h",
        "program.cc",
    ],
    hdrs = [
        "check.h",
        "generator.h",
        "memory_budget.h",
        "program.h",
    ],
    deps = [
        "//ir/passes:resolve",
        "//tests/support",
        "//tests/support:guarded_buffers",
        "//tests/support:scratch",
    ],
)

cc_binary(
    name = "hunt",
    testonly = True,
    srcs = ["hunt.cc"],
    deps = [":programs"],
)

cc_binary(
    name = "print_steps",
    testonly = True,
    srcs = ["print_steps.cc"],
    deps = [
        ":programs",
        "//tests/support",
    ],
)

pytest_test(
    name = "steps_in_pytorch_test",
    srcs = ["steps_in_pytorch_test.py"],
    data = [
        "cpp_in_pytorch.py",
        "steps_in_pytorch.py",
        ":print_steps",
    ],
)

tenuto_test(
    name = "random_programs_test",
    size = "medium",
    deps = [":programs"],
)

tenuto_test(
    name = "regression_test",
    on_gpu = True,
)

# It needs Clang.
cc_binary(
    name = "parsers",
    testonly = True,
    srcs = ["parsers.cc"],
    linkopts = ["-fsanitize=fuzzer"],
    tags = ["manual"],
    deps = [
        "//lazy",
        "//tests/support:gguf_sample",
        "//tests/support:scratch",
    ],
)

tenuto_test(
    name = "memory_plans_test",
    deps = [":programs"],
)
