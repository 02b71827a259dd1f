"""PyTorch's memory snapshots, against the allocator's own figures."""

import gzip
import json
import os
import pickle
import random

import pytest
from helpers import FIXTURES, SHARED, load, needs_shared, rows, run_cli

import tpext

WHOLE = "SELECT live_bytes, peak_bytes, reserved_bytes FROM memory WHERE phase = '(whole trace)'"
FRAGMENTED = gzip.decompress((FIXTURES / "snapshot_fragmented.pickle.gz").read_bytes())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        # From torch.cuda.memory_stats() on an H200: requested bytes at the end and at most, and reserved bytes at most.
        ("fragmented", (57184716312, 120087904256, 120089214976)),
        ("expandable", (128967532552, 139973386280, 143933833216)),
        ("late", (103197728776, 114203582504, 146064539648)),  # only its last 150 entries, with frames of C++
    ],
)
def test_totals_are_the_allocators(name, expected):
    with tpext.load(FIXTURES / f"snapshot_{name}.pickle.gz") as trace:
        assert rows(trace, WHOLE) == [expected]


@needs_shared
def test_totals_of_a_transformer():
    folder = SHARED / "truth" / "snapshots"
    [expected] = json.loads((folder / "expected.json").read_text())
    with tpext.load(folder / expected["file"]) as trace:
        assert rows(trace, WHOLE)[0][1:] == (expected["requested_bytes.all.peak"], expected["max_memory_reserved"])
        assert rows(trace, "SELECT count(*) FROM gpu_buffer") == [(expected["allocation.all.allocated"],)]
        assert rows(trace, "diagnose") == []


def test_fragmentation_is_named_and_survives_an_export(tmp_path):
    """PyTorch's message: tried 34.95 GiB, 27.44 GiB free, 58.58 GiB reserved but unallocated, 53.26 GiB allocated."""
    assert run_cli("export", FIXTURES / "snapshot_fragmented.pickle.gz", "-o", tmp_path / "e.pftrace").returncode == 0
    for source in (FRAGMENTED, tmp_path / "e.pftrace"):
        with load(source) as trace:
            assert rows(trace, "SELECT part, round(bytes / 2 ** 30, 2), location FROM out_of_memory") == [
                ("asked for", 34.95, "fragment oom.py:21"),
                ("free on the device", 27.44, None),
                ("reserved but unusable", 58.58, None),
                ("alive", 53.26, "scatter oom.py:7"),
            ]
            [(finding, summary)] = rows(trace, "SELECT finding, summary FROM diagnose")
            assert finding == "out_of_memory" and "expandable_segments" in summary


def test_a_leak_is_named_and_not_taken_for_fragmentation():
    with load(FIXTURES / "snapshot_expandable.pickle.gz") as trace:
        shortage, leak = rows(trace, "SELECT finding, summary, evidence, location FROM diagnose")
    assert "expandable_segments" not in shortage[1] and "115.96 GB of it from train oom.py:18" in shortage[2]
    assert (leak[0], leak[3]) == ("buffer_leak", "train oom.py:18")


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_a_snapshot_without_history_has_its_last_blocks(protocol):
    segments = pickle.loads(FRAGMENTED)["segments"]
    for content in (segments, {"segments": segments, "device_traces": [[]]}):
        with tpext.load(pickle.dumps(content, protocol)) as trace:
            assert rows(trace, WHOLE) == [(57184716312, 57184716312, 120089214976)]
            assert rows(trace, "SELECT buffers, location FROM memory_peak") == [(8, "scatter oom.py:7")]


def test_each_gpu_has_its_own_memory_and_old_entries_have_no_time():
    snapshot = pickle.loads(FRAGMENTED)
    [history] = snapshot["device_traces"]
    for entry in history:
        del entry["time_us"]
    snapshot["device_traces"].insert(0, [entry for entry in history if entry["action"] != "oom"])
    snapshot["segments"] += [segment | {"device": 1} for segment in snapshot["segments"]]
    with load(pickle.dumps(snapshot)) as trace:
        assert rows(trace, WHOLE)[0][::2] == (2 * 57184716312, 2 * 120089214976)
        assert rows(trace, "SELECT bytes FROM out_of_memory WHERE part = 'alive'") == [(57184716312,)]
        assert rows(trace, "SELECT name FROM stats WHERE value > 0") == [("tpext_snapshot_untimed",)]


@pytest.mark.parametrize("protocol", [2, 4])
def test_a_pickle_that_names_a_function_is_refused_and_does_not_run(protocol, tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    for extra in (Call(), dict):
        with pytest.raises(tpext.InputError, match="names a class or a function"):
            tpext.load(pickle.dumps({"segments": [], "extra": extra}, protocol))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (FRAGMENTED[:2000], "cut off"),
        (FRAGMENTED * 2, "several traces"),
        (pickle.dumps({"segments": [1]}), "damaged"),
        (pickle.dumps(["segments"]), "damaged"),
        (pickle.dumps({"segments of text": []}), "not a memory snapshot"),
        (b"\x80\x02X\x08\0\0\0segmentsr\xff\xff\xff\x7f.", "damaged"),  # a memo of 16 GB
    ],
    ids=range(6),
)
def test_bad_files(content, words):
    with pytest.raises(tpext.InputError, match=words):
        tpext.load(content)


def test_a_changed_byte_gives_an_answer_or_an_error():
    chance, answers = random.Random(1), 0
    for _ in range(30):
        content = bytearray(FRAGMENTED)
        content[chance.randrange(len(content))] = chance.randrange(256)
        try:
            trace = load(bytes(content))
        except tpext.InputError:
            continue
        with trace:
            answers += bool(rows(trace, "out_of_memory"))
    assert 0 < answers < 30
