"""YAML and JSON files as people save them, with the line of every value for error messages."""

import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from yaml.reader import Reader, ReaderError

from webhook.errors import UserError

SUFFIXES = (".yaml", ".yml", ".json")
STANDARD_INPUT = "standard input"
MAX_DEPTH = 200
MAX_ALIASED = 1_000_000
"""How many values the aliases of one document may stand for."""

_NOT_TEXT = ("tag:yaml.org,2002:bool", "tag:yaml.org,2002:null")
_READ_AS = dict.fromkeys(("on", "yes"), "true") | dict.fromkeys(("off", "no"), "false")
"""kubectl reads these keys as booleans, and sends the text on the right."""


class Limits(NamedTuple):
    """What one file may hold."""

    size: int
    """This is in bytes."""
    values: float
    """This counts keys, scalars, maps and lists. Each takes about 600 bytes while its file is read."""


POLICY_FILES = Limits(8 * 2**20, 300_000)
"""A pod reads these, so they must fit its memory. The chart's ConfigMap holds 1 MiB."""
SAVED_OBJECTS = Limits(256 * 2**20, inf)
"""Only commands read these, and a whole cluster's objects may be in one file."""


class Diagnostic(NamedTuple):
    """What is wrong, with its file and line where it has them."""

    message: str
    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {self.message}" if place else self.message


class FileError(UserError):
    def __init__(self, message: str, file: str, line: int = 0) -> None:
        self.diagnostic = Diagnostic(message, file, line)
        super().__init__(str(self.diagnostic))


@dataclass(frozen=True)
class Document:
    data: Any
    source: str
    node: yaml.Node | None = None
    warnings: tuple[Diagnostic, ...] = ()

    def line_of(self, path: Iterable[str | int] = ()) -> int:
        """The line of the value at that path, or of the nearest one above it."""
        node = self.node
        line = node.start_mark.line if node else 0
        for step in path:
            key, node = _child(node, step)
            if key is None:
                break
            line = key.start_mark.line
        return int(line) + 1

    def where(self, path: Iterable[str | int] = ()) -> str:
        return f"{self.source}:{self.line_of(path)}"

    def at(self, path: Iterable[str | int], message: str) -> Diagnostic:
        return Diagnostic(message, self.source, self.line_of(path))

    def node_at(self, path: Iterable[str | int]) -> yaml.Node | None:
        return reduce(lambda node, step: _child(node, step)[1], path, self.node)


def _child(node: yaml.Node | None, step: str | int) -> tuple[yaml.Node | None, yaml.Node | None]:
    if isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
        return node.value[step], node.value[step]
    pairs = reversed(node.value) if isinstance(node, yaml.MappingNode) else ()
    return next(((key, value) for key, value in pairs if key.value == str(step)), (None, None))


def find_files(paths: Iterable[str | Path]) -> list[Path]:
    """The files given, and the YAML and JSON files in the folders given, each once.

    Hidden entries are passed over, so a mounted ConfigMap's `..data` does not give each file twice.
    """
    found: dict[Path, Path] = {}
    folders: set[Path] = set()

    def add(path: Path) -> None:
        if not path.is_dir():
            found.setdefault(path.resolve(), path)
        elif path.resolve() not in folders:
            folders.add(path.resolve())
            for entry in sorted(path.iterdir()):
                if not entry.name.startswith(".") and (entry.is_dir() or entry.suffix.lower() in SUFFIXES):
                    add(entry)

    try:
        for path in paths:
            add(Path(path))
    except OSError as error:
        raise UserError(f"{error.filename}: {error.strerror}") from None
    return list(found.values())


def read_documents(path: str | Path, limits: Limits = SAVED_OBJECTS) -> list[Document]:
    """The documents of a file, or of standard input for "-". Empty ones are left out, and a List gives its items."""
    return parse_documents(*read_content(path, limits), limits)


def read_content(path: str | Path, limits: Limits) -> tuple[bytes, str]:
    """Returns what the file holds, and its name for messages."""
    source = STANDARD_INPUT if str(path) == "-" else str(path)
    try:
        with sys.stdin.buffer if str(path) == "-" else open(path, "rb") as file:
            content = file.read(limits.size + 1)
    except OSError as error:
        raise FileError(str(error.strerror), source) from None
    if len(content) > limits.size:
        raise FileError(f"larger than {limits.size >> 20} MiB; split it", source)
    return content, source


def parse_documents(content: bytes | str, source: str, limits: Limits = SAVED_OBJECTS) -> list[Document]:
    documents = _as_json(content, source, limits) or _as_yaml(content, source, limits)
    return [item for document in documents if document.data is not None for item in _items(document)]


def _items(document: Document) -> Iterator[Document]:
    data = document.data
    if isinstance(data, dict) and str(data.get("kind")).endswith("List") and isinstance(data.get("items"), list):
        items = _child(document.node, "items")[1]
        for index, item in enumerate(data["items"]):
            if isinstance(item, dict) and data["kind"] != "List":  # the API leaves these out of a typed list's items
                item = {"apiVersion": data.get("apiVersion"), "kind": data["kind"].removesuffix("List"), **item}
            yield replace(document, data=item, node=_child(items, index)[1])
    elif isinstance(data, list) and data and all(isinstance(item, dict) and "kind" in item for item in data):
        yield from (replace(document, data=item, node=_child(document.node, n)[1]) for n, item in enumerate(data))
    else:
        yield document


def _as_json(content: bytes | str, source: str, limits: Limits) -> list[Document]:
    """Reads JSON, since YAML refuses long keys and surrogate pairs. The YAML parser still gives the lines."""
    try:
        data = json.loads(content)
    except (ValueError, RecursionError):
        return []
    try:
        return [Document(data, source, _as_yaml(content, source, limits)[0].node)]
    except _FaultInJsonTooError:
        raise
    except UserError:
        return [Document(data, source)]


class _FaultInJsonTooError(FileError):
    """The YAML parser has found a fault that is also one if the text is read as JSON."""


class _Loader(yaml.CSafeLoader):
    """Times stay text, as they do in Kubernetes."""

    yaml_constructors = yaml.CSafeLoader.yaml_constructors | dict.fromkeys(
        ("tag:yaml.org,2002:timestamp", "tag:yaml.org,2002:value"), yaml.CSafeLoader.construct_yaml_str
    )


def _as_yaml(content: bytes | str, source: str, limits: Limits) -> list[Document]:
    text = ""
    documents = []
    try:
        # To YAML each document may start with a BOM, as in files that were joined. PyYAML takes only the first.
        text = Reader(content).prefix(len(content)).rstrip("\0").replace("\n\ufeff", "\n")
        _check_size(text, source, limits)
        loader = _Loader(text)
        while loader.check_node() and (node := loader.get_node()):
            warnings = tuple(sorted(_check_keys(node, source), key=lambda warning: warning.line))
            documents.append(Document(loader.construct_document(node), source, node, warnings))
    except ReaderError as error:
        line = len(content[: error.position + 1].splitlines())
        cause = "not UTF-8 or UTF-16 text, or it holds a control character; save it as UTF-8"
        raise FileError(cause, source, line) from None
    except yaml.MarkedYAMLError as error:
        raise _explained(error, text, source) from None
    except (yaml.YAMLError, ValueError, LookupError) as error:
        raise FileError(f"not valid YAML or JSON: {str(error).splitlines()[0]}", source) from None
    return documents


def _check_size(text: str, source: str, limits: Limits) -> None:
    """Checks the limits before anything is built: deep input crashes the C parser, and aliases multiply."""
    sizes: dict[str, int] = {}
    stack: list[tuple[str | None, int]] = []
    count = aliased = 0
    event: Any
    for event in yaml.parse(text, _Loader):
        count += isinstance(event, yaml.NodeEvent)
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append((event.anchor, count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = stack.pop()
            sizes[anchor or ""] = count - start
        elif isinstance(event, yaml.AliasEvent):
            contains_itself = any(event.anchor == anchor for anchor, _ in stack)
            size = MAX_ALIASED + 1 if contains_itself else sizes.get(str(event.anchor), 1)
            count = count + size
            aliased = aliased + size
        if len(stack) > MAX_DEPTH or aliased > MAX_ALIASED:
            cause = f"nests deeper than {MAX_DEPTH} levels" if aliased <= MAX_ALIASED else "its aliases expand too far"
            raise FileError(cause, source, event.start_mark.line + 1)
        if count > limits.values:
            cause = f"the file holds more than {limits.values:,} keys and values; use globs, or leave other objects out"
            raise _FaultInJsonTooError(cause, source, event.start_mark.line + 1)


def _check_keys(root: yaml.Node, source: str) -> Iterator[Diagnostic]:
    """Refuses a repeated key, and keeps one such as `on` as it is written, which YAML 1.1 would take for true."""
    pending = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, yaml.SequenceNode):
            pending.extend(node.value)
        elif isinstance(node, yaml.MappingNode):
            first: dict[str, yaml.Node] = {}
            for key, value in node.value:
                if isinstance(key, yaml.ScalarNode) and (earlier := first.setdefault(key.value, key)) is not key:
                    said = f'the key "{key.value}" is already on line {earlier.start_mark.line + 1}'
                    fix = "keep one, or start a new document with ---"
                    raise _FaultInJsonTooError(f"{said}; {fix}", source, key.start_mark.line + 1)
                if key.tag in _NOT_TEXT and isinstance(key, yaml.ScalarNode):
                    key.tag = "tag:yaml.org,2002:str"
                    if other := _READ_AS.get(key.value.lower()):
                        said = f'the key "{key.value}" is read as written, but kubectl would send "{other}"'
                        yield Diagnostic(f"{said}; put it in quotes", source, key.start_mark.line + 1)
                pending.append(value)


def _explained(error: yaml.MarkedYAMLError, text: str, source: str) -> FileError:
    mark = error.problem_mark or error.context_mark
    number = mark.line if mark else 0
    line = "".join(text.splitlines()[number : number + 1])
    said = ", ".join(filter(None, (error.context, error.problem)))
    if "\t" in line[: len(line) - len(line.lstrip())] or "tab character" in said:
        said = "a tab is used to indent; YAML takes spaces only"
    elif line.startswith("```"):
        said = "this is a Markdown fence; delete the line"
    elif any("\xa0" in near for near in text.splitlines()[max(number - 1, 0) : number + 1]):
        said += "; here or just above is a no-break space, which YAML does not take for a space"
    elif "nesting depth" in said:
        said = f"it nests deeper than {MAX_DEPTH} levels"
    elif "alias" in said:
        said = 'a value that starts with * is read as a YAML alias, and this is none; put it in quotes, as in "*"'
    elif "constructor" in said:
        said = "YAML tags are not taken; put a value that starts with ! in quotes"
    elif "flow" in said and "[" in line:
        said += "; inside [brackets] or {braces}, put a value that holds brackets or commas in quotes"
    return FileError(f"not valid YAML or JSON: {said}", source, number + 1)
