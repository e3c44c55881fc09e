exports_files([
    "build.yml",
    "rules.bzl",
])
