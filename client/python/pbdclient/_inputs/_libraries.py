"""The arrays inside the objects of AnnData and PyTorch, neither of which is imported here."""

import sys
from typing import Any

from pbdclient.errors import InvalidError


def is_anndata(data: Any) -> bool:
    return (anndata := sys.modules.get("anndata")) is not None and isinstance(
        data, anndata.AnnData | anndata.Raw
    )


def matrix_of(annotated: Any) -> Any:
    """An AnnData's X. A dense one that is backed by a file stays there."""
    if (matrix := annotated.X) is None:
        raise InvalidError("this AnnData has no X: give one of its layers, or of its obsm")
    return matrix.to_memory() if hasattr(matrix, "to_memory") else matrix


def is_tensor(data: Any) -> bool:
    return (torch := sys.modules.get("torch")) is not None and isinstance(data, torch.Tensor)


def is_sparse_tensor(data: Any) -> bool:
    return is_tensor(data) and str(data.layout).startswith("torch.sparse")


def array_of(tensor: Any) -> Any:
    """A dense tensor as NumPy's array, which shares its memory where it can."""
    torch = sys.modules["torch"]
    if tensor.is_nested or tensor.is_meta:
        raise InvalidError("this tensor is nested or has no data, and so makes no array")
    tensor = tensor.detach()
    tensor = tensor.dequantize() if tensor.is_quantized else tensor.to_dense()
    if tensor.is_floating_point() and tensor.dtype not in (torch.float16, torch.float64):
        tensor = tensor.float()  # NumPy has no bfloat16 and no floats of 8 bits
    return tensor.numpy(force=True)
