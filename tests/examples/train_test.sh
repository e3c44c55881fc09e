#!/usr/bin/env bash
# The loss falls, with few compilations, and a bad file is named.
set -euo pipefail

train=examples/train/train
"$train" --text=LICENSE --steps=40 --batch=4 | tee /dev/stderr |
  awk 'NR == 1 { first = $6 } END { exit !($6 < first - 1 && $8 <= 3) }'
("$train" --text=missing.txt 2>&1 || true) | grep -q 'missing.txt: there is no readable file'
