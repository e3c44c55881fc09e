"""Tenuto inside PyTorch: the torch.compile backend, the device, and their op table."""
