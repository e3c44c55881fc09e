"""A picture of pending work."""

import shutil
import subprocess

from tenuto import _C


class Picture:
    """The graph behind the tensors, with a cluster for each kernel. A notebook shows it inline."""

    def __init__(self, *tensors: _C.Tensor) -> None:
        self.dot = _C.dump_ir(tensors, "dot")

    def svg(self) -> str:
        if shutil.which("dot") is None:
            raise RuntimeError("Picture: drawing needs Graphviz's `dot`, which is not on the PATH")
        return subprocess.check_output(["dot", "-Tsvg"], input=self.dot, text=True)

    _repr_svg_ = svg
