exports_files(
    ["pytest.sh"],
    visibility = ["//tests/python:__subpackages__"],
)
