"""The rows of one query, from one trace or from several."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, Any

import duckdb

from tpext.base import sqltext
from tpext.base.errors import QueryError
from tpext.build import contract
from tpext.query.library import Analysis
from tpext.traces.faults import one_line, query_errors, raise_if_interrupted

if TYPE_CHECKING:
    import pyarrow as pa

BATCH_ROWS = 65536

Record = dict[str, Any]

_SUMMARY = re.compile(r"(?:sum|min|max|avg|median)\((?:\w+\.)?(\w+)\)")
_SUFFIX_UNITS = {"dur": "ns", "ns": "ns", "bytes": "bytes"}


class Result:
    """Read it once: as Python rows, which needs no pyarrow, or as Arrow.

    With `labels`, one for each relation, the rows get a leading `trace` column.
    """

    def __init__(
        self, analysis: Analysis, relations: Sequence[duckdb.DuckDBPyRelation], labels: Sequence[str] = ()
    ) -> None:
        self.analysis, self._relations, self._labels = analysis, relations, labels
        self._rows: Iterator[tuple[Any, ...]] | None = None
        self.columns = dict(analysis.columns)  # what is known of them
        self.optional = set(analysis.columns)  # those that a table for people may leave out
        self.minor = analysis.minor
        self.start_of: Callable[[str | None], int] = lambda label: 0
        shapes = [(relation.columns, [str(kind) for kind in relation.types]) for relation in relations]
        self.names = ["trace"] * bool(labels) + shapes[0][0]
        self.types = ["VARCHAR"] * bool(labels) + shapes[0][1]
        if any(shape != shapes[0] for shape in shapes):
            raise QueryError("the query gives different columns for different traces")

    def inherit(self, bases: Sequence[Analysis]) -> None:
        """Columns that come from these analyses keep their units. One that the query names stays in its table."""
        words = [token.text for token in sqltext.tokens(self.analysis.sql)]
        defined = {word for before, word in pairwise(words) if before == "as"}
        for base in bases:
            for name in base.columns.keys() - defined - self.columns.keys():
                self.columns[name] = base.columns[name]
                self.optional |= {name} - set(words)
            self.minor += base.minor

    def units(self) -> list[str | None]:
        """Each column's unit, by the analysis's header, else by what its name means in the tables."""
        declared = self.columns
        return [
            declared[name].unit if name in declared else _unit_by_name(name, kind)
            for name, kind in zip(self.names, self.types, strict=True)
        ]

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """Runs the query now, so that one which fails does so before anything has been written."""
        if self._rows is None:
            rest = self._fetch()
            self._rows = chain(list(islice(rest, 1)), rest)
        return self._rows

    def limit(self, most: int) -> None:
        """Computes no more rows than these for a trace."""
        self._relations = [relation.limit(most) for relation in self._relations]

    def records(self) -> Iterator[Record]:
        return (dict(zip(self.names, row, strict=True)) for row in self.rows())

    def _fetch(self) -> Iterator[tuple[Any, ...]]:
        with query_errors():
            for index, relation in enumerate(self._relations):
                label = tuple(self._labels[index : index + 1])
                yield from (label + row for row in relation.iter_rows())

    def reader(self, batch_rows: int = BATCH_ROWS) -> "pa.RecordBatchReader":
        import pyarrow as pa

        with query_errors():
            readers = [relation.to_arrow_reader(batch_rows) for relation in self._relations]
        fields = [pa.field("trace", pa.string())] * bool(self._labels) + list(readers[0].schema)
        # DuckDB sums integers into 128 bits, which Arrow lacks.
        schema = pa.schema(
            field.with_type(pa.int64()) if kind == "HUGEINT" else field
            for field, kind in zip(fields, self.types, strict=True)
        )
        return pa.RecordBatchReader.from_batches(schema, self._batches(readers, schema))

    def _batches(self, readers: "list[pa.RecordBatchReader]", schema: "pa.Schema") -> "Iterator[pa.RecordBatch]":
        import pyarrow as pa

        try:
            for index, reader in enumerate(readers):
                for batch in reader:
                    labels = [pa.repeat(label, len(batch)) for label in self._labels[index : index + 1]]
                    yield pa.RecordBatch.from_arrays(labels + batch.columns, schema=schema)
        except (OSError, pa.ArrowException, duckdb.Error) as error:
            raise_if_interrupted(error)
            raise QueryError(one_line(error)) from error


def _unit_by_name(name: str, sql_type: str) -> str | None:
    """That of `dur`, `max(dur)` or `total_dur`. A real has probably been scaled, unless it is a mean."""
    summary = _SUMMARY.fullmatch(name.lower().replace('"', ""))
    name = summary[1] if summary else name
    if "INT" not in sql_type and not (summary and sql_type == "DOUBLE"):
        return None
    return contract.units().get(name) or _SUFFIX_UNITS.get(name.rpartition("_")[2])
