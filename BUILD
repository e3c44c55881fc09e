exports_files(["README.md"])

cc_library(
    name = "tenuto",
    visibility = ["//visibility:public"],
    deps = ["//lazy"],
)
