"""Reads Parquet and Arrow files, or a folder of them, as one matrix that comes in pieces.

The files are divided into parts that can be read alone: Parquet's row groups, and whole Arrow
files. A few threads decode those a batch at a time, and wait while their pieces are not taken, so
memory does not grow with the files.
"""

import contextlib
import functools
import itertools
import queue
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pbdclient import _schema
from pbdclient._inputs import _arrow, _exact, _labels
from pbdclient._inputs._read_options import ReadOptions
from pbdclient._inputs._source import DTYPES, Piece, Stream, type_for
from pbdclient.errors import Error, InvalidError, LimitError, UsageError

_MOST_THREADS = 8
_BUFFER_BYTES = 1 << 16  # for each column; without one, a column's whole chunk is read at once
_VECTOR_BATCH = 1 << 18  # numbers, whose levels and values then stay in the cache
_WIDE_BATCH = 1 << 22  # numbers, where each column has a cost in each batch
_COLUMN_BATCH = 1 << 21  # numbers, of a few columns
_LONG_COLUMN = 1 << 15  # rows of a part
_LABEL_ROWS = 1 << 16


@dataclass
class _Part:
    name: str  # of its file, for messages
    schema: Any
    first_row: int  # in its file
    rows: int
    # Given the columns, and the rows that a batch should have.
    batches: Callable[[list[str], int], Iterator[Any]]
    stores_columns: bool = False  # each whole, so that a few can be read alone


@contextlib.contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise type(error)(f"{name}: {error}") from None
    except (pa.ArrowException, OSError) as error:
        raise InvalidError(f"{name}: {error}") from None


def _parquet_parts(name: str, path: str) -> list[_Part]:
    with pq.ParquetFile(path) as file:
        metadata, schema = file.metadata, file.schema_arrow

    def batches(group: int, columns: list[str], rows: int) -> Iterator[Any]:
        options = dict(metadata=metadata, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        with pq.ParquetFile(path, **options) as file:
            is_wide = len(columns) > 1 and rows < _LONG_COLUMN
            yield from file.iter_batches(rows, [group], columns, use_threads=is_wide)

    counts = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)] or [0]
    firsts = itertools.accumulate(counts, initial=0)
    return [
        _Part(name, schema, first, count, functools.partial(batches, group), True)
        for group, (count, first) in enumerate(zip(counts, firsts, strict=False))
    ]


def _arrow_parts(name: str, path: str) -> list[_Part]:
    def opened(file: Any, fields: list[int] | None = None) -> Any:
        is_stream = file.read_at(6, 0) != b"ARROW1"
        file.seek(0)
        options = pa.ipc.IpcReadOptions(included_fields=fields)
        return (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(file, options=options)

    def stored(reader: Any) -> Iterator[Any]:
        is_stream = not hasattr(reader, "get_batch")
        return (
            iter(reader) if is_stream else map(reader.get_batch, range(reader.num_record_batches))
        )

    def batches(columns: list[str], rows: int) -> Iterator[Any]:
        with pa.OSFile(path) as file:
            for batch in stored(opened(file, sorted(map(schema.get_field_index, columns)))):
                yield from (batch.slice(row, rows) for row in range(0, len(batch), rows))

    with pa.memory_map(path) as mapped:  # so that counting touches only the headers
        reader = opened(mapped)
        schema = reader.schema
        can_count = hasattr(reader, "count_rows")
        count = reader.count_rows() if can_count else sum(map(len, stored(reader)))
    return [_Part(name, schema, 0, count, batches)]


class _Reader:
    """The chosen rows and columns of all parts, one below the other."""

    def __init__(self, parts: list[_Part], options: ReadOptions) -> None:
        self._options, schema = options, parts[0].schema
        with _naming(parts[0].name):
            columns, label = options.columns_among(schema.names), options.label_among(schema.names)
            self._choice = _arrow.choose(
                schema, columns, False if options.labels is False else label
            )
            if options.labels and not self._choice.labels:
                raise UsageError("name the column of labels with label_column")
            count = sum(part.rows for part in parts)
            self._rows = options.rows_among(count)
        self._index = _arrow.pandas_range(schema, count)
        self.dtype = self._common_type(parts)
        firsts = itertools.accumulate((part.rows for part in parts), initial=0)
        self._parts = [
            (part, first)
            for part, first in zip(parts, firsts, strict=False)
            if max(first, self._rows.start) < min(first + part.rows, self._rows.stop)
        ]
        lists = [name for name in self._choice.data if _arrow.needs_sample(schema.field(name).type)]
        sample = lists and self._parts and next(self._batches(*self._parts[0], lists, 1))[2]
        self._columns = _arrow.Columns(self._choice.data, schema, sample)

    def _common_type(self, parts: list[_Part]) -> np.dtype[Any]:
        """It also checks that each file has the columns of the first."""
        dtypes, choice, first = [], self._choice, parts[0]
        for name, schema in {part.name: part.schema for part in parts}.items():
            with _naming(name):
                wanted = {*choice.data, *choice.labels}
                if lacking := sorted(wanted.difference(schema.names)):
                    raise InvalidError(f'it lacks the column "{lacking[0]}" of {first.name}')
                more = sorted(set(schema.names).difference(first.schema.names))
                if more and self._options.columns is None:
                    raise InvalidError(f'it has a column "{more[0]}", which {first.name} lacks')
                dtypes.append(_arrow.common_type(schema, choice.data))
        return self._options.dtype or DTYPES[type_for(_exact.common_type(dtypes))]

    def _batches(
        self, part: _Part, first: int, columns: list[str], rows: int
    ) -> Iterator[tuple[int, int, Any]]:
        """Each with its first row in the matrix and in its file. `first` is the part's own among
        the rows of all files."""
        row = first
        with _naming(part.name):
            for batch in part.batches(columns, rows):
                begin, end = max(row, self._rows.start), min(row + len(batch), self._rows.stop)
                if begin < end:
                    wanted = batch.slice(begin - row, end - begin)
                    yield begin - self._rows.start, part.first_row + begin - first, wanted
                if (row := row + len(batch)) >= min(self._rows.stop, first + part.rows):
                    return
            raise InvalidError("it has fewer rows than it claims")

    def row_labels(self) -> bytes:
        labels, names = bytearray(), self._choice.labels
        is_default = self._index == range(len(self._index))
        if not (names or is_default or self._options.labels is False):
            return _labels.encode(self._index[self._rows.start : self._rows.stop])
        for part, first in self._parts if names else []:
            for _, row, batch in self._batches(part, first, names, _LABEL_ROWS):
                with _naming(part.name):
                    labels += _arrow.labels_of(batch, names, row)
                    if len(labels) > _schema.LIMIT_FRAME:
                        raise LimitError(
                            f'column "{names[0]}" is too large for labels: give labels=False, or '
                            "another label_column"
                        )
        return bytes(labels)

    def _matrices(
        self, part: _Part, first: int, columns: _arrow.Columns, rows: int
    ) -> Iterator[tuple[int, Any]]:
        """Each with its first row."""
        for place, row, batch in self._batches(part, first, columns.names, max(1, rows)):
            with _naming(part.name):
                values = columns.rows(batch, row, self.dtype, self._options.integers == "round")
            yield place, values

    def _row_pieces(self, part: _Part, first: int) -> Iterator[Piece]:
        columns = self._columns
        numbers = _VECTOR_BATCH if len(columns.names) == 1 else _WIDE_BATCH
        for place, values in self._matrices(part, first, columns, numbers // max(1, columns.width)):
            yield place * columns.width, _arrow.row_major(values)

    def _column_pieces(self, part: _Part, first: int, start: int, count: int) -> Iterator[Piece]:
        columns = _arrow.Columns(self._columns.names[start : start + count], part.schema, None)
        length = len(self._rows)
        for place, values in self._matrices(part, first, columns, _COLUMN_BATCH // count):
            runs = [values.ravel("F")] if len(values) == length else values.T
            for j, run in enumerate(runs, start):
                yield j * length + place, run

    def _column_works(self) -> list[Callable[[], Iterator[Piece]]]:
        counts = (max(1, _COLUMN_BATCH // part.rows) for part, _ in self._parts)
        return [
            functools.partial(self._column_pieces, *each, start, count)
            for each, count in zip(self._parts, counts, strict=True)
            for start in range(0, self._columns.width, count)
        ]

    def _suits_columns(self) -> bool:
        """Whether they are long runs of single numbers, which then need no transposing."""
        return (
            self._columns.width > 1
            and len(self._rows) >= _LONG_COLUMN * max(1, len(self._parts))
            and all(part.stores_columns for part, _ in self._parts)
            and not self._columns.has_vectors
        )

    def stream(self, row_labels: bytes) -> Stream:
        columns, by_columns = self._columns, self._suits_columns()
        ndim = 1 if columns.width == 1 and not columns.has_vectors else 2
        by_rows = [functools.partial(self._row_pieces, *each) for each in self._parts]
        return Stream(
            (len(self._rows), columns.width)[:ndim],
            type_for(self.dtype),
            [row_labels, columns.labels()][:ndim],
            functools.partial(_interleaved, self._column_works() if by_columns else by_rows),
            _schema.Array.COLUMN_MAJOR if by_columns else _schema.Array.ROW_MAJOR,
        )


def read(
    files: Sequence[tuple[str, str, bool]], options: ReadOptions, put: Callable[[Stream], Any]
) -> Any:
    """A file is its name, its path and whether it is Parquet. Returns what `put` does."""
    parts = []
    for name, path, is_parquet in files:
        with _naming(name):
            parts += (_parquet_parts if is_parquet else _arrow_parts)(name, path)
    reader = _Reader(parts, options)
    labels = reader.row_labels()
    try:
        return put(reader.stream(labels))
    except _arrow.MissingIntegerError as error:
        if options.dtype:
            raise InvalidError(str(error)) from None
    reader.dtype = np.dtype(float)
    return put(reader.stream(labels))


def _interleaved(works: Sequence[Callable[[], Iterator[Piece]]]) -> Generator[Piece, None, None]:
    """The pieces of all works, as threads make them. An error is that of the first work to have
    one, whichever thread is faster."""
    count = max(1, min(len(works), pa.cpu_count(), _MOST_THREADS))
    made: queue.Queue[Piece | None] = queue.Queue(2 * count)
    remaining, errors = iter(enumerate(works)), dict[int, BaseException]()

    def decode() -> None:
        for number, work in remaining:
            try:
                pieces = work()
                while number < min([*errors, len(works)]) and (piece := next(pieces, None)):
                    made.put(piece)
            except BaseException as error:
                errors[number] = error
        made.put(None)

    for _ in range(count):
        threading.Thread(target=decode, name="pbd reader", daemon=True).start()
    try:
        while count:
            if piece := made.get():
                yield piece
            else:
                count -= 1
    finally:
        failure = errors[min(errors)] if errors and not count else None
        errors[-1] = GeneratorExit()  # stops every work
        while count:
            count -= made.get() is None
    if failure:
        raise failure
