"""FieldsV1: a set of paths as a tree of JSON objects. A node is a member if it has "." or no children.

No function here changes its arguments, and a node that is not an object counts as absent.
"""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from webhook.fields.paths import Path, content, is_item, respelt
from webhook.fields.values import canonical

Tree = dict[str, Any]


class Graft(Struct):
    """Which claims to take from another tree: all from here down, or this node's own and those of some children."""

    whole: bool = False
    own: bool = False
    children: dict[str, "Graft"] = {}


def is_member(tree: Tree | None) -> bool:
    return tree is not None and (not tree or "." in tree)


def subtrees(tree: Tree | None) -> dict[str, Tree]:
    return {element: child for element, child in (tree or {}).items() if element != "." and type(child) is dict}


def members(tree: Tree) -> Iterator[Path]:
    pending: list[tuple[Path, Tree]] = [((element,), child) for element, child in subtrees(tree).items()]
    while pending:
        path, node = pending.pop()
        if is_member(node):
            yield path
        pending.extend(((*path, element), child) for element, child in subtrees(node).items())


def grafted(tree: Tree | None, source: Tree | None, graft: Graft) -> Tree | None:
    """Returns the tree with the claims that the graft names copied from `source`. None is the empty set."""
    if graft.whole:
        return source
    if tree == source:
        return tree
    children = subtrees(tree)
    theirs = subtrees(source)
    spelling = {}
    if is_item(next(iter(graft.children), "")):
        spelling = {respelt(element): element for element in (*children, *theirs)}
        children = {spelling[respelt(element)]: child for element, child in children.items()}
    for element, below in graft.children.items():
        element = spelling.get(element, element)
        child = grafted(children.pop(element, None), theirs.get(element), below)
        if child is not None:
            children[element] = child
    return _node(is_member(source if graft.own else tree), children)


def union(a: Tree, b: Tree) -> Tree:
    children = subtrees(a)
    for element, child in subtrees(b).items():
        children[element] = union(children[element], child) if element in children else child
    return _node(is_member(a) or is_member(b), children) or {}


def intersection(a: Tree | None, b: Tree | None) -> Tree | None:
    if a is None or b is None:
        return None
    if a == b:
        return a
    theirs = subtrees(b)
    shared = {element: intersection(child, theirs.get(element)) for element, child in subtrees(a).items()}
    return _node(is_member(a) and is_member(b), {key: child for key, child in shared.items() if child is not None})


def difference(a: Tree | None, b: Tree | None) -> Tree | None:
    if a == b:
        return None
    if a is None or b is None:
        return a
    theirs = subtrees(b)
    left = {element: difference(child, theirs.get(element)) for element, child in subtrees(a).items()}
    return _node(is_member(a) and not is_member(b), {key: child for key, child in left.items() if child is not None})


def _node(member: bool, children: dict[str, Tree]) -> Tree | None:
    """Builds a node in the API server's own order. Any other order would turn its next no-op into a write."""
    if not children:
        return {} if member else None
    node: Tree = {".": {}} if member else {}
    for element in sorted(children, key=_item_order if is_item(next(iter(children))) else None):
        node[element] = children[element]
    return node


def _item_order(element: str) -> tuple[str, list[tuple[str, int, Any]]]:
    value = content(element)
    pairs = sorted(value.items()) if element[0] == "k" and isinstance(value, dict) else [("", value)]
    return element[0], [(key, *_value_order(part)) for key, part in pairs]


def _value_order(value: Any) -> tuple[int, Any]:
    if type(value) in (int, float):
        return 0, value
    return (1, value) if isinstance(value, str) else (2, canonical(value))
