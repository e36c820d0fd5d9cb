"""Writers that each keep their own blocks in one text of lines, played at random through the decision."""

from random import Random

import pytest

from tests.support.deciding import admitted, policies, with_fields
from tests.support.reviews import review
from webhook.fields.documents.blocks import may_have_blocks, tree_of

FORMATS = {
    "braces": lambda name, body: [f"{name} {{", *(f"  {line}" for line in body), "}"],
    "flush braces": lambda name, body: [f"{name} {{", *body, "}"],
    "brace below": lambda name, body: [name, "{", *(f"\t{line}" for line in body), "}"],
    "nested": lambda name, body: [f"{name} {{", "  inner {", *(f"    {line}" for line in body), "  }", "}"],
    "sections": lambda name, body: [f"# about {name}", f"[{name}]", *body],
    "indented": lambda name, body: [f"Host {name}", *(f"  {line}" for line in body)],
    "tags": lambda name, body: [f"<site {name}>", *(f"  {line}" for line in body), "</site>"],
    "certificates": lambda name, body: ["-----BEGIN X-----", *body, name, "-----END X-----"],
}
POLICIES = policies({"paths": ["/data/doc"], "split": {"document": "lines"}}, removalGrace="0s")


def written(stored, writer, blocks):
    text = "".join(f"{line}\n" for block in blocks for line in block)
    new = with_fields({("data", "doc"): (writer, text)})
    if stored:
        if text == stored["data"]["doc"]:
            return stored
        entries = stored["metadata"]["managedFields"]
        new["metadata"]["managedFields"] += [each for each in entries if each["manager"] == "fieldkeeper"]
    return admitted(review(stored, new, f"system:serviceaccount:x:{writer}", manager=writer), POLICIES)[0]


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("seed", range(4))
def test_the_text_is_always_each_writers_latest_blocks_whole(form, seed):
    random, stored, latest = Random(seed), None, {}
    for _ in range(25):
        writer = random.choice("abc")
        names = random.sample([f"{writer}1", f"{writer}2"], random.randint(0 if stored else 1, 2))
        own = [FORMATS[form](name, sorted(random.sample("pqrs", random.randint(1, 3)))) for name in names]
        others = [block for other, blocks in latest.items() if other != writer for block in blocks]
        sent = own + random.sample(others, random.randint(0, len(others)))
        stored = written(stored, writer, random.sample(sent, len(sent)))
        latest[writer] = own

        lines = stored["data"]["doc"].splitlines()
        for block in own + others:
            starts = range(len(lines))
            at = next(
                (at for at in starts if lines[at] == block[0] and sorted(lines[at:][: len(block)]) == sorted(block)),
                None,
            )
            assert at is not None, (block, stored["data"]["doc"])
            assert form in ("sections", "indented") or lines[at + len(block) - 1] == block[-1]
            del lines[at : at + len(block)]
        assert lines == []


def test_a_text_that_passes_for_flat_has_no_block():
    random = Random(1)
    pieces = ["a", "a", "b", " ", "\t", "{", "}", "[", "]", "(", "#", "end", "\n", "\n", "\n", "\r\n", "\x0c", "\xa0"]
    flat = 0
    for _ in range(5000):
        text = "".join(random.choices(pieces, k=random.randint(1, 7)))
        if not may_have_blocks(text):
            flat += 1
            root = tree_of([line.rstrip("\r") for line in text.split("\n") if line.strip()])
            assert not any(line.children for line in root.children), text
    assert flat > 500
