load("//tests/support:tenuto_test.bzl", "tenuto_test")

tenuto_test(
    name = "convolution_test",
    on_gpu = True,
    deps = ["//tests/lazy/ops:samples"],
)

tenuto_test(
    name = "layers_test",
    on_gpu = True,
    deps = ["//tests/lazy/ops:samples"],
)

tenuto_test(
    name = "losses_test",
    on_gpu = True,
    deps = ["//tests/support:guarded_buffers"],
)

tenuto_test(
    name = "attention_test",
    on_gpu = True,
    deps = ["//tests/support:guarded_buffers"],
)
