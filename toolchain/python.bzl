"""Offers the environment of torch.yml as Bazel targets. Only a Python target installs it."""

_BUILD = """
package(default_visibility = ["//visibility:public"])

# Holds the interpreter's path.
exports_files(["interpreter.txt"])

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
    includes = ["nanobind/ext/robin_map/include", "nanobind/include", "python"],
    textual_hdrs = glob(["nanobind/src/*"]),
)
"""

def _run(ctx, *command):
    result = ctx.execute(command, timeout = 3600)
    if result.return_code != 0:
        fail("Could not set up the environment of toolchain/torch.yml:\n" + result.stderr)
    return result.stdout.strip()

def _python_repository(ctx):
    installer = ctx.path(Label("//toolchain:install.sh"))
    packages = ctx.path(Label("//toolchain:torch.yml"))

    # These two decide which prefix the installer gives.
    ctx.watch(packages)
    ctx.getenv("TENUTO_TOOLCHAIN_DIR")

    ctx.report_progress("Installing toolchain/torch.yml")
    prefix = _run(ctx, "bash", "-c", 'source "$0" && environment "$1"', installer, packages)
    ctx.watch(prefix + "/.installed")
    python = prefix + "/bin/python"
    where = "import sys, sysconfig; print(sysconfig.get_path(sys.argv[1]))"
    ctx.symlink(_run(ctx, python, "-c", where, "include"), "python")
    ctx.symlink(_run(ctx, python, "-c", where, "purelib") + "/nanobind", "nanobind")
    ctx.symlink(prefix + "/include/dlpack", "dlpack/dlpack")
    ctx.file("interpreter.txt", python, executable = False)
    ctx.file("BUILD", _BUILD)

python_repository = repository_rule(implementation = _python_repository)
