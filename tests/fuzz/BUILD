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
        "outcome.cc",
        "outcome.h",
        "program.cc",
    ],
    hdrs = [
        "check.h",
        "generator.h",
        "program.h",
    ],
    deps = [
        "//ir:resolve",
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

tenuto_test(
    name = "random_programs_test",
    size = "medium",
    deps = [":programs"],
)

tenuto_test(name = "regression_test")

# It needs Clang.
cc_binary(
    name = "parsers",
    testonly = True,
    srcs = ["parsers.cc"],
    linkopts = ["-fsanitize=fuzzer"],
    tags = ["manual"],
    deps = [
        "//lazy",
        "//tests/support:scratch",
    ],
)
