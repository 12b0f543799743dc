"""The protocol over a plain socket, so that tests can send what no real client would."""

import itertools
import socket
import struct
import tempfile
from functools import cache

from google.protobuf import descriptor_pb2, message_factory
from grpc_tools import protoc

from harness.daemon import DEADLINE_SECONDS, ROOT

REQ_HANDSHAKE = b"\0SP\0\0\x30\0\0"
RELEASE = (ROOT / "VERSION").read_text().strip()
HELLO = {"version": 1, "release": RELEASE}


@cache
def messages():
    with tempfile.NamedTemporaryFile() as out:
        options = [f"-I{ROOT / 'proto'}", "--include_imports", f"-o{out.name}"]
        assert protoc.main(["protoc", *options, "pbd.proto"]) == 0
        return message_factory.GetMessages(
            descriptor_pb2.FileDescriptorSet.FromString(out.read()).file
        )


def frame(payload=b"", **request):
    packed = messages()["pbd.Request"](**request).SerializeToString()
    return struct.pack("<I", len(packed)) + packed + payload


def describe(*shape, **fields):
    return {"dims": [{"length": length} for length in shape], **fields}


class Wire:
    def __init__(self, daemon, hello=True):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(DEADLINE_SECONDS)
        self.socket.connect(str(daemon.home / "socket"))
        self.socket.sendall(REQ_HANDSHAKE)
        self.stream = self.socket.makefile("rb")
        self.stream.read(len(REQ_HANDSHAKE))
        self.numbers = itertools.count(1 << 31)
        if hello:
            self.ask(hello=HELLO)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.stream.close()
        self.socket.close()

    def send(self, data, claimed=None):
        size = 4 + (len(data) if claimed is None else claimed)
        self.socket.sendall(struct.pack(">BQI", 1, size, next(self.numbers)) + data)

    def receive(self):
        """The next reply; its payload is left in `payload`."""
        header = self.stream.read(13)
        if not header:
            raise EOFError
        _, size, _ = struct.unpack(">BQI", header)
        data = self.stream.read(size - 4)
        end = 4 + struct.unpack_from("<I", data)[0]
        self.payload = data[end:]
        return messages()["pbd.Reply"].FromString(data[4:end])

    def ask(self, payload=b"", **request):
        self.send(frame(payload, **request))
        reply = self.receive()
        assert not reply.HasField("error"), reply.error
        return reply

    def outcome(self, **wait):
        """The reply to a Wait with these fields, once its job has ended."""
        while (reply := self.ask(wait={"wait_ms": 1000, **wait})).HasField("progress"):
            pass
        return reply

    def refusal(self, data):
        """The message of the error that these bytes must get."""
        self.send(data)
        reply = self.receive()
        assert reply.HasField("error"), reply
        return reply.error.message.decode(errors="replace")

    def put(self, handle, array):
        self.ask(create={"array": describe(*array.shape), "target": {"handle": handle}})
        self.ask(array.tobytes(), write={"handle": handle, "count": array.size})
        self.ask(commit={"handle": handle})


def create_many(wire: Wire, handles: range, written: bool = False) -> None:
    """A dataset of one element for each handle. A worker holds it only if it is `written`."""
    for first in range(0, len(handles), 200):
        some = handles[first : first + 200]
        for handle in some:
            wire.send(frame(create={"array": describe(1), "target": {"handle": handle}}))
        assert not any(wire.receive().HasField("error") for _ in some)
        if written:
            for handle in some:
                wire.send(frame(bytes(8), write={"handle": handle, "count": 1}))
            assert not any(wire.receive().HasField("error") for _ in some)
