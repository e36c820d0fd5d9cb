"""Paths as people type them: JSON Pointers and dotted paths."""

import json
import re
from typing import Any

from webhook.errors import UserError
from webhook.fields.paths import dotted_key
from webhook.fields.patterns import Anything, ItemEqual, ItemWith, Key, KeyGlob, Pattern, Step, key_step
from webhook.fields.values import canonical

_NAME = re.compile(r"[^.\[\]\"'\s]+")
_BARE = re.compile(r"[^=,\[\]\"']+")
_SINGLE_QUOTED = re.compile(r"'([^']*)'")
_INDEX = re.compile(r"-?[0-9]+|-")
_FIELD_NAME = re.compile(r"[a-z]+[A-Z][A-Za-z]*(?=[./\[])")
"""Such as `matchLabels`, with more after it. A key cannot start so, for its prefix is in lower case."""
_PREFIXED_KEY = re.compile(r"[-a-z0-9*]+(\.[-a-z0-9*]+)+/[^/\[]+")
_PREFIXED_KEY_MAPS = [(Key(name),) for name in ("selector", "limits", "requests", "hard", "capacity", "allocatable")]
_JSON = json.JSONDecoder()


class PathError(UserError):
    """A path that can never match. The message shows the right spelling."""


def parse_path(text: str) -> Pattern:
    if text.startswith("/"):
        return _pointer(text)
    if text.startswith("."):
        return _Dotted(text).parse()
    bare = text.removeprefix("$").strip("{} \t")
    if not bare.startswith((".", "/")):
        bare = ("/" if re.match(r"[^.\[]*/", bare) else ".") + bare
    raise PathError(f'a path starts with "/" or "."; write {bare if text else "/spec/replicas or .spec.replicas"}')


def spell(pattern: Pattern) -> str:
    """The dotted spelling of a pattern."""
    return "".join(map(_spell_step, pattern)) or "."


def _spell_step(step: Step) -> str:
    match step:
        case Key(name) | KeyGlob(name):
            return dotted_key(name)
        case ItemWith(wanted):
            return "[" + ",".join(f"{key}={text}" for key, text in wanted) + "]"
        case ItemEqual(value):
            return f"[={value}]"
    return "[*]"


def holds_label_keys(steps: list[Step] | Pattern) -> bool:
    """Whether these steps lead to a map whose keys, like a label's, may hold dots and a slash."""
    return tuple(steps[-2:]) in ((Key("metadata"), Key("labels")), (Key("metadata"), Key("annotations"))) or tuple(
        steps[-1:]
    ) in ((Key("matchLabels"),), (Key("nodeSelector"),))


def _is_one_key(steps: list[Step], rest: str) -> bool:
    """Whether the rest of a path is a key like a label's. A custom resource's `nodeSelector` may have fields."""
    if steps[-1:] == [Key("nodeSelector")] and _FIELD_NAME.match(rest):
        return False
    return holds_label_keys(steps) or (tuple(steps[-1:]) in _PREFIXED_KEY_MAPS and bool(_PREFIXED_KEY.fullmatch(rest)))


def _holds_text_keys(steps: list[Step]) -> bool:
    return holds_label_keys(steps) or steps in ([Key("data")], [Key("binaryData")])


def _index_error(steps: list[Step], index: str) -> PathError:
    above = spell(tuple(steps))
    return PathError(
        f'"{index}" is a list index, which names no stable item; write {above}[name=NAME] for one item by its key, '
        f'{above}[*] for any item, or {above}["{index}"] if it is the key of a map'
    )


def _pointer(text: str) -> Pattern:
    steps: list[Step] = []
    segments = text.rstrip("/").split("/")[1:]
    for position, segment in enumerate(segments):
        if _is_one_key(steps, "/".join(segments[position:])):
            key = _unescaped("/".join(segments[position:]))
            if "\\" in key:
                right = "/".join(["", *segments[:position], _without_backslashes(key)])
                raise PathError(f"a backslash escapes nothing in a path, and no key holds one; write {right}")
            return (*steps, key_step(key))
        if not segment:
            raise PathError(f"a path has no empty step; write {re.sub('/+', '/', text)}")
        if "[" in segment or "\\" in segment or (position == 0 and segment.startswith(("spec.", "metadata."))):
            right = "." + ".".join(segments).replace("\\", ".").replace(".[", "[")
            raise PathError(f"a JSON Pointer is only keys between slashes; write {right}")
        if _INDEX.fullmatch(segment) and not _holds_text_keys(steps):
            raise _index_error(steps, segment)
        steps.append(Anything() if segment == "*" else key_step(_unescaped(segment)))
    return tuple(steps)


def _unescaped(segment: str) -> str:
    if re.search("~(?![01])", segment):
        raise PathError(f'"~" is written "~0" in a JSON Pointer; write {re.sub("~(?![01])", "~0", segment)}')
    return segment.replace("~1", "/").replace("~0", "~")


def _without_backslashes(key: str) -> str:
    """A backslash was meant either to escape the next character or to stand for a slash."""
    return re.sub(r"\\+([./])", r"\1", key).replace("\\", "/")


class _Dotted:
    def __init__(self, text: str) -> None:
        self.text = text.rstrip("/")
        self.at = 0
        self.steps: list[Step] = []

    def parse(self) -> Pattern:
        if self.text == ".":
            return ()
        while self.at < len(self.text):
            if self._take(".[") or self._take("["):
                self.steps.append(self._bracket())
                self._expect("]")
            else:
                self._expect(".")
                self.steps.append(self._name())
        return tuple(self.steps)

    def _name(self) -> Step:
        rest = self.text[self.at :]
        found = _NAME.match(rest)
        if not found:
            raise self._error("a key")
        name = found.group()
        if "\\" in name or (_is_one_key(self.steps, rest) and name != rest):
            right = spell((*self.steps, Key(_without_backslashes(rest))))
            raise PathError(f"a key with dots goes in brackets and quotes, with no backslash; write {right}")
        if "/" in name and not _is_one_key(self.steps, rest):
            above = spell(tuple(self.steps)).rstrip(".")
            dotted = f"{above}.{rest.replace('/', '.')}"
            raise PathError(f'a dotted path has no slashes; write {dotted}, or {above}["{name}"] for one key')
        if _INDEX.fullmatch(name) and not _holds_text_keys(self.steps):
            raise _index_error(self.steps, name)
        self.at += len(name)
        return Anything() if name == "*" else key_step(name)

    def _bracket(self) -> Step:
        if self._take("*"):
            return Anything()
        if self._take("="):
            return ItemEqual(canonical(self._json()) if self._peek('"{[') else self._bare_value())
        quoted = self._peek("\"'")
        key = self._word()
        if self._peek("]"):
            if quoted:
                return key_step(key)
            if _INDEX.fullmatch(key):
                raise _index_error(self.steps, key)
            above = spell(tuple(self.steps))
            raise PathError(f'write {above}["{key}"] for the key of a map, or {above}[name={key}] for an item')
        if key.startswith("?"):
            raise PathError(f"JSONPath filters are not taken; write {spell(tuple(self.steps))}[name=NAME]")
        wanted = {}
        while True:
            self._expect("=")
            wanted[key] = self._word()
            if not self._take(","):
                return ItemWith(tuple(sorted(wanted.items())))
            key = self._word()

    def _bare_value(self) -> str:
        word = self._word()
        return word if re.fullmatch(r"-?[0-9][0-9.eE+-]*|true|false|null", word) else canonical(word)

    def _word(self) -> str:
        while self._take(" "):
            pass
        if self._peek('"'):
            return str(self._json())
        found = _SINGLE_QUOTED.match(self.text, self.at) or _BARE.match(self.text, self.at)
        if not found:
            raise self._error("a key or a value")
        self.at = found.end()
        return found.group(1) if found.groups() else found.group().strip()

    def _json(self) -> Any:
        try:
            value, self.at = _JSON.raw_decode(self.text, self.at)
            canonical(value)  # refuses half a surrogate pair
        except (ValueError, RecursionError):
            raise self._error("JSON with its closing quote or bracket") from None
        return value

    def _peek(self, characters: str) -> bool:
        return self.text.startswith(tuple(characters), self.at)

    def _take(self, text: str) -> bool:
        found = self.text.startswith(text, self.at)
        self.at += len(text) if found else 0
        return found

    def _expect(self, text: str) -> None:
        if not self._take(text):
            raise self._error(f'"{text}"')

    def _error(self, expected: str) -> PathError:
        return PathError(
            f"expected {expected} at character {self.at + 1}; write it like "
            '.spec.containers[name=app].image or .metadata.labels["a.b/c"]'
        )
