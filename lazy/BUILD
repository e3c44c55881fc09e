package(default_visibility = [
    "//bench:__pkg__",
    "//lazy:__subpackages__",
    "//tests:__subpackages__",
])

# Recording, storage, the cache and running: everything but the ops.
cc_library(
    name = "core",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//codegen:compile",
        "//include:api",
        "//ir:interpreter",
        "//ir:resolve",
        "//ir:text",
        "//runtime:executor",
        "@tenuto_deps//:json",
    ],
)

cc_library(
    name = "lazy",
    visibility = ["//:__subpackages__"],
    deps = [
        ":core",
        "//lazy/autograd",
        "//lazy/ops",
    ],
)

alias(
    name = "inspect",
    actual = ":core",
)
