load("//tests/support:tenuto_test.bzl", "tenuto_test")

tenuto_test(
    name = "derivatives_test",
    size = "medium",
    on_gpu = True,
)

tenuto_test(
    name = "backward_test",
    on_gpu = True,
)

tenuto_test(
    name = "optim_test",
    on_gpu = True,
)
