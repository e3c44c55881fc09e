# The public headers. They need neither LLVM's nor Abseil's.

package(default_visibility = ["//:__subpackages__"])

# What every layer shares with the user.
cc_library(
    name = "base",
    hdrs = [
        "tenuto/dtype.h",
        "tenuto/error.h",
        "tenuto/gguf_value.h",
        "tenuto/profile.h",
        "tenuto/random.h",
        "tenuto/runtime.h",
    ],
    includes = ["."],
)

cc_library(
    name = "api",
    hdrs = glob(["tenuto/*.h"]),
    includes = ["."],
)

filegroup(
    name = "headers",
    srcs = glob(["tenuto/*.h"]),
)
