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

# installed FILE COMMAND: prints a folder that `COMMAND FILE FOLDER` has filled, on first use. The
# folder is named after FILE's contents, so a changed pin gets a fresh one.
installed() (
  prefix=$TENUTO_TOOLCHAIN_DIR/$(basename "${1%.*}")-$(sha256sum <"$1" | cut -c1-8)
  exec 9>"$prefix.lock"
  flock 9
  if [[ ! -e $prefix/.installed ]]; then
    echo "Installing $(basename "$1") into $prefix" >&2
    rm -rf "$prefix"
    "$2" "$1" "$prefix" >&2 || exit
    touch "$prefix/.installed"
  fi
  echo "$prefix"
)

create_environment() {
  micromamba=$(find_micromamba) && "$micromamba" create --yes --prefix "$2" --file "$1" "${@:3}"
}

create_bare_environment() { create_environment "$@" --no-deps; }

# environment FILE: prints the prefix that holds FILE's conda packages.
environment() {
  if [[ $1 == *cuda.yml ]]; then
    installed "$1" create_bare_environment
  else
    installed "$1" create_environment
  fi
}
