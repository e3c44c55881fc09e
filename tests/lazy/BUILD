load("//tests/support:tenuto_test.bzl", "tenuto_test")

tenuto_test(name = "settings_test")

tenuto_test(
    name = "faults_test",
    linkopts = ["-Wl,--wrap=aligned_alloc,--wrap=_Znwm"],
)
