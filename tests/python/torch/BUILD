load("//tests/python:pytest_test.bzl", "pytest_test")
load("//tests/support:tenuto_test.bzl", "SIMULATOR", "SIMULATOR_ENV")

# Each target imports PyTorch and Dynamo once, which takes seconds, so there are few of them.
SUPPORT = [
    "checks.py",
    "conftest.py",
]

pytest_test(
    name = "backend_test",
    srcs = [
        "backend_test.py",
        "direct_test.py",
        "models_test.py",
    ],
    data = SUPPORT,
)

pytest_test(
    name = "state_test",
    srcs = [
        "aliases_test.py",
        "defaults_test.py",
        "random_test.py",
    ],
    data = SUPPORT,
)

pytest_test(
    name = "ops_test",
    srcs = [
        "families_test.py",
        "generated_files_test.py",
        "reported_cases_test.py",
        "table_test.py",
    ],
    data = SUPPORT + [
        "reported_cases.py",
        "//:docs",
        "//python:generated",
    ],
)

pytest_test(
    name = "op_cases_test",
    srcs = ["op_cases_test.py"],
    data = SUPPORT + ["//tests/python:op_cases.py"],
)

pytest_test(
    name = "corners_test",
    srcs = [
        "corners_test.py",
        "refusals_test.py",
        "special_forms_test.py",
    ],
    data = SUPPORT,
)

pytest_test(
    name = "elementwise_test",
    srcs = ["elementwise_test.py"],
    data = SUPPORT,
)

pytest_test(
    name = "device_test",
    srcs = [
        "device_test.py",
        "export_test.py",
        "training_test.py",
    ],
    data = SUPPORT + [
        "two_processes.py",
    ],
)

pytest_test(
    name = "device_runtime_test",
    srcs = [
        "algebra_test.py",
        "device_runtime_test.py",
        "factorisations_test.py",
        "loops_test.py",
    ],
    data = SUPPORT,
)

pytest_test(
    name = "image_networks_test",
    srcs = ["image_networks_test.py"],
    data = SUPPORT,
)

pytest_test(
    name = "on_gpu_test",
    size = "medium",
    srcs = [
        "algebra_test.py",
        "reported_cases_test.py",
    ],
    data = SUPPORT + SIMULATOR + ["reported_cases.py"],
    env = SIMULATOR_ENV | {"TENUTO_DEVICE": "cuda"},
)

pytest_test(
    name = "dtypes_test",
    srcs = ["dtypes_test.py"],
    data = SUPPORT,
)

pytest_test(
    name = "random_programs_test",
    srcs = ["random_programs_test.py"],
    data = ["random_programs.py"] + glob(["fuzzing/*.py"]),
)

filegroup(
    name = "sources",
    srcs = glob(["*.py"]),
    visibility = ["//tests/api:__pkg__"],
)
