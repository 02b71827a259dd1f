/* Builds the nodes and edges, sets their lags, and puts them in the order of a replay. */
#include "graph.h"
#include "order.h"

int add_edge(Graph *graph, NewEdges *edges, EdgeKind kind, int32_t from, int64_t typical, int64_t other) {
  NewEdge edge = {bounded(typical), other == NO_TIME ? NO_TIME : bounded(other)};
  uint8_t byte = (uint8_t)kind;
  TRY(PUSH(graph->edge_from, from));
  TRY(PUSH(graph->edge_kinds, byte));
  return PUSH(*edges, edge);
}

static bool is_dormant(EdgeKind kind) { return kind == DEFERRED || kind == BATCH; }

/* The edge whose slack is nearest to its typical lag bound the node, and keeps its slack as its lag. The others get the
 * lesser of the two. So with no edit a replay gives back the trace. Gives the edge that binds. */
static int32_t set_lags(const Graph *graph, NewEdges *edges, int32_t node, bool is_other) {
  int32_t first = graph->first_edge.at[node], binding = NONE;
  int64_t nearest = 0;
  for (int32_t i = 0; i < COUNT(*edges); i++) {
    int64_t *lag = is_other ? &edges->at[i].other : &edges->at[i].typical;
    if (*lag == NO_TIME || is_dormant(kind_of(graph, first + i))) continue;
    int64_t slack = bounded(graph->times.at[node] - graph->times.at[graph->edge_from.at[first + i]]);
    *lag = least(*lag, slack);
    if (binding == NONE || slack - *lag < nearest) binding = i, nearest = slack - *lag;
  }
  if (binding == NONE) return NONE;
  *(is_other ? &edges->at[binding].other : &edges->at[binding].typical) += nearest;
  return first + binding;
}

int close_node(Graph *graph, NewEdges *edges) {
  int32_t node = COUNT(graph->first_edge) - 1, first = graph->first_edge.at[node], end = COUNT(graph->edge_from);
  bool is_unsure = false;
  EACH(NewEdge, edge, *edges) is_unsure |= edge->other != edge->typical;
  int32_t binding = set_lags(graph, edges, node, false);
  if (binding != NONE) graph->edge_kinds.at[binding] |= BINDS;
  if (is_unsure) set_lags(graph, edges, node, true);
  for (int32_t at = first; at < end; at++) {
    const NewEdge *edge = &edges->at[at - first];
    EdgeLag own = {edge->typical, at}, other = {edge->other, at};
    if (is_unsure && other.lag != own.lag) TRY(PUSH(graph->other_lags, other));
    if (is_dormant(kind_of(graph, at))) {
      TRY(PUSH(graph->dormant, own));
      own.lag = NO_TIME;
    }
    TRY(PUSH(graph->lags.small, at));
    TRY(set_lag(&graph->lags, at, own.lag));
  }
  edges->buffer.size = 0;
  return PUSH(graph->first_edge, end);
}

int32_t step_at(const Graph *graph, int64_t ts) {
  int32_t after;
  SEARCH(after, i, 0, COUNT(graph->steps), graph->steps.at[i].ts > ts);
  return after - 1;
}

static int64_t bound_of(const Graph *graph, int32_t mark) {
  const Step *step = &graph->steps.at[mark / 2];
  return mark % 2 == 0 ? step->ts : step->kind == W_window ? INT64_MAX : step->end;
}

/* Step n's bounds are marks 2n and 2n + 1. A mark holds the work that the steps' process launched since the bound
 * before. Work that was launched before the trace began belongs to the first. */
int assign_marks(Graph *graph) {
  SCRATCH(Ints, has_launched);
  int32_t marks = 2 * COUNT(graph->steps), mark = 0;
  TRY(fill_none(&graph->mark_of_stage, COUNT(graph->stages)));
  TRY(SIZE(*has_launched, COUNT(graph->queues)));
  if (!marks) return 0;
  EACH(Stage, stage, graph->stages)
    if (stage->launch != NONE) has_launched->at[stage->queue] = NONE; /* not yet */
  int32_t process = graph->threads.at[graph->steps.at[0].thread].process;
  for (int32_t i = 0; i < COUNT(graph->stages); i++) {
    const Stage *stage = &graph->stages.at[i];
    int32_t own = stage->launch == NONE ? 0 : graph->threads.at[graph->calls.at[stage->launch].thread].process;
    if (stage->launch != NONE) has_launched->at[stage->queue] = true;
    if (own && process && own != process) continue;
    int64_t ts = has_launched->at[stage->queue] == NONE ? NO_TIME : asked_at(graph, stage);
    if ((mark < marks && bound_of(graph, mark) <= ts) || (mark && bound_of(graph, mark - 1) > ts))
      SEARCH(mark, k, 0, marks, bound_of(graph, k) > ts);
    if (mark < marks) graph->mark_of_stage.at[i] = mark;
  }
  return 0;
}

/* A step lasts from when the one before it was settled until it is settled itself: until its bound has passed, and all
 * work launched before that is done. */
int settle_steps(const Graph *graph, const int64_t *times, Times *bounds) {
  TRY(buffer_resize(&bounds->buffer, 2 * (size_t)COUNT(graph->steps) * sizeof(int64_t)));
  for (int32_t i = 0; i < COUNT(graph->steps); i++)
    bounds->at[2 * i] = times[graph->steps.at[i].opening], bounds->at[2 * i + 1] = times[graph->steps.at[i].closing];
  const int64_t *ends = times + end_of(graph, 0);
  for (int32_t i = 0; i < COUNT(graph->stages); i++) {
    int32_t mark = graph->mark_of_stage.at[i];
    if (mark != NONE) bounds->at[mark] = most(bounds->at[mark], ends[2 * i]);
  }
  if (COUNT(*bounds)) bounds->at[0] = most(bounds->at[0], graph->unrecorded_until);
  for (int32_t mark = 1; mark < COUNT(*bounds); mark++) bounds->at[mark] = most(bounds->at[mark], bounds->at[mark - 1]);
  return 0;
}

int64_t step_length(const Graph *graph, int32_t index, const int64_t *bounds) {
  const Step *step = &graph->steps.at[index];
  return most(bounds[2 * index + 1] - bounds[2 * index],
              step->is_paced ? least(graph->refresh, step->end - step->ts) : 0);
}

/* Lists each node after its sources, by a depth-first search. Contradictory times can make a circle; the edge that
 * closes it then reads its source's time in the trace. */
static int sort_nodes(Graph *graph) {
  typedef struct {
    int32_t node, edge;
  } Visit;
  typedef LIST(Visit) Visits;
  typedef LIST(uint8_t) States;
  enum { NEW, OPEN, PLACED };
  SCRATCH(Visits, stack);
  SCRATCH(States, state);
  int32_t nodes = COUNT(graph->times), placed = 0;
  TRY(SIZE(*state, nodes));
  TRY(SIZE(graph->order, nodes));
  for (int32_t root = 0; root < nodes; root++) {
    if (state->at[root] != NEW) continue;
    state->at[root] = OPEN;
    for (Visit top = {root, graph->first_edge.at[root]};;) {
      if (top.edge < graph->first_edge.at[top.node + 1]) {
        int32_t from = graph->edge_from.at[top.edge++];
        graph->has_circle |= state->at[from] == OPEN;
        if (state->at[from] != NEW) continue;
        state->at[from] = OPEN;
        TRY(PUSH(*stack, top));
        top = (Visit){from, graph->first_edge.at[from]};
        continue;
      }
      graph->order.at[placed++] = top.node, state->at[top.node] = PLACED;
      if (!COUNT(*stack)) break;
      top = stack->at[COUNT(*stack) - 1], stack->buffer.size -= sizeof top;
    }
  }
  return 0;
}

/* What the profiler says that it added: before a stage, or on the host before its thread's next call or bound. */
static int read_stated_costs(Graph *graph) {
  const Column *id = frame_find(graph->costs, "id"), *dur = frame_find(graph->costs, "dur");
  if (!graph->costs->rows) return 0;
  SCRATCH(Times, of_span);
  SCRATCH(Times, of_thread);
  TRY(SIZE(graph->stated_costs, COUNT(graph->times)));
  TRY(SIZE(*of_span, COUNT(graph->spans)));
  TRY(SIZE(*of_thread, COUNT(graph->threads)));
  for (int64_t row = 0; row < graph->costs->rows; row++) {
    int32_t stage = find_cell(&graph->stage_ids, id, row), span = find_cell(&graph->span_ids, id, row);
    int64_t *cost = stage != NONE  ? &graph->stated_costs.at[start_of(graph, stage)]
                    : span != NONE ? &of_span->at[span]
                                   : NULL;
    if (cost) *cost = add_clamped(*cost, column_int(dur, row));
  }
  for (int32_t node = 0, next = 0; node < COUNT(graph->points); node++) {
    for (; next < COUNT(graph->spans) && graph->spans.at[next].ts < graph->times.at[node]; next++) {
      int32_t thread = graph->spans.at[next].thread;
      if (thread != NONE) of_thread->at[thread] = add_clamped(of_thread->at[thread], of_span->at[next]);
    }
    const Point *point = &graph->points.at[node];
    if (point->kind != RETURN)
      graph->stated_costs.at[node] = of_thread->at[point->thread], of_thread->at[point->thread] = 0;
  }
  return 0;
}

static int read_steps(Graph *graph, const Frame *frame) {
  const Column *ts = frame_find(frame, "ts");
  TextColumn kind, evidence;
  SCRATCH(Buffer, order);
  TRY(text_column(graph, frame, "kind", &kind));
  TRY(text_column(graph, frame, "evidence", &evidence));
  TRY(sort_rows(order, frame->rows, frame_find(frame, "number"), NULL, NULL));
  graph->refresh = frame->rows ? cell_at(frame_find(frame, "refresh_dur"), 0) : NO_TIME;
  for (int64_t place = 0; place < frame->rows; place++) {
    int64_t row = order->data ? BUFFER_ITEMS(*order, uint32_t)[place] : place;
    int32_t thread = find_cell(&graph->thread_ids, frame_find(frame, "utid"), row);
    Step step = {.ts = bounded(column_int(ts, row)),
                 .end = bounded(column_int(frame_find(frame, "end_ts"), row)),
                 .thread = thread == NONE ? graph->main_thread : thread,
                 .wait = NONE,
                 .kind = text_at(&kind, row),
                 .is_stated = text_at(&evidence, row) == W_stated,
                 .is_paced = column_int(frame_find(frame, "is_paced"), row)};
    TRY(PUSH(graph->steps, step));
  }
  return 0;
}

int graph_link(Graph *graph, const Frame *steps) {
  int (*const parts[])(Graph *) = {find_releases, place_points, time_waits,        find_turns, link_host,
                                   link_gpu,      sort_nodes,   read_stated_costs, find_pauses};
  size_t edges = 3 * ((size_t)COUNT(graph->calls) + (size_t)COUNT(graph->stages)); /* a guess, which saves growing */
  int32_t zero = 0;
  TRY(drop_scratch(graph, read_steps(graph, steps)));
  TRY(PUSH(graph->first_edge, zero));
  TRY(buffer_reserve(&graph->lags.small.buffer, edges * sizeof(int32_t)));
  TRY(buffer_reserve(&graph->edge_from.buffer, edges * sizeof(int32_t)));
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) TRY(drop_scratch(graph, parts[i](graph)));
  graph->is_linked = true;
  return 0;
}
