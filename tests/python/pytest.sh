#!/usr/bin/env bash
# Runs pytest inside a Bazel test. --test_filter selects cases as pytest's -k does.
set -euo pipefail

export HOME=$TEST_TMPDIR TMPDIR=$TEST_TMPDIR
# With pytest's own capture and fault handler, a crash during an import would leave an empty log.
exec python/python -P -X faulthandler -m pytest --quiet --capture=sys -p no:cacheprovider \
  --junitxml="$XML_OUTPUT_FILE" -k "${TESTBRIDGE_TEST_ONLY:-}" "$@"
