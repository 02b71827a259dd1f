"""`tpext mcp`, through the protocol's own client."""

import asyncio
import json
import sys
from pathlib import Path

from helpers import FIXTURES
from mcp import Client, StdioServerParameters

BEFORE, AFTER = (str(FIXTURES / f"torch_regress_{side}.json.gz") for side in ("before", "after"))


def answers(flags, *calls):
    async def run():
        server = StdioServerParameters(command=sys.executable, args=["-m", "tpext", "mcp", BEFORE, AFTER, *flags])
        async with Client(server) as client:
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    return asyncio.run(run())


def converse(flags, *calls):
    return [one.content[0].text if one.is_error else one.structured_content for one in answers(flags, *calls)]


def test_from_a_trace_to_a_fix_and_its_proof():
    overview, described, found, priced, compared, planned, proven = converse(
        [],
        ("overview", {}),
        ("describe", {"name": "what_if"}),
        ("query", {"query": "SELECT fix, target FROM diagnose LIMIT 1", "trace": AFTER}),
        ("query", {"query": "what_if", "trace": AFTER, "parameters": {"fix": "remove_syncs", "real_step": "0.9ms"}}),
        ("compare", {"base": BEFORE, "new": AFTER, "fail_on": ["step.p50>+10%"]}),
        ("diagnose", {}),
        ("compare", {"base": AFTER, "new": BEFORE}),
    )
    assert overview["traces"] == [BEFORE, AFTER] and "slice" in overview["tables"]
    assert "real_step" in described["result"]
    assert found["rows"] == [["remove_syncs", "aten::item"]]
    assert dict(zip(priced["columns"], priced["rows"][0], strict=True))["step_dur"] == 900_000
    assert compared["gates"][0]["outcome"] == "failed" and "aten::item" in compared["cause"]["name"]
    plan = planned["plans"][1]
    assert (plan["traces"], plan["steps"][0]["target"]) == ([AFTER], "aten::item") and "takes" in plan["opening"][0]
    saved = sum(step["further_dur"] for step in plan["steps"])
    assert plan["outlook"]["planned_dur"] == plan["outlook"]["step_dur"] - saved
    assert (proven["findings"][0]["status"], proven["saving"]["basis"]) == ("gone", "traced")


def test_rows_time_and_reach_are_bounded(tmp_path):
    (tmp_path / "own.sql").write_text("SELECT 1")
    many, slow, *refused, after = converse(
        ["--max-rows", "3", "--max-seconds", "4"],
        ("query", {"query": "FROM range(1000000000)"}),
        ("query", {"query": "SELECT sum(hash(range)) FROM range(1000000000000)"}),
        ("query", {"query": f"FROM read_text('{tmp_path}/own.sql')"}),
        ("query", {"query": f"{tmp_path}/own.sql"}),
        ("query", {"query": "DELETE FROM phase"}),
        ("describe", {"name": "slise"}),
        ("query", {"query": "SELECT 1 AS one", "trace": BEFORE}),
    )
    assert (len(many["rows"]), many["is_cut_off"]) == (3, True)
    assert "time limit of 4 s" in slow
    for text, words in zip(refused, ("sandbox", "no such file", "only SELECT", "did you mean slice"), strict=True):
        assert words in text
    assert after["rows"] == [[1]]


def test_numbers_that_json_cannot_carry_come_as_text():
    time = "1694039994071305001"
    sql = f"""SELECT ts, -ts, 9007199254740991, 'nan'::DOUBLE, '-inf'::DOUBLE, 0.5::DOUBLE, true
        FROM (SELECT {time} AS ts) WHERE ts = $at"""
    [answer] = answers([], ("query", {"query": sql, "trace": BEFORE, "parameters": {"at": time}}))
    expected = [[time, f"-{time}", 2**53 - 1, "NaN", "-Infinity", 0.5, True]]
    assert json.loads(answer.content[0].text)["rows"] == answer.structured_content["rows"] == expected


def test_a_comparison_says_what_was_lost_or_cut_off(tmp_path):
    (cut := tmp_path / "cut.json.gz").write_bytes(Path(AFTER).read_bytes()[:-2000])
    [compared] = converse([str(cut), "--max-rows", "1"], ("compare", {"base": BEFORE, "new": str(cut)}))
    assert compared["is_cut_off"] and "cut off" in " ".join(compared["warnings"])
    assert compared["damage"][0]["is_loss"]
