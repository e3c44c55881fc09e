# shellcheck shell=bash
# Sourced by ./run. Installs the environments that toolchain/*.yml describe, outside the tree.

TENUTO_TOOLCHAIN_DIR=${TENUTO_TOOLCHAIN_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/tenuto/toolchain}
mkdir -p "$TENUTO_TOOLCHAIN_DIR"
TENUTO_TOOLCHAIN_DIR=$(realpath "$TENUTO_TOOLCHAIN_DIR")

# Prints the path of micromamba, after fetching it as its manual describes if there is none.
find_micromamba() {
  command -v micromamba && return
  if [[ ! -x $TENUTO_TOOLCHAIN_DIR/bin/micromamba ]]; then
    echo "Fetching micromamba" >&2
    curl -fL --progress-bar https://micro.mamba.pm/api/micromamba/linux-64/latest |
      tar -xj -C "$TENUTO_TOOLCHAIN_DIR" bin/micromamba || {
      echo "Could not fetch micromamba. Put it on the PATH and try again." >&2
      return 1
    }
  fi
  echo "$TENUTO_TOOLCHAIN_DIR/bin/micromamba"
}

# environment FILE: prints the prefix that holds FILE's packages, installing them on first use.
# The prefix is named after FILE's contents, so a changed pin gets a fresh one.
environment() (
  prefix=$TENUTO_TOOLCHAIN_DIR/$(basename "$1" .yml)-$(sha256sum <"$1" | cut -c1-8)
  exec 9>"$prefix.lock"
  flock 9
  if [[ ! -e $prefix/.installed ]]; then
    micromamba=$(find_micromamba) || exit
    echo "Installing $(basename "$1") into $prefix" >&2
    rm -rf "$prefix"
    "$micromamba" create --yes --prefix "$prefix" --file "$1" >&2 || exit
    touch "$prefix/.installed"
  fi
  echo "$prefix"
)
