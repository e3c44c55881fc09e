#!/usr/bin/env bash
# ask.sh OUT: puts every question to whichever driver the loader finds, and prints the transcript.
# OUT holds the conformance program and cases/. The part "fault" makes one read out of bounds.
set -euo pipefail
cd "${1:?usage: ask.sh OUT_FOLDER}/cases"
for part in device contexts memory pools streams modules launches graphs capture blas kernels fault; do
  ../conformance "$part"
done
