"""The yardstick on a GPU. Run it with `python -m bench.gpu.measure`."""
