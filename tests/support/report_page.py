"""Runs `fieldkeeper report`, and reads the page back as its reader would."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from tests.support.audit_lines import as_log
from tests.support.command import run

_EMPTY = "meta", "wbr", "br"
_ON_ITS_OWN = "div", "dd", "small", "td", "th"


@dataclass
class Node:
    tag: str
    attributes: dict = field(default_factory=dict)
    children: list = field(default_factory=list)

    def all(self, selector=""):
        """Gives the elements inside that match one tag, .class or #id."""
        found = []
        for child in self.children:
            if isinstance(child, Node):
                classes = [f".{name}" for name in child.attributes.get("class", "").split()]
                if selector in ("", child.tag, f"#{child.attributes.get('id')}", *classes):
                    found.append(child)
                found += child.all(selector)
        return found

    def one(self, selector):
        (found,) = self.all(selector)
        return found

    @property
    def text(self):
        return " ".join(self._raw_text().split())

    def _raw_text(self):
        inner = "".join(child if isinstance(child, str) else child._raw_text() for child in self.children)
        return f" {inner} " if self.tag in _ON_ITS_OWN else inner

    def rows(self, selector):
        """Gives the text of each cell of a section's table, by its column's name."""
        if not self.all(selector):
            return []
        head, *rows = (
            [cell.text for cell in row.children if isinstance(cell, Node)] for row in self.one(selector).all("tr")
        )
        return [dict(zip(head, row, strict=True)) for row in rows]


class _Parser(HTMLParser):
    def __init__(self, root):
        super().__init__()
        self.open = [root]

    def handle_starttag(self, tag, attrs):
        node = Node(tag, dict(attrs))
        self.open[-1].children.append(node)
        if tag not in _EMPTY:
            self.open.append(node)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        if self.open[-1].tag != "style":
            self.open[-1].children.append(data)


class Page(Node):
    def __init__(self, lines, *options):
        super().__init__("document")
        self.html = run("report", "-o", "-", *options, stdin=as_log(lines)).stdout
        _Parser(self).feed(self.html)

    @property
    def figures(self):
        """Gives the numbers in each tile at the top, by the tile's name."""
        return {tile.one("dt").text: numbers(tile.one("dd").text) for tile in self.one(".figures").all("div")}

    @property
    def offenders(self):
        return {row["Writer"].split()[0]: row for row in self.rows("#offenders")}


def numbers(text):
    return [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", text)]
