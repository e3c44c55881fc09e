cc_binary(
    name = "first_steps",
    srcs = ["first_steps.cc"],
    copts = ["-std=c++20"],
    deps = ["@tenuto"],
)
