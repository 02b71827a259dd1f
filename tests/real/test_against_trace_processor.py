"""Our modules and table functions against the real program, on a seeded random trace.

Set TRACE_PROCESSOR to the path of trace_processor_shell, or have it on the PATH.
"""

import random

import pytest
from helpers import load, rows
from processors import needs_processor, processor
from protos import trace_bytes

from tpext.base.sqltext import statements

pytestmark = needs_processor

SETUP = """
INCLUDE PERFETTO MODULE intervals.overlap;
INCLUDE PERFETTO MODULE counters.intervals;
INCLUDE PERFETTO MODULE slices.with_context;
INCLUDE PERFETTO MODULE slices.self_dur;
INCLUDE PERFETTO MODULE slices.hierarchy;
INCLUDE PERFETTO MODULE android.gpu.frequency;
INCLUDE PERFETTO MODULE android.gpu.memory;
INCLUDE PERFETTO MODULE time.conversion;
CREATE PERFETTO TABLE work AS
SELECT row_number() OVER (ORDER BY ts, name) AS id, ts, dur, name, hw_queue_id % 2 AS part FROM gpu_slice;
CREATE PERFETTO TABLE busy AS
SELECT row_number() OVER (ORDER BY part, ts) AS id, *
  FROM interval_merge_overlapping_partitioned!(work, (part));
CREATE PERFETTO TABLE speed AS
SELECT row_number() OVER (ORDER BY gpu_id, ts) AS id, ts, dur, gpu_id AS part, gpu_freq
  FROM android_gpu_frequency;
CREATE PERFETTO VIEW a AS SELECT ts, dur, part, id AS a_id FROM busy WHERE dur > 0;
CREATE PERFETTO VIEW b AS SELECT ts, dur, part + 1 AS part, id AS b_id FROM speed WHERE id % 3 AND dur > 0;
CREATE PERFETTO VIEW a0 AS SELECT ts, dur, a_id FROM a WHERE part = 0;
CREATE PERFETTO VIEW b0 AS SELECT ts, dur, b_id FROM b WHERE part = 1;
"""
FLOWS = """SELECT s.name, o.name AS o, i.name AS i FROM slice s, {}(s.id) f
JOIN slice o ON o.id = f.slice_out JOIN slice i ON i.id = f.slice_in ORDER BY 1, 2, 3;"""
QUERIES = """
SELECT trace_start(), trace_end(), trace_dur(), time_to_us(trace_dur()), time_from_min(2);
SELECT * FROM busy;
SELECT * FROM speed;
SELECT * FROM android_gpu_frequency ORDER BY gpu_id, ts;
SELECT ts, dur, gpu_memory FROM android_gpu_memory_per_process ORDER BY ts;
SELECT * FROM interval_merge_overlapping!((SELECT * FROM work WHERE dur > 0), 0);
SELECT * FROM interval_merge_overlapping!((SELECT * FROM work WHERE part), 3000);
SELECT * FROM intervals_overlap_count!(work, ts, dur);
SELECT * FROM intervals_overlap_count_by_group!(work, ts, dur, part);
SELECT * FROM _interval_intersect!((busy, speed), (part)) ORDER BY id_0, id_1;
SELECT * FROM _interval_intersect!((work, speed, busy), ()) ORDER BY id_0, id_1, id_2;
SELECT * FROM _interval_intersect_single!(50000, 90000, busy) ORDER BY id;
SELECT ts, dur, value, next_value, delta_value FROM counter_leading_intervals!(counter)
  ORDER BY 1, 2, 3, 4, 5;
SELECT ts, name, thread_name, tid, pid, is_main_thread, depth FROM thread_slice ORDER BY ts;
SELECT name, self_dur FROM slice_self_dur JOIN slice USING (id) ORDER BY name;
SELECT s.name, up.name AS up FROM slice s LEFT JOIN ancestor_slice(s.id) up ON up.depth <> 1 ORDER BY s.name;
SELECT s.name, down.name AS down FROM slice s JOIN descendant_slice(s.id) down ORDER BY s.name;
SELECT name FROM _slice_ancestor_and_self((SELECT id FROM slice ORDER BY depth DESC, ts));
SELECT sum(slice_is_ancestor(a.id, b.id)) FROM thread_slice a, thread_slice b;
SELECT extract_arg(arg_set_id, 'debug.v') / 2 || '', typeof(extract_arg(arg_set_id, 'debug.v'))
  FROM thread_slice
  ORDER BY ts;
SELECT (dur / 7.0) || '', round(dur / 2000.0, 1), round(dur / 8.0, 2), printf('%.2f', dur / 1000.0) FROM work;
SELECT regexp_extract(name, 'k(.)'), regexp_extract(name, '\\d5'), name REGEXP '1$',
  str_split(name, '1', 1) FROM work;
""" + "".join(FLOWS.format(f"{kind}_flow") for kind in ("following", "preceding", "directly_connected"))


def random_trace(seed):
    """Two GPUs with stages and counters, and two threads with nested slices and flows between them."""
    chance = random.Random(seed)
    times = iter(sorted(chance.sample(range(1000, 400_000, 100), 900)))
    queues = " ".join(f'gpu_specifications {{ iid: {n} name: "queue {n}" }}' for n in range(1, 5))
    packets = [f"sequence_flags: 1 interned_data {{ {queues} }}"]
    for n in (0, 1):
        packets.append(f"track_descriptor {{ uuid: {n + 1} thread {{ pid: 7 tid: {7 + n} }} }}")
    depths, open_flows = [0, 0], []
    for n, ts in enumerate(times):
        side, kind = chance.randrange(2), chance.choice("ssfffcmhhh")
        ftrace = f"ftrace_events {{ cpu: 0 event {{ timestamp: {ts} pid: 7 %s }} }}"
        if kind == "s":
            dur, queue = chance.choice([0, 100, 700, 2500, 9000]), side + chance.choice([1, 3])
            event = f"event_id: {n} duration: {dur} hw_queue_iid: {queue} stage_iid: 1 gpu_id: {side}"
            event += f' name: "k{n}"'
            packets.append(f"timestamp: {ts} gpu_render_stage_event {{ {event} }}")
        elif kind == "f":
            state = chance.choice([300_000, 1_250_500, 1_250_500, 1_250_500])
            packets.append(ftrace % f"gpu_frequency {{ gpu_id: {side} state: {state} }}")
        elif kind == "m":
            packets.append(ftrace % f"gpu_mem_total {{ gpu_id: 0 pid: 7 size: {chance.randrange(3)} }}")
        elif kind == "c":
            event = f"gpu_id: {side} counter_descriptor {{ "
            event += f'specs {{ counter_id: {side} name: "Temperature" }} '
            event += f'specs {{ counter_id: {side + 2} name: "Power" }} }}'
            for counter in (side, side + 2):
                event += f" counters {{ counter_id: {counter} double_value: {chance.randrange(900) / 10} }}"
            packets.append(f"timestamp: {ts} gpu_counter_event {{ {event} }}")
        elif depths[side] and chance.random() < 0.3 + depths[side] / 10:
            depths[side] -= 1
            packets.append(f"timestamp: {ts} track_event {{ type: 2 track_uuid: {side + 1} }}")
        else:
            depths[side] += 1
            ends = f"terminating_flow_ids: {open_flows.pop(0)}" if open_flows and chance.random() < 0.3 else ""
            open_flows += [n] * (chance.random() < 0.3)
            value = chance.choice(["int_value: 7", "double_value: 2.5", 'string_value: "9x"', "bool_value: 1"])
            event = f'type: 1 track_uuid: {side + 1} name: "s{n}" debug_annotations {{ name: "v" {value} }}'
            event += f" {ends}"
            packets.append(f"timestamp: {ts} track_event {{ {event} {f'flow_ids: {n}' * (n in open_flows)} }}")
    return trace_bytes("".join(f"packet {{ trusted_packet_sequence_id: 1 {packet} }}" for packet in packets))


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    path = tmp_path_factory.mktemp("trace") / "random.pftrace"
    path.write_bytes(random_trace(1))
    with processor(path) as theirs, load(path, dialect="perfetto", align=False) as ours:
        theirs.query(SETUP)
        rows(ours, SETUP)
        yield theirs, ours


def assert_same(both, query):
    theirs, ours = both
    expected = [vars(row) for row in theirs.query(query)]
    assert expected
    assert ours.query(query).to_pylist() == expected


@pytest.mark.filterwarnings("ignore::tpext.TraceWarning")
@pytest.mark.parametrize("query", statements(QUERIES))
def test_query(both, query):
    assert_same(both, query)


@pytest.mark.filterwarnings("ignore::tpext.TraceWarning")
@pytest.mark.parametrize("operator", ["SPAN_JOIN", "SPAN_LEFT_JOIN", "SPAN_OUTER_JOIN"])
@pytest.mark.parametrize(
    "tables",
    ["a PARTITIONED part, b PARTITIONED part", "a PARTITIONED part, b0", "a0, b PARTITIONED part", "a0, b0"],
)
def test_span_join(both, operator, tables):
    assert_same(both, f"DROP TABLE IF EXISTS j; CREATE VIRTUAL TABLE j USING {operator}({tables}); SELECT * FROM j")
