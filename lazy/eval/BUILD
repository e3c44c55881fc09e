# Running what is pending, and traced functions. Part of //lazy:core.

package(default_visibility = ["//lazy:__pkg__"])

filegroup(
    name = "sources",
    srcs = glob(["*.cc"]),
)

filegroup(
    name = "headers",
    srcs = glob(["*.h"]),
)
