"""Stands in for Skylib's bzl_library, which only serves documentation."""

def bzl_library(**_kwargs):
    pass
