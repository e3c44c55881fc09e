load("//tests/support:tenuto_test.bzl", "tenuto_test")

tenuto_test(
    name = "debug_test",
    copts = ["-g1"],
)

tenuto_test(name = "profile_test")
