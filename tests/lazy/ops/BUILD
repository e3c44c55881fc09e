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
    on_gpu = True,
    deps = [":samples"],
)

tenuto_test(
    name = "creation_test",
    on_gpu = True,
    deps = ["//tests/support:guarded_buffers"],
)

tenuto_test(
    name = "elementwise_test",
    on_gpu = True,
    deps = ["//tests/support:guarded_buffers"],
)

tenuto_test(
    name = "indexing_test",
    on_gpu = True,
    deps = ["//tests/support:guarded_buffers"],
)

tenuto_test(
    name = "layout_test",
    on_gpu = True,
    deps = ["//tests/support:guarded_buffers"],
)

tenuto_test(
    name = "reductions_test",
    on_gpu = True,
    deps = ["//tests/support:guarded_buffers"],
)

tenuto_test(
    name = "scatters_test",
    on_gpu = True,
    deps = [":samples"],
)

tenuto_test(
    name = "searching_test",
    on_gpu = True,
    deps = [":samples"],
)
