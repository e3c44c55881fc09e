load("//toolchain:rules.bzl", "cc_library", "sources")

package(default_visibility = [
    "//bench:__subpackages__",
    "//codegen:__subpackages__",
    "//lazy:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "isa",
    srcs = ["isa.cc"],
    hdrs = ["isa.h"],
    implementation_deps = ["//base:settings"],
    deps = ["//include:base"],
)

cc_library(
    name = "cgroups",
    srcs = ["cgroups.cc"],
    hdrs = ["cgroups.h"],
    deps = ["@tenuto_deps//:absl"],
)

cc_library(
    name = "buffer",
    srcs = [
        "allocator.cc",
        "buffer.cc",
    ],
    hdrs = [
        "allocator.h",
        "buffer.h",
    ],
    implementation_deps = [":cgroups"],
    deps = [
        "//base:locks",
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
    name = "thread_pool",
    srcs = ["thread_pool.cc"],
    hdrs = ["thread_pool.h"],
    implementation_deps = [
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
    name = "file_buffers",
    srcs = ["file_buffers.cc"],
    hdrs = ["file_buffers.h"],
    deps = [
        ":buffer",
        ":thread_pool",
        "//files:file",
        "@tenuto_deps//:absl",
    ],
)

cc_library(
    name = "selection",
    srcs = [
        "selection_nonzero.cc",
        "selection_sort.cc",
    ],
    hdrs = ["selection.h"],
    # The loops that make sort keys rely on the vectoriser.
    copts = ["-O3"],
    deps = [
        ":buffer",
        ":thread_pool",
        "//include:base",
        "@tenuto_deps//:absl",
    ],
)

cc_library(
    name = "matmul",
    srcs = [
        "matmul.cc",
        "matmul_block.cc",
        "matmul_block.h",
        "matmul_packing.cc",
        "matmul_packing.h",
        "matrix.cc",
    ],
    hdrs = [
        "matmul.h",
        "matmul_tiles.h",
        "matrix.h",
        "partition.h",
    ],
    deps = [
        ":buffer",
        ":thread_pool",
        "@tenuto_deps//:absl",
    ],
)

cc_library(
    name = "executor",
    srcs = [
        "executor.cc",
        "launch.cc",
        "launch.h",
        "profiler.cc",
    ],
    hdrs = [
        "executor.h",
        "frame.h",
        "profiler.h",
        "program.h",
    ],
    deps = [
        ":buffer",
        ":isa",
        ":matmul",
        ":selection",
        ":thread_pool",
        "//include:base",
        "//ir:graph",
    ],
)

sources()

cc_library(
    name = "code_image",
    srcs = [
        "code_image.cc",
        "external_functions.cc",
    ],
    hdrs = [
        "code_image.h",
        "external_functions.h",
    ],
    textual_hdrs = ["math_library.def"],
    deps = [
        "//include:base",
        "@tenuto_deps//:absl",
        "@tenuto_deps//:sleef",
    ],
)

cc_library(
    name = "stored_program",
    srcs = [
        "binding.cc",
        "stored_program.cc",
    ],
    hdrs = [
        "binding.h",
        "stored_program.h",
    ],
    deps = [
        ":code_image",
        ":executor",
        "//files:json",
        "@tenuto_deps//:absl",
    ],
)

# It lacks Recompile, which the full library and `without_compiler` each define.
cc_library(
    name = "exported",
    srcs = [
        "exported_file.cc",
        "exported_function.cc",
    ],
    hdrs = [
        "exported_file.h",
        "exported_function.h",
    ],
    deps = [
        ":file_buffers",
        ":generator",
        ":stored_program",
        "//files:container",
    ],
    alwayslink = True,
)

cc_library(
    name = "without_compiler",
    srcs = ["no_compiler.cc"],
    visibility = ["//:__pkg__"],
    deps = [":exported"],
    alwayslink = True,
)
