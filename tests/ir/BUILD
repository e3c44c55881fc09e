cc_library(
    name = "graphs",
    testonly = True,
    srcs = ["graphs.cc"],
    hdrs = ["graphs.h"],
    deps = [
        "//ir:interpreter",
        "//ir:text",
        "@tenuto_deps//:gtest",
    ],
)

[cc_test(
    name = name,
    size = "small",
    srcs = [name + ".cc"],
    deps = deps + ["@tenuto_deps//:gtest"],
) for name, deps in {
    "canonicalize_test": [
        ":graphs",
        "//ir:resolve",
    ],
    "dtype_test": ["//ir:op_kind"],
    "element_ops_test": ["//ir:element_ops"],
    "interpreter_test": [":graphs"],
    "op_kind_test": ["//ir:graph"],
    "resolve_test": [
        ":graphs",
        "//ir:resolve",
    ],
    "shape_inference_test": [
        ":graphs",
        "//ir:shape_inference",
    ],
    "text_test": [":graphs"],
    "verifier_test": [
        ":graphs",
        "//ir:verifier",
    ],
}.items()]
