"""The messages, from the comments that protoc finds in proto/."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto, FileDescriptorSet

from .markdown import code, prose, table

# In the order in which a reader needs them. Any others follow.
FIRST_FILES = ["envelope", "event", "clusters", "tracks", "run"]
# Of a message's fields, and of an enumeration's values, in a path of protoc's source information.
MEMBERS = 2


def parse(proto: Path) -> list[Any]:
    with tempfile.NamedTemporaryFile() as out:
        names = sorted(str(path.relative_to(proto)) for path in proto.rglob("*.proto"))
        subprocess.run(["protoc", "--include_source_info", "-o", out.name, *names], cwd=proto, check=True)
        files = {Path(file.name).stem: file for file in FileDescriptorSet.FromString(out.read()).file}
    return [files.pop(name) for name in FIRST_FILES] + [files[name] for name in sorted(files)]


def type_of(field: Any) -> str:
    name = field.type_name.rpartition(".")[2]
    scalar = FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    kind: str = f"[{name}](#{name.lower()})" if name else scalar
    repeated = field.label == FieldDescriptorProto.LABEL_REPEATED
    return ("repeated " if repeated else "optional " if field.proto3_optional else "") + kind


def paragraphs(comment: str) -> Iterator[str]:
    return map(prose, comment.split("\n\n"))


def section(file: Any) -> Iterator[str]:
    places = {tuple(place.path): place for place in file.source_code_info.location}

    def member_comment(path: tuple[int, int], index: int) -> str:
        return prose(places[(*path, MEMBERS, index)].leading_comments)

    yield f"## {Path(file.name).name}"
    yield from paragraphs(places[(FileDescriptorProto.SYNTAX_FIELD_NUMBER,)].leading_comments)
    types = {(FileDescriptorProto.MESSAGE_TYPE_FIELD_NUMBER, i): one for i, one in enumerate(file.message_type)}
    types |= {(FileDescriptorProto.ENUM_TYPE_FIELD_NUMBER, i): one for i, one in enumerate(file.enum_type)}
    for path in sorted(types, key=lambda path: int(places[path].span[0])):
        yield f"### {types[path].name}"
        yield from paragraphs(places[path].leading_comments)
        if path[0] == FileDescriptorProto.ENUM_TYPE_FIELD_NUMBER:
            yield table(["Name", "Value", "Meaning"], ([code(value.name), str(value.number), member_comment(path, i)]
                                                       for i, value in enumerate(types[path].value)))
        else:
            yield table(["Field", "Number", "Type", "Meaning"],
                        ([code(field.name), str(field.number), type_of(field), member_comment(path, i)]
                         for i, field in enumerate(types[path].field)))


def page(proto: Path) -> Iterator[str]:
    yield "# Messages"
    yield ("These are the Protobuf messages of [`proto/`](../../proto/tpctrack/v1), in the package `tpctrack.v1`. "
           "[The protocol](../protocol.md) gives the rules between them. A meaning may cover the fields below it too.")
    for file in parse(proto):
        yield from section(file)
