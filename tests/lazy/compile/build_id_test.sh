#!/usr/bin/env bash
# The build id is the hash of every source that Bazel's own query finds behind the compiler.
set -euo pipefail

# What only Clang reads, for the GPU, counts through the code that it becomes.
for_clang='[.]cu$|^runtime/cuda/kernels/(block_matrix|complex|threads|tiles)[.]h$'
sources=$(sed 's#^//##; s#:#/#' tests/lazy/compile/compiler_sources | grep -Ev "$for_clang")
for expected in codegen/llvm/cpu/linker.cc ir/ops.def runtime/cpu/matmul/tiles.h symint/rules.cc; do
  grep -qx "$expected" <<<"$sources"
done
generated=(runtime/cuda/kernels/k[A-Z]*.cc codegen/llvm/nvptx/kMathLibrary.cc)
settings=(toolchain/{build.yml,cuda.yml,gpu_code.bzl,prefix.bzl,rules.bzl})
hash=$(printf '%s\n' "$sources" "${generated[@]}" "${settings[@]}" | LC_ALL=C sort | xargs cat | sha256sum)
grep "${hash:0:32}" lazy/compile/build_id.cc
