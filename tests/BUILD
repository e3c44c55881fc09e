# For ThreadSanitizer.
test_suite(
    name = "threaded",
    tags = ["manual"],
    tests = [
        "//tests/codegen:fast_paths_test",
        "//tests/codegen:loops_test",
        "//tests/codegen/llvm:jit_test",
        "//tests/codegen/llvm:matmul_test",
        "//tests/ir:op_kind_test",
        "//tests/lazy:disk_cache_test",
        "//tests/lazy:errors_test",
        "//tests/lazy:faults_test",
        "//tests/lazy:function_test",
        "//tests/runtime:buffer_test",
        "//tests/runtime:selection_test",
        "//tests/runtime:thread_pool_test",
        "//tests/symint:expr_test",
    ],
)
