"""The Perfetto source against Perfetto's own schema, and against the ways that a trace can be packed."""

import gzip
import random
import zlib

import pytest
import zstandard
from helpers import FIXTURES, load, rows
from protos import message_class, trace_bytes

import tpext
from tpext.decode.plan import Kind
from tpext.sources.perfetto import fields, passes

MULTISTREAM = (FIXTURES / "perfetto_multistream.pftrace").read_bytes()
LATENCIES = "SELECT stage_name, latency, queued_dur, sync_wait_dur FROM launch_latency ORDER BY stage_ts"


@pytest.fixture(scope="module")
def expected():
    with load(MULTISTREAM) as trace:
        return rows(trace, LATENCIES)


def test_our_field_list_agrees_with_perfettos_schema():
    from google.protobuf.descriptor_pb2 import FieldDescriptorProto

    checked = set()

    def check(name, descriptor):
        checked.add((name, descriptor.full_name))
        known = {
            field.number: field for field in (*descriptor.fields, *descriptor.file.pool.FindAllExtensions(descriptor))
        }
        for ours in fields.messages()[name]:
            theirs = known[ours.number]
            if theirs.message_type and ours.type != "bytes":
                if (ours.type, theirs.message_type.full_name) not in checked:
                    check(ours.type, theirs.message_type)
            else:
                their_type = FieldDescriptorProto.Type.Name(theirs.type).removeprefix("TYPE_").lower()
                assert fields.SCALARS[ours.type][0] == fields.SCALARS.get(their_type, [Kind.STRING])[0], (
                    name,
                    ours,
                )
            assert ours.table or not theirs.is_repeated, (name, ours)

    check("TracePacket", message_class("TracePacket").DESCRIPTOR)
    assert {name for name, _ in checked} == fields.messages().keys()


def test_decoded_values_equal_protobufs():
    packets = message_class("Trace").FromString(MULTISTREAM).packet
    stages = [
        (i, p.timestamp, p.gpu_render_stage_event)
        for i, p in enumerate(packets)
        if p.HasField("gpu_render_stage_event")
    ]
    with load(MULTISTREAM) as trace:
        assert rows(trace, "SELECT id, ts, dur, name, event_id FROM gpu_render_stage ORDER BY id") == [
            (index, ts, stage.duration, stage.name, stage.event_id) for index, ts, stage in stages
        ]


@pytest.mark.parametrize(
    ("field", "compress"),
    [
        ("compressed_packets", zlib.compress),
        ("compressed_packets", gzip.compress),
        ("zstd_compressed_packets", zstandard.compress),
    ],
)
def test_compressed_packets_are_read_in_place(field, compress, expected):
    trace_class = message_class("Trace")
    packets = list(trace_class.FromString(MULTISTREAM).packet)
    packed = trace_class(packet=packets[:5])
    for start in range(5, len(packets), 100):
        packed.packet.add(**{field: compress(trace_class(packet=packets[start : start + 100]).SerializeToString())})
    with load(packed.SerializeToString()) as trace:
        assert rows(trace, LATENCIES) == expected


def test_two_threads_decode_what_one_does(monkeypatch):
    data = MULTISTREAM + trace_bytes("packet { trace_stats {} } packet { track_event { callstack_iid: 1 } }")
    queries = [LATENCIES, "SELECT * FROM slice", "SELECT name, key, value FROM stats WHERE value > 0"]
    with load(data, threads=1) as trace:
        alone = [rows(trace, query) for query in queries]
    monkeypatch.setattr(passes, "_SPLIT_FROM_BYTES", 0)
    with load(data, threads=2) as trace:
        assert [rows(trace, query) for query in queries] == alone


def test_the_order_of_sequences_in_the_file_changes_nothing(expected):
    trace_class = message_class("Trace")
    queues = {}
    for packet in trace_class.FromString(MULTISTREAM).packet:
        queues.setdefault(packet.trusted_packet_sequence_id, []).append(packet)
    turns = [sequence for sequence, packets in queues.items() for _ in packets]
    random.Random(1).shuffle(turns)
    with load(trace_class(packet=[queues[turn].pop(0) for turn in turns]).SerializeToString()) as trace:
        assert rows(trace, LATENCIES) == expected


def test_a_cut_trace_gives_its_whole_packets_and_one_warning():
    with pytest.warns(tpext.TraceWarning) as caught, tpext.load(MULTISTREAM[:-9]) as trace:
        assert trace.table("launch_latency").num_rows == 38
    assert [str(warning.message).split(";")[0] for warning in caught] == ["<bytes>: the file is cut off"]


def test_a_malformed_packet_is_left_out_and_the_rest_is_read(expected):
    with load(trace_bytes("packet { timestamp: 1 }") + b"\x0a\x02\x0f\x00" + MULTISTREAM) as trace:
        assert rows(trace, LATENCIES) == expected
        assert rows(trace, "SELECT name, value FROM stats WHERE value > 0") == [("tpext_packet_malformed", 1)]


def test_a_traces_own_extension_descriptors_name_its_arguments():
    trace = message_class("Trace")()
    file = trace.packet.add().extension_descriptor.extension_set.file.add(name="x.proto", package="acme")
    file.message_type.add(name="Load").field.add(name="cores", number=1, type=5, label=3)
    file.extension.add(
        name="load", number=9000, type=11, type_name=".acme.Load", extendee=".perfetto.protos.TrackEvent"
    )
    event = trace.packet.add(timestamp=1, trusted_packet_sequence_id=1).track_event
    event.MergeFromString(
        b"\x48\x03\x58\x01" + b"\xc2\xb2\x04\x04\x08\x02\x08\x05"
    )  # an instant; load { cores: [2, 5] }
    with load(trace.SerializeToString()) as loaded:
        assert rows(loaded, "SELECT key, flat_key, int_value FROM slice JOIN args USING (arg_set_id) ORDER BY key") == [
            ("load.cores[0]", "load.cores", 2),
            ("load.cores[1]", "load.cores", 5),
        ]
