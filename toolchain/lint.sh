#!/usr/bin/env bash
# ./run lint [--fix] [FILE...]: checks the files named from the repository's root, or else all
# that Git does not ignore. Every linter runs, whichever fail.
set -uo pipefail

clang_format=(clang-format --dry-run --Werror)
buildifier=(buildifier -mode=check -lint=warn)
ruff_check=(ruff check --quiet)
ruff_format=(ruff format --quiet --diff)
named=()
for argument; do
  if [[ $argument == --fix ]]; then
    clang_format=(clang-format -i)
    buildifier=(buildifier -mode=fix -lint=warn)
    ruff_check=(ruff check --quiet --fix)
    ruff_format=(ruff format --quiet)
  else
    named+=("$argument")
  fi
done

files=$(git -c core.quotePath=false ls-files --cached --others --exclude-standard \
  --error-unmatch -- "${named[@]}") || exit
failures=()

# each PATTERN COMMAND...: gives COMMAND the files whose paths match the Perl-style PATTERN.
each() {
  local file matching=()
  while read -r file; do
    [[ -f $file ]] && matching+=("$file")
  done < <(grep -P "$1" <<<"$files")
  ((${#matching[@]} > 0)) || return 0
  echo "Running $2 on ${#matching[@]} file(s)" >&2
  "${@:2}" "${matching[@]}" || failures+=("$2")
}

python_headers=()
for folder in "$TENUTO_PREFIX"/{include/python3.*,lib/python3.*/site-packages/nanobind/include}; do
  python_headers+=(-isystem "$folder")
done

# A header is checked through the sources that include it. Every source compiles with these
# flags, so there is no compilation database to keep fresh.
target=x86_64-conda-linux-gnu
flags=(-std=c++20 -fno-caret-diagnostics -I. -Iinclude -Itests/cuda_sim
  -isystem "$TENUTO_PREFIX/include"
  "${python_headers[@]}" "--target=$target" "--gcc-toolchain=$TENUTO_PREFIX"
  "--sysroot=$TENUTO_PREFIX/$target/sysroot")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Parsing other projects' headers is most of the time, so that is done once for each kind of source.
tidy() {
  local kind file status=0
  local -A sources=()
  source toolchain/install.sh
  flags+=(-isystem "$(environment toolchain/cuda.yml)/targets/x86_64-linux/include")
  # Last, since that environment has another Abseil.
  flags+=(-idirafter "$(environment toolchain/torch.yml)/include")
  for file; do
    case $file in
      codegen/llvm/*) kind=LLVM ;;
      python/bindings/*) kind=NANOBIND ;;
      python/device/*) kind=TORCH ;;
      tests/*) kind=GTEST ;;
      *) kind=PLAIN ;;
    esac
    sources[$kind]+=$file$'\n'
  done
  printf '%s\n' "${!sources[@]}" | xargs -P "$(nproc)" -I{} clang++-22 "${flags[@]}" -DWITH_{} \
    -fpch-instantiate-templates -x c++-header toolchain/third_party_headers.h -o "$scratch/{}.pch" || return
  for kind in "${!sources[@]}"; do
    printf %s "${sources[$kind]}" | xargs -d '\n' -P "$(nproc)" -I{} clang-tidy --quiet {} -- \
      "${flags[@]}" -include-pch "$scratch/$kind.pch" || status=1
  done
  return $status
}

# The C++ rules are Bazel's native ones, as the build downloads no rules_cc.
native_rules=-native-cc-binary,-native-cc-library,-native-cc-test,-native-sh-binary,-native-sh-test
native_rules+=,-native-cc-common,-native-cc-info

each '\.(cc|cu|h)$' "${clang_format[@]}"
each '^(?!toolchain/stubs/).*((^|/)(BUILD|WORKSPACE)|\.bzl)$' \
  "${buildifier[@]}" -warnings=$native_rules
each '\.pyi?$' "${ruff_check[@]}"
each '\.pyi?$' "${ruff_format[@]}"
each '^(?!tests/).*\.pyi?$' mypy
each '\.cc$' tidy

if ((${#failures[@]} > 0)); then
  echo "Lint failed: ${failures[*]}" >&2
  exit 1
fi
