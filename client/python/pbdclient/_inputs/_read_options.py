"""pbdctl's options for reading a file, under Python's names and types."""

import dataclasses
import numbers
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pbdclient._inputs._source import DTYPES
from pbdclient._schema import Array, Load
from pbdclient.errors import UsageError

TYPES = {Array.Type.Name(kind).lower(): dtype for kind, dtype in DTYPES.items()}
_CHARACTERS = {"tab": "\t", "\\t": "\t", "space": " "}
_RANGE = re.compile(r"(\d+)(-(\d*))?")
_FOR_ARROW = "dtype", "integers", "labels", "label_column", "columns", "rows", "method"

Positions = str | int | range | slice


@dataclass
class ReadOptions:
    """Text is as pbdctl takes it, and counts from 1. Numbers, ranges and slices count from 0."""

    dtype: Any = None
    integers: str | None = None
    header: bool | None = None
    labels: bool | None = None
    label_column: str | int | None = None
    na: str | None = None
    rows: Positions | None = None
    empty_rows: str | None = None
    columns: Positions | Sequence[Positions] | None = None
    sep: str | None = None
    decimal: str | None = None
    quote: str | None = None
    comment: str | None = None
    skip: int | None = None
    encoding: str | None = None
    member: str | None = None
    method: str | None = None

    def __post_init__(self) -> None:
        self.dtype = None if self.dtype is None else _dtype(self.dtype)
        self.message()  # checks them all

    def message(self) -> Load:
        if self.skip is not None and not (_is_position(self.skip) and self.skip < 1 << 63):
            raise UsageError(f"skip is a count of lines, and not {self.skip!r}")
        if self.method not in (None, "precomputed"):
            raise UsageError(
                f'the only method of reading is "precomputed", and not {self.method!r}'
            )
        spec = Load(
            type=next((name for name, held in TYPES.items() if held is self.dtype), ""),
            rounds=self._answer("integers", "round", "exact") == Load.YES,
            header=self._answer("header", True, False),
            labels=self._answer("labels", True, False),
            empty_rows=self._answer("empty_rows", "missing", "skip"),
            quotes=self._answer("quote", "double", "none"),
            sep=self._character("sep"),
            decimal=self._character("decimal"),
            skip=self.skip,
            distances=self.method is not None,
        )
        for option in "na", "comment", "encoding", "member":
            if not isinstance(text := getattr(self, option), str | None):
                raise UsageError(f"{option} is a string, and not {text!r}")
            setattr(spec, option, text or "")
        for option in "label_column", "rows":
            if (given := getattr(self, option)) is not None:
                setattr(spec, option, _text_of(option, given))
        if isinstance(self.columns, str):
            spec.columns = _text_of("columns", self.columns)
        elif self.columns is not None:
            texts = [_text_of("columns", item) for item in self._column_items()]
            spec.columns = ",".join(f'"{text}"' if "," in text else text for text in texts)
        return spec

    def _answer(self, option: str, yes: object, no: object) -> Load.Answer:
        given = getattr(self, option)
        if given is None:
            return Load.UNKNOWN
        if isinstance(given, type(yes) | np.bool_) and given in (yes, no):
            return Load.YES if given == yes else Load.NO
        raise UsageError(f"{option} is {yes!r} or {no!r}, and not {given!r}")

    def _character(self, option: str) -> int:
        if (given := getattr(self, option)) is None:
            return 0
        text = _CHARACTERS.get(given, given) if isinstance(given, str) else ""
        if len(text) != 1 or not text.isascii():
            raise UsageError(f"{option} is one ASCII character, and not {given!r}")
        return ord(text)

    def _column_items(self) -> list[Any]:
        columns: Any = self.columns
        is_one = isinstance(columns, str | slice) or not hasattr(columns, "__iter__")
        if not (items := [columns] if is_one else list(columns)):
            raise UsageError("columns is empty")
        return items

    def check_for_arrow(self) -> None:
        for field in dataclasses.fields(self):
            if field.name not in _FOR_ARROW and getattr(self, field.name) is not None:
                raise UsageError(f"{field.name} does not apply to Parquet and Arrow")

    def columns_among(self, names: list[str]) -> list[str] | None:
        if self.columns is None:
            return None
        items = self._column_items()
        if isinstance(self.columns, str) and self.columns not in names:
            items = self.columns.split(",")
        return [name for item in items for name in _named("columns", item, names)]

    def label_among(self, names: list[str]) -> str | None:
        if self.label_column is None:
            return None
        return _named("label_column", self.label_column, names)[0]

    def rows_among(self, count: int) -> range:
        if self.rows is None:
            return range(count)
        if not (rows := _range_of(_text_of("rows", self.rows), count)):
            raise UsageError(f"rows={self.rows!r} is not a range among its {count} rows")
        return rows


def _dtype(given: Any) -> np.dtype[Any]:
    try:
        dtype = TYPES[given] if isinstance(given, str) and given in TYPES else np.dtype(given)
        return next(held for held in TYPES.values() if held == dtype)
    except (TypeError, StopIteration):
        known = ", ".join(map(str, TYPES.values()))
        raise UsageError(f"dtype is one of {known}, and not {given!r}") from None


def _is_position(given: Any) -> bool:
    return isinstance(given, numbers.Integral) and not isinstance(given, bool) and int(given) >= 0


def _text_of(option: str, given: Any) -> str:
    if isinstance(given, str) and given:
        return given
    if _is_position(given):
        return f"{given + 1}-{given + 1}"  # a bare number could be taken for a column's name
    if isinstance(given, range | slice) and given.step in (None, 1) and option != "label_column":
        start, stop = given.start or 0, given.stop
        if _is_position(start) and (stop is None or (_is_position(stop) and stop > start)):
            return f"{start + 1}-{stop or ''}"
    raise UsageError(f"{option} takes text, or positions that count up from 0, and not {given!r}")


def _range_of(text: str, count: int) -> range | None:
    """The positions from 0 that "3", "3-5" or "3-" stands for."""
    if not (match := _RANGE.fullmatch(text)):
        return None
    first, last = int(match[1]), int(match[3] or count) if match[2] else int(match[1])
    return range(first - 1, last) if 1 <= first <= last <= count else None


def _named(option: str, item: Any, names: list[str]) -> list[str]:
    if isinstance(item, str) and item in names:
        return [item]
    if not (found := _range_of(_text_of(option, item), len(names))):
        listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
        raise UsageError(f"{option}: there is no column {item!r}; it has {listed}")
    return [names[position] for position in found]
