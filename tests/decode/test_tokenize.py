"""The JSON tokenizer: equal to `json` on valid text, and sparing of what is whole in other text."""

import json
from decimal import ROUND_HALF_UP, Decimal, localcontext
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tpext.base.options import Options
from tpext.decode import core, frame_of, rows_of
from tpext.decode.fields import Lift, Tally
from tpext.sources.json import parts

FIELDS = [
    ("ph", ("ph",), Lift.TEXT),
    ("name", ("name",), Lift.TEXT),
    ("ts", ("ts",), Lift.MICROS),
    ("pid", ("pid",), Lift.INT),
    ("pid_name", ("pid",), Lift.TEXT),
    ("flag", ("flag",), Lift.FLAG),
    ("product", ("other",), Lift.PRODUCT),
    ("ms", ("ts",), Lift.MILLIS),
    ("anything", ("other",), Lift.ANY),
    ("inner", ("args", "a"), Lift.INT),
    ("start", ("args",), Lift.START),
    ("size", ("args",), Lift.SIZE),
]

quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)

values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**65), 2**65)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "name", 'é"', ""]), inner),
    max_leaves=6,
)
events = st.fixed_dictionaries(
    {"ph": st.sampled_from("XB")},
    optional=dict.fromkeys(
        ("name", "ts", "pid", "flag", "args", "other"), values | st.lists(st.integers(0, 2**31), max_size=3)
    ),
)
documents = st.builds(
    json.dumps,
    st.lists(events, max_size=4),
    indent=st.sampled_from([None, 1, "\t"]),
    ensure_ascii=st.booleans(),
)
SPLINTERS = [*(bytes([byte]) for byte in b'"\\{}[],:\n\xff-.e0 '), b"inf", b"\\ud83d", b'{"ph":', b'",', b""]


def tokenize(data, max_depth=20):
    frame, packed = core.tokenize(data, min(1, len(data)), len(data), FIELDS, max_depth)
    return frame, Tally.unpack(packed)


def flatten(data, frame, max_key_bytes=10**6):
    spans = [span for span in rows_of(frame, "id", "start", "size") if span[1]]
    return core.flatten(data, frame_of({"id": int, "start": int, "size": int}, spans), max_key_bytes)


def everything(frame):
    return rows_of(frame, *(name for name, _, _ in frame.describe()))


def as_json(data):
    try:
        return json.loads(data.decode(errors="replace"))
    except ValueError:
        return None


def leaves(value):
    if isinstance(value, dict | list):
        return [leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in leaves(item)]
    return [] if value is None else [value]


@quick
@given(documents)
def test_valid_text_reads_as_json_reads_it(document):
    data, parsed = document.encode(), json.loads(document)
    frame, tally = tokenize(data)
    assert tally._replace(largest=0, next=0) == Tally(len(data), 1, 0, 0, 0, 0, 0, 0, 0, 0, len(parsed))
    names = [event.get("name") for event in parsed]
    assert frame.values("name") == [name if isinstance(name, str) else None for name in names]
    expected = leaves([event["args"] for event in parsed if isinstance(event.get("args"), dict)])
    found = [
        {"int": number, "uint": number and number % 2**64, "bool": bool(number), "string": text}.get(
            kind, real and json.loads(real)
        )
        for kind, number, real, text in rows_of(
            flatten(data, frame), "value_type", "int_value", "real_text", "string_value"
        )
    ]
    assert found == expected


@settings(quick, max_examples=600)
@given(
    documents,
    st.lists(st.tuples(st.integers(0, 999), st.integers(0, 3), st.sampled_from(SPLINTERS)), max_size=4),
    st.integers(0, 999),
)
def test_damage_costs_no_record_before_it(document, edits, kept):
    whole = document.encode()
    data = bytearray(whole)
    for at, removed, added in edits:
        at %= len(data) + 1
        data[at : at + removed] = added
    data = bytes(data[: 1000 - kept])
    frame, tally = tokenize(data)
    same = next((at for at, pair in enumerate(zip(whole, data, strict=False)) if pair[0] != pair[1]), len(whole))
    intact, _ = tokenize(data[:same])
    assert everything(frame)[: len(intact)] == everything(intact)
    assert flatten(data, frame) is not None
    parsed = as_json(data) if data.startswith(b"[") else None
    if parsed is not None and all(isinstance(one, dict) and "ph" in one for one in parsed):
        assert (len(frame) + tally.unkeyed, tally.broken) == (len(parsed), 0)


@settings(quick, max_examples=400)
@given(st.lists(events.map(json.dumps).map(str.encode) | st.sampled_from([*SPLINTERS, b"\r", b"\r\n", b"\n", b"\t"])))
def test_lines_read_as_json_reads_them(pieces):
    data = b"".join(pieces)
    frame, tally = core.tokenize_lines(data, 0, len(data), FIELDS, 20)
    lines = {number: as_json(line) for number, line in enumerate(data.splitlines(), 1) if line.strip()}
    expected = [(number, one.get("ph") if isinstance(one, dict) else None) for number, one in lines.items()]
    assert rows_of(frame, "id", "ph") == expected
    assert Tally.unpack(tally).broken == sum(not isinstance(one, dict) for one in lines.values())


def test_a_line_keeps_its_number_and_damage_stays_in_it():
    data = b'{"ts":1.5,"other":[1, 2]}\r\n\n {"ts":2}{"ts":3}\r{"ts":\n{"ts":4e-6,"other":false} '
    frame, tally = core.tokenize_lines(data, 0, len(data), FIELDS, 4)
    expected = [(1, 1_500_000, "[1, 2]"), (3, None, None), (4, None, None), (5, 4, "false")]
    assert (rows_of(frame, "id", "ms", "anything"), Tally.unpack(tally).broken) == (expected, 2)


@quick
@given(st.from_regex(r"-?[0-9]{1,21}(\.[0-9]{1,7})?([eE][+-]?[0-9]{1,2})?", fullmatch=True))
def test_times_are_exact(text):
    with localcontext(prec=200):
        exact = int((Decimal(text) * 1000).to_integral_value(ROUND_HALF_UP))
    frame, _ = tokenize(f'[{{"ph":"X","ts":{text}}},{{"ph":"X","ts":"{text}"}}]'.encode())
    assert frame.values("ts") == [max(min(exact, 2**63 - 1), 1 - 2**63)] * 2


@pytest.mark.parametrize("name", ['say "hi"', 'odd " one', 'f("a", "b")', "C:\\new\\dir\\", "two\nlines", '"'])
def test_a_string_with_nothing_escaped_is_repaired(name):
    frame, tally = tokenize(f'[{{"ph":"X","name":"{name}","ts":1}},{{"ph":"X","name":"a\\nb"}}]'.encode())
    assert rows_of(frame, "name", "ts") == [(name, 1000), ("a\nb", None)]
    assert (tally.repaired, tally.broken) == (1, 0)


@pytest.mark.parametrize(
    "broken",
    ['{"ph":"X","args":{"a":[1,', '{"ph":"X" 1,"args":{"l":[{"name":1},{"name":2}],"b":1}}', "log text", "]"],
)
def test_a_broken_record_costs_no_other(broken):
    frame, tally = tokenize(f'[{{"ph":"A"}},\n{broken}\n{{"ph":"B"}},{{"ph":"C"}}]'.encode())
    assert frame.values("ph") == ["A", "B", "C"]
    assert (tally.broken, tally.unkeyed, tally.is_closed) == (1, 0, 1)


def test_every_cut_keeps_the_whole_records():
    record = b'{"ph":"X","name":"\\u00e9","ts":-1.5e3,"args":{"a":[true,{}]}}'
    data = b"[" + record + b"," + record
    for kept in range(1, len(record)):
        frame, tally = tokenize(data[: 2 + len(record) + kept])
        assert (len(frame), tally.cut_bytes, tally.broken) == (1, kept, 0)


def test_limits():
    data = b'[{"ph":"X","args":{"abc":[[1,2]]}}]'
    assert [tokenize(data, depth)[1].is_too_deep for depth in (3, 4)] == [1, 0]
    assert tokenize(b'[{"a":' + b"[" * 10**5, 10**9)[1].is_too_deep
    frame, _ = tokenize(data)
    assert flatten(data, frame, 28).values("key") == ["args.abc[0][0]", "args.abc[0][1]"]
    assert flatten(data, frame, 27) is None


@settings(quick, max_examples=500)
@given(
    st.lists(documents.map(lambda text: text.encode()[1:-1]) | st.sampled_from([*SPLINTERS, b"\r\n", b'},{"'])),
    st.sampled_from([parts.RECORDS, parts.LINES]),
    st.integers(1, 60),
    st.integers(1, 3),
)
def test_parts_give_what_one_pass_gives(pieces, layout, part_bytes, threads):
    data = b",\n".join(pieces)
    whole, tally = layout.tokenize(data, 0, len(data), FIELDS, 200)
    with patch.object(parts, "PART_BYTES", part_bytes):
        joined, summed = parts.tokenize(lambda: data, layout, 0, FIELDS, Options(threads=threads))
    assert (everything(joined), joined.describe(), summed) == (everything(whole), whole.describe(), Tally.unpack(tally))
