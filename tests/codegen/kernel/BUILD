load("//tests/support:tenuto_test.bzl", "tenuto_test")

tenuto_test(name = "fast_paths_test")

tenuto_test(
    name = "loops_test",
    on_gpu = True,
    deps = ["//tests/support:guarded_buffers"],
)

tenuto_test(
    name = "narrow_products_test",
    on_gpu = True,
    deps = ["//tests/support:guarded_buffers"],
)

tenuto_test(name = "long_rows_test")

tenuto_test(
    name = "memory_order_test",
    size = "medium",
    deps = ["//tests/support:guarded_buffers"],
)
