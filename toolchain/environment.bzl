"""Installing the environments of toolchain/*.yml from a repository rule."""

def output_of(ctx, *command):
    result = ctx.execute(command, timeout = 3600)
    if result.return_code != 0:
        fail("Could not set up Tenuto's toolchain:\n" + result.stderr)
    return result.stdout.strip()

def environment(ctx, name):
    """Installs the environment on first use.

    Args:
      ctx: the repository's context.
      name: a file in toolchain/.

    Returns:
      The environment's prefix.
    """
    packages = ctx.path(Label("//toolchain:" + name))

    # These two decide which prefix the installer gives.
    ctx.watch(packages)
    ctx.getenv("TENUTO_TOOLCHAIN_DIR")

    ctx.report_progress("Installing toolchain/" + name)
    installer = ctx.path(Label("//toolchain:install.sh"))
    prefix = output_of(ctx, "bash", "-c", 'source "$0" && environment "$1"', installer, packages)
    ctx.watch(prefix + "/.installed")
    return prefix
