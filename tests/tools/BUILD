sh_test(
    name = "tenuto_opt_test",
    size = "small",
    srcs = ["tenuto_opt_test.sh"],
    data = ["//tools:tenuto-opt"],
)
