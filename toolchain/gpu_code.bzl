"""Compiles code for a GPU while the library builds, and keeps it in the library as a string."""

_EMBED = """
$(location @tenuto_deps//:gpu_compiler) -I$$(dirname $(location {source}))/{to_root} {flags} \\
    $(location {source}) -o $@.code
{{
  echo '#include <string_view>'
  echo 'namespace tenuto::gpu_code {{ static const char kBytes[] ='
  od -An -v -tx1 -w64 $@.code | sed 's/ /\\\\x/g; s/.*/"&"/'
  echo '; extern const std::string_view {symbol}(kBytes, sizeof(kBytes) - 1); }}'
}} >$@
rm $@.code
"""

def gpu_code(name, source, headers, flags = []):
    """Writes `name`.cc, which defines the std::string_view tenuto::gpu_code::`name`.

    Args:
      name: of the target, and of the string.
      source: a .cu file.
      headers: all that it includes.
      flags: for Clang: -S gives PTX, and `-c -emit-llvm` bitcode.
    """
    native.genrule(
        name = name,
        srcs = [source] + headers,
        outs = [name + ".cc"],
        cmd = _EMBED.format(
            source = source,
            to_root = "/".join([".." for _ in native.package_name().split("/")]),
            flags = " ".join(flags),
            symbol = name,
        ),
        tools = ["@tenuto_deps//:gpu_compiler"],
    )
