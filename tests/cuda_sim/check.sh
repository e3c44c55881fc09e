#!/usr/bin/env bash
# check.sh OUT: holds the simulator to its planted bugs, the host's arithmetic and the recorded
# answers. It needs no GPU, and leaves its files in OUT.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
root=$here/../..
out=$(realpath -m "${1:?usage: check.sh OUT_FOLDER}")
"$root/run" bazel build //tests/cuda_sim //tests/cuda_sim:ask
mkdir -p "$out"
install "$root"/bazel-bin/tests/cuda_sim/{libcuda.so.1,libcublas.so.13} "$out"
install "$root/bazel-bin/tests/cuda_sim/ask" "$out/conformance"

source "$root/toolchain/install.sh"
tools=$(environment "$root/toolchain/build.yml")/bin
libdevice=$(environment "$root/toolchain/cuda.yml")/nvvm/libdevice/libdevice.10.bc
python=("$tools/python" -B)
"${python[@]}" "$here/conformance/generate.py" "$tools" "$libdevice" "$out/cases"

export LD_LIBRARY_PATH=$out CXX=$tools/x86_64-conda-linux-gnu-g++
echo "The simulator's reports, most of them wanted, go to $out/reports.txt"
(cd "$out/cases" && "$out/conformance" bugs) 2>"$out/reports.txt"
"$here/conformance/ask.sh" "$out" >"$out/transcript.txt" 2>>"$out/reports.txt"
"${python[@]}" "$here/conformance/against_host.py" "$tools" "$out"
"${python[@]}" "$here/conformance/answers.py" check "$here/conformance/answers.txt" \
  "$out/transcript.txt"
