"""Fourier transforms, as in torch.fft. Complex numbers are a last dimension of 2."""

from tenuto import _C

fft = _C.fft_fft
ifft = _C.fft_ifft
irfft = _C.fft_irfft
rfft = _C.fft_rfft
