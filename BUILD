cc_library(
    name = "tenuto",
    visibility = ["//visibility:public"],
    deps = ["//lazy"],
)
