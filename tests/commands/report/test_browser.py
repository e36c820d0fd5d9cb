"""The page in a real Chromium: on a desktop, on a phone, in the dark and on paper."""

import re

import pytest

from tests.support import week
from tests.support.audit_lines import audit_line
from tests.support.browser import SCREENS, chromium
from tests.support.report_page import Page

pytestmark = pytest.mark.extended

A4_LESS_MARGINS = {"width": 703, "height": 1017}
LOOKS = {
    "desktop": (SCREENS["desktop"], {}),
    "tablet": ({"width": 768, "height": 1024}, {}),
    "phone": (SCREENS["phone"], {}),
    "dark": (SCREENS["desktop"], {"color_scheme": "dark"}),
    "print": (A4_LESS_MARGINS, {"media": "print", "color_scheme": "dark"}),
}

EACH_TEXT = """() => {
  const found = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    const range = document.createRange(), element = node.parentElement;
    range.selectNode(node);
    if (!node.data.trim() || !element.checkVisibility()) continue;
    const box = range.getBoundingClientRect(), holder = element.closest("td, th, li, dd, section, body");
    let isClipped = false, background = null;
    for (let outer = element; outer; outer = outer.parentElement) {
      const style = getComputedStyle(outer);
      isClipped ||= style.overflow !== "visible";
      if (style.backgroundColor !== "rgba(0, 0, 0, 0)") background ??= style.backgroundColor;
    }
    const room = holder.getBoundingClientRect();
    found.push({
      text: node.data, background, colour: getComputedStyle(element).color,
      fits: !isClipped && box.left >= room.left - 1 && box.right <= room.right + 1,
    });
  }
  return found;
}"""
LEFT_EDGES = """([selector, words]) => words.map(word => {
  const walker = document.createTreeWalker(document.querySelector(selector), NodeFilter.SHOW_TEXT);
  let node;
  while (!(node = walker.nextNode()).data.includes(word));
  const range = document.createRange();
  range.setStart(node, node.data.indexOf(word));
  range.setEnd(node, node.data.indexOf(word) + word.length);
  return range.getBoundingClientRect().left;
})"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def busy_week():
    """The worst offender has a very long name here."""
    long_name = week.ACCOUNT + week.LONG_NAME.replace("/", ":")
    worst = week.ACCOUNT + "pipelines:operator"
    lines = [
        line | {"user": long_name, "manager": "m" * 128} if line["user"] == worst else line for line in week.week()
    ]
    return Page(lines, "--dry-runs").html


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page from a file, and then checks that it fetched nothing and broke no rule of its own."""
    tab = browser.new_page()
    requests, messages = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: messages.append(message.text))
    file = tmp_path / "report.html"

    def opened(html, look="desktop"):
        size, media = LOOKS[look]
        file.write_text(html, encoding="utf-8")
        tab.set_viewport_size(size)
        tab.emulate_media(**media)
        tab.goto(file.as_uri())
        return tab

    yield opened
    tab.close()
    assert (requests, messages) == ([file.as_uri()], [])


def luminance(colour):
    """As WCAG 2 defines it. Chromium gives a mixed colour as color(srgb ...), with channels from 0 to 1."""
    full = 1 if colour.startswith("color(") else 255
    channels = [float(number) / full for number in re.findall(r"[\d.]+", colour)[:3]]
    linear = [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def contrast(text):
    darker, lighter = sorted(luminance(text[part]) + 0.05 for part in ("colour", "background"))
    return lighter / darker


@pytest.mark.parametrize("look", LOOKS)
def test_all_text_can_be_read_and_none_is_cut_off(show, busy_week, look):
    tab = show(busy_week, look)

    texts = tab.evaluate(EACH_TEXT)

    assert len(texts) > 1000
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert [text["text"] for text in texts if not text["fits"]] == []
    assert [text for text in texts if contrast(text) < 4.5] == []
    background = tab.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (luminance(background) < 0.1) == (look == "dark")
    table = tab.inner_text("#offenders")
    assert all(name in table for name in [week.LONG_NAME, *list(week.HABITS)[1:]])


def test_the_first_screen_has_the_offenders(show, busy_week):
    rows = show(busy_week).locator("#offenders tbody tr")

    assert rows.count() == 30
    assert rows.nth(2).bounding_box()["y"] < SCREENS["desktop"]["height"]


def test_every_link_leads_to_a_part_of_the_page(show, busy_week):
    links = show(busy_week).evaluate(
        "[...document.links].map(link => [link.hash, !!document.querySelector(link.hash)])"
    )

    assert len(links) > 30
    assert [name for name, is_there in links if not is_there] == []


@pytest.mark.parametrize(
    ("selector", "words"),
    [
        (".change", ["ישן", "→", "חדש"]),
        (".fight h3", [".", "ראשון", "שני"]),
        (".fight .finding", ["בעלים", "is the author", "כותב"]),
        ("#replays tbody td", ["ראשון", "שני"]),
        ("#offenders tbody small", ["field manager", "אחד", ",", "שתיים"]),
    ],
)
def test_right_to_left_text_does_not_reorder_its_neighbours(show, selector, words):
    names = {"user": "כותב", "owners": ["בעלים"], "field": {"path": '.data["ראשון"]["שני"]'}}
    lines = [audit_line(f"v{at + 1}", f"v{at}", at=at, manager="אחד", **names) for at in range(9)]
    lines += [audit_line("ישן", "חדש", at=60 * at, name=f"b{at}", manager="שתיים", **names) for at in range(1, 9)]

    edges = show(Page(lines).html).evaluate(LEFT_EDGES, [selector, words])

    assert edges == sorted(edges)
