"""Makes rows of numbers, and their labels, from Arrow's columns of numbers and of vectors.

It imports pyarrow, and so is itself imported only when Arrow's data has come.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pbdclient._inputs import _exact, _labels
from pbdclient.errors import InvalidError

_ID_NAME = re.compile(r"(?i)id|index|.*[ _.]id")
_CHOOSE = ": choose those to read, as with "
_MOST_NAMED = 8  # columns, in a message
_TILE, _TILE_WIDTH = 1 << 16, 128  # numbers


class MissingIntegerError(InvalidError):
    """A null where the type of the rows has no NaN."""


@dataclass
class Choice:
    """The names of a table's columns of data, and of those that label its rows."""

    data: list[str]
    labels: list[str]


def choose(
    schema: Any, columns: list[str] | None = None, label: str | Literal[False] | None = None
) -> Choice:
    """None lets the table decide, and a `label` of False says that the rows have none."""
    index, counts = pandas_index(schema), Counter(schema.names)
    if twice := [name for name in columns or counts if counts[name] > 1]:
        raise InvalidError(f'several columns have the name "{twice[0]}"')
    if label is None:
        labels = index or _id_column(schema, columns)
    else:
        labels = [] if label is False else [label]
    data = [name for name in columns or schema.names if name not in labels]
    data = data if columns else [name for name in data if name not in index]
    if not data:
        raise InvalidError("it has no column of numbers")
    _check_columns(schema, Choice(data, labels), is_chosen=columns is not None)
    return Choice(data, labels)


def pandas_index(schema: Any) -> list[str]:
    """The columns in which pandas has stored its index. One that only counts has none."""
    stored = (schema.pandas_metadata or {}).get("index_columns", [])
    return [name for name in stored if name in schema.names]


def pandas_range(schema: Any, rows: int) -> range:
    """The index, if pandas stored only its ends and step, and those fit that many rows."""
    match (schema.pandas_metadata or {}).get("index_columns"):
        case [{"start": int(start), "stop": int(stop), "step": int(step)}] if step:
            if len(stored := range(start, stop, step)) == rows:
                return stored
    return range(rows)


def _id_column(schema: Any, columns: list[str] | None) -> list[str]:
    """The only column of text among those chosen; or else the only one with a name like "id", of
    text or of integers that were not chosen as data; or else the only one of text."""
    texts, chosen = [field.name for field in schema if _is_text(field.type)], set(columns or ())
    integers = {field.name for field in schema if pa.types.is_integer(field.type)} - chosen
    ids = [name for name in (*texts, *integers) if _ID_NAME.fullmatch(name)]
    candidates = [name for name in texts if name in chosen], ids, texts
    return next((found for found in candidates if len(found) == 1), [])


def _check_columns(schema: Any, choice: Choice, is_chosen: bool) -> None:
    types = {name: schema.field(name).type for name in choice.data}
    is_numeric = {kind: _number_type(kind) is not None for kind in set(types.values())}
    odd = [name for name, kind in types.items() if not is_numeric[kind]]
    numeric = [name for name, kind in types.items() if is_numeric[kind]]
    vectors = [name for name in numeric if is_vector(types[name])]
    if not odd and (is_chosen or len(vectors) in (0, len(numeric))):
        return
    usable, texts = vectors or numeric, [name for name in odd if _is_text(types[name])]
    advice = f"columns={_listed(usable, schema.names)!r}"
    advice += f", label_column={texts[0]!r}" if texts and not choice.labels else ""
    advice = _CHOOSE + advice if usable else ""
    if odd:
        raise InvalidError(f'column "{odd[0]}" holds {types[odd[0]]}, not numbers{advice}')
    other = next(name for name in numeric if name not in vectors)
    raise InvalidError(f'column "{other}" may or may not belong with the vectors{advice}')


def _listed(chosen: list[str], names: list[str]) -> list[Any]:
    """A few columns by their names, and many as ranges of positions."""
    if len(chosen) <= _MOST_NAMED:
        return chosen
    places = np.array([*map({name: at for at, name in enumerate(names)}.get, chosen)])
    runs = np.split(places, np.flatnonzero(np.diff(places) != 1) + 1)
    return [range(run[0], run[-1] + 1) for run in runs]


def _plain(kind: Any) -> Any:
    if isinstance(kind, pa.BaseExtensionType):
        return _plain(kind.storage_type)
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _is_text(kind: Any) -> bool:
    return str(_plain(kind)) in ("string", "large_string", "string_view")


def is_vector(kind: Any) -> bool:
    tests = pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list
    return any(test(_plain(kind)) for test in tests)


def needs_sample(kind: Any) -> bool:
    """Whether only a row can tell how wide such a column is."""
    return is_vector(kind) and not pa.types.is_fixed_size_list(_plain(kind))


def _number_type(kind: Any) -> np.dtype[Any] | None:
    """Of a column's numbers, or of those in its vectors."""
    kind = _plain(kind).value_type if is_vector(kind) else kind
    if pa.types.is_decimal(kind):
        return np.dtype(float)
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean
    return np.dtype(kind.to_pandas_dtype()) if any(test(kind) for test in tests) else None


def common_type(schema: Any, names: list[str]) -> np.dtype[Any]:
    dtypes = []
    for kind, name in {schema.field(name).type: name for name in names}.items():
        if (dtype := _number_type(kind)) is None:
            raise InvalidError(f'column "{name}" holds {kind}, not numbers')
        dtypes.append(dtype)
    return _exact.common_type(dtypes)


class Columns:
    """Columns side by side, each as wide as it is in the first row of `sample`."""

    def __init__(self, names: list[str], schema: Any, sample: Any) -> None:
        self.names = names
        self._widths = [_width(schema.field(name), sample) for name in names]
        self.width = sum(self._widths)
        self._are_vectors = [is_vector(schema.field(name).type) for name in names]
        self.has_vectors = any(self._are_vectors)

    def labels(self) -> bytes:
        if self._are_vectors == [True]:
            return b""
        labels = []
        for name, width, vectors in zip(self.names, self._widths, self._are_vectors, strict=True):
            labels += [f"{name}[{k}]" for k in range(width)] if vectors else [name]
        return _labels.encode(labels)

    def rows(
        self, batch: Any, first_row: int, dtype: np.dtype[Any], rounds: bool = False
    ) -> NDArray[Any]:
        """A matrix in either order, which may share the batch's memory. Nulls are NaN, or missing
        bools. With `rounds`, a float type may round an integer."""
        if (
            dtype.kind == "f"
            and not self.has_vectors
            and set(batch.schema.types) == {pa.from_numpy_dtype(dtype)}
        ):
            # One call for all columns, whose own transposition is slower than NumPy's.
            tensor = batch.select(self.names).to_tensor(null_to_nan=True, row_major=False)
            return np.asarray(tensor.to_numpy())
        parts = []
        for name, width in zip(self.names, self._widths, strict=True):
            column, place = batch.column(name), f'column "{name}"'
            if is_vector(column.type):
                column = _flattened(column, width, place, first_row)
            elif width != 1:
                raise InvalidError(f"{place} holds numbers here, and vectors elsewhere")
            parts.append(_numbers(column, dtype, rounds, place).reshape(len(batch), width))
        if len(parts) == 1:
            return parts[0]
        if self.has_vectors:
            return np.concatenate(parts, axis=1)
        return np.concatenate(parts).reshape(len(parts), len(batch)).T


def row_major(matrix: NDArray[Any]) -> NDArray[Any]:
    """By tiles, each of which a first copy brings into the cache."""
    if matrix.flags.c_contiguous:
        return matrix
    rows = np.empty(matrix.shape, matrix.dtype)
    width = min(_TILE_WIDTH, matrix.shape[1])
    height = _TILE // width
    for i in range(0, matrix.shape[0], height):
        for j in range(0, matrix.shape[1], width):
            tile = np.s_[i : i + height, j : j + width]
            rows[tile] = matrix[tile].copy("F")
    return rows


def _storage(column: Any) -> Any:
    return column.storage if isinstance(column, pa.ExtensionArray) else column


def _width(field: Any, sample: Any) -> int:
    if not is_vector(field.type):
        return 1
    if pa.types.is_fixed_size_list(kind := _plain(field.type)):
        return int(kind.list_size)
    return len(sample.column(field.name)[0].as_py() or ()) if sample else 0


def _flattened(column: Any, width: int, place: str, first_row: int) -> Any:
    column = _storage(column)
    if column.null_count:
        row = first_row + _first_null(column)
        raise InvalidError(f"{place}, row {row} (from 0): it has a null in place of a vector")
    lengths = column.value_lengths().to_numpy()
    if (odd := np.flatnonzero(lengths != width)).size:
        raise InvalidError(
            f"{place}, row {first_row + odd[0]} (from 0): the vector has {lengths[odd[0]]} "
            f"numbers, and the first has {width}"
        )
    return column.flatten()


def _first_null(column: Any) -> int:
    return int(pc.index(column.is_null(), True).as_py())


def _numbers(column: Any, dtype: np.dtype[Any], rounds: bool, place: str) -> NDArray[Any]:
    if column.null_count and dtype.kind == "i":
        raise MissingIntegerError(f"{place}: a value is missing, which {dtype} cannot hold")
    # With its nulls, pyarrow would make floats of the integers itself.
    present = column.drop_null() if column.null_count else column
    if pa.types.is_decimal(column.type):
        values = _decimals(present, rounds, place)
    else:
        values = present.to_numpy(zero_copy_only=False)
    if rounds and dtype.kind == "f":
        values = values.astype(dtype, copy=False)
    values = _exact.converted(values, dtype, f"{place}: ")
    if present is column:
        return values
    filled = _exact.converted(np.full(len(column), np.nan), dtype)
    filled.view(f"u{dtype.itemsize}")[column.is_valid().to_numpy(zero_copy_only=False)] = (
        values.view(f"u{dtype.itemsize}")
    )
    return filled


def _decimals(column: Any, rounds: bool, place: str) -> NDArray[Any]:
    """Through text, since pyarrow's own cast does not always give the nearest float."""
    values: NDArray[Any] = column.cast(pa.string()).cast(pa.float64()).to_numpy()
    if not rounds and _exact.may_be_rounded(values):
        large = column.filter(np.abs(values) >= 2.0**53).to_pylist()
        _exact.of_objects(np.array(large, object), f"{place}: ")
    return values


def labels_of(batch: Any, names: Sequence[str], first_row: int) -> bytes:
    """As in a message. Several columns give the text of a tuple, as pandas' MultiIndex does."""
    columns = [batch.column(name) for name in names]
    for name, column in zip(names, columns, strict=True):
        if column.null_count:
            row = first_row + _first_null(column)
            raise InvalidError(f'column "{name}", row {row} (from 0): the label is null')
    if len(columns) > 1:
        return _labels.encode(list(zip(*(each.to_pylist() for each in columns), strict=True)))
    (column,) = columns
    if not len(column) or not (_is_text(column.type) or pa.types.is_integer(column.type)):
        return _labels.encode(column.to_pylist())
    texts = _storage(column).cast(pa.string())
    closed = pc.binary_join_element_wise(texts, "", "\0")
    size = np.frombuffer(closed.buffers()[1], np.int32)[len(closed)]
    labels = bytes(closed.buffers()[2][:size])
    return labels if labels.count(0) == len(column) else _labels.encode(column.to_pylist())


def is_plain(schema: Any) -> bool:
    """Whether it is a frame like any other: no vectors, no decimals and no stored index."""
    special = any(is_vector(each.type) or pa.types.is_decimal(each.type) for each in schema)
    return not special and not pandas_index(schema)


class TableRows:
    """Any range of the rows of a table in memory."""

    def __init__(self, table: Any) -> None:
        try:
            choice = choose(table.schema)
        except InvalidError as error:
            cause = str(error).partition(_CHOOSE)[0]
            raise InvalidError(f"{cause}: select the columns that are meant") from None
        self._table = table.select(choice.data)
        self._columns = Columns(choice.data, table.schema, table.slice(0, 1))
        self.shape = len(table), self._columns.width
        self.dtype = common_type(table.schema, choice.data)
        if self.dtype.kind != "f" and any(map(_has_null_numbers, self._table.columns)):
            self.dtype = np.dtype(float)
        ids = table.select(choice.labels).combine_chunks().to_batches() if choice.labels else []
        row_labels = b"".join(labels_of(batch, choice.labels, 0) for batch in ids)
        self.labels = [row_labels, self._columns.labels()]

    def block(self, at: tuple[slice, ...]) -> NDArray[Any]:
        row, end, _ = at[0].indices(self.shape[0])
        parts = []
        for batch in self._table.slice(row, end - row).to_batches():
            parts.append(row_major(self._columns.rows(batch, row, self.dtype))[:, at[1]])
            row += len(batch)
        empty = np.empty((0, self.shape[1]), self.dtype)[:, at[1]]
        return parts[0] if len(parts) == 1 else np.concatenate([empty, *parts])


def _has_null_numbers(column: Any) -> bool:
    vectors = is_vector(column.type)
    return any((_storage(each).flatten() if vectors else each).null_count for each in column.chunks)
