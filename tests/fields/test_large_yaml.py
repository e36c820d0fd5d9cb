"""A large YAML document is read entry by entry. That must give what the parser gives for the whole text."""

from random import Random

import pytest
import yaml

from tests.support.reviews import garbled
from webhook.fields.documents import yaml_entries, yaml_events, yaml_reader
from webhook.fields.documents.limits import MAX_STEPS, Budget, UnreadableError
from webhook.fields.split import Documents, Split
from webhook.fields.values import canonical

SPLIT = Split("yaml", (((), ("name",)), (("f:jobs",), ("name",))))
KEYS = ["a", "b", "name", "jobs", "on", "1", "x", "é", "'q: k'", '"<<"', "a.b/c", "x y", "-k"]
SIMPLE = [
    *["1", "010", "1.10", "-1", "1:30", ".inf", "yes", "~", "", "x", "é😀", "a b  c", "a#b", "a # c", "h://x:1/", "-f"],
    *["'a: #'", '"b"', "''", "[]", "{}", "[1, 'a,b', h:1]", "[ a,b ]", "{a: 1, 'b': no}", "a * b", "=", "2020-01-01"],
]
# In these, a line feed is followed by the indentation of the entry.
OTHER = [
    *["|\n  text\n  # kept\n", "|+\n  text\n\n", ">-\n  a: 1\n  b: 2\n  c: 3", "|2\n     x", "|", "one\n  two"],
    *["&anchor 1", "&anchor {m: 1}", "*anchor", "{<<: *anchor}", "!tag x", "!!str 1", "'it''s'", '"a\\n"', "a\tb"],
    *['"\na: 1\n- b\nc: 2\n"', "[\na,\nb: 1\n]", "{\na: 1,\nb: 2\n}", "[[1], {a: [2]}]", "{a: 1, a: 2}", "a\x85b"],
]
ODD_LINES = [
    "---",
    "...",
    "? k",
    ": v",
    "<<: {m: 1}",
    "-",
    "\t",
    "\ufeff",
    "%YAML 1.1",
    "a: 1\rb: 2",
    "- - a",
    "&k k: 1",
]


def random_lines(random, indent, depth, is_list):
    lines = []
    for key in random.sample(KEYS, random.randint(1, 5)):
        pad = " " * indent
        if random.random() < 0.15:
            lines.append(random.choice(["", "  ", f"# about {key}", f"{pad}# c", f"{pad}      # deep"]))
        if random.random() < 0.01:
            lines.append(random.choice(["", pad]) + random.choice(ODD_LINES))
        start = f"{pad}-" if is_list else f"{pad}{key}:"
        if not depth or random.random() < 0.5:
            value = random.choice(OTHER if random.random() < 0.1 else SIMPLE)
            lines.append(f"{start} {value}".replace("\n", "\n" + pad))
        elif is_list and random.random() < 0.8:
            first, *rest = random_lines(random, indent + 2, depth - 1, False)
            lines += [f"{start} {first.lstrip()}", *rest]
        else:
            inner_list = key == "jobs" or random.random() < 0.3
            step = random.choice([0, 2] if inner_list and not is_list else [1, 2, 4])
            note = random.choice([*[""] * 12, " # note", " &anchor", " !tag"])
            lines += [start + note, *random_lines(random, indent + step, depth - 1, inner_list)]
    return lines


def random_versions(random):
    old = random_lines(random, random.choice([0, 0, 0, 2]), 3, random.random() < 0.2)
    new = list(old)
    for _ in range(random.randint(1, 2)):
        at, how = random.randrange(len(new)), random.random()
        if how < 0.25:
            new[at] = garbled(random, new[at])
        elif how < 0.5 and len(new) > 1:
            del new[at]
        elif how < 0.6:
            new.insert(at, random.choice(old))
        else:
            start = new[at][: len(new[at]) - len(new[at].lstrip(" -"))]
            new.insert(at, f"{start}own{at}: {random.choice(SIMPLE + OTHER[:3])}")
    head, end = random.choice(["", "", "---\n", "\ufeff", "# head\n"]), random.choice(["\n", "\n", "\r\n"])
    return [(head + "\n".join(lines) + random.choice(["\n", "\n", ""])).replace("\n", end) for lines in (old, new)]


def mixed(random, old, new):
    if type(old) is type(new) is dict:
        both = {key: mixed(random, old[key], new[key]) for key in old if key in new}
        return {key: value for key, value in (old | new | both).items() if random.random() < 0.95}
    if type(old) is type(new) is list:
        items = [item for item in old if random.random() < 0.9]
        for item in new:
            if item not in old:
                items.insert(random.randint(0, len(items)), item)
        return items
    return random.choice([old, new])


def outcome(texts, seed):
    """The values and the merged text, as far as they can be had, and then the reason why not."""
    documents, found = Documents(SPLIT, encoded=False), []
    try:
        for text in texts:
            found.append(documents.read(text))
        values = [element and element.value for element in found]
        return [canonical(values), documents.write(*found, mixed(Random(seed), *values))]
    except UnreadableError as error:
        return [canonical([element and element.value for element in found]), error.args]


def test_entry_by_entry_gives_the_same_values_texts_and_refusals_as_a_full_parse(monkeypatch):
    random, merges, by_entry = Random(1), 0, []
    put_run = yaml_events.EventReader._put_run
    monkeypatch.setattr(yaml_events.EventReader, "_put_run", lambda *given: by_entry.append(1) or put_run(*given))
    for seed in range(1000):
        texts = random_versions(random)
        monkeypatch.setattr(yaml_reader, "LARGE", 10**9)
        full = outcome(texts, seed)
        monkeypatch.setattr(yaml_reader, "LARGE", random.choice([20, 60, 150]))
        assert outcome(texts, seed) == full, texts
        merges += type(full[1]) is str
    assert merges > 200 and len(by_entry) > 2000


@pytest.mark.parametrize("value", ["30s", "|\n    two\n    lines"], ids=["simple", "block scalar"])
def test_the_parser_sees_no_entry_twice(monkeypatch, value):
    jobs = [f"- name: job-{n}\n  every: {value}\n" for n in range(500)]
    old, new = "top: 1\njobs:\n" + "".join(jobs), "top: 1\njobs:\n" + "".join([*jobs[:9], *jobs[10:], "- name: own\n"])
    parsed, loader = [], yaml.CSafeLoader
    monkeypatch.setattr(yaml, "CSafeLoader", lambda text: parsed.append(text) or loader(text))
    documents = Documents(SPLIT, encoded=False)
    versions = documents.read(old), documents.read(new)
    wanted = {"top": 1, "jobs": [*versions[0].value["jobs"], {"name": "own"}]}
    assert documents.write(*versions, wanted) == old + "- name: own\n"
    assert "".join(parsed).count("job-") == 500


@pytest.mark.parametrize(
    ("texts", "is_list"),
    [(['a: "open', 'b: shut"', "c: 1"], False), (["a: [1,", "b: 2]", "c: 1"], False), (["- 'x", "- y'", "- 1"], True)],
    ids=["double quotes", "brackets", "single quotes"],
)
def test_a_value_that_runs_on_into_the_next_text_is_no_entry(texts, is_list):
    found = yaml_entries.summaries(texts, is_list, Budget())
    assert found[texts[0]] is None
    assert found[texts[2]].value == 1


def test_what_is_read_after_an_open_bracket_is_paid_for():
    budget = Budget()
    yaml_entries.summaries([*(f"open{n}: [" for n in range(10)), "last: " + "1, " * 1000], False, budget)
    assert MAX_STEPS - budget.steps > 5 * 1000  # the last text has 1,000 values, and is read again and again


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a:\n" + "- [1, 1, 1, 1, 1, 1, 1, 1, 1]\n" * 20_000, "more than 200,000 values"),
        ("".join(f"{' ' * n}a:\n" for n in range(101)), "nests deeper than 100"),
        ("".join(f"key-{n % 999}: 1\n" for n in range(1000)), "repeats a key"),
        ("".join(f"key-{n}: 1\n" for n in range(1000)) + "a: b: c\n", r"not valid YAML \(line 1001\)"),
    ],
    ids=["values", "depth", "keys", "line"],
)
def test_a_large_document_has_the_same_limits(text, cause):
    with pytest.raises(UnreadableError, match=cause):
        Documents(SPLIT, encoded=False).read(text)
