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
    components = ["--link-static", "--libs", "orcjit", "native", "symbolize"]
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
    eigen = environment(ctx, "eigen.yml") + "/include/eigen3/"
    for folder in ["Eigen", "unsupported"]:
        ctx.symlink(eigen + folder, "eigen/" + folder)
    build += _LIBRARY.format(name = "eigen", linkopts = [], static = [])
    ctx.file("BUILD", build)

prefix_repository = repository_rule(implementation = _prefix_repository)
