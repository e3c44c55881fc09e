# The matmul driver needs generated tiles, so its test is in //tests/codegen/llvm.

[
    cc_test(
        name = name + "_test",
        size = "small",
        srcs = [name + "_test.cc"],
        deps = deps + [
            "//include:base",
            "//runtime:" + name,
            "@tenuto_deps//:gtest",
        ],
    )
    for name, deps in {
        "buffer": [],
        "cgroups": ["//tests/support:scratch"],
        "isa": [],
        "selection": [
            "//ir:op_kind",
            "//runtime:thread_pool",
        ],
        "thread_pool": ["@tenuto_deps//:absl"],
    }.items()
]

cc_test(
    name = "generator_test",
    size = "small",
    srcs = ["generator_test.cc"],
    data = ["random_state_1.txt"],
    deps = [
        "//runtime:generator",
        "//tests/support:scratch",
    ],
)

cc_test(
    name = "small_library_test",
    size = "small",
    srcs = ["small_library_test.cc"],
    data = glob(["*.tenuto"]),
    deps = [
        "//:tenuto_runtime",
        "//tests/support:scratch",
    ],
)

exports_files(glob(["*.tenuto"]))
