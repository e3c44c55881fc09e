"""Lets pip build Tenuto from a checkout or a git URL, for the Python that runs it."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        try:
            subprocess.run(["./run", "wheel", folder, sys.executable], check=True)
        finally:
            subprocess.run(["./run", "bazel", "shutdown"], check=False)
        (wheel,) = Path(folder).glob("*.whl")
        shutil.move(wheel, Path(wheel_directory) / wheel.name)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    stem = f"tenuto-{Path('VERSION').read_text().strip()}"
    archive = Path(sdist_directory) / f"{stem}.tar.gz"
    subprocess.run(["git", "archive", f"--prefix={stem}/", "-o", archive, "HEAD"], check=True)
    return archive.name
