"""Distances, neighbours, clustering and ordination of arrays, computed by pbd's workers.

The modules form layers, which pyproject.toml lists and docs/python.md describes.
"""

from pbdclient import _schema
from pbdclient.client import Client, connect
from pbdclient.dataset import Dataset
from pbdclient.errors import (
    CancelledError,
    DeniedError,
    Error,
    ExistsError,
    InvalidError,
    LimitError,
    NoMemoryError,
    NotFoundError,
    UnreachableError,
    UsageError,
)
from pbdclient.futures import Future
from pbdclient.hierarchy import linkage
from pbdclient.prediction import Branch, Prediction
from pbdclient.sparse import Sparse
from pbdclient.spatial import cdist, pdist, squareform
from pbdclient.symbolic import Expression

__version__ = _schema.RELEASE
__all__ = [
    "Branch",
    "CancelledError",
    "Client",
    "Dataset",
    "DeniedError",
    "Error",
    "ExistsError",
    "Expression",
    "Future",
    "InvalidError",
    "LimitError",
    "NoMemoryError",
    "NotFoundError",
    "Prediction",
    "Sparse",
    "UnreachableError",
    "UsageError",
    "cdist",
    "connect",
    "linkage",
    "pdist",
    "squareform",
]
