load("//tests/support:tenuto_test.bzl", "tenuto_test")

tenuto_test(name = "cache_test")

tenuto_test(name = "errors_test")

tenuto_test(name = "function_test")

tenuto_test(name = "long_graph_test")

tenuto_test(name = "open_views_test")

tenuto_test(name = "shared_memory_test")

tenuto_test(name = "size_nodes_test")

tenuto_test(name = "storage_test")

tenuto_test(name = "profile_test")

tenuto_test(
    name = "debug_test",
    copts = ["-g1"],
)

tenuto_test(name = "disk_cache_test")

tenuto_test(name = "settings_test")

tenuto_test(name = "export_test")

tenuto_test(name = "io_test")

tenuto_test(
    name = "checkpoint_test",
    linkopts = ["-Wl,--wrap=write,--wrap=rename,--wrap=link,--wrap=unlink,--wrap=fdatasync"],
)

tenuto_test(
    name = "faults_test",
    linkopts = ["-Wl,--wrap=aligned_alloc,--wrap=_Znwm"],
)
