"""An Nsight Systems export gives the rows that SQLite itself would read."""

import gzip
import shutil
import sqlite3
from contextlib import closing

import pytest
from helpers import FIXTURES, load, rows

import tpext

KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL"
STAGES = "SELECT count(*), sum(dur) FROM gpu_render_stage"
WHOLE = [(120, 33278934)]


@pytest.fixture
def export(tmp_path):
    (tmp_path / "run").mkdir()
    path = tmp_path / "run/report.sqlite"
    path.write_bytes(gzip.decompress((FIXTURES / "nsys_streams.sqlite.gz").read_bytes()))
    return path


@pytest.fixture
def logged(export):
    """Its writer is still open, and its kernels are only in the log."""
    with closing(sqlite3.connect(export, isolation_level=None)) as database:
        database.executescript(
            f"CREATE TEMP TABLE late AS SELECT * FROM {KERNELS}; DELETE FROM {KERNELS};"
            f"PRAGMA journal_mode = WAL; INSERT INTO {KERNELS} SELECT * FROM late"
        )
        yield export


@pytest.mark.parametrize("form", ["file", "link", "folder", "zip", "gztar"])
def test_rows_in_the_log_are_read_and_no_file_changes(logged, tmp_path, form):
    (tmp_path / "link").symlink_to(logged)
    named = {"file": logged, "link": tmp_path / "link", "folder": logged.parent}
    source = named.get(form) or shutil.make_archive(tmp_path / "packed", form, logged.parent)
    before = {path: path.read_bytes() for path in logged.parent.iterdir()}
    with tpext.load(source) as trace:
        assert rows(trace, STAGES) == WHOLE
    assert {path: path.read_bytes() for path in logged.parent.iterdir()} == before


def test_content_that_came_without_its_log_says_so(logged):
    with load(logged.read_bytes()) as trace:
        assert rows(trace, "SELECT value FROM stats WHERE name = 'tpext_sqlite_log_unseen'") == [(1,)]


def test_an_unfinished_write_is_refused(export):
    with closing(sqlite3.connect(export, isolation_level=None)) as database:
        database.executescript(
            f"PRAGMA cache_size = 1; BEGIN; DELETE FROM {KERNELS}; CREATE TABLE spill AS SELECT zeroblob(1000000)"
        )
        with pytest.raises(tpext.Error, match="a write to it is unfinished"):
            load(export)


def test_names_are_read_in_any_letter_case(export):
    with closing(sqlite3.connect(export)) as database:
        for table in (KERNELS, "StringIds"):
            database.executescript(f"ALTER TABLE {table} RENAME TO t; ALTER TABLE t RENAME TO {table.swapcase()}")
        database.executescript("ALTER TABLE CUPTI_ACTIVITY_KIND_MEMCPY RENAME COLUMN start TO START")
    with load(export) as trace:
        assert rows(trace, STAGES) == WHOLE


def test_a_view_in_place_of_a_table_is_refused(export):
    with closing(sqlite3.connect(export)) as database:
        database.executescript(f"ALTER TABLE {KERNELS} RENAME TO t; CREATE VIEW {KERNELS} AS SELECT * FROM t")
    with pytest.raises(tpext.Error, match=f"{KERNELS} is a view"):
        load(export)


def test_values_of_another_type_cost_only_their_own_rows(export):
    with closing(sqlite3.connect(export)) as database, database:
        database.execute(f"UPDATE {KERNELS} SET start = iif(rowid = 1, 'soon', x'00') WHERE rowid IN (1, 2)")
        database.execute("UPDATE StringIds SET value = CAST(x'6b65ff' AS TEXT) WHERE value LIKE 'cudaStreamWait%'")
    with load(export) as trace:
        assert rows(trace, "SELECT count(*) FROM gpu_render_stage") == [(118,)]
        assert rows(trace, "SELECT DISTINCT name FROM slice WHERE name LIKE 'ke_'") == [("ke\ufffd",)]
        faults = "SELECT name, value FROM stats WHERE value > 0 AND name SIMILAR TO '.*(range|utf8)' ORDER BY name"
        assert rows(trace, faults) == [("tpext_text_not_utf8", 1), ("tpext_time_out_of_range", 2)]


def test_a_damaged_page_is_named_in_one_line(export):
    with export.open("r+b") as file:
        file.seek(100)
        file.write(bytes(400))
    with pytest.raises(tpext.Error, match=r"the SQLite file is damaged: database disk image is malformed$"):
        load(export)
