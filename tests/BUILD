# For ThreadSanitizer.
test_suite(
    name = "threaded",
    tags = ["manual"],
    tests = [
        "//tests/codegen/kernel:fast_paths_test",
        "//tests/codegen/kernel:long_rows_test",
        "//tests/codegen/kernel:loops_test",
        "//tests/codegen/llvm:code_generator_test",
        "//tests/ir:op_kind_test",
        "//tests/lazy:faults_test",
        "//tests/lazy/compile:disk_cache_test",
        "//tests/lazy/eval:callers_test",
        "//tests/lazy/eval:errors_test",
        "//tests/lazy/eval:function_test",
        "//tests/runtime:buffer_test",
        "//tests/runtime/cpu:matmul_test",
        "//tests/runtime/cpu:selection_test",
        "//tests/runtime/host:thread_pool_test",
        "//tests/symint:expr_test",
    ],
)
