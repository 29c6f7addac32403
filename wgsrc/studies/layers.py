"""The two steps that take most of a small network's time: products with the data, and dropout."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch.nn.functional import embedding_bag

# Tuned for speed only: the density at which a sparse product costs as much as a dense one.
BREAK_EVEN_DENSITY = 0.45


class FixedMatrix:
    """A matrix of data that multiplies learned values in every epoch: `matrix @ values`."""

    def __init__(self, matrix: sparse.csr_array | np.ndarray) -> None:
        if sparse.issparse(matrix) and matrix.size > BREAK_EVEN_DENSITY * np.prod(matrix.shape):
            matrix = sparse.csr_array(matrix).toarray()
        self.matrix: Any = matrix.astype(np.float32, copy=False)

    def __matmul__(self, values: torch.Tensor) -> torch.Tensor:
        if sparse.issparse(self.matrix):
            return _SparseProduct.apply(self, values)
        return torch.from_numpy(self.matrix) @ values

    @cached_property
    def transpose(self) -> FixedMatrix:
        return FixedMatrix(self.matrix.T.tocsr())


class _SparseProduct(torch.autograd.Function):
    """A sparse product whose transpose is prepared once, and not in every backward pass."""

    @staticmethod
    def forward(ctx: Any, fixed: FixedMatrix, values: torch.Tensor) -> torch.Tensor:
        ctx.fixed = fixed
        # This weighted sum of rows is the product, and is three times as quick as torch.sparse.
        return embedding_bag(
            torch.from_numpy(fixed.matrix.indices),
            values.detach().contiguous(),
            offsets=torch.from_numpy(fixed.matrix.indptr),
            per_sample_weights=torch.from_numpy(fixed.matrix.data),
            mode="sum",
            include_last_offset=True,
        )

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> Any:
        return None, ctx.fixed.transpose @ gradient


class Dropout(torch.nn.Module):
    """Dropout with masks from NumPy, which draws them ten times as fast as PyTorch."""

    def __init__(self, rate: float, seed: int) -> None:
        super().__init__()
        self.rate = rate
        self.bit_generator = np.random.PCG64(seed)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if not self.training or self.rate == 0:
            return inputs
        # Each 64-bit word gives four draws of 16 bits.
        words = self.bit_generator.random_raw(inputs.numel() // 4 + 1)
        draws = words.view(np.uint16)[: inputs.numel()].reshape(inputs.shape)
        is_kept = draws >= round(self.rate * 2**16)
        return inputs * torch.from_numpy(is_kept * np.float32(1 / (1 - self.rate)))
