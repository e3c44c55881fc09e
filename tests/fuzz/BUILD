load("//tests/support:tenuto_test.bzl", "tenuto_test")

tenuto_test(
    name = "random_programs_test",
    size = "medium",
    srcs = [
        "builder.cc",
        "builder.h",
        "check.cc",
        "check.h",
        "dice.h",
        "expressions.h",
        "generator.cc",
        "generator.h",
        "program.cc",
        "program.h",
        "random_programs_test.cc",
    ],
    deps = ["//ir:resolve"],
)

tenuto_test(name = "regression_test")
