#!/usr/bin/env bash
# wheel.sh PYTHON DEVICES FOLDER: packs the built extension, and the builds of the PyTorch device in
# DEVICES, as a manylinux wheel for that Python.
set -euo pipefail
root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
source "$root/toolchain/install.sh"
tools=$(environment "$root/toolchain/wheel.yml")/bin
version=$(<"$root/VERSION")
tag=$("$1" -c 'import sys; print("cp312-abi3" if sys.version_info >= (3, 12) else "cp311-cp311")')

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/wheel"
(cd "$root/python" && find tenuto -regex '.*\.\(pyi?\|typed\)' -exec cp --parents -t "$scratch/wheel" {} +)
"${CC%gcc}strip" --strip-unneeded -o "$scratch/wheel/tenuto/_C.so" "$root/bazel-bin/python/tenuto/_C.so"
cp "$2"/*.so "$scratch/wheel/tenuto/_torch/device"

info=$scratch/wheel/tenuto-$version.dist-info
install -D -m 644 -t "$info" "$root/python/entry_points.txt" "$root/LICENSE" "$root/NOTICE"
printf '%s\n' 'Metadata-Version: 2.1' 'Name: tenuto' "Version: $version" 'Requires-Python: >=3.11' \
  'Summary: Lazy tensors with symbolic shapes, compiled once for every size' \
  'License: Apache-2.0, with parts under the terms in NOTICE' 'Description-Content-Type: text/markdown' '' |
  cat - "$root/README.md" >"$info/METADATA"
printf '%s\n' 'Wheel-Version: 1.0' 'Generator: tenuto' 'Root-Is-Purelib: false' \
  "Tag: $tag-linux_x86_64" >"$info/WHEEL"
"$tools/wheel" pack --dest-dir "$scratch" "$scratch/wheel" >&2
# It bundles Abseil and SLEEF under names of their own, and chooses the manylinux tag. What the device
# links is already in the process when that is loaded.
"$tools/auditwheel" repair --wheel-dir "$3" --exclude libtorch_cpu.so --exclude libc10.so \
  --exclude libtenuto_python.so "$scratch"/*.whl
