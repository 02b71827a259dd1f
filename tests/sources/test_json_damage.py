"""JSON and console files that are cut, flipped or saved another way."""

import gzip
import json
import random
import re

import pytest
from helpers import FIXTURES, load, rows

import tpext

KINETO, PROFILE = "torch_multistream_events.json", "ort_1.27_run_level.json"
RECORDS, CONSOLE = "jsep_1.31.records.json", "native_1.26_endprofiling.console.txt"
LINES = "jsep_1.31_console.console.txt"

SLICES = "SELECT name, dur FROM slice ORDER BY ALL"
LOSSES = "SELECT name FROM stats WHERE value > 0 AND severity <> 'info' AND name NOT LIKE 'tpext_clock%'"


def content(name):
    return gzip.decompress((FIXTURES / f"{name}.gz").read_bytes())


@pytest.mark.parametrize(
    ("name", "event"),
    [
        (KINETO, rb'"ph": "[Xi]"(?s:.)*?\n  \}'),
        (PROFILE, rb"(?m)^\{.*\},?\n"),
        (CONSOLE, rb"(?m)^\{.*\},?\n"),
        (RECORDS, rb'"endTime":\d+\}'),
        (LINES, rb"execution time: \d+ ns"),
    ],
)
def test_a_cut_keeps_every_whole_event(name, event):
    data = content(name)
    for size in (data.index(b"m", len(data) // 3), data.index(b"m", len(data) * 4 // 5)):
        with load(data[:size]) as trace:
            assert len(rows(trace, SLICES)) == len(re.findall(event, data[:size]))
            assert rows(trace, LOSSES) in ([("tpext_cut_off",)], [("tpext_kernel_unreadable",)])


@pytest.mark.parametrize("name", [KINETO, PROFILE, RECORDS, CONSOLE, LINES])
def test_a_flipped_byte_costs_few_events(name):
    data, chance = bytearray(content(name)), random.Random(name)
    with load(bytes(data)) as trace:
        count = len(rows(trace, SLICES))
    for _ in range(10):
        data[chance.randrange(len(data))] = chance.choice(b'"{}[],\\\n\xff9')
    with load(bytes(data)) as trace:
        assert count - 10 <= len(rows(trace, SLICES)) <= count
        assert rows(trace, LOSSES)


def lines_of(data):
    return b"\n".join(json.dumps(record).encode() for record in json.loads(data))


def with_prefixes(data):
    return b"x" * 70_000 + b"\n" + b"".join(b"ort.js:6 " + line + b" \nnoise {]\n" for line in data.splitlines())


@pytest.mark.parametrize(
    ("name", "save"),
    [
        (PROFILE, lambda data: json.dumps(json.loads(data), indent=2, sort_keys=True).encode()),
        (PROFILE, lambda data: b'{"traceEvents":' + data + b"}"),
        (PROFILE, lines_of),
        (RECORDS, lines_of),
        (RECORDS, lambda data: json.dumps({"records": json.loads(data)}, indent=2).encode()),
        (RECORDS, lambda data: with_prefixes(lines_of(data))),
        (CONSOLE, with_prefixes),
        (LINES, with_prefixes),
        (LINES, lambda data: data.replace(b"\n", b"\r").replace(b" ", "\N{NO-BREAK SPACE}".encode())),
        (CONSOLE, lambda data: data.decode().replace("\n", "\r\n").encode("utf-16")),
        (KINETO, lambda data: lines_of(json.dumps(json.loads(data)["traceEvents"]))),
    ],
)
def test_a_file_saved_another_way_gives_the_same_rows(name, save):
    with load(content(name)) as clean, load(save(content(name))) as saved:
        for query in (SLICES, "SELECT latency FROM launch_latency ORDER BY 1", LOSSES):
            assert rows(saved, query) == rows(clean, query)


@pytest.mark.parametrize(
    ("data", "limits", "message"),
    [
        (b'{"name": "package", "version": 1}', {}, "no list `traceEvents`"),
        (b'[{"a": 1}]', {}, "no whole trace event"),
        (b'{"traceEvents": [{"ph": "X", "na', {}, "no whole trace event"),
        (b'[{"ph":"i","ts":1,"args":' + b"[" * 500 + b"]" * 500 + b"}]", {}, "--limit nesting="),
        (b'[{"ph":"i","ts":1,"name":"long enough"}]', {"packet_bytes": 20}, "--limit packet_bytes="),
        (b'[{"ph":"i","ts":1,"args":{"long enough":1}}]', {"key_bytes": 10}, "--limit key_bytes="),
    ],
)
def test_a_refusal_names_its_cause(data, limits, message):
    with pytest.raises(tpext.Error, match=message), load(data, limits=limits) as trace:
        rows(trace, "SELECT * FROM args")
