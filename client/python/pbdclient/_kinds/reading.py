"""Datasets from files."""

import os
from typing import IO, Any, Literal

from pbdclient import _files, _jobs, futures
from pbdclient._inputs import _advice
from pbdclient._inputs._read_options import ReadOptions
from pbdclient._kinds import BaseClient, choice
from pbdclient._schema import Dist, Job, Metric, Target
from pbdclient.dataset import Dataset
from pbdclient.errors import Error, InvalidError


class ReadingMethods(BaseClient):
    def read(
        self,
        path: str | bytes | os.PathLike[Any] | IO[Any],
        name: str | None = None,
        *,
        mode: Literal["mw", "spmd"] = "mw",
        replace: bool = False,
        scratch: bool = False,
        **options: Any,
    ) -> Dataset:
        """The array in a file, with its labels: any that pbdctl reads, or Parquet or Arrow.
        With `mode="spmd"` the path is the workers' own, inside the daemon's data_dirs.

        The options are pbdctl's: `dtype`, `integers`, `header`, `labels`, `label_column`, `na`,
        `rows`, `empty_rows`, `columns`, `sep`, `decimal`, `quote`, `comment`, `skip`, `encoding`
        and `member`. Numbers, ranges and slices of rows and columns count from 0.
        `method="precomputed"` says that the file holds distances, and gives them condensed.
        """
        if unknown := [key for key in options if key not in ReadOptions.__annotations__]:
            raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
        session, target = self._session(), Target(name=name, replace=replace, scratch=scratch)
        given = ReadOptions(**options)
        read = choice("mode", mode, {"mw": _files.read, "spmd": _files.load})
        try:
            if not given.method:
                return read(session, path, given, target)
            with futures.preparing():
                distances = read(session, path, given, Target())
        except Error as error:
            error.args = (_advice.in_python(str(error)),)
            raise
        try:
            condense = Job(dist=Dist(metric=Metric(method=given.method)))
            return _jobs.run(session, condense, [distances], target)[0]
        except InvalidError as error:
            raise InvalidError(f"{_files.name_of(path)}: {error}") from None
        finally:
            distances.release()
