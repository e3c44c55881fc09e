"""Offers the libraries in the toolchain's prefix as Bazel targets."""

# target: (entries under include/, libraries under lib/)
_PACKAGES = {
    "absl": (["absl"], ["absl_*"]),
    "benchmark": (["benchmark"], ["benchmark"]),
    "gtest": (["gmock", "gtest"], ["gmock", "gtest", "gtest_main"]),
    "json": (["nlohmann"], []),
    "llvm": (["llvm", "llvm-c"], ["LLVM"]),
    "pcre2": (["pcre2.h"], ["pcre2-8"]),
    "sleef": (["sleef.h"], ["sleef"]),
}

_LIBRARY = """
cc_library(
    name = "{name}",
    hdrs = glob(["{name}/**"]),
    includes = ["{name}"],
    linkopts = {linkopts},
    visibility = ["//visibility:public"],
)
"""

def _expand(library, files):
    if not library.endswith("*"):
        return [library]
    stem = "lib" + library[:-1]
    return [file[3:-3] for file in files if file.startswith(stem) and file.endswith(".so")]

def _prefix_repository(ctx):
    prefix = ctx.getenv("TENUTO_PREFIX")
    if not prefix:
        fail("TENUTO_PREFIX is not set. Start Bazel with `./run bazel`.")
    lib = prefix + "/lib"
    files = sorted([path.basename for path in ctx.path(lib).readdir()])
    build = ""
    for name, (headers, libraries) in _PACKAGES.items():
        for header in headers:
            ctx.symlink(prefix + "/include/" + header, name + "/" + header)
        linkopts = ["-L" + lib, "-Wl,-rpath," + lib, "-Wl,--as-needed"]
        linkopts += ["-l" + found for library in libraries for found in _expand(library, files)]
        build += _LIBRARY.format(name = name, linkopts = linkopts)
    ctx.file("BUILD", build)

prefix_repository = repository_rule(implementation = _prefix_repository)
