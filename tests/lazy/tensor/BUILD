load("//tests/support:tenuto_test.bzl", "tenuto_test")

tenuto_test(
    name = "dtype_views_test",
    on_gpu = True,
)

tenuto_test(name = "open_views_test")

tenuto_test(name = "shared_memory_test")

tenuto_test(name = "size_nodes_test")

tenuto_test(name = "storage_test")
