load("//tests/support:tenuto_test.bzl", "tenuto_test")

tenuto_test(
    name = "semantics_test",
    srcs = [
        "arithmetic_test.cc",
        "rules_test.cc",
    ],
    on_gpu = True,
    deps = [
        ":lanes",
        "//runtime/cpu:isa",
        "//tests/support:guarded_buffers",
    ],
)

cc_library(
    name = "lanes",
    testonly = True,
    hdrs = ["lanes.h"],
    deps = ["//tests/support"],
)
