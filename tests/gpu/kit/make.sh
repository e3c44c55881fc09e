#!/usr/bin/env bash
# make.sh FOLDER: packs what `./run gpu-kit` has built.
set -euo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../..")
source "$root/toolchain/install.sh"
kit=$(realpath -m "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
files=$scratch/files
mkdir -p "$kit" "$files"/{lib,simulator}
cd "$root"

"$root/packaging/wheel.sh" "$TENUTO_PREFIX/bin/python" bazel-bin/python/tenuto/_torch/device "$scratch"
"$TENUTO_PREFIX/bin/python" -m zipfile --extract "$scratch"/*.whl "$files/python"

# add BINARY COPY: with the toolchain's libraries that it needs.
add() {
  "${CC%gcc}strip" --strip-unneeded -o "$files/$2" "$1"
  chmod u+w "$files/$2"
  patchelf --set-rpath '$ORIGIN:$ORIGIN/lib:$ORIGIN/../lib' "$files/$2"
  ldd "$1" | awk -v from="$TENUTO_TOOLCHAIN_DIR" 'index($3, from) == 1 { print $3 }' |
    xargs -r cp --dereference --update --target-directory="$files/lib"
}
add bazel-bin/tests/gpu/kit/tests tests
add bazel-bin/tests/cuda_sim/libcuda.so.1 simulator/libcuda.so.1
add bazel-bin/tests/cuda_sim/libcublas.so.13 simulator/libcublas.so.13
"${CC%gcc}strip" --strip-unneeded "$files"/lib/*

cp tests/gpu/{kit/{compiled_cases,beside_pytorch,report}.py,simulated.py} \
  tests/python/torch/{checks,reported_cases}.py "$files/python"
cp --parents bench/gpu/*.py "$files/python"
# The window is wide enough to see that the tests and the wheel hold the same LLVM.
tar --create --directory="$files" . | xz --lzma2=preset=3,dict=192MiB >"$kit/files.tar.xz"
install tests/gpu/kit/check.py "$kit/check"
du -sh "$kit"
