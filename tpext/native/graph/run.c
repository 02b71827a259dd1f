/* Runs the graph again under edits: one linear pass for each scenario. */
#include <stdlib.h>

#include "edit.h"

/* However many events a stretch holds, this share of it is taken to be the program's own. */
enum { KEPT_SHARE = 5 };

static inline int take_off(Lags *lags, int32_t edge, double cost) {
  int64_t lag = lag_at(lags, edge);
  return lag > 0 && cost > 0 ? set_lag(lags, edge, most(lag - bounded_real(cost), lag / KEPT_SHARE)) : 0;
}

static int take_off_costs(const Graph *graph, double each, Lags *lags) {
  const int64_t *stated = graph->stated_costs.at;
  for (int32_t node = 0; node < (stated ? COUNT(graph->times) : each > 0 ? COUNT(graph->points) : 0); node++) {
    double own = stated ? (double)stated[node] : 0,
           events = node < COUNT(graph->points) ? graph->points.at[node].events : 0;
    EACH_EDGE(edge, node) {
      EdgeKind kind = kind_of(graph, edge);
      if (kind == HOST || kind == WAIT) TRY(take_off(lags, edge, (kind == HOST ? own : 0) + each * events));
      else if (kind == LAUNCH || kind == QUEUE) TRY(take_off(lags, edge, own));
    }
  }
  return 0;
}

static int apply(const Edit *edit, ChangeKind kind, Lags *lags) {
  EACH(Change, change, edit->changes[kind]) {
    int64_t lag = lag_at(lags, change->edge);
    double value = edit->values.at[change->value];
    if (kind == WAKE) lag = bounded_real(value);
    else if (kind == DROP || lag == NO_TIME) lag = NO_TIME;
    else if (kind == SCALE) lag = bounded_real((double)lag * value);
    else if (kind == CAP) lag = least(lag, bounded_real(value));
    else lag = bounded(lag + bounded_real(value));
    TRY(set_lag(lags, change->edge, lag));
  }
  return 0;
}

static int by_place(const void *a, const void *b) {
  return compared(((const ExtraEdge *)a)->place, ((const ExtraEdge *)b)->place);
}

/* A node with no edge left keeps its time. */
static void pass(const Graph *graph, Run *run, int32_t first, int32_t end) {
  const Lags *lags = &run->lags;
  const int64_t *kept = COUNT(run->kept) ? run->kept.at : graph->times.at;
  int64_t *times = run->times.at;
  const int32_t *order = graph->order.at, *first_edge = graph->first_edge.at, *from = graph->edge_from.at;
  for (int32_t place = first; place < end; place++) {
    int32_t node = order[place];
    int64_t latest = NO_TIME;
    for (int32_t edge = first_edge[node], last = first_edge[node + 1]; edge < last; edge++) {
      int64_t lag = lag_at(lags, edge);
      if (lag != NO_TIME) latest = most(latest, times[from[edge]] + lag);
    }
    times[node] = latest == NO_TIME ? kept[node] : bounded(latest);
  }
}

int start_run(const Graph *graph, const Scenario *scenario, Run *run) {
  Lags *lags = &run->lags;
  lags->small.buffer.size = lags->large.buffer.size = run->extra_edges.buffer.size = 0;
  TRY(buffer_append(&lags->small.buffer, graph->lags.small.at, graph->lags.small.buffer.size));
  TRY(buffer_append(&lags->large.buffer, graph->lags.large.at, graph->lags.large.buffer.size));
  if (scenario->is_other)
    EACH(EdgeLag, other, graph->other_lags) TRY(set_lag(lags, other->edge, other->lag));
  if (scenario->cost != NO_TIME) TRY(take_off_costs(graph, (double)scenario->cost, lags));
  for (ChangeKind kind = WAKE; kind < CHANGE_KINDS; kind++)
    for (size_t i = 0; i < scenario->count && (kind != ADD_TRACED || scenario->cost <= 0); i++)
      TRY(apply(scenario->edits[i], kind, lags));
  for (size_t i = 0; i < scenario->count; i++)
    TRY(buffer_append(&run->extra_edges.buffer, scenario->edits[i]->extra_edges.at,
                      scenario->edits[i]->extra_edges.buffer.size));
  if (COUNT(run->extra_edges)) qsort(run->extra_edges.at, (size_t)COUNT(run->extra_edges), sizeof(ExtraEdge), by_place);
  return 0;
}

static int time_nodes(const Graph *graph, Run *run) {
  TRY(buffer_reserve(&run->times.buffer, graph->times.buffer.size + 1));
  int64_t *times = run->times.at;
  if (graph->has_circle) memcpy(times, graph->times.at, graph->times.buffer.size);
  int32_t done = 0;
  EACH(ExtraEdge, edge, run->extra_edges) {
    pass(graph, run, done, edge->place + 1);
    times[edge->to] = most(times[edge->to], bounded(times[edge->from] + edge->lag));
    done = edge->place + 1;
  }
  pass(graph, run, done, COUNT(graph->order));
  return 0;
}

static int replay(const Graph *graph, const Scenario *scenario, Run *run) {
  TRY(start_run(graph, scenario, run));
  return time_nodes(graph, run);
}

int finish_run(Run *run, int status) {
  Buffer *buffers[] = {&run->lags.small.buffer, &run->lags.large.buffer,  &run->times.buffer,
                       &run->bounds.buffer,     &run->extra_edges.buffer, &run->kept.buffer};
  for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) buffer_free(buffers[i]);
  return status;
}

static int run_each(const Graph *graph, const Scenario *scenarios, size_t count, Run *run, Frame *table) {
  TRY(start_table(table, "dur"));
  for (size_t i = 0; i < count; i++) {
    TRY(replay(graph, &scenarios[i], run));
    TRY(settle_steps(graph, run->times.at, &run->bounds));
    for (int32_t step = 0; step < COUNT(graph->steps); step++)
      TRY(PUT_ROW(table, step_length(graph, step, run->bounds.at)));
  }
  return 0;
}

int graph_run(const Graph *graph, const Scenario *scenarios, size_t count, Frame *table) {
  Run run = {0};
  return finish_run(&run, run_each(graph, scenarios, count, &run, table));
}

static int write_moves(const Graph *graph, const Scenario *scenario, Run *run, Frame *table) {
  TRY(start_table(table, "stage_id lane ts new_ts new_end_ts"));
  TRY(replay(graph, scenario, run));
  const int64_t *times = run->times.at;
  for (int32_t node = 0; node < COUNT(graph->points); node++)
    TRY(PUT_ROW(table, NO_TIME, graph->threads.at[lane_of(graph, graph->points.at[node].thread)].id,
                graph->times.at[node], times[node], NO_TIME));
  for (int32_t i = 0; i < COUNT(graph->stages); i++)
    TRY(PUT_ROW(table, graph->stages.at[i].id, NO_TIME, graph->stages.at[i].ts, times[start_of(graph, i)],
                times[end_of(graph, i)]));
  return 0;
}

int graph_move(const Graph *graph, const Scenario *scenario, Frame *table) {
  Run run = {0};
  return finish_run(&run, write_moves(graph, scenario, &run, table));
}

static int pin_ends(const Graph *graph, Numbers ends, Run *run) {
  if (ends.count) TRY(buffer_append(&run->kept.buffer, graph->times.at, graph->times.buffer.size));
  for (size_t i = 0; i + 1 < ends.count; i += 2) {
    int32_t stage = find_id(&graph->stage_ids, ends.at[i]);
    if (stage == NONE || ends.at[i + 1] == NO_TIME) continue;
    int32_t node = end_of(graph, stage);
    run->kept.at[node] = ends.at[i + 1];
    EACH_EDGE(edge, node) TRY(set_lag(&run->lags, edge, NO_TIME));
  }
  return 0;
}

/* The host's time between two points of its lane shrinks evenly. Where it grows, the host waits at the later point.
 * `points` are those of the lane, in order. */
static int64_t moved_moment(const Graph *graph, const Ints *points, const int64_t *times, int64_t ts) {
  const int64_t *old = graph->times.at;
  int32_t low = 0, high = COUNT(*points);
  if (!high) return ts;
  while (low < high) {
    int32_t middle = low + (high - low) / 2;
    if (old[points->at[middle]] <= ts) low = middle + 1;
    else high = middle;
  }
  int32_t before = points->at[low ? low - 1 : 0], after = points->at[low < COUNT(*points) ? low : low - 1];
  int64_t was = old[after] - old[before], is = least(most(times[after] - times[before], 0), was);
  double pace = was > 0 ? (double)is / (double)was : 1;
  return bounded(times[before] + bounded_real((double)(ts - old[before]) * pace + 0.5));
}

static int write_sketch(const Graph *graph, const Scenario *scenario, const Sketch *sketch, Run *run, Ints *points,
                        Times *found) {
  if (sketch->step < 0 || sketch->step >= COUNT(graph->steps)) return EINVAL;
  TRY(start_run(graph, scenario, run));
  TRY(pin_ends(graph, sketch->ends, run));
  TRY(time_nodes(graph, run));
  const int64_t *times = run->times.at;
  TRY(settle_steps(graph, times, &run->bounds));
  int64_t zero = run->bounds.at[2 * sketch->step], length = step_length(graph, sketch->step, run->bounds.at);
  TRY(PUSH(*found, length));
  for (size_t i = 0; i < sketch->stages.count; i++) {
    int32_t stage = find_id(&graph->stage_ids, sketch->stages.at[i]);
    if (stage == NONE) return EINVAL;
    int64_t start = times[start_of(graph, stage)] - zero, end = times[end_of(graph, stage)] - zero;
    TRY(PUSH(*found, start));
    TRY(PUSH(*found, end));
  }
  for (int32_t node = 0; node < COUNT(graph->points); node++)
    if (lane_of(graph, graph->points.at[node].thread) == lane_of(graph, graph->main_thread)) TRY(PUSH(*points, node));
  for (size_t i = 0; i < sketch->moments.count; i++) {
    int64_t moment = moved_moment(graph, points, times, bounded(sketch->moments.at[i])) - zero;
    TRY(PUSH(*found, moment));
  }
  return 0;
}

int graph_sketch(const Graph *graph, const Scenario *scenario, const Sketch *sketch, Times *times) {
  Run run = {0};
  Ints points = {0};
  int status = write_sketch(graph, scenario, sketch, &run, &points, times);
  buffer_free(&points.buffer);
  return finish_run(&run, status);
}
