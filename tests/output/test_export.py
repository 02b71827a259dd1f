"""`tpext export`: what loads back, and what Perfetto makes of it."""

import csv
import json
import os
import subprocess
from collections import Counter

import pytest
from fleets import rank
from helpers import FIXTURES, ROOT, SHARED, load, needs_shared, rows
from hypothesis import given, settings
from hypothesis import strategies as st
from processors import PROCESSOR

from tpext.base.errors import InputError
from tpext.cli import main
from tpext.decode import ColumnType, core
from tpext.output.export.events import Field, each
from tpext.output.export.messages import trace_class

MULTISTREAM = FIXTURES / "perfetto_multistream.pftrace"
RECORDING = FIXTURES / "recording_v1.jsonl"

# Ids change in an export, so a slice goes by its time and length.
SAME = {
    "stages": """SELECT ts, dur, stage.name, stage.kind, queue.name, queue.kind, event_id, submission_id,
            bytes, status
        FROM gpu_render_stage AS stage LEFT JOIN gpu_queue AS queue ON queue.id = queue_id
        LEFT JOIN clock_alignment AS clock ON clock.id = clock_id""",
    "launches": """SELECT ts, dur, host_launch.name, api, op, thread.name
        FROM host_launch LEFT JOIN thread USING (utid)""",
    "submits": "SELECT ts, dur FROM gpu_submit",
    "links": """SELECT a.ts, b.ts, c.ts, is_primary, method, evidence
        FROM correlation_edge JOIN slice AS a ON a.id = launch_id JOIN slice AS b ON b.id = stage_id
        LEFT JOIN slice AS c ON c.id = submit_id""",
    "waits": """SELECT a.ts, b.ts, c.ts, primitive, direction, stall_dur, method, evidence
        FROM sync_edge LEFT JOIN slice AS a ON a.id = signal_id JOIN slice AS b ON b.id = wait_id
        LEFT JOIN slice AS c ON c.id = via_id""",
    "stalls": "SELECT direction, stall_dur FROM sync_edge WHERE is_binding",
    "latencies": "SELECT * EXCLUDE (launch_id, stage_id, queue_id, blocker_id) FROM launch_latency",
    "phases": """SELECT own.name, own.kind, own.ts, own.dur, parent.name
        FROM phase AS own LEFT JOIN phase AS parent ON parent.id = own.parent_id""",
    "host slices": """SELECT ts, dur, category FROM slice
        WHERE category IS DISTINCT FROM 'tpext' AND id NOT IN (SELECT id FROM gpu_render_stage)""",
}
# A wait within one queue that stalled nothing has no arrow.
EDGES = """SELECT (SELECT count(*) FROM correlation_edge) + count(signal_id)
    FROM sync_edge LEFT JOIN gpu_render_stage AS a ON a.id = signal_id LEFT JOIN gpu_render_stage AS b ON b.id = wait_id
    WHERE a.id IS NULL OR b.id IS NULL OR a.queue_id <> b.queue_id OR stall_dur > 0"""
DETAILS = {
    **{
        table: f"SELECT slice.ts, slice.dur, own.* EXCLUDE (id) FROM {table} AS own JOIN slice USING (id)"
        for table in [
            "slice_role",
            "gpu_copy",
            "gpu_grid",
            "operator_shape",
            "gpu_collective",
            "call_site",
            "profiler_cost",
            "gpu_pipeline",
        ]
    },
    "commands": """SELECT a.ts, b.ts, c.ts, kind, calls FROM gpu_command JOIN slice AS a USING (id)
        LEFT JOIN slice AS b ON b.id = launch_id LEFT JOIN slice AS c ON c.id = pipeline_id""",
    "uploads": "SELECT ts, name, bytes, create_seq FROM gpu_upload LEFT JOIN gpu_buffer AS b ON b.id = buffer_id",
    "buffers": "SELECT * EXCLUDE (id) FROM gpu_buffer",
    "errors": "FROM gpu_error",
    "pool": "FROM gpu_pool",
    "origin": "SELECT rank, world_size, host, gpu FROM trace_info",
    "phases' slices": "SELECT phase.name, begin_seq, end_seq, slice.name FROM phase LEFT JOIN slice USING (id)",
}


def export(folder, *arguments):
    path = folder / f"{len(list(folder.iterdir()))}.pftrace"
    assert main(["export", *map(str, arguments), "-o", str(path)]) == 0
    return path


def assert_same(original, exported, queries=SAME, **options):
    with load(original, **options) as before, load(exported) as after:
        for name, query in queries.items():
            assert Counter(rows(after, query)) == Counter(rows(before, query)), name
        assert rows(after, "SELECT count(*) FROM flow") == rows(before, EDGES)


def assert_perfetto_reads(path):
    """Perfetto's own reader finds no fault, and makes one flow for each edge."""
    query = """SELECT name, value FROM stats WHERE severity IN ('error', 'data_loss') AND value > 0
        UNION ALL SELECT 'flows', count(*) FROM flow"""
    done = subprocess.run([PROCESSOR, "-Q", query, path], capture_output=True, text=True, check=True)
    with load(path) as trace:
        [(edges,)] = rows(trace, EDGES)
    assert list(csv.reader(done.stdout.split()))[1:] == [["flows", str(edges)]]


def packets(path):
    return trace_class().FromString(path.read_bytes()).packet


def kineto(folder, *launches):
    """A trace of kernels on one stream, from (launch time, start, length) in microseconds."""
    events = []
    for n, (launched, start, length) in enumerate(launches, 1):
        call = {
            "cat": "cuda_runtime",
            "name": "cudaLaunchKernel",
            "pid": 9,
            "tid": 9,
            "ts": launched,
            "dur": 1,
        }
        kernel = {"cat": "kernel", "name": f"k{n}", "pid": 0, "tid": 7, "ts": start, "dur": length}
        events += [
            {"ph": "X", **call, "args": {"correlation": n}},
            {"ph": "X", **kernel, "args": {"device": 0, "stream": 7, "correlation": n}},
        ]
    path = folder / "kineto.json"
    path.write_text(json.dumps({"traceEvents": events}))
    return path


@pytest.mark.parametrize(("original", "form"), [(MULTISTREAM, []), (RECORDING, []), (RECORDING, ["--flows"])])
def test_an_export_loads_back_the_same(original, form, tmp_path):
    exported = export(tmp_path, original, *form)
    assert_same(original, exported)
    assert any(packet.HasField("gpu_render_stage_event") for packet in packets(exported)) == (not form)
    if PROCESSOR:
        assert_perfetto_reads(exported)


@pytest.mark.parametrize(
    ("original", "form"),
    [(FIXTURES / "recording_v2.jsonl", []), (FIXTURES / "torch_regress_after.json.gz", ["--flows"])],
)
def test_diagnose_says_of_an_export_what_it_says_of_the_trace(original, form, tmp_path):
    assert_same(original, export(tmp_path, original, *form), DETAILS | {"findings": "diagnose"})


def test_a_rank_keeps_its_number_and_collectives(tmp_path):
    original = tmp_path / "rank.json"
    original.write_bytes(rank(2, shift=-10_000))
    exported = export(tmp_path, original)
    assert_same(original, exported, DETAILS)
    with load(exported) as trace:
        assert rows(trace, "SELECT rank, world_size, (SELECT count(*) FROM gpu_collective) FROM trace_info") == [
            (2, 3, 3)
        ]


def test_a_phase_that_is_a_slice_is_drawn_once(tmp_path):
    query = "SELECT count(*) FROM slice SEMI JOIN phase USING (ts, dur, name) UNION ALL SELECT count(*) FROM phase"
    with load(export(tmp_path, RECORDING)) as trace:
        [(drawn,), (phases,)] = rows(trace, query)
    assert drawn == phases > 0


def test_a_queue_of_two_processes_is_one_track_with_the_outer_stage_first(tmp_path):
    original = kineto(tmp_path, (0, 10, 2), (2, 10, 8), (4, 20, 2))
    events = json.loads(original.read_text())
    events["traceEvents"][-2] |= {"pid": 8, "tid": 8}
    original.write_text(json.dumps(events))
    with load(original) as trace:
        assert rows(trace, "SELECT count(DISTINCT upid), count(DISTINCT queue_id) FROM gpu_render_stage") == [(2, 1)]
    written = packets(export(tmp_path, original, "--flows"))
    lanes = [p.track_descriptor for p in written if p.track_descriptor.name.startswith("GPU: ")]
    assert [lane.parent_uuid for lane in lanes] == [0, 0]
    begun = [p.timestamp for p in written if p.track_event.track_uuid == lanes[0].uuid]
    assert begun == [10_000, 18_000, 20_000, 22_000]


def shared_traces():
    found = (path for path in sorted((SHARED / "traces").rglob("*.*")) if path.parent.name != "scripts")
    return [path for path in found if path.stem.split("_")[-1] not in ("README", "expected", "results")]


@needs_shared
@pytest.mark.skipif(not os.environ.get("TPEXT_SLOW_TESTS"), reason="takes minutes; set TPEXT_SLOW_TESTS=1")
@pytest.mark.parametrize("original", shared_traces(), ids=lambda path: path.name)
def test_every_capture_loads_back_the_same(original, tmp_path):
    exported = export(tmp_path, original)
    assert_same(original, exported)
    if PROCESSOR:
        assert_perfetto_reads(exported)


INT64 = st.integers(-(2**63), 2**63 - 1)
ANNOTATION = st.fixed_dictionaries({"int_value": INT64, "name": st.none() | st.text(max_size=200)})
EVENT = st.fixed_dictionaries(
    {
        "double_counter_value": st.none() | st.floats(allow_nan=False),
        "flow_ids": st.lists(st.integers(0, 2**63 - 1), max_size=3),
        "debug_annotations": st.lists(ANNOTATION, max_size=3),
        "name": INT64.map(str),
    }
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(EVENT, min_size=2, max_size=9), st.randoms())
def test_the_encoder_agrees_with_protobuf(listed, rng):
    keys = rng.sample(range(100), len(listed))

    def table(columns, rows):
        shuffled = rng.sample(rows, len(rows))
        return core.sort(
            core.frame([(name, kind, [row[i] for row in shuffled]) for i, (name, kind) in enumerate(columns.items())])
        )

    def items(field):
        return [
            (key, place, item) for key, one in zip(keys, listed, strict=True) for place, item in enumerate(one[field])
        ]

    whole, real, text = ColumnType.INT, ColumnType.REAL, ColumnType.TEXT
    flows = table({"_key": whole, "_place": whole, "id": whole}, items("flow_ids"))
    annotations = table(
        {"_key": whole, "_place": whole, "int_value": whole, "name": text},
        [(key, place, item["int_value"], item["name"]) for key, place, item in items("debug_annotations")],
    )
    events = table(
        {"_place": whole, "key": whole, "name": whole, "double_counter_value": real},
        [(n, keys[n], int(one["name"]), one["double_counter_value"]) for n, one in enumerate(listed)],
    )
    trace = trace_class()
    packet = Field(trace.DESCRIPTOR.fields_by_name["packet"])
    event = packet["track_event"]
    annotation = event["debug_annotations"]
    op = event.message(
        *event.cells("name", "double_counter_value"),
        each(flows, "key", event["flow_ids"].cell("id")),
        each(annotations, "key", annotation.message(*annotation.cells("int_value", "name"))),
    )
    encoded = core.pack(events, (packet.message(op),), 1, 99)
    assert trace.FromString(encoded) == trace(packet=[{"track_event": one} for one in listed[1:]])


def test_version_1_still_loads():
    assert_same(ROOT / "tests/cases/export/guessed.json", FIXTURES / "export_v1.pftrace")


def test_a_guess_stays_a_guess_with_its_clock_bounds():
    with load(FIXTURES / "export_v1.pftrace") as trace:
        assert rows(trace, "SELECT DISTINCT evidence FROM correlation_edge") == [("guessed",)]
        assert rows(trace, "SELECT DISTINCT status FROM clock_alignment") == [("bounded",)]
        assert rows(trace, "SELECT bool_and(latency_min < latency_max) FROM launch_latency") == [(True,)]


def test_an_export_of_an_export_adds_nothing(tmp_path):
    once = export(tmp_path, MULTISTREAM)
    twice = export(tmp_path, once)
    query = "SELECT ts, dur, name, (SELECT count(*) FROM args WHERE arg_set_id = slice.arg_set_id) FROM slice"
    with load(once) as first, load(twice) as second:
        assert Counter(rows(second, query)) == Counter(rows(first, query))


def test_negative_times_are_moved_in_the_file_and_back_on_load(tmp_path):
    original = kineto(tmp_path, (-50, -40, 5), (10, 8, 5))
    exported = export(tmp_path, original)
    assert_same(original, exported)
    assert [p.timestamp for p in packets(exported) if p.HasField("gpu_render_stage_event")] == [
        10_000,
        58_000,
    ]


def test_a_window_keeps_what_its_latencies_depend_on(tmp_path):
    # k1 is gone. k2 ran before the window and stays, with no launch, since the queue fell free at its end.
    original = kineto(tmp_path, (0, 2, 3), (4, 10, 10), (15, 32, 5), (35, 60, 5), (70, 80, 5))
    with load(export(tmp_path, original, "--from", "+30us", "--to", "40us")) as trace:
        assert rows(trace, "SELECT name FROM gpu_render_stage") == [("k2",), ("k3",), ("k4",)]
        query = "SELECT stage_name, latency, queued_dur, idle_dur FROM launch_latency ORDER BY 1"
        assert rows(trace, query) == [("k3", 17_000, 4000, 12_000), ("k4", 25_000, 1000, 23_000)]


def test_a_window_opens_on_itself_without_work_long_past(tmp_path):
    exported = export(tmp_path, kineto(tmp_path, (0, 2, 3), (900, 905, 5)), "--from", "890us", "--to", "908us")
    assert [p.timestamp for p in packets(exported) if p.HasField("service_event")] == [890_000, 908_000]
    with load(exported) as trace:
        assert rows(trace, "SELECT name FROM gpu_render_stage") == [("k2",)]
        assert rows(trace, "SELECT latency, queued_dur, idle_dur FROM launch_latency") == [(5000, 0, 5000)]


def test_a_phase_is_a_window(tmp_path):
    with load(RECORDING) as whole:
        [(name, start, end)] = rows(whole, "SELECT name, ts, ts + dur FROM phase ORDER BY ts DESC LIMIT 1")
        every = set(rows(whole, SAME["latencies"]))
        inside = set(rows(whole, f"{SAME['latencies']} WHERE launch_ts >= {start} AND launch_ts < {end}"))
    with load(export(tmp_path, RECORDING, "--phase", name)) as trace:
        assert set() < inside <= set(rows(trace, SAME["latencies"])) < every


def test_a_launch_and_its_stages_share_a_colour(tmp_path):
    query = """WITH seed AS (
            SELECT slice.id, string_value AS text FROM slice JOIN args USING (arg_set_id)
            WHERE key = 'correlation_id')
        SELECT bool_and(a.text = b.text AND a.text = coalesce(op, stage_name)),
            count(*) = (SELECT count(*) FROM launch_latency)
        FROM launch_latency JOIN seed AS a ON a.id = launch_id JOIN seed AS b ON b.id = stage_id"""
    with load(export(tmp_path, MULTISTREAM)) as trace:
        assert rows(trace, query) == [(True, True)]


def test_waits_name_their_primitive_as_any_producer_would(tmp_path):
    stages = [packet.gpu_render_stage_event for packet in packets(export(tmp_path, MULTISTREAM))]
    named = [
        (len(stage.event_wait_ids), len(extra.value.split(",")))
        for stage in stages
        for extra in stage.extra_data
        if extra.name == "wait_primitive"
    ]
    assert sum(ids for ids, _ in named) == 18
    assert all(ids == names for ids, names in named)


@pytest.mark.parametrize(("flags", "count"), [([], 2), (["--no-args"], 0)])
def test_the_sources_arguments_are_kept_unless_declined(flags, count, tmp_path):
    query = "SELECT display_value FROM args WHERE key IN ('correlation', 'debug.correlation')"
    with load(export(tmp_path, kineto(tmp_path, (0, 2, 3)), *flags)) as trace:
        assert rows(trace, query) == [("1",)] * count


@pytest.mark.parametrize("flags", [[], ["--flows"]])
def test_each_type_of_argument_is_written_from_a_file_a_database_and_several_frames(flags, tmp_path, monkeypatch):
    given = {"i": -3, "s": "é", "e": "", "r": 0.5, "b": True, "u": 2**63}
    path = kineto(tmp_path, (0, 2, 3), (5, 7, 3))
    content = json.loads(path.read_text())
    for event in content["traceEvents"]:
        event["args"] |= given
    path.write_text(json.dumps(content))
    exported = export(tmp_path, path, *flags)
    query = """SELECT regexp_replace(key, '^debug.', '') AS name, display_value, count(*) FROM args
        WHERE len(name) = 1 GROUP BY ALL"""
    texts = {"i": "-3", "s": "é", "e": "", "r": "0.5", "b": "true", "u": str(2**63)}
    with load(exported) as trace:
        assert set(rows(trace, query)) == {(name, text, 4) for name, text in texts.items()}
    assert main(["save", str(path), "-o", str(saved := tmp_path / "saved.duckdb")]) == 0
    assert export(tmp_path, saved, *flags).read_bytes() == exported.read_bytes()
    monkeypatch.setattr("tpext.build.args._LEAST_ROWS_PER_FRAME", 1)
    assert export(tmp_path, path, "--threads", 4, *flags).read_bytes() == exported.read_bytes()


def test_live_bytes_are_a_counter(tmp_path):
    query = """SELECT max(value) FROM counter JOIN counter_track AS track ON track.id = track_id
        WHERE name = 'Live GPU buffers'"""
    with load(RECORDING) as before, load(export(tmp_path, RECORDING)) as after:
        assert rows(after, query) == rows(before, "SELECT max(peak_bytes) FROM memory")


def test_queue_depth_and_the_critical_path_are_tracks(tmp_path):
    # k2 waits from 4 to 12 behind k1, which waited from 0 to 2.
    with load(export(tmp_path, kineto(tmp_path, (0, 2, 10), (4, 12, 3)))) as trace:
        assert rows(trace, "SELECT ts, value FROM counter") == [(0, 1), (2000, 0), (4000, 1), (12_000, 0)]
        path = rows(
            trace,
            "SELECT slice.name, dur FROM slice JOIN track ON track.id = track_id"
            " WHERE track.name = 'Critical path' ORDER BY ts",
        )
    assert path[-2:] == [("gpu: k1", 10_000), ("gpu: k2", 3000)]
    assert sum(dur for _, dur in path) == 15_000


def test_several_traces_become_one_timeline(tmp_path):
    assert_same([MULTISTREAM, RECORDING], export(tmp_path, MULTISTREAM, RECORDING), merge=True)


def test_a_saved_database_exports_like_its_trace(tmp_path):
    saved = tmp_path / "saved.duckdb"
    assert main(["save", str(RECORDING), "-o", str(saved)]) == 0
    assert export(tmp_path, saved).read_bytes() == export(tmp_path, RECORDING).read_bytes()


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["-o", "-"], 2, "expected the name of a .pftrace file"),
        (["--phase", "nope"], 1, "no phase or host slice is called nope"),
        (["--from", "+1000s"], 1, "nothing lies in that time"),
        (["--from", "2ms", "--to", "1ms"], 1, "nothing lies in that time"),
    ],
)
def test_bad_flags_are_an_error_and_write_nothing(flags, status, words, tmp_path, capsys):
    assert main(["export", str(RECORDING), *flags, "-o", str(tmp_path / "out")]) == status
    assert words in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_later_version_and_joined_exports_are_refused():
    sample = (FIXTURES / "export_v1.pftrace").read_bytes()
    trace = trace_class().FromString(sample)
    trace.packet[0].trace_attributes.attribute[0].long_value = 2
    with pytest.raises(InputError, match="export of version 2"):
        load(trace.SerializeToString())
    with pytest.raises(InputError, match="several exports"):
        load(sample + sample)
