exports_files([
    "build.yml",
    "cuda.yml",
    "gpu_code.bzl",
    "prefix.bzl",
    "rules.bzl",
])
