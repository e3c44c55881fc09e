load("//tests/support:tenuto_test.bzl", "tenuto_test")

tenuto_test(name = "compiles_once_test")

tenuto_test(name = "creation_test")

tenuto_test(name = "elementwise_test")

tenuto_test(name = "indexing_test")

tenuto_test(name = "layout_test")

tenuto_test(name = "reductions_test")
