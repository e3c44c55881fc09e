#!/usr/bin/env bash
# The build id is the hash of every source that Bazel's own query finds behind the compiler.
set -euo pipefail

sources=$(sed 's#^//##; s#:#/#' tests/lazy/compile/compiler_sources)
for expected in codegen/llvm/cpu/linker.cc ir/ops.def runtime/cpu/matmul/tiles.h symint/rules.cc; do
  grep -qx "$expected" <<<"$sources"
done
hash=$(printf '%s\n' "$sources" toolchain/{build.yml,rules.bzl} | LC_ALL=C sort | xargs cat | sha256sum)
grep "${hash:0:32}" lazy/compile/build_id.cc
