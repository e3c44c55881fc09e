"""A hash of every source behind some libraries, so that an edit cannot go unseen by the disk cache."""

_SourcesInfo = provider("The sources of a library and of all that it depends on.", fields = ["files"])

_SOURCE_ATTRIBUTES = ["srcs", "hdrs", "textual_hdrs"]
_DEPENDENCY_ATTRIBUTES = ["deps", "implementation_deps"]

def _collect_sources(_target, ctx):
    own = [file for name in _SOURCE_ATTRIBUTES for file in getattr(ctx.rule.files, name, [])]
    below = [
        dependency[_SourcesInfo].files
        for name in _DEPENDENCY_ATTRIBUTES
        for dependency in getattr(ctx.rule.attr, name, [])
    ]
    return [_SourcesInfo(files = depset(own, transitive = below))]

_transitive_sources = aspect(_collect_sources, attr_aspects = _DEPENDENCY_ATTRIBUTES)

def _build_id(ctx):
    found = depset(ctx.files.settings, transitive = [d[_SourcesInfo].files for d in ctx.attr.deps])

    # Other projects' headers are left out, as `settings` pins their versions.
    files = [f for f in found.to_list() if f.owner.workspace_name == ctx.label.workspace_name]
    files = sorted(files, key = lambda file: file.short_path)
    source = ctx.actions.declare_file(ctx.label.name + ".cc")
    ctx.actions.run_shell(
        inputs = files,
        outputs = [source],
        arguments = [source.path] + [file.path for file in files],
        command = """
            hash=$(cat "${@:2}" | sha256sum | cut -c1-32)
            echo "namespace tenuto::lazy { extern const char kBuildId[] = \\"$hash\\"; }" >"$1"
        """,
        mnemonic = "BuildId",
    )
    return [DefaultInfo(files = depset([source]), runfiles = ctx.runfiles(files))]

build_id = rule(
    _build_id,
    doc = "Writes a C++ file that defines kBuildId.",
    attrs = {
        "deps": attr.label_list(aspects = [_transitive_sources]),
        "settings": attr.label_list(allow_files = True, doc = "Versions and compiler flags."),
    },
)
