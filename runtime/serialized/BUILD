# Programs and weights in files.

load("//toolchain:rules.bzl", "cc_library")

package(default_visibility = [
    "//lazy:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "file_buffers",
    srcs = ["file_buffers.cc"],
    hdrs = ["file_buffers.h"],
    deps = [
        "//files:file",
        "//runtime",
        "//runtime/host:thread_pool",
        "@tenuto_deps//:absl",
    ],
)

cc_library(
    name = "stored_program",
    srcs = ["stored_program.cc"],
    hdrs = ["stored_program.h"],
    deps = [
        "//files:json",
        "//runtime:binding",
        "//runtime:program",
        "@tenuto_deps//:absl",
    ],
)

# It lacks Recompile, which the full library and `without_compiler` each define.
cc_library(
    name = "exported",
    srcs = [
        "exported_file.cc",
        "exported_function.cc",
        "signature.cc",
    ],
    hdrs = [
        "exported_file.h",
        "exported_function.h",
        "signature.h",
    ],
    deps = [
        ":file_buffers",
        ":stored_program",
        "//files:container",
        "//runtime",
        "//runtime/host:generator",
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
