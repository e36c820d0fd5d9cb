"""Reads a JSON document. The library builds the value, and places are found only where a merge edits."""

import json
import re
from decimal import Decimal
from itertools import accumulate
from typing import Any

import msgspec

from webhook.fields.documents.limits import (
    MAX_DEPTH,
    MAX_VALUES,
    TOO_DEEP,
    TOO_MANY_VALUES,
    Budget,
    TooLargeError,
    UnreadableError,
)
from webhook.fields.documents.tree import Element, Member, number
from webhook.fields.values import canonical

_BETWEEN = re.compile(r"[\s,:\ufeff]*")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_NESTING = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
_scan = json.JSONDecoder().raw_decode
_items = msgspec.json.Decoder(list[msgspec.Raw]).decode
_pairs = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class JsonElement(Element, gc=False):
    @property
    def divisible(self) -> bool:
        return self.text[self.start] in "[{"

    @property
    def opened(self) -> int:
        return self.start + 1 if self.divisible else 0

    @property
    def spelling(self) -> str:
        return "" if self.divisible else self.text[self.start : self.end]

    def members(self) -> list[Member]:
        """The library gives each value's text, so its length leads to the next."""
        text = self.text
        at = self.opened
        members = []
        if not at:
            return []
        own = text[self.start : self.end]
        if type(self.value) is list:
            names = [None] * len(self.value)
            values = self.value
            raws = _items(own)
        else:
            names = list(self.value)
            values = self.value.values()
            raws = list(_pairs(own).values())
        lengths = map(len, raws) if own.isascii() else [len(bytes(raw).decode()) for raw in raws]
        for name, value, length in zip(names, values, lengths, strict=True):
            key = None
            start = _next_value(text, at)
            if name is not None:
                key = JsonElement(text, name, start, _scan(text, start)[1])
                start = _next_value(text, key.end)
            at = start + length
            members.append(Member(name, key.start if key else start, at, (key, JsonElement(text, value, start, at))))
        return members


def read_json(text: str, budget: Budget) -> Element | None:
    body = text.removeprefix("\ufeff")
    if not body.strip():
        return None
    try:
        msgspec.json.decode(body, type=msgspec.Raw)  # stricter than `json`, and builds nothing
        _check_limits(body, budget)
        value = json.loads(body, object_pairs_hook=_object, parse_float=_float)
        if "\\u" in body:
            canonical(value)  # refuses half a surrogate pair
    except RecursionError:
        raise UnreadableError(TOO_DEEP) from None
    except (ValueError, ArithmeticError):
        raise UnreadableError("it is not valid JSON") from None
    return JsonElement(text, value, _next_value(text, 0), len(text.rstrip()))


def _check_limits(body: str, budget: Budget) -> None:
    """The text is known to be valid, so its punctuation shows how many values it has, and how deep they lie."""
    unescaped = body.encode().replace(b"\\\\", b"").replace(b'\\"', b"")
    if unescaped.count(b'"') > 2 * MAX_VALUES:
        raise TooLargeError(TOO_MANY_VALUES)
    outline = b"0".join(unescaped.split(b'"')[::2]).translate(None, b" \t\r\n")
    brackets = outline.translate(None, _NOT_BRACKETS)
    filled = len(brackets) // 2 - outline.count(b"[]") - outline.count(b"{}")
    values = 1 + filled + outline.count(b",") + outline.count(b":")
    floats = outline.count(b".") + outline.lower().count(b"e") - outline.count(b"true") - outline.count(b"false")
    budget.spend(min(values // 2 + floats, 3 * MAX_VALUES // 2))
    if values > MAX_VALUES:
        raise TooLargeError(TOO_MANY_VALUES)
    if max(accumulate(map(_NESTING.__getitem__, brackets)), default=0) > MAX_DEPTH:
        raise UnreadableError(TOO_DEEP)


def _next_value(text: str, at: int) -> int:
    between = _BETWEEN.match(text, at)
    return between.end() if between else at


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        raise UnreadableError("it repeats a key")
    return value


def _float(word: str) -> Any:
    """Digits that a float would drop are still somebody's value."""
    value = float(word)
    return number(value) if repr(value) == word or Decimal(repr(value)) == Decimal(word) else {"!!float": word}
