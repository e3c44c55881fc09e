cc_binary(
    name = "tenuto-opt",
    srcs = ["tenuto_opt.cc"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//ir/passes:resolve",
        "//ir/text",
        "//lazy/debug:reports",
    ],
)
