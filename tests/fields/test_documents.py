"""Documents inside strings: what is read, what is refused, and that a merge gives the wanted value."""

import json
import tracemalloc
from random import Random

import pytest
import yaml

from tests.support.reviews import garbled
from webhook.fields.documents.limits import Budget, OverBudgetError, UnreadableError
from webhook.fields.documents.yaml_reader import read_yaml
from webhook.fields.split import Documents, Split

LISTS = ((("f:jobs",), ("name",)),)
YAML, JSON, LINES = Split("yaml", LISTS), Split("json", LISTS), Split("lines", (((), ()),))
LAUGHS = "a0: &a0 lol\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
SCALARS = [1, 2.5, True, None, "", "text", "yes", "007", "a: b", "two\nlines\n", "# no comment", "é😀", "- x", "a, b"]


@pytest.mark.parametrize(
    ("split", "text", "cause"),
    [
        (YAML, "a: [1", "not valid YAML"),
        (YAML, "a: 1\n---\nb: 2\n", "several YAML documents"),
        (YAML, "a: {b: 1, 'b': 2}", "repeats a key"),
        (YAML, LAUGHS, "aliases stand for more than"),
        (YAML, "a: " + "[" * 100_000, "nests deeper than 100"),
        (YAML, "a: [" + "1," * 200_000 + "]", "more than 200,000 values"),
        (JSON, "[" + "1," * 200_000 + "1]", "more than 200,000 values"),
        (JSON, json.dumps({"a": dict.fromkeys(range(20_000)), "jobs": [0] * 5000}), "more than 25,000 parts"),
        (YAML, "? [a]\n: b", "not a scalar"),
        (YAML, "a: \x00", "not valid YAML"),
        (JSON, "{'a': 1}", "not valid JSON"),
        (JSON, '{"a": 1} {"b": 2}', "not valid JSON"),
        (JSON, '{"a": 1, "\\u0061": 2}', "repeats a key"),
        (JSON, "[" * 101 + "]" * 101, "nests deeper than 100"),
        (JSON, "[" * 100_000, "nests deeper than 100"),
        (JSON, '["\\ud800"]', "not valid JSON"),
        (LINES, "a\n" * 25_001, "more than 25,000 parts"),
        (LINES, " " * (3 * 2**20 + 1), "more than 3,145,728 characters"),
        (JSON, json.dumps({"k" * 100_000: dict.fromkeys(range(26))}), "paths of its parts"),
        (YAML, "".join(f"%TAG !{n}! x\n" for n in range(1001)) + "--- a", "%TAG directives"),
        (YAML, f"%TAG ! {'x' * 100_000}\n--- [{'!a b, ' * 10}]", "tags stand for more than"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_an_unusable_document_says_why(split, text, cause):
    with pytest.raises(UnreadableError, match=cause):
        Documents(split, encoded=False).read(text)


def test_a_secret_must_hold_text():
    with pytest.raises(UnreadableError, match="not UTF-8"):
        Documents(YAML, encoded=True).read("/w==")


def test_json_values_are_counted_exactly():
    start = '{"a\\\\": {}, "b\\",:[": [ ], "c": [[0], '
    assert Documents(JSON, encoded=False).read(start + "0," * 199_990 + "0]}")
    with pytest.raises(UnreadableError, match="more than 200,000 values"):
        Documents(JSON, encoded=False).read(start + "0," * 199_991 + "0]}")


@pytest.mark.parametrize(("split", "text"), [(YAML, "a: 1"), (JSON, '{"a": 1}'), (LINES, "a")])
def test_the_documents_of_one_write_share_a_budget(split, text):
    budget = Budget()
    budget.steps = 1000
    with pytest.raises(OverBudgetError):
        for _ in range(100):
            assert Documents(split, False, budget).read(text)


@pytest.mark.parametrize(
    ("split", "old", "new"),
    [
        (YAML, f"a:\n{' ' * 100_000}b: 1\n", "a:\n" + "".join(f" k{n}: 1\n" for n in range(100))),
        (YAML, f"a:\n{' ' * 100_000}b: 1\n", "a:\n c: |\n" + "  x\n" * 100),
        (YAML, f"a:\n{' ' * 100_000}b: 1\n", "a:\n" + " #\n" * 100 + " c: 1\n"),
        (JSON, f'{{"a": {{"b": 1,{" " * 100_000}"c": 1}}}}', json.dumps({"a": dict.fromkeys(range(100))})),
    ],
    ids=["keys", "block scalar", "comments", "separators"],
)
def test_a_merge_that_would_multiply_the_stored_indentation_stops_before_it_builds_the_text(split, old, new):
    documents = Documents(split, encoded=False)
    old, new = documents.read(old), documents.read(new)
    tracemalloc.start()
    try:
        with pytest.raises(UnreadableError, match="characters"):
            documents.write(old, new, {"a": old.value["a"] | new.value["a"]})
        assert tracemalloc.get_traced_memory()[1] < 5 * 2**20
    finally:
        tracemalloc.stop()


def merge(split, old, new, wanted):
    documents = Documents(split, encoded=False)
    return documents.write(documents.read(old), documents.read(new), wanted)


@pytest.mark.parametrize(
    ("old", "order", "merged"),
    [
        ("jobs:\n# A\n- a  # aa\n\n# B\n- b\n", "nab", "jobs:\n# N\n- n\n# A\n- a  # aa\n\n# B\n- b\n"),
        ("jobs:\n# A\n- a  # aa\n\n# B\n- b\n", "anb", "jobs:\n# A\n- a  # aa\n\n# N\n- n\n# B\n- b\n"),
        ("jobs:\n# A\n- a  # aa\n\n# B\n- b", "ba", "jobs:\n# B\n- b\n\n# A\n- a  # aa\n"),
        ("jobs:\r\n  - a\r\n  - b\r\nz: 1", "nb", "jobs:\r\n  # N\r\n  - n\r\n  - b\r\nz: 1"),
        ("jobs: [a, b]\n", "nba", "jobs: [n, b, a]\n"),
        ("jobs: [\n  a,  # aa\n  b\n]\n", "anb", "jobs: [\n  a,  # aa\n  n,\n  b\n]\n"),
    ],
)
def test_items_are_written_in_the_wanted_order_with_their_comments(old, order, merged):
    assert merge(YAML, old, "jobs:\n  # N\n  - n\n", yaml.safe_load(old) | {"jobs": list(order)}) == merged


@pytest.mark.parametrize(("below", "item"), [("- a", ["a"]), ("-1", -1)])
def test_an_item_below_its_dash_moves_with_the_dash_even_if_it_starts_with_one(below, item):
    old = f"jobs:\n-\n  {below}\n- b\n"
    assert merge(YAML, old, "jobs:\n- n\n", {"jobs": ["n", item, "b"]}) == f"jobs:\n- n\n-\n  {below}\n- b\n"


@pytest.mark.parametrize(
    ("old", "new", "wanted", "merged"),
    [
        ("a\r\nb\r\n", "n\n", "anb", "a\r\nn\r\nb\r\n"),
        ("a\nb\r\nc\n", "n\r\nm\r\n", "nabmc", "n\na\nb\r\nm\r\nc\n"),
        ("a", "n", "an", "a\nn"),
        ("a", "n\r\n", "an", "a\r\nn\r\n"),
        ("a\n", "n", "an", "a\nn\n"),
        ("a\nb", "n\nb\n", "anb", "a\nn\nb"),
        ("a\r\nb", "", "a", "a\r\n"),
        ("\na\n \t\nb\n\n", "a\nn\n", "anb", "\na\nn\n \t\nb\n\n"),
        ("a\n\nb\n", "a\n\nn\nb\n", "anb", "a\n\nn\nb\n"),
        ("#\na\n#\nb\n", "n\nn\n", "#a#nn", "#\na\n#\nn\nn\n"),
        ("\ufeffa\n", "\ufeffn\n", "na", "\ufeffn\na\n"),
        ("a\n\n", "n\n", "", "\n"),
        ("", "n\r\nm\r\n", "m", "m\r\n"),
    ],
)
def test_lines_keep_their_ends_and_the_blank_lines_between_them(old, new, wanted, merged):
    assert merge(LINES, old, new, list(wanted)) == merged


def test_any_lines_are_merged_in_any_order():
    random = Random(3)
    for _ in range(1000):
        texts = ["".join(random.choices(["a", "b", " ", "\n", "\n", "\r\n", "\r", "\x85"], k=12)) for _ in "12"]
        lines = [line.rstrip("\r") for text in texts for line in text.split("\n") if line.strip()]
        wanted = random.sample(lines, random.randint(0, len(lines)))
        assert [line.rstrip("\r") for line in merge(LINES, *texts, wanted).split("\n") if line.strip()] == wanted


def test_a_plain_scalar_has_the_value_that_the_library_gives_it():
    words = "yes No OFF on true FALSE falsey ~ null NULL nulls 30s 512Mi 1e3 x"
    numbers = "0 -12 +1_000 017 0b101 0xdeadBEEF 0xG 1:30:05 1.5 -1.5E+3 .5 1_0.2e-1 190:20.15"
    for text in f"{words} {numbers}".split():
        assert read_yaml(f"a: {text}").value == yaml.safe_load(f"a: {text}"), text
    for text, name in {".inf": "inf", "-.INF": "-inf", "+.Inf": "inf", ".nan": "nan", ".NaN": "nan"}.items():
        assert read_yaml(f"a: {text}").value == {"a": {"!!float": name}}


def test_a_tag_builds_no_object():
    read = Documents(YAML, encoded=False).read("a: !!python/object/apply:os.getcwd []\nb: !Ref name\n")
    assert read.value == {"a": {"tag:yaml.org,2002:python/object/apply:os.getcwd": []}, "b": {"!Ref": "name"}}


def random_map(random, depth=2):
    def value():
        if depth and random.random() < 0.4:
            return random_map(random, depth - 1)
        return random.sample(SCALARS, 2) if random.random() < 0.2 else random.choice(SCALARS)

    found = {key: value() for key in random.sample(["a", "b", "é", "on", "x y"], random.randint(0, 4))}
    if depth == 2:
        found["jobs"] = [{"name": name, **random_map(random, 1)} for name in random.sample("pqr", random.randint(0, 3))]
    return found


def mixed(random, old, new):
    """Each part from one side or the other, and the items in any order."""
    result = {}
    for key in old | new:
        a, b = old.get(key, ...), new.get(key, ...)
        if key == "jobs":
            by_name = [{job["name"]: [job] for job in side} for side in (a, b)]
            result[key] = [job for [job] in mixed(random, *by_name).values()]
            random.shuffle(result[key])
        elif isinstance(a, dict) and isinstance(b, dict):
            result[key] = mixed(random, a, b)
        elif (chosen := random.choice([a, b])) is not ...:
            result[key] = chosen
    return result


def as_yaml(random, value):
    style = {"default_flow_style": random.choice([False, False, None, True]), "indent": random.choice([2, 4])}
    text = yaml.safe_dump(json.loads(json.dumps(value)), sort_keys=False, allow_unicode=True, **style)
    text = random.choice(["", "---\n", "\ufeff"]) + "# the head\n" + text + random.choice(["", "# the tail"])
    return text.replace("\n", random.choice(["\n", "\n", "\r\n"]))


def as_json(random, value):
    return json.dumps(value, indent=random.choice([None, 2, "\t"]), ensure_ascii=random.random() < 0.5)


@pytest.mark.parametrize(("split", "spell", "load"), [(YAML, as_yaml, yaml.safe_load), (JSON, as_json, json.loads)])
def test_a_merge_reads_back_as_the_wanted_value_by_another_parser(split, spell, load):
    random = Random(1)
    for _ in range(500):
        old, new = random_map(random), random_map(random)
        texts, wanted = [spell(random, old), spell(random, new)], mixed(random, old, new)
        merged = merge(split, *texts, wanted)
        assert json.dumps(load(merged), sort_keys=True) == json.dumps(wanted, sort_keys=True), texts
        assert ("# the head" in merged) == (split is YAML)


@pytest.mark.parametrize(("split", "spell"), [(YAML, as_yaml), (JSON, as_json)])
def test_any_text_is_merged_whole_or_refused(split, spell):
    random, merges = Random(2), 0
    for _ in range(1000):
        documents = Documents(split, encoded=False)
        try:
            texts = [garbled(random, spell(random, random_map(random))), spell(random, random_map(random))]
            old, new = map(documents.read, random.sample(texts, 2))
            if old and new and type(old.value) is type(new.value) is dict:
                wanted = new.value | old.value
                assert documents.read(documents.write(old, new, wanted)).value == wanted
                merges += 1
        except UnreadableError:
            pass
    assert merges > 20
