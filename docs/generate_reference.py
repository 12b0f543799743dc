"""Writes python-functions.md and r-functions.md from the clients' docstrings and help pages."""

import inspect
import re
import sys
import textwrap
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

DOCS = Path(__file__).resolve().parent
CLIENT = DOCS.parent / "client"
NOTICE = "<!-- Written by `python docs/generate_reference.py`. Edit the {}, and run that. -->"

# An escaped character, a macro with its option, a brace, a comment, or plain text.
RD_TOKEN = re.compile(r"\\[^a-zA-Z]|\\[a-zA-Z]+(?:\[[^]]*\])?|[{}]|%.*|[^\\{}%]+")
RD_CODE = {"code", "command", "env", "file"}
RD_VERBATIM = {"usage", "examples", "preformatted"}
RD_TITLES = {"arguments": "Arguments", "details": "Details", "value": "Value"}


def fenced(code: str) -> str:
    return f"```text\n{code.strip()}\n```"


def signature(name: str, function: Callable[..., Any]) -> str:
    """The call, without `self` and the annotations."""
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    text = str(inspect.Signature(bare)).replace("(/, ", "(")
    return name + re.sub(r"<class '([\w.]+)'>", r"\1", text)


def is_ours(thing: Any) -> bool:
    return (getattr(thing, "__module__", None) or "").startswith("pbdclient")


def entry(name: str, thing: Any, level: int) -> Iterator[str]:
    yield f"{'#' * level} {name}"
    if inspect.isfunction(thing) or hasattr(thing, "get_params"):
        yield fenced(signature(name, thing))
    if thing.__doc__:
        yield inspect.cleandoc(thing.__doc__)


def members(owner: type, seen: set[Any]) -> Iterator[str]:
    """The public methods and properties of a class. Those that only refer to NumPy, or that an
    earlier class has, are just named."""
    named: dict[str, list[str]] = {}
    for name, member in inspect.getmembers(owner):
        function = member.fget if isinstance(member, property) else member
        if name.startswith("_") or not inspect.isfunction(function) or not is_ours(function):
            continue
        if not member.__doc__:
            raise ValueError(f"{owner.__name__}.{name} has no docstring")
        if re.fullmatch(r"As np\.\w+\.", member.__doc__):
            named.setdefault("As NumPy's or SciPy's", []).append(f"`{name}`")
        elif (name, member.__doc__) in seen or re.fullmatch(r"As Dataset\.\w+\.", member.__doc__):
            named.setdefault("As those of Dataset", []).append(f"`{name}`")
        else:
            yield from entry(f"{owner.__name__}.{name}", member, 4)
        seen.add((name, member.__doc__))
    if named:
        yield f"#### Other members of {owner.__name__}"
    for meaning, names in named.items():
        yield textwrap.fill(f"{meaning}: {', '.join(names)}.", 100)


def python_page() -> Iterator[str]:
    yield "# Python functions"
    yield NOTICE.format("docstrings")
    yield "This is what `help()` shows. [Python](python.md) says how the parts fit together."
    yield "[Terms](terms.md) explains pbd's own words, such as handle and worker."
    seen: set[Any] = set()
    for module in map(import_module, ["pbdclient", "pbdclient.sklearn"]):
        yield f"## {module.__name__}"
        for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
            thing = getattr(module, name)
            yield from entry(name, thing, 3)
            if inspect.isclass(thing) and module.__name__ == "pbdclient":
                yield from members(thing, seen)


def rd_text(tokens: list[str], verbatim: bool = False) -> str:
    """Takes tokens off the end of the list up to the closing brace, and gives their Markdown."""
    text = ""
    while tokens and (token := tokens.pop()) != "}":
        if token == "{":
            text += "{" + rd_text(tokens, verbatim) + "}"
        elif macro := re.match(r"\\([a-zA-Z]+)", token):
            text += rd_macro(macro[1], tokens, verbatim)
        elif token[0] == "\\":
            text += token[1]
        elif token[0] != "%":
            text += token if verbatim else re.sub(r"\n +", "\n", token)
    return text


def rd_macro(name: str, tokens: list[str], verbatim: bool) -> str:
    parts = []
    while tokens and tokens[-1] == "{":
        tokens.pop()
        parts.append(rd_text(tokens, verbatim or name in RD_VERBATIM))
    match name, parts:
        case "dots", _:
            return "..."
        case (("name" | "alias"), _):
            return ""
        case (("link" | "pkg" | "dontrun" | "description"), [text]):
            return text
        case "method", [generic, kind]:
            return f"# For the class {kind}\n{generic}"
        case "title", [text]:
            return f"\n\n{text}.\n\n"
        case "item", [names, text]:
            return f"- `{names}`: " + text.replace("\n", "\n  ")
        case "section", [title, text]:
            return f"\n\n**{title}**\n\n{text}\n\n"
        case _, [text] if name in RD_TITLES:
            return f"\n\n**{RD_TITLES[name]}**\n\n{text}\n\n"
        case _, [text] if name in RD_VERBATIM:
            return "\n\n" + "**Examples**\n\n" * (name == "examples") + fenced(text) + "\n\n"
        case _, [text] if name in RD_CODE:
            return f"`` {text} ``" if "`" in text else f"`{text}`"
    raise ValueError(f"no Markdown is known for \\{name} with {len(parts)} arguments")


def r_page() -> Iterator[str]:
    yield "# R functions"
    yield NOTICE.format("help pages")
    yield "These are the package's help pages. [R](r.md) says how the parts fit together."
    for path in sorted(CLIENT.glob("r/man/*.Rd")):
        yield f"## {path.stem}"
        text = rd_text(RD_TOKEN.findall(path.read_text())[::-1])
        yield re.sub(r"\n{3,}", "\n\n", text).strip()


def main(folder: Path) -> None:
    sys.path.insert(0, str(CLIENT / "python"))
    for name, page in {"python-functions.md": python_page, "r-functions.md": r_page}.items():
        (folder / name).write_text("\n\n".join(page()) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else DOCS)
