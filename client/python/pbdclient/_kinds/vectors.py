"""New datasets, dense or sparse, in the storage that the caller chooses."""

from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from pbdclient import _jobs, _schema
from pbdclient._expressions import _programs
from pbdclient._inputs._source import source_of
from pbdclient._kinds import BaseClient, choice
from pbdclient._schema import Job, Pack, Target
from pbdclient.dataset import Dataset
from pbdclient.errors import UsageError
from pbdclient.sparse import Sparse, sparse_of

Storage = Literal["auto", "dense", "hash", "sorted"]
_STORAGES = dict(auto=_schema.AUTO, dense=_schema.DENSE, hash=_schema.HASH, sorted=_schema.SORTED)


class VectorMethods(BaseClient):
    def put(
        self,
        data: Any,
        name: str | None = None,
        *,
        storage: Storage = "auto",
        parts: int | None = None,
        replace: bool = False,
        scratch: bool = False,
    ) -> Dataset:
        """Copies an array to the workers, and returns a handle to it. A dense array stays dense,
        unless `storage` or `parts` asks otherwise."""
        session, target = self._session(), Target(name=name, replace=replace, scratch=scratch)
        if parts is not None and not 1 <= parts < 1 << 32:
            raise UsageError(f"parts must be 1 or more, and not {parts}")
        spec = Pack(storage=choice("storage", storage, _STORAGES), parts=parts)
        if sparse := sparse_of(data):
            return _jobs.pack(session, sparse, spec, target)
        data = _jobs.computed(data)
        if parts or storage in ("hash", "sorted") or getattr(data, "is_sparse", None) is True:
            return _jobs.run(session, Job(pack=spec), [data], target)[0]
        if isinstance(data, Dataset) and data._session is session:
            return _programs.compute(data._term, target)
        source = data._source() if isinstance(data, Dataset) else source_of(data)
        return _jobs.put(session, source, target)

    def create(
        self,
        length: int,
        name: str | None = None,
        *,
        fill: Any = 0,
        dtype: DTypeLike = np.float64,
        storage: Storage = "auto",
        parts: int | None = None,
        replace: bool = False,
        scratch: bool = False,
    ) -> Dataset:
        """A vector of up to 2^63 - 1 keys, each of which holds `fill`."""
        options: dict[str, Any] = dict(name=name, replace=replace, scratch=scratch)
        empty = Sparse([], np.empty(0, dtype), length, fill)
        if storage == "dense" and not parts:
            return self._run(Job(unpack={}), [empty], options)[0]
        return self.put(empty, storage=storage, parts=parts, **options)
