_VERIFY = {"TENUTO_VERIFY": "1"}

cc_test(
    name = "matmul_test",
    size = "small",
    srcs = ["matmul_test.cc"],
    env = _VERIFY,
    deps = [
        "//codegen/llvm:matmul_tiles",
        "//include:base",
        "//ir:op_kind",
        "//runtime:buffer",
        "//runtime:isa",
        "//runtime:matmul",
        "//tests/support:guarded_buffers",
        "@tenuto_deps//:gtest",
    ],
)

cc_library(
    name = "primitive_runner",
    testonly = True,
    srcs = ["primitive_runner.cc"],
    hdrs = ["primitive_runner.h"],
    deps = [
        "//codegen/llvm:elementwise",
        "//codegen/llvm:jit",
        "//ir:op_kind",
        "//runtime:isa",
        "@tenuto_deps//:llvm",
    ],
)

cc_test(
    name = "elementwise_test",
    srcs = ["elementwise_test.cc"],
    env = _VERIFY,
    deps = [
        ":primitive_runner",
        "//ir:element_ops",
        "//ir:op_kind",
        "//runtime:isa",
        "@tenuto_deps//:gtest",
    ],
)

cc_test(
    name = "math_test",
    size = "small",
    srcs = ["math_test.cc"],
    env = _VERIFY,
    deps = [
        ":primitive_runner",
        "//ir:op_kind",
        "//runtime:isa",
        "@tenuto_deps//:gtest",
    ],
)

cc_test(
    name = "jit_test",
    size = "small",
    srcs = ["jit_test.cc"],
    env = _VERIFY,
    deps = [
        "//codegen/llvm:jit",
        "//include:base",
        "//runtime:isa",
        "@tenuto_deps//:gtest",
        "@tenuto_deps//:llvm",
    ],
)
