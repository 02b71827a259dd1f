"""Archives, folders and patterns load as the traces in them."""

import bz2
import gzip
import io
import lzma
import shutil
import tarfile
import zipfile

import pytest
import zstandard
from fleets import write_ranks
from helpers import FIXTURES, SHARED, load, needs_shared, rows

import tpext
from tpext.cli import main

COUNT = "SELECT count(*) FROM slice"
SAMPLES = [
    "ort_1.27_run_level.json.gz",
    "torch_regress_before.json.gz",
    "perfetto_multistream.pftrace",
    "recording_v1.jsonl",
    "nsys_streams.sqlite.gz",
    "jax_mlp.xplane.pb.gz",
]


def plain(name):
    data = (FIXTURES / name).read_bytes()
    return gzip.decompress(data) if name.endswith(".gz") else data


def counts(source):
    with load(source) as trace:
        return [row[-1] for row in rows(trace, COUNT)]


def as_tar(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def as_zip(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    return {path.name: path.read_bytes() for path in write_ranks(tmp_path_factory.mktemp("ranks"))}


@pytest.mark.parametrize(
    "pack",
    [
        as_tar,
        as_zip,
        lambda files: gzip.compress(as_tar(files)),
        lambda files: bz2.compress(as_tar(files)),
        lambda files: lzma.compress(as_zip(files)),
        lambda files: zstandard.compress(as_tar({name: gzip.compress(data) for name, data in files.items()})),
    ],
    ids=["tar", "zip", "tar.gz", "tar.bz2", "zip.xz", "gz in tar.zst"],
)
def test_an_archive_gives_each_trace_and_passes_over_the_rest(pack, ranks, tmp_path):
    others = {"README": b"three ranks", "._rank0.json": b"\0\5", "__MACOSX/rank0.json": b"\0", "empty": b""}
    (tmp_path / "job").write_bytes(pack({f"./{name}": data for name, data in reversed((ranks | others).items())}))
    with tpext.load(tmp_path / "job") as trace:
        found = trace.query("SELECT rank FROM trace_info").to_pylist()
    assert found == [{"trace": f"{tmp_path}/job/rank{rank}.json", "rank": rank} for rank in range(3)]


@pytest.mark.parametrize("name", SAMPLES)
def test_joined_files_are_several_traces_and_a_trace_in_pieces_is_one(name):
    data, alone = plain(name), counts(FIXTURES / name)
    assert counts(gzip.compress(data, 1) * 2) == alone * 2
    assert counts(b"".join(gzip.compress(data[at : at + 997], 1) for at in range(0, len(data), 997))) == alone


@pytest.mark.parametrize("name", ["torch_regress_before.json.gz", "nsys_streams.sqlite.gz"])
def test_joined_plain_files_are_refused_where_only_the_first_would_load(name):
    with pytest.raises(tpext.InputError, match="several traces one after another"):
        load(plain(name) * 2)


def test_a_trace_packed_line_by_line_is_one():
    for name in ("ort_1.27_run_level.json.gz", "recording_v1.jsonl"):
        assert counts(b"".join(map(gzip.compress, plain(name).splitlines(True)))) == counts(FIXTURES / name)


def test_a_profilers_folder_gives_each_profile_once(tmp_path):
    folder = tmp_path / "plugins" / "profile" / "today"
    folder.mkdir(parents=True)
    (folder / "host.xplane.pb").write_bytes(plain("jax_mlp.xplane.pb.gz"))
    for name in ("host.trace.json.gz", "perfetto_trace.json.gz"):
        shutil.copy(FIXTURES / "jax_mlp.trace.json.gz", folder / name)
    (tmp_path / "events.out.tfevents.1").write_bytes(b"\x18\0\0\0")
    (tmp_path / "report.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report ")
    shutil.copy(FIXTURES / "nsys_streams.sqlite.gz", tmp_path / "report.sqlite.gz")
    with tpext.load(tmp_path) as trace:
        assert rows(trace, "SELECT source FROM trace_info") == [
            (str(folder / "host.xplane.pb"), "xla"),
            (str(tmp_path / "report.sqlite.gz"), "nsight"),
        ]


def test_a_bad_trace_among_good_ones_is_named(ranks):
    with pytest.warns(tpext.TraceWarning, match="<bytes>/rank1.json: left out: the file is empty"):
        tpext.load(as_zip(ranks | {"rank1.json": b""})).close()
    whole = as_tar(ranks)
    for cut in (whole.index(b"rank2.json"), whole.index(b"rank2.json") + 100):
        with pytest.warns(tpext.TraceWarning, match="the archive is cut off or damaged, in or after rank1.json"):
            tpext.load(whole[:cut]).close()
        assert len(counts(whole[:cut])) == 2


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (as_zip({"a.txt": b"a", "b.txt": b"b"}), "holds no trace"),
        (as_zip({"a.txt": b"a", "r.nsys-rep": b"NVIDIA Tegra Profiler Report"}), "nsys export"),
        (as_zip({"a.json": b"[]"})[:-9], "the zip file is cut off"),
        (bz2.compress(b"a trace")[:-20], "the compressed data is damaged"),
    ],
    ids=["no trace", "foreign", "cut zip", "cut bzip2"],
)
def test_an_archive_without_a_trace_is_refused(data, words):
    with pytest.raises(tpext.InputError, match=words):
        tpext.load(data)


def test_the_limits_hold_for_a_whole_archive(ranks):
    packed = as_tar({name: gzip.compress(data) for name, data in ranks.items()})
    for limit, value in (("traces", 2), ("unpacked_bytes", max(map(len, ranks.values())))):
        with pytest.raises(tpext.InputError, match=f"exceeds the limit {limit}="):
            tpext.load(packed, limits={limit: value})


def test_commands_take_a_folder_or_a_pattern(tmp_path, capsys):
    paths = write_ranks(tmp_path / "job")
    for source in (tmp_path / "job", tmp_path / "j*" / "rank[0-9].json"):
        assert main(["query", "SELECT rank FROM trace_info", str(source), "--format", "csv"]) == 0
        assert capsys.readouterr().out.splitlines()[1:] == [f"{path},{rank}" for rank, path in enumerate(paths)]
        assert main(["query", "latency", str(source), "-o", str(paths[1])]) == 2
    assert main(["export", str(tmp_path / "job"), "-o", str(tmp_path / "all.pftrace")]) == 0
    with load(tmp_path / "all.pftrace") as exported:
        assert rows(exported, "SELECT count(DISTINCT queue_id) >= 3 FROM gpu_render_stage") == [(True,)]
    with load(tmp_path / "job", merge=True, offsets={"rank1.json": 5}) as trace:
        assert rows(trace, COUNT) == [(sum(counts(paths)),)]


def test_ingest_adds_and_replaces_the_traces_of_an_archive(ranks, tmp_path, capsys):
    archive, dataset = tmp_path / "job.tar", tmp_path / "set"

    def ingest(files, *flags):
        if files:
            archive.write_bytes(as_tar(files))
        assert main(["ingest", str(archive), "-o", str(dataset), "--workers", "1", *flags]) == 0
        with load(dataset) as trace:
            return capsys.readouterr().err.split(": ")[-1], rows(trace, "SELECT trace FROM trace_info ORDER BY 1")

    names = [(f"{archive}/{name}",) for name in ranks]
    assert ingest(ranks) == ("3 added, 0 unchanged, 0 skipped\n", names)
    assert ingest(None) == ("0 added, 1 unchanged, 0 skipped\n", names)
    assert ingest(dict(list(ranks.items())[1:]), "--replace") == ("2 added, 0 unchanged, 0 skipped\n", names[1:])
    assert len(list((dataset / "slice").iterdir())) == 2
    said, held = ingest(ranks)
    assert said == "3 added, 0 unchanged, 0 skipped; kept the earlier rows of 1 changed file\n"
    assert held == [(f"{archive} (2)/{name}",) for name in ranks] + names[1:]


@needs_shared
def test_a_real_archive_of_eight_ranks():
    with load(SHARED / "public" / "param_dlrm_8_ranks.tar.gz") as trace:
        assert sorted(rank for _, rank in rows(trace, "SELECT rank FROM trace_info")) == list(range(8))
