"""Writes the two modules of pbdclient that follow from other files, unless they are up to date.

_schema.py and its type stub hold the messages of all files under proto/. protoc's own Python
modules import each other by bare names, fill a pool that all libraries share, and demand a runtime
as new as protoc. So the files become one descriptor, in a pool of its own.

_all_kinds.py joins the classes of _kinds/ into the base class of `Client`. Finding them when
pbdclient is imported would hide their methods from type checkers and editors.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROTO = HERE.parents[1] / "proto"
VERSION = HERE.parents[1] / "VERSION"
MODULE = HERE / "pbdclient" / "_schema.py"
KINDS = HERE / "pbdclient" / "_all_kinds.py"
TEXT = '''"""Generated from proto/ by generate_schema.py."""

from google.protobuf import descriptor_pool
from google.protobuf.internal import builder

DESCRIPTOR = descriptor_pool.DescriptorPool().AddSerializedFile({descriptor!r})
builder.BuildMessageAndEnumDescriptors(DESCRIPTOR, globals())
builder.BuildTopDescriptorsAndMessages(DESCRIPTOR, __name__, globals())
RELEASE = {release!r}
'''


def protoc(*words: str) -> None:
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *words], check=True)


def write_schema(folder: Path) -> None:
    from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

    files = folder / "files"
    sources = sorted(map(str, PROTO.rglob("*.proto")))
    protoc(f"-I{PROTO}", "--include_imports", f"--descriptor_set_out={files}", *sources)
    merged = FileDescriptorProto(name="schema.proto", package="pbd", syntax="proto3")
    for file in FileDescriptorSet.FromString(files.read_bytes()).file:
        merged.message_type.extend(file.message_type)
        merged.enum_type.extend(file.enum_type)
    files.write_bytes(FileDescriptorSet(file=[merged]).SerializeToString())
    protoc(f"--descriptor_set_in={files}", f"--pyi_out={folder}", merged.name)
    text = TEXT.format(descriptor=merged.SerializeToString(), release=VERSION.read_text().strip())
    (folder / "module").write_text(text)
    with (folder / "schema_pb2.pyi").open("a") as stub:
        stub.write("\nRELEASE: str\n")
    os.replace(folder / "schema_pb2.pyi", MODULE.with_suffix(".pyi"))
    os.replace(folder / "module", MODULE)


def all_kinds() -> str:
    lines, names = ['"""Generated from _kinds/ by generate_schema.py."""\n'], []
    for path in sorted(KINDS.parent.glob("_kinds/*.py")):
        for name in re.findall(r"(?m)^class (\w+)\(BaseClient\):", path.read_text("utf-8")):
            lines.append(f"from pbdclient._kinds.{path.stem} import {name}")
            names.append(name)
    return "\n".join([*lines, f"\n\nclass AllKinds({', '.join(names)}):\n    pass\n"])


if __name__ == "__main__":
    # Each module is renamed into place, since several test processes may run this at once.
    sources = [Path(__file__), VERSION, *PROTO.rglob("*.proto")]
    changed = max(path.stat().st_mtime for path in sources)
    if not MODULE.exists() or MODULE.stat().st_mtime <= changed:
        with tempfile.TemporaryDirectory(dir=HERE) as scratch:
            write_schema(Path(scratch))
    if not KINDS.exists() or KINDS.read_text() != all_kinds():
        draft = HERE / f"all_kinds.{os.getpid()}"
        draft.write_text(all_kinds())
        draft.replace(KINDS)
