package(default_visibility = ["//tests:__subpackages__"])

exports_files(["first_steps.cc"])

cc_binary(
    name = "demo",
    srcs = ["demo.cc"],
    deps = ["//:tenuto"],
)

cc_binary(
    name = "first_steps",
    srcs = ["first_steps.cc"],
    deps = ["//:tenuto"],
)
