# The host's memory, threads and random generator, which every device needs.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//aten/device:__pkg__",
    "//bench:__subpackages__",
    "//codegen:__subpackages__",
    "//lazy:__subpackages__",
    "//runtime:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "caches",
    hdrs = ["caches.h"],
)

cc_library(
    name = "cgroups",
    srcs = ["cgroups.cc"],
    hdrs = ["cgroups.h"],
    deps = ["@tenuto_deps//:absl"],
)

cc_library(
    name = "allocator",
    srcs = [
        "allocator.cc",
        "page_heap.cc",
    ],
    hdrs = [
        "allocator.h",
        "page_heap.h",
    ],
    implementation_deps = [":cgroups"],
    deps = [
        "//base:locks",
        "//include:base",
        "@tenuto_deps//:absl",
    ],
)

cc_library(
    name = "thread_pool",
    srcs = ["thread_pool.cc"],
    hdrs = ["thread_pool.h"],
    implementation_deps = [
        ":caches",
        ":cgroups",
        "//base:settings",
    ],
    linkopts = ["-pthread"],
    deps = [
        "//include:base",
        "@tenuto_deps//:absl",
    ],
)

cc_library(
    name = "generator",
    srcs = ["generator.cc"],
    hdrs = ["generator.h"],
    deps = [
        "//base:locks",
        "//include:base",
    ],
    alwayslink = True,
)

cc_library(
    name = "strided_copy",
    srcs = ["strided_copy.cc"],
    hdrs = ["strided_copy.h"],
)
