load("//tests/support:tenuto_test.bzl", "tenuto_test")

tenuto_test(name = "cache_test")

tenuto_test(name = "disk_cache_test")

genquery(
    name = "compiler_sources",
    expression = "filter('^//.*[.](cc|cu|h|def)$', kind('source file', deps(//codegen + //runtime:all_devices + //runtime/serialized:stored_program)))",
    opts = ["--noimplicit_deps"],
    scope = [
        "//codegen",
        "//runtime:all_devices",
        "//runtime/serialized:stored_program",
    ],
)

sh_test(
    name = "build_id_test",
    size = "small",
    srcs = ["build_id_test.sh"],
    data = [
        ":compiler_sources",
        "//lazy/compile:build_id",
    ],
)
