#!/usr/bin/env bash
# Runs pytest inside a Bazel test. --test_filter selects cases as pytest's -k does.
set -euo pipefail

export HOME=$TEST_TMPDIR TMPDIR=$TEST_TMPDIR
exec python/python -P -m pytest --quiet -p no:cacheprovider --junitxml="$XML_OUTPUT_FILE" \
  -k "${TESTBRIDGE_TEST_ONLY:-}" "$@"
