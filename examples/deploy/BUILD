# A sentence encoder that is linked to the small runtime alone.

cc_binary(
    name = "embed",
    srcs = ["embed.cc"],
    deps = ["//:tenuto_runtime"],
)
