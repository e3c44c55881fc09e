#!/usr/bin/env bash
set -euo pipefail
opt=$PWD/tools/tenuto-opt
cd "$TEST_TMPDIR"

cat >in.ir <<'IR'
tenuto.ir 1 recorded
%a = prim::input() {0} : f32[5, 4]
%b = prim::input() {1} : f32[4]
%unused = aten::exp(%a) : f32[5, 4]
%c = aten::rsub(%a, %b) : f32[5, 4]
return %c
IR
"$opt" --passes=resolve,canonicalize in.ir >out.ir
diff out.ir - <<'IR'
tenuto.ir 1 canonical
%0 = prim::input() {0} : f32[s0]
%1 = prim::view(%0) [i1] : f32[s1, s0]
%2 = prim::input() {1} : f32[s1, s0]
%3 = aten::sub(%1, %2) : f32[s1, s0]
return %3
IR

# A byte order mark, CRLF, tabs and no last newline.
(printf '\xef\xbb\xbf' && sed 's/ /\t/g; s/$/\r/' in.ir | head -c -2) |
  "$opt" --passes=resolve,canonicalize | diff out.ir -

"$opt" --emit=kernels out.ir | grep -F 'sub(v0, v1)'
"$opt" --emit=assembly out.ir | grep subps

fails() { ! "${@:2}" 2>error.txt && grep -F "$1" error.txt; }
sed 's/(%a, %b)/(%a, %z)/' in.ir >bad.ir
fails 'bad.ir: line 5, column 2' "$opt" bad.ir
fails 'needs a canonical graph' "$opt" --passes=canonicalize in.ir
fails 'needs a recorded graph' "$opt" --passes=resolve out.ir
fails "no pass 'fuse'" "$opt" --passes=fuse in.ir
fails 'none.ir: the file is missing' "$opt" none.ir

# Each is well formed, but no op would record it.
uncompilable() {
  printf '%s\n' 'tenuto.ir 1 canonical' '%x = prim::input() {0} : i64[s0]' "${@:2}" 'return %y' >bad.ir
  fails "$1" "$opt" --emit=kernels bad.ir
}
uncompilable 'a broadcast must be' '%m = prim::input() {1} : i64[s1, s0]' \
  '%y = aten::add(%x, %m) : i64[s1, s0]'
uncompilable 'must view a prim::iota' '%y = prim::assign(%x, %x, %x) : i64[s0]'
uncompilable 'must be a tensor' '%y = prim::size_value() : size = s0'
uncompilable 'nothing finds or defines' '%y = prim::view(%x) [i0] : i64[u0]'
uncompilable 'must be a count' '%b = aten::to(%x) : bool[s0]' '%y = aten::nonzero(%b) : i64[2, 1]'
