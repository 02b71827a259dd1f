"""Runs a graph of dependencies again, under edits of its edges."""

from collections import defaultdict

from tpext.decode.frame import LARGEST_TIME, ArrowStream, ColumnType
from tpext.decode.reference.table import Row, Table

# Taking a profiler's cost off an edge leaves at least this part of it.
KEPT_SHARE = 5


def replay(edits: ArrowStream, edges: ArrowStream, marks: ArrowStream, /) -> Table:
    """Gives `scenario`, `mark` and `ts`: for each scenario and mark, the latest new time of the mark's nodes.

    A node's new time is the latest, over the edges into it, of the edge's source plus its lag. A node with no such
    edge keeps its old time, and so does a source that lies on a cycle and has no new time yet.

    `edges`, by `id`:
        from_node, from_ts, to_node, to_ts: the two ends, and when they were. The time between is the slack.
        typical: the lag is the lesser of this and the slack. But of a node's edges, the one that so comes nearest
            to the node gets its whole slack, and with no edit the graph gives back its old times.
        other_typical: the same, for a scenario with `is_other`. An edge with no value there is left out.
        is_dormant: the edge has the lag `typical`, and counts only in a scenario that edits it.
        cost: what a profiler is known to have added to it.
    `edits` has three kinds of row:
        scenario, with no edge: declares it. With a `cost`, each edge loses its own and this for each of its events.
        edge, events, with no scenario: how many recorded events lie in the edge.
        scenario, edge: the lag becomes the lesser of lag * `scale` and `most`, plus `added`. With no `scale` the
            edge is left out. Of several such rows, the scales multiply, the least `most` holds, and `added` sums.
    `marks` has `mark` and `node`.
    """
    rows, into = Table.read(edits).rows, defaultdict(list)
    times: dict[int, int] = {}
    for edge in sorted(Table.read(edges).rows, key=lambda edge: edge.get("id", 0)):
        into[edge.get("to_node", 0)].append(edge)
        for end in ("from", "to"):
            times.setdefault(edge.get(f"{end}_node", 0), _bounded(edge.get(f"{end}_ts", 0)))
    order = _sources_first(list(times), into)
    events = {row.get("edge"): row.get("events", 0) for row in rows if "scenario" not in row}
    wanted = [row for row in Table.read(marks).rows if row.get("node") in times]
    result = Table((name, ColumnType.INT) for name in ("scenario", "mark", "ts"))
    for scenario in (row for row in rows if "scenario" in row and "edge" not in row):
        changes = defaultdict(list)
        for row in rows:
            if row.get("scenario") == scenario["scenario"] and "edge" in row:
                changes[row["edge"]].append(row)
        now = dict(times)
        for node in order:
            arrivals = [
                _bounded(now[edge.get("from_node", 0)] + edited)
                for edge, lag in _lags(into[node], times, "other_typical" if scenario.get("is_other") else "typical")
                if (edited := _edited(edge, lag, scenario, events, changes[edge.get("id", 0)])) is not None
            ]
            now[node] = max(arrivals, default=times[node])
        latest: dict[int, int] = {}
        for row in wanted:
            latest[row.get("mark", 0)] = max(now[row["node"]], latest.get(row.get("mark", 0), -LARGEST_TIME))
        result.rows += [{"scenario": scenario["scenario"], "mark": mark, "ts": ts} for mark, ts in latest.items()]
    return result


def _bounded(ns: float) -> int:
    return int(min(max(ns, -LARGEST_TIME), LARGEST_TIME))


def _sources_first(nodes: list[int], into: dict[int, list[Row]]) -> list[int]:
    order, seen = [], set()
    for root in nodes:
        stack = [] if root in seen else [(root, iter(into[root]))]
        seen.add(root)
        while stack:
            source = next((node for edge in stack[-1][1] if (node := edge.get("from_node", 0)) not in seen), None)
            if source is None:
                order.append(stack.pop()[0])
            else:
                seen.add(source)
                stack.append((source, iter(into[source])))
    return order


def _lags(edges: list[Row], times: dict[int, int], column: str) -> list[tuple[Row, int]]:
    def slack(edge: Row) -> int:
        return _bounded(times[edge.get("to_node", 0)] - times[edge.get("from_node", 0)])

    def lag(edge: Row) -> int:
        typical = _bounded(edge[column])
        return typical if edge.get("is_dormant") else min(typical, slack(edge))

    present = [edge for edge in edges if column in edge]
    awake = (edge for edge in present if not edge.get("is_dormant"))
    binding = min(awake, key=lambda edge: slack(edge) - lag(edge), default=None)
    return [(edge, slack(edge) if edge is binding else lag(edge)) for edge in present]


def _edited(edge: Row, lag: int, scenario: Row, events: dict[int | None, int], changes: list[Row]) -> int | None:
    if (edge.get("is_dormant") and not changes) or any("scale" not in change for change in changes):
        return None
    if "cost" in scenario and lag > 0:
        cost = float(edge.get("cost", 0)) + float(scenario["cost"]) * events.get(edge.get("id", 0), 0)
        lag = max(lag - max(_bounded(cost), 0), lag // KEPT_SHARE)
    scale, most, added = 1.0, LARGEST_TIME, 0
    for change in changes:
        scale *= change["scale"]
        most = min(most, _bounded(change.get("most", LARGEST_TIME)))
        added = _bounded(added + _bounded(change.get("added", 0)))
    return _bounded(min(lag if scale == 1 or scale != scale else _bounded(lag * scale if lag else 0), most) + added)
