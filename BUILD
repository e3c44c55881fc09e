exports_files([
    "LICENSE",
    "README.md",
])

cc_library(
    name = "tenuto",
    visibility = ["//visibility:public"],
    deps = ["//lazy"],
)

# Only tenuto/runtime.h, with no compiler.
cc_library(
    name = "tenuto_runtime",
    visibility = ["//visibility:public"],
    deps = ["//runtime/serialized:without_compiler"],
)

filegroup(
    name = "docs",
    srcs = glob(["docs/*.md"]),
    visibility = ["//tests:__subpackages__"],
)
