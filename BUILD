exports_files([
    "LICENSE",
    "README.md",
    "docs/pytorch_ops.md",
])

cc_library(
    name = "tenuto",
    visibility = ["//visibility:public"],
    deps = ["//lazy"],
)
