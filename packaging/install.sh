#!/usr/bin/env bash
# ./run install PREFIX: copies the built libraries, with those of the toolchain that they need.
set -euo pipefail
root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
prefix=$1
version=$(<"$root/VERSION")
strip=${CC%gcc}strip

install -D -m 644 -t "$prefix/include/tenuto" "$root"/include/tenuto/*.h
install -D -m 644 -t "$prefix/share/doc/tenuto" "$root/LICENSE" "$root/NOTICE"
for name in tenuto tenuto_runtime; do
  built=$root/bazel-bin/packaging/lib$name.so
  library=$prefix/lib/lib$name.so.0
  install -D "$built" "$library"
  "$strip" --strip-unneeded "$library"
  # shellcheck disable=SC2016
  patchelf --force-rpath --set-rpath '$ORIGIN/tenuto' "$library"
  ln -sf "lib$name.so.0" "$prefix/lib/lib$name.so"

  # The C and C++ runtimes are the system's.
  ldd "$built" | awk '$1 ~ /^lib(absl|sleef|z\.|zstd)/ { print $3 }' | while read -r needed; do
    install -D "$needed" "$prefix/lib/tenuto/${needed##*/}"
    "$strip" --strip-unneeded "$prefix/lib/tenuto/${needed##*/}"
  done

  sed "s/@NAME@/$name/; s/@VERSION@/$version/" "$root/packaging/tenuto.pc.in" |
    install -D -m 644 /dev/stdin "$prefix/lib/pkgconfig/$name.pc"
done
for file in tenuto-config.cmake tenuto-config-version.cmake; do
  sed "s/@VERSION@/$version/" "$root/packaging/$file" |
    install -D -m 644 /dev/stdin "$prefix/lib/cmake/tenuto/$file"
done
echo "Installed Tenuto $version in $prefix"
