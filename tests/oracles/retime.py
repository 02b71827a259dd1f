"""Times from their own clocks to the trace's clock."""

from bisect import bisect_right
from collections import defaultdict
from operator import itemgetter

from oracles.table import Row, Table, clamp
from tpext.decode.frame import LARGEST_TIME, ArrowStream


def retime(rows: ArrowStream, hops: ArrowStream, /) -> Table:
    routes: defaultdict[int, defaultdict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for snapshot in Table.read(hops).rows:
        routes[snapshot["clock"]][snapshot["hop"]].append(snapshot)
    table = Table.read(rows)
    for row in table.rows:
        if "clock" not in row or "ts" not in row:
            continue
        if row["clock"] not in routes:
            del row["ts"]
            continue
        for snapshots in routes[row["clock"]].values():
            read = bisect_right(snapshots, row.get("packet", 0), key=itemgetter("packet")) or len(snapshots)
            after = bisect_right(snapshots, row["ts"], hi=read, key=itemgetter("source"))
            row["ts"] = clamp(row["ts"] + snapshots[max(after - 1, 0)]["offset"])
        if abs(row["ts"]) > LARGEST_TIME:
            del row["ts"]
    return table
