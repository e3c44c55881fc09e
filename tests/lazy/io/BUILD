load("//tests/support:tenuto_test.bzl", "tenuto_test")

tenuto_test(
    name = "checkpoint_test",
    linkopts = ["-Wl,--wrap=write,--wrap=rename,--wrap=link,--wrap=unlink,--wrap=fdatasync"],
)

tenuto_test(name = "export_test")

tenuto_test(name = "io_test")

tenuto_test(
    name = "gguf_test",
    deps = ["//tests/support:gguf_sample"],
)

tenuto_test(name = "trace_test")
