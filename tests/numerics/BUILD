load("//tests/support:rules.bzl", "cc_test")

cc_test(
    name = "vector_loops_test",
    size = "small",
    srcs = ["vector_loops_test.cc"],
    deps = [
        "//numerics",
        "@tenuto_deps//:gtest",
    ],
)
