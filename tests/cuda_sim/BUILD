# A simulated CUDA driver and cuBLAS, so that the GPU's tests run on any machine. See README.md.

package(default_visibility = [
    "//bench:__subpackages__",
    "//tests:__subpackages__",
])

# The interpreter leans on the arithmetic flags: it wraps, and it sets roundings.
COPTS = [
    "-fno-semantic-interposition",
    "-frounding-math",
    "-fwrapv",
]

cc_library(
    name = "counters",
    hdrs = ["cuda_sim.h"],
)

cc_library(
    name = "headers",
    hdrs = glob([
        "driver/*.h",
        "ptx/*.h",
    ]),
    includes = ["."],
    deps = [
        ":counters",
        "@tenuto_deps//:cuda",
    ],
)

cc_binary(
    name = "libcuda.so.1",
    srcs = glob([
        "driver/*.cc",
        "ptx/*.cc",
    ]),
    copts = COPTS,
    linkopts = [
        "-pthread",
        "-Wl,-soname,libcuda.so.1,-Bsymbolic,-z,nodelete",
    ],
    linkshared = True,
    deps = [
        ":headers",
        "//packaging:older_libstdcxx",
    ],
)

cc_binary(
    name = "libcublas.so.13",
    srcs = [
        "cublas/cublas.cc",
        ":libcuda.so.1",
    ],
    copts = COPTS,
    linkopts = ["-Wl,-soname,libcublas.so.13"],
    linkshared = True,
    deps = [
        ":headers",
        "//packaging:older_libstdcxx",
    ],
)

filegroup(
    name = "cuda_sim",
    srcs = [
        ":libcublas.so.13",
        ":libcuda.so.1",
    ],
)

cc_binary(
    name = "ask",
    srcs = glob([
        "conformance/*.cc",
        "conformance/*.h",
    ]),
    linkopts = ["-pthread"],
    tags = ["manual"],
    deps = [":headers"],
)
