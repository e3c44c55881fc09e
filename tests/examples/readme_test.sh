#!/usr/bin/env bash
# The README shows examples/first_steps.cc and what it really prints, and the demo compiles once.
set -euo pipefail

block() { awk -v fence="\`\`\`$1" '$0 == fence { inside = 1; next } inside && /^```/ { exit } inside' README.md; }

diff <(block cpp) examples/first_steps.cc
diff <(block text) <(examples/first_steps)
[[ $(examples/demo | tail -n 1) == "compiles: 1" ]]
