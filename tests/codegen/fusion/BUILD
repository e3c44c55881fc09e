load("//tests/support:tenuto_test.bzl", "tenuto_test")

tenuto_test(name = "fusion_test")
