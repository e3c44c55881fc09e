load("//tests/support:tenuto_test.bzl", "tenuto_test")

tenuto_test(name = "devices_test")

tenuto_test(name = "errors_test")

tenuto_test(name = "function_test")

tenuto_test(name = "long_graph_test")

tenuto_test(name = "callers_test")

tenuto_test(
    name = "loops_test",
    on_gpu = True,
)

tenuto_test(name = "memory_test")
