load("//tests/support:tenuto_test.bzl", "tenuto_test")

cc_library(
    name = "samples",
    testonly = True,
    hdrs = ["samples.h"],
    visibility = [":__subpackages__"],
    deps = [
        "//tests/support",
        "//tests/support:guarded_buffers",
    ],
)

tenuto_test(name = "compiles_once_test")

tenuto_test(
    name = "compound_test",
    deps = [":samples"],
)

tenuto_test(
    name = "creation_test",
    deps = ["//tests/support:guarded_buffers"],
)

tenuto_test(
    name = "elementwise_test",
    deps = ["//tests/support:guarded_buffers"],
)

tenuto_test(
    name = "indexing_test",
    deps = ["//tests/support:guarded_buffers"],
)

tenuto_test(
    name = "layout_test",
    deps = ["//tests/support:guarded_buffers"],
)

tenuto_test(
    name = "reductions_test",
    deps = ["//tests/support:guarded_buffers"],
)

tenuto_test(
    name = "scatters_test",
    deps = [":samples"],
)

tenuto_test(
    name = "searching_test",
    deps = [":samples"],
)
