"""What another workspace loads to depend on Tenuto. See docs/installing.md."""

load("//toolchain:prefix.bzl", "prefix_repository")

# buildifier: disable=unnamed-macro
def tenuto_deps():
    """Finds LLVM, Abseil and the rest in Tenuto's toolchain, which it installs on first use."""
    prefix_repository(name = "tenuto_deps")
