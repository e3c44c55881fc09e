load("//tests/support:tenuto_test.bzl", "tenuto_test")

cc_library(
    name = "samples",
    testonly = True,
    hdrs = ["samples.h"],
    deps = ["//tests/support"],
)

tenuto_test(name = "compiles_once_test")

tenuto_test(
    name = "compound_test",
    deps = [":samples"],
)

tenuto_test(
    name = "convolution_test",
    deps = [":samples"],
)

tenuto_test(name = "creation_test")

tenuto_test(name = "elementwise_test")

tenuto_test(name = "indexing_test")

tenuto_test(
    name = "layers_test",
    deps = [":samples"],
)

tenuto_test(name = "layout_test")

tenuto_test(name = "reductions_test")

tenuto_test(
    name = "scatters_test",
    deps = [":samples"],
)

tenuto_test(
    name = "searching_test",
    deps = [":samples"],
)
