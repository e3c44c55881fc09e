"""Offers the libraries in the toolchain's prefix as Bazel targets."""

load(":environment.bzl", "environment", "output_of")

# target: (entries under include/, libraries under lib/)
_PACKAGES = {
    "absl": (["absl"], ["absl_*"]),
    "benchmark": (["benchmark"], ["benchmark"]),
    "gtest": (["gmock", "gtest"], ["gmock", "gtest", "gtest_main"]),
    "icu": (["unicode"], ["icuuc"]),  # it comes with LLVM, through libxml2
    "json": (["nlohmann"], []),
    "llvm": (["llvm", "llvm-c"], ["LLVM"]),
    "pcre2": (["pcre2.h"], ["pcre2-8"]),
    "sleef": (["sleef.h"], ["sleef"]),
    "z3": (["z3*"], ["z3"]),
}

_LIBRARY = """
cc_library(
    name = "{name}",
    hdrs = glob(["{name}/**"]),
    includes = ["{name}"],
    linkopts = select({{":static_llvm": {static}, "//conditions:default": {linkopts}}}),
    visibility = ["//visibility:public"],
)
"""

# What is shipped holds the parts of LLVM that it needs, which is smaller but slower to link.
_STATIC_LLVM = """
config_setting(name = "static_llvm", define_values = {"llvm": "static"})
"""

# Clang for CUDA's dialect of C++, with none of CUDA's headers.
_GPU_COMPILER = """#!/bin/sh
exec {prefix}/bin/clang++-22 -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 \\
  --cuda-feature=+ptx70 -nocudainc -nocudalib --cuda-path={cuda} -Wno-unknown-cuda-version \\
  --target=x86_64-conda-linux-gnu --gcc-toolchain={prefix} \\
  --sysroot={prefix}/x86_64-conda-linux-gnu/sysroot -std=c++20 -O2 -ffp-contract=off -Wall -Wextra \\
  -Xclang -mlink-builtin-bitcode -Xclang {cuda}/nvvm/libdevice/libdevice.10.bc -I. "$@"
"""

def _matching(folder, pattern):
    stem, _, ending = pattern.partition("*")
    if stem == pattern:
        return [pattern]
    names = sorted([path.basename for path in folder.readdir()])
    return [name for name in names if name.startswith(stem) and name.endswith(ending)]

def _prefix_repository(ctx):
    prefix = environment(ctx, "build.yml")
    include, lib = ctx.path(prefix + "/include"), ctx.path(prefix + "/lib")
    search = ["-L%s" % lib, "-Wl,-rpath,%s" % lib, "-Wl,--as-needed"]
    components = ["--link-static", "--libs", "orcjit", "native", "nvptx", "linker", "symbolize"]
    static_llvm = output_of(ctx, prefix + "/bin/llvm-config", *components).split(" ")
    build = _STATIC_LLVM
    for name, (headers, libraries) in _PACKAGES.items():
        for header in [found for pattern in headers for found in _matching(include, pattern)]:
            ctx.symlink(include.get_child(header), name + "/" + header)
        files = [found for stem in libraries for found in _matching(lib, "lib%s.so" % stem)]
        linkopts = search + ["-l:" + file for file in files]
        static = search + static_llvm + ["-l:libz.so.1", "-l:libzstd.so.1", "-ldl", "-lrt"]
        build += _LIBRARY.format(
            name = name,
            linkopts = linkopts,
            static = static if name == "llvm" else linkopts,
        )
    cuda = environment(ctx, "cuda.yml")
    headers = ctx.path(cuda + "/targets/x86_64-linux/include")
    for header in headers.readdir():
        if header.basename != "cccl":
            ctx.symlink(header, "cuda/" + header.basename)
    build += _LIBRARY.format(name = "cuda", linkopts = ["-ldl"], static = ["-ldl"])
    ctx.symlink(cuda + "/bin/ptxas", "ptxas")
    ctx.symlink(cuda + "/nvvm/libdevice/libdevice.10.bc", "libdevice.bc")
    ctx.file("gpu_compiler", _GPU_COMPILER.format(prefix = prefix, cuda = cuda))
    build += 'exports_files(["gpu_compiler", "libdevice.bc", "ptxas"])'
    ctx.file("BUILD", build)

prefix_repository = repository_rule(implementation = _prefix_repository)
