load("//tests/support:tenuto_test.bzl", "tenuto_test")

tenuto_test(
    name = "derivatives_test",
    size = "medium",
)

tenuto_test(name = "backward_test")

tenuto_test(name = "optim_test")
