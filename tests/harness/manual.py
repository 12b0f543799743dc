"""The examples in the manual. As a program, it prints those of: PAGE HEADING [LANGUAGE]."""

import re
import sys
from collections import namedtuple
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]

Block = namedtuple("Block", "heading language code")


def blocks(page):
    heading, pattern = "", r"^#+ ([^\n]*)$|^```(\w*)\n(.*?)^```$"
    for found in re.finditer(pattern, (ROOT / page).read_text(), re.DOTALL | re.MULTILINE):
        if found[1]:
            heading = found[1]
        else:
            yield Block(heading, found[2], found[3])


def code(page, language, heading=None):
    """The page's blocks in that language, end to end."""
    chosen = [
        b.code for b in blocks(page) if b.language == language and heading in (None, b.heading)
    ]
    assert chosen, f"{page} has no {language} under {heading or 'any heading'}"
    return "".join(chosen)


if __name__ == "__main__":
    page, heading, language = [*sys.argv[1:], "sh"][:3]
    print(code(page, language, heading), end="")
