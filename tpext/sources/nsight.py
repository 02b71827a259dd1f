"""Nsight Systems' SQLite export. Only the columns named here are read, so never the machine's environment."""

from typing import TYPE_CHECKING

from tpext.base.errors import InputError
from tpext.base.options import Options
from tpext.build.decoded import Decoded, mixins
from tpext.decode import Frame, core, frame_of
from tpext.sources.inputs import Input

if TYPE_CHECKING:
    from tpext.sources.sqlite import Database

MAGIC = b"SQLite format 3\0"
_CUPTI = "CUPTI_ACTIVITY_KIND_"
_CALLS = {
    f"{_CUPTI}RUNTIME": "cuda",
    f"{_CUPTI}OVERHEAD": "overhead",
    "PROFILER_OVERHEAD": "overhead",
    "CUBLAS_EVENTS": "cublas",
    "CUDNN_EVENTS": "cudnn",
    "DX12_API": "dx12",
    "OPENGL_API": "opengl",
    "OSRT_API": "os",
    "VULKAN_API": "vulkan",
}
_WORK = {
    f"{_CUPTI}KERNEL": "kernel",
    f"{_CUPTI}MEMCPY": "copy",
    f"{_CUPTI}MEMSET": "fill",
    f"{_CUPTI}GRAPH_TRACE": "graph",
}
# Most of what SQL works out about a row depends on these columns, which have few combinations. Each is a `shape`, and
# the table `NAME_sample` holds the first row of each.
_SHAPES = {
    "call": "origin globalTid nameId eventClass",
    "work": "origin globalPid deviceId demangledName shortName copyKind srcKind dstKind migrationCause graphId",
}
_MOST_STORED_ROWS = 100_000
_UNREAD_WORK = ("DX12_WORKLOAD", "OPENGL_WORKLOAD", "VULKAN_WORKLOAD")


def claims(file: Input) -> bool:
    return file.head.startswith(MAGIC)


def read(file: Input, options: Options) -> Decoded:
    from tpext.sources import sqlite  # every text file is offered to this source first

    with sqlite.opened(file, options) as database:
        if not database.has("StringIds"):
            raise InputError(file.name, _other_database(set(database.tables)))
        tables = _frames(database)
        unread = [(table,) for table in _UNREAD_WORK if database.has_rows(table)]
        start = database.frame({"TARGET_INFO_SESSION_START_TIME": ""}, "utcEpochNs")
    for name, columns in _SHAPES.items():
        rows = tables[f"{name}_row"]
        tables[f"{name}_sample"] = core.shapes(rows, core.select(rows, [(one, one) for one in columns.split()]))
    count = len(tables["call_row"]) + len(tables["work_row"])
    tables["short_export"] = frame_of({"rows": int}, [(count,)] if count <= _MOST_STORED_ROWS else [])
    tables["unread_work"] = frame_of({"name": str}, unread)
    folders = (
        "nsight",
        *mixins("stream_work", "stream_rules", "host_spans", "gpu_lanes", "pairing", "allocations", "api_names"),
    )
    epoch_ns = next(iter(start.values("utcEpochNs")), None)
    return Decoded(file.name, "nsight", folders, {**tables}, {"tpext_gpu_work_unread": len(unread)}, epoch_ns)


def _other_database(tables: set[str]) -> str:
    if "rocpd_op" in tables:
        return "an rpd file, which tpext does not read; record with torch.profiler, or `rocprofv3 -f pftrace`"
    if any(table.startswith("rocpd_") for table in tables):
        return "a rocpd database, which tpext does not read; convert it with `rocpd convert -f pftrace -i FILE`"
    return "a SQLite file, but not an export of Nsight Systems, which is the only kind that tpext reads"


def _frames(database: "Database") -> dict[str, Frame]:
    def one(table: str, integers: str, texts: str = "") -> Frame:
        return database.frame({table: ""}, integers, texts)

    times = "ts=start end_ts=end"
    return {
        "string_row": one("StringIds", "string_id=id", "value"),
        "call_row": database.frame(_CALLS, f"{times} globalTid correlationId nameId eventClass returnValue"),
        "range_row": one("NVTX_EVENTS", f"{times} globalTid eventType textId", "text"),
        "work_row": database.frame(
            _WORK,
            f"{times} globalPid deviceId streamId correlationId demangledName shortName bytes copyKind srcKind dstKind "
            "migrationCause graphId gridX gridY gridZ blockX blockY blockZ",
        ),
        "sync_row": one(
            f"{_CUPTI}SYNCHRONIZATION", "globalPid deviceId streamId correlationId syncType eventId eventSyncId"
        ),
        "event_row": one(f"{_CUPTI}CUDA_EVENT", "globalPid streamId correlationId eventId eventSyncId"),
        "memory_row": one(
            "CUDA_GPU_MEMORY_USAGE_EVENTS", "ts=start globalPid deviceId address bytes memKind memoryOperationType"
        ),
        "process_row": one("PROCESSES", "globalPid", "name"),
        "thread_row": one("ThreadNames", "globalTid nameId priority"),
        "gpu_row": one("TARGET_INFO_GPU", "gpuId=id cuDevice smCount", "name"),
        "device_row": one("TARGET_INFO_CUDA_DEVICE", "pid cudaId gpuId"),
        "stream_row": one("TARGET_INFO_CUDA_STREAM", "processId streamId flag"),
        "context_row": one("TARGET_INFO_CUDA_CONTEXT_INFO", "processId nullStreamId"),
        "rank_row": one("MPI_RANKS", "rank"),
    }
