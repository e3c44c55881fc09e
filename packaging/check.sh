#!/usr/bin/env bash
# Uses the committed tree as its users would, in folders outside it: from CMake, pkg-config and
# Bazel, as wheels and through pip. It needs the system's g++, cmake, pkg-config and python3.
#
#   packaging/check.sh [installed|wheels|bazel|pip]...
set -euo pipefail
root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
source "$root/toolchain/install.sh"
toolchain=$(environment "$root/toolchain/build.yml")
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
export TENUTO_CACHE_SIZE=0 TENUTO_TOOLCHAIN_DIR

# Standard input must be what the README shows.
prints_first_steps() {
  diff - <(awk '/^```text/ { inside = 1; next } inside && /^```/ { exit } inside' "$root/README.md")
}

check_installed() {
  "$root/run" install "$scratch/built"
  mv "$scratch/built" prefix
  cp -r "$root/examples/consumers/cmake" "$root/examples/first_steps.cc" .
  cp first_steps.cc cmake
  cmake -S cmake -B build -DCMAKE_PREFIX_PATH="$PWD/prefix" && cmake --build build
  build/first_steps | prints_first_steps

  read -ra flags < <(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs tenuto)
  g++ -std=c++20 -Wall -Werror first_steps.cc "${flags[@]}"
  LD_LIBRARY_PATH=prefix/lib ./a.out | prints_first_steps
  g++ -std=c++20 "$root/examples/demo.cc" "${flags[@]}"
  [[ $(LD_LIBRARY_PATH=prefix/lib ./a.out | tail -n 1) == "compiles: 1" ]]
  g++ -std=c++20 "$root/examples/deploy/embed.cc" -Iprefix/include -Lprefix/lib -ltenuto_runtime

  local internal='tenuto::(ir|lazy|symint|codegen|runtime|files)::[^(]*$|^[^(]*(llvm|absl)::'
  ! nm -DC --defined-only prefix/lib/*.so | cut -d'(' -f1 | grep -E "$internal" || return
  ! ldd build/first_steps prefix/lib/*.so | grep -F "$toolchain" || return
  (($(stat -Lc %s prefix/lib/libtenuto_runtime.so) < 3000000))
}

# works PYTHON: with no compiler on the path.
works() { env -i TENUTO_CACHE_SIZE=0 "$1" "$root/packaging/check_wheel.py" "${@:2}"; }

check_wheels() {
  "$root/run" wheel "$PWD/dist"
  [[ $(find dist -name '*manylinux*.whl' -size -40000k | wc -l) == 2 ]]
  for python in python3 "$toolchain/bin/python"; do
    "$python" -m venv --clear venv
    venv/bin/pip install --no-index --find-links dist tenuto
    works venv/bin/python
    venv/bin/pip install --quiet jax
    for release in "$root"/toolchain/libtorch/*.txt; do
      venv/bin/pip install --quiet --requirement "$release"
      works venv/bin/python --beside-peers
    done
  done
  "$(environment "$root/toolchain/torch.yml")/bin/python" -m venv --clear --system-site-packages venv
  venv/bin/pip install --no-index --find-links dist tenuto
  venv/bin/pip install --quiet jax
  works venv/bin/python --beside-peers
}

check_bazel() {
  cp "$root"/examples/consumers/bazel/* "$root/examples/first_steps.cc" .
  sed -i "s|TENUTO_URL|file://$root|; s|TENUTO_COMMIT|$(git -C "$root" rev-parse HEAD)|" WORKSPACE
  # Stand-ins for what Bazel itself would download.
  local stubs=()
  for stub in "$root"/toolchain/stubs/*; do stubs+=("--override_repository=${stub##*/}=$stub"); done
  JAVA_HOME=$toolchain/lib/jvm "$toolchain/bin/bazel-real" --batch \
    --install_base="$(echo "$toolchain"/share/bazel/install/*/)" --output_base="$scratch/output" \
    run --noenable_bzlmod "${stubs[@]}" //:first_steps | prints_first_steps
}

check_pip() {
  python3 -m venv venv
  venv/bin/pip install "git+file://$root"
  works venv/bin/python
}

(($# > 0)) || set -- installed wheels bazel pip
for check; do
  [[ $check =~ ^(installed|wheels|bazel|pip)$ ]] || { echo "No check is called $check" >&2 && exit 2; }
  mkdir "$scratch/$check"
  cd "$scratch/$check"
  "check_$check"
  echo "passed: $check"
done
