/* The critical path: backwards from a moment, along the edge into each node that was the last to let it go. */
#include <stdlib.h>

#include "graph.h"

/* The edge that a stage's start last waited for, and when that let it go. */
typedef struct {
  int32_t edge, from;
  int64_t ready;
  EdgeKind kind;
} Cause;

/* NO_TIME if the edge cannot be the last thing that the stage waited for. A stage that started before its launch
 * returned was handed over at some unknown point of the call, so whatever ended during the call counts as later. */
static int64_t let_go_at(const Graph *graph, const Stage *stage, int32_t edge) {
  int32_t from = graph->edge_from.at[edge];
  int64_t handed = handed_at(graph, stage);
  switch (kind_of(graph, edge)) {
    case LAUNCH: return handed < stage->ts ? handed : asked_at(graph, stage);
    case QUEUE: return free_at(graph, stage);
    case SIGNAL: return graph->stages.at[stage_of(graph, from)].ts <= stage->ts ? graph->times.at[from] : NO_TIME;
    case HOST_SIGNAL: {
      int64_t end = graph->calls.at[graph->points.at[from].of].end;
      return end <= stage->ts ? end : NO_TIME;
    }
    case GRAPH:
    case PART:
    case GUESSED_SIGNAL: return graph->times.at[from];
    default: return NO_TIME;
  }
}

static Cause cause_of(const Graph *graph, int32_t index) {
  const Stage *stage = &graph->stages.at[index];
  Cause cause = {NONE, NONE, NO_TIME, RUN};
  EACH_EDGE(edge, start_of(graph, index)) {
    int64_t ready = let_go_at(graph, stage, edge);
    EdgeKind kind = kind_of(graph, edge);
    /* On a tie, what the trace states beats a graph's guessed order, and of two signals the later recorded wins. */
    bool wins_tie = ready != NO_TIME && ready == cause.ready &&
                    (cause.kind == kind || (cause.kind == GRAPH && kind != GUESSED_SIGNAL));
    if (ready > cause.ready || wins_tie) cause = (Cause){edge, graph->edge_from.at[edge], ready, kind};
  }
  if (cause.edge != NONE) cause.ready = cause.kind == LAUNCH ? handed_at(graph, stage) : least(cause.ready, stage->ts);
  return cause;
}

static int by_thread_and_time(const void *first, const void *second) {
  const Moment *a = first, *b = second;
  if (a->thread != b->thread) return compared(a->thread, b->thread);
  /* Where a thread woke up and took over at the same instant, the wake-up counts. */
  return a->ts != b->ts         ? compared(a->ts, b->ts)
         : a->stage != b->stage ? compared(a->stage, b->stage)
                                : compared(a->point, b->point);
}

/* A path leaves a thread where that took over from another, and where a wait returned whose signal ended during it. */
static int list_moments(Graph *graph) {
  TRY(buffer_reserve(&graph->moments.buffer, 1));
  for (int32_t node = 0; node < COUNT(graph->points); node++) {
    const Point *point = &graph->points.at[node];
    Moment moment = {graph->times.at[node], point->thread, node, NONE};
    EACH_EDGE(edge, node) {
      if (kind_of(graph, edge) != WAKE_UP && kind_of(graph, edge) != FULL_QUEUE) continue;
      int32_t index = stage_of(graph, graph->edge_from.at[edge]);
      const Stage *signal = &graph->stages.at[index];
      if (signal->ts > moment.ts || least(signal->end, moment.ts) <= graph->times.at[point->earlier]) continue;
      if (moment.stage == NONE || signal->end > graph->stages.at[moment.stage].end) moment.stage = index;
    }
    if (point->is_hand_over) moment.ts = graph->times.at[point->other];
    if (point->is_hand_over || moment.stage != NONE) TRY(PUSH(graph->moments, moment));
  }
  qsort(graph->moments.at, (size_t)COUNT(graph->moments), sizeof(Moment), by_thread_and_time);
  return 0;
}

typedef enum {
  ON_HOST,
  ON_GPU,
  UNKNOWN,
  LAUNCH_DELAY,
  QUEUE_GAP,
  SYNC_DELAY,
  GRAPH_GAP,
  GUESSED_WAIT,
  WOKE_UP,
  LINK_KINDS
} LinkKind;

/* A walk back to `first`. It stands at `ts`: on a thread, or in a stage. */
typedef struct {
  Graph *graph;
  Frame *links;
  Text kinds[LINK_KINDS];
  int64_t first, ts;
  int32_t thread, stage;
} Walk;

/* Goes back to `ts`, over a link of this kind. */
static int go_back(Walk *walk, LinkKind kind, int64_t slice_id, int64_t ts) {
  int64_t end = walk->ts;
  walk->ts = least(most(ts, walk->first), end);
  return walk->ts < end
             ? put_cells(walk->graph, walk->links, (int64_t[]){walk->kinds[kind], slice_id, walk->ts, end, walk->first})
             : 0;
}

/* The same along a thread, with a link for each innermost span. A phase's own span explains nothing. */
static int go_back_on_host(Walk *walk, int64_t ts) {
  const Graph *graph = walk->graph;
  int32_t first = graph->threads.at[walk->thread].first_span, place = last_begun_on(graph, walk->thread, walk->ts - 1);
  for (ts = most(ts, walk->first); walk->ts > ts;) {
    while (place >= first && graph->spans.at[graph->spans_by_thread.at[place]].ts >= walk->ts) place--;
    int32_t span = place >= first ? graph->spans_by_thread.at[place] : NONE;
    int64_t since = span == NONE ? ts : graph->spans.at[span].ts;
    for (; span != NONE && graph->spans.at[span].end < walk->ts; span = graph->spans.at[span].parent)
      since = most(since, graph->spans.at[span].end);
    bool is_known = span != NONE && !graph->spans.at[span].is_phase;
    TRY(go_back(walk, is_known ? ON_HOST : UNKNOWN, is_known ? graph->spans.at[span].id : NO_TIME, most(since, ts)));
  }
  return 0;
}

/* `until` is the moment on the thread that the path depends on; the walk may stand a little after it, as in a call. */
static int leave_thread(Walk *walk, int64_t *until) {
  const Graph *graph = walk->graph;
  const Moment *moments = graph->moments.at;
  int32_t after;
  SEARCH(after, i, 0, COUNT(graph->moments),
         moments[i].thread > walk->thread || (moments[i].thread == walk->thread && moments[i].ts > *until));
  if (!after || moments[after - 1].thread != walk->thread) return go_back_on_host(walk, walk->first);
  const Moment *moment = &moments[after - 1];
  TRY(go_back_on_host(walk, *until = moment->ts));
  if (graph->points.at[moment->point].is_hand_over) {
    walk->thread = graph->points.at[graph->points.at[moment->point].other].thread;
    return 0;
  }
  walk->stage = moment->stage;
  return go_back(walk, WOKE_UP, id_of_node(graph, moment->point), graph->stages.at[moment->stage].end);
}

/* A stage with parts passes the path through the last of them that had begun. */
static int leave_stage(Walk *walk, int64_t *until) {
  static const LinkKind gaps[] = {[LAUNCH] = LAUNCH_DELAY, [QUEUE] = QUEUE_GAP,
                                  [SIGNAL] = SYNC_DELAY,   [HOST_SIGNAL] = SYNC_DELAY,
                                  [GRAPH] = GRAPH_GAP,     [GUESSED_SIGNAL] = GUESSED_WAIT,
                                  [PART] = ON_GPU,         [RUN] = UNKNOWN};
  const Graph *graph = walk->graph;
  const Stage *stage = &graph->stages.at[walk->stage];
  int32_t part =
      stage->is_parent ? stage_of(graph, graph->edge_from.at[graph->first_edge.at[end_of(graph, walk->stage)]]) : NONE;
  while (part != NONE && graph->stages.at[part].ts >= walk->ts) part = graph->stages.at[part].ahead;
  if (part != NONE) {
    walk->stage = part;
    return go_back(walk, ON_GPU, stage->id, graph->stages.at[part].end);
  }
  TRY(go_back(walk, ON_GPU, stage->id, stage->ts));
  Cause cause = cause_of(graph, walk->stage);
  if (cause.edge == NONE) return go_back(walk, UNKNOWN, NO_TIME, walk->first);
  LinkKind gap = cause.kind == QUEUE && handed_at(graph, stage) == NO_TIME ? UNKNOWN : gaps[cause.kind];
  TRY(go_back(walk, gap, cause.kind == PART ? graph->stages.at[stage->parent].id : stage->id, cause.ready));
  if ((walk->stage = stage_of(graph, cause.from)) != NONE) return 0;
  walk->thread = graph->points.at[cause.from].thread,
  *until = cause.kind == LAUNCH ? asked_at(graph, stage) : cause.ready;
  return 0;
}

int graph_path(Graph *graph, const Frame *ends, Frame *links) {
  static const char *const names[] = {"host",       "gpu",       "unexplained",  "launch_delay", "queue_gap",
                                      "sync_delay", "graph_gap", "guessed_wait", "wake_up"};
  Walk walk = {.graph = graph, .links = links};
  for (int kind = 0; kind < LINK_KINDS; kind++) TRY(text_of(graph, names[kind], &walk.kinds[kind]));
  TRY(start_table(links, "kind' slice_id ts end_ts window_ts"));
  if (!graph->moments.at) TRY(list_moments(graph));
  for (int64_t row = 0; row < ends->rows; row++) {
    int64_t until = walk.ts = bounded(column_int(frame_find(ends, "end_ts"), row));
    walk.first = bounded(column_int(frame_find(ends, "ts"), row));
    walk.thread = (int32_t)most(find_cell(&graph->thread_ids, frame_find(ends, "utid"), row), 0);
    walk.stage = find_cell(&graph->stage_ids, frame_find(ends, "stage_id"), row);
    /* Contradictory times can make a circle of links that take no time. */
    for (int32_t standing = 0; walk.ts > walk.first;) {
      int64_t ts = walk.ts;
      TRY(walk.stage == NONE ? leave_thread(&walk, &until) : leave_stage(&walk, &until));
      standing = walk.ts < ts ? 0 : standing + 1;
      if (standing > COUNT(graph->times)) TRY(go_back(&walk, UNKNOWN, NO_TIME, walk.first));
    }
  }
  return 0;
}

int graph_chain(Graph *graph, const Frame *asked, Frame *links) {
  static const char *const names[] = {[LAUNCH] = "launch", [QUEUE] = "queue",
                                      [SIGNAL] = "signal", [HOST_SIGNAL] = "host_signal",
                                      [GRAPH] = "graph",   [GUESSED_SIGNAL] = "guessed_wait",
                                      [PART] = "part",     [RUN] = NULL};
  SCRATCH(Ints, is_seen);
  TRY(SIZE(*is_seen, COUNT(graph->stages)));
  TRY(start_table(links, "step id cause' blocker_id ready_ts"));
  int32_t index = asked->rows ? find_cell(&graph->stage_ids, frame_find(asked, "id"), 0) : NONE;
  for (int64_t step = 0; index != NONE && !is_seen->at[index]++; step++) {
    const Stage *stage = &graph->stages.at[index];
    Cause cause = cause_of(graph, index);
    Text name = NO_TEXT;
    if (names[cause.kind]) TRY(text_of(graph, names[cause.kind], &name));
    int64_t blocker = cause.edge == NONE     ? NO_TIME
                      : cause.kind == LAUNCH ? graph->calls.at[stage->launch].id
                                             : id_of_node(graph, cause.from);
    TRY(PUT_ROW(links, step, stage->id, name, blocker, cause.ready));
    index = cause.edge == NONE ? NONE : stage_of(graph, cause.from);
  }
  return 0;
}
