"""What the Python package is built with, and the Python that tests it."""

load(":environment.bzl", "environment", "output_of")

_BUILD = """
package(default_visibility = ["//visibility:public"])

cc_library(
    name = "dlpack",
    hdrs = glob(["dlpack/**"]),
    includes = ["dlpack"],
)

cc_library(
    name = "nanobind",
    srcs = ["nanobind/src/nb_combined.cpp"],
    hdrs = glob(["nanobind/ext/**", "nanobind/include/**", "python/**"]),
    copts = ["-fno-strict-aliasing", "-w"],
    defines = {defines},
    includes = ["nanobind/ext/robin_map/include", "nanobind/include", "python"],
    textual_hdrs = glob(["nanobind/src/*"]),
)
"""

def _bindings_repository(ctx):
    """For the Python that TENUTO_PYTHON names, and from 3.12 on for every later one too."""
    prefix = environment(ctx, "build.yml")
    own = prefix + "/bin/python"
    python = ctx.getenv("TENUTO_PYTHON") or own
    where = "import sys, sysconfig; print(sysconfig.get_path(sys.argv[1]))"
    ctx.symlink(output_of(ctx, python, "-c", where, "include"), "python")
    ctx.symlink(output_of(ctx, own, "-c", where, "purelib") + "/nanobind", "nanobind")
    ctx.symlink(prefix + "/include/dlpack", "dlpack/dlpack")
    minor = int(output_of(ctx, python, "-c", "import sys; print(sys.version_info.minor)"))
    ctx.file("BUILD", _BUILD.format(defines = ["Py_LIMITED_API=0x030C0000"] if minor >= 12 else []))

bindings_repository = repository_rule(implementation = _bindings_repository)

def _torch_repository(ctx):
    ctx.file("interpreter.txt", environment(ctx, "torch.yml") + "/bin/python", executable = False)
    ctx.file("BUILD", 'exports_files(["interpreter.txt"])')

torch_repository = repository_rule(implementation = _torch_repository)

_LIBTORCH = """
cc_library(
    name = "libtorch",
    hdrs = glob(["include/**/*.h"]),
    includes = ["include"],
    linkopts = ["-L{lib}", "-l:libtorch_cpu.so", "-l:libc10.so", "-Wl,--allow-shlib-undefined"],
    visibility = ["//visibility:public"],
)
"""

def _libtorch_repository(ctx):
    """Of the tests' PyTorch, or of the one whose include/ and lib/ are in TENUTO_LIBTORCH."""
    prefix = ctx.getenv("TENUTO_LIBTORCH") or environment(ctx, "torch.yml")
    for folder in ["ATen", "c10", "fmt", "torch"]:
        ctx.symlink(prefix + "/include/" + folder, "include/" + folder)

    # Its other libraries must not stand in for the toolchain's.
    for library in ["libtorch_cpu.so", "libc10.so"]:
        ctx.symlink(prefix + "/lib/" + library, "lib/" + library)
    ctx.file("BUILD", _LIBTORCH.format(lib = ctx.path("lib")))

libtorch_repository = repository_rule(implementation = _libtorch_repository)
