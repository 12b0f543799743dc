"""Usage: licences.py PREFIX BUNDLED FOLDER [PACKAGE...]

Copies into FOLDER the licences of the conda packages in PREFIX that the libraries in BUNDLED came
from, and of each PACKAGE, and lists where to get those packages with their recipes.
"""

import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any


def owner(library: Path, packages: list[dict[str, Any]]) -> str:
    name = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)  # auditwheel adds a hash
    for package in packages:
        if f"lib/{name}" in package["files"]:
            return str(package["name"])
    sys.exit(f"{name} is in the wheel, and comes from no conda package")


def texts(package: dict[str, Any], prefix: Path) -> list[Path]:
    """A few packages install their licence and keep none in their record."""
    recorded = Path(package["extracted_package_dir"], "info/licenses").rglob("*")
    installed = (prefix / name for name in package["files"] if name.startswith("share/licenses/"))
    return [path for path in (*recorded, *installed) if path.is_file()]


def texts_of_siblings(
    package: dict[str, Any], packages: list[dict[str, Any]], prefix: Path
) -> list[Path]:
    """One recipe may make several packages, as freetype and libfreetype6, and give one the text."""
    return [
        text
        for other in packages
        if other["name"] in package["name"]
        and all(other[key] == package[key] for key in ("version", "license"))
        for text in texts(other, prefix)
    ]


def main(prefix: Path, bundled: Path, folder: Path, compiled_in: list[str]) -> None:
    packages = [json.loads(path.read_text()) for path in sorted(prefix.glob("conda-meta/*.json"))]
    names = {owner(library, packages) for library in bundled.iterdir()} | set(compiled_in)
    lines = []
    for package in (package for package in packages if package["name"] in names):
        found = texts(package, prefix) or texts_of_siblings(package, packages, prefix)
        if not found and package["license"] not in ("blessing", "Unlicense"):  # public domain
            sys.exit(f"{package['name']} is in the wheel, and has no licence file")
        for text in found:
            (folder / package["name"]).mkdir(parents=True, exist_ok=True)
            shutil.copy(text, folder / package["name"])
        lines.append("{name} {version}\t{license}\t{url}\n".format_map(package))
    (folder / "BUNDLED").write_text("".join(lines))


if __name__ == "__main__":
    prefix, bundled, folder = map(Path, sys.argv[1:4])
    main(prefix, bundled, folder, sys.argv[4:])
