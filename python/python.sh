#!/usr/bin/env bash
# Starts the Python of toolchain/torch.yml with the package on its path. The package is laid out
# in Bazel's runfiles, which link to the sources, so an edit needs no build.
set -euo pipefail

runfiles=$0.runfiles
[[ -d $runfiles ]] || runfiles=$TEST_SRCDIR
runfiles=$(realpath "$runfiles")
python=$(<"$runfiles/tenuto_torch/interpreter.txt")

export PYTHONPATH=$runfiles/tenuto/python${PYTHONPATH:+:$PYTHONPATH}
export PATH=${python%/*}:$PATH
exec "$python" "$@"
