"""Calls text_driver.cc, which documents the requests."""

import json
import subprocess


def ask(**request):
    text = json.dumps(request, default=str).encode()
    result = subprocess.run(
        ["tests/examples/text_driver"], input=text, capture_output=True, check=True
    )
    return json.loads(result.stdout)


def write_json(folder, **files):
    for name, contents in files.items():
        (folder / f"{name}.json").write_text(json.dumps(contents))
