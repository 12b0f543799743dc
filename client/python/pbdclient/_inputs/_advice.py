"""Rewrites the options of pbdctl that a reader's message names as the keywords of `read`."""

import dataclasses
import re
import shlex

from pbdclient._inputs._read_options import TYPES, ReadOptions

_NAMES = [field.name for field in dataclasses.fields(ReadOptions)] + ["type"]
_WORDS = "yes|no|none|double|missing|skip|round|exact|precomputed|tab|space"
# In a sentence, only these forms are taken for an option's value.
_VALUE = rf"'[^']*'|[,.;](?= |$)|(?:{_WORDS}|[fi]\d\d|bool|[a-z]+-\d+)\b|\d+(?:[,-]\d+|-)*"
_IN_SENTENCE = re.compile(rf"(?<!\S)--({'|'.join(_NAMES).replace('_', '-')})\b(?: ({_VALUE}))?")
_OPTIONS_START = "  --"


def in_python(message: str) -> str:
    return "\n".join(map(_line, message.split("\n")))


def _line(line: str) -> str:
    if not line.startswith(_OPTIONS_START):
        return _IN_SENTENCE.sub(lambda at: _keyword(at[1], at[2] and at[2].strip("'")), line)
    try:
        words = shlex.split(line)
    except ValueError:  # it was cut short
        return line
    pairs = zip(words[::2], words[1::2], strict=False)
    return "  " + ", ".join(_keyword(option[2:], word) for option, word in pairs)


def _keyword(option: str, word: str | None) -> str:
    name = "dtype" if option == "type" else option.replace("-", "_")
    if word is None:
        return name
    value: object = word
    if name in ("header", "labels"):
        value = word == "yes"
    elif name == "skip" and word.isdecimal():
        value = int(word)
    elif name == "dtype":
        value = str(TYPES.get(word, word))
    return f"{name}={value!r}"
