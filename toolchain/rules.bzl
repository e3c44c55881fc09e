"""Rules for the library's own code, which builds the same way in anyone's workspace."""

_COPTS = [
    "-std=c++20",
    "-O2",
    # The interpreter and constant folding must round after every operation.
    "-ffp-contract=off",
    # Call sites are found through frame pointers.
    "-fno-omit-frame-pointer",
    # The public headers declare what a shared library exports.
    "-fvisibility=hidden",
    "-fno-semantic-interposition",
]

def cc_library(name, copts = [], **kwargs):
    native.cc_library(name = name, copts = _COPTS + copts, linkstatic = True, **kwargs)
