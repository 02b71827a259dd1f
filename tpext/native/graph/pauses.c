/* Sorts the host's gaps between two points into rests, short gaps and pauses, and finds what filled each pause. */
#include "graph.h"

enum { LONG_PAUSE_NS = 1000000, SHORT_PAUSE_NS = 200000, NAMING_SPAN_NS = 100000, USUAL_REFRESH_NS = 16666667 };

int32_t gap_start(const Graph *graph, int32_t node) {
  return graph->points.at[node].is_hand_over ? graph->points.at[node].other : graph->points.at[node].earlier;
}

static int64_t gap_ts(const Graph *graph, int32_t node) { return graph->times.at[gap_start(graph, node)]; }
static int32_t lane_at(const Graph *graph, int32_t node) { return lane_of(graph, graph->points.at[node].thread); }

/* A pause lasts 1 ms, or 0.2 ms and ten times the median gap. What is left of a frame after its last call is rest,
 * unless it outlasts a refresh. */
static int sort_gaps(Graph *graph) {
  SCRATCH(Samples, gaps);
  SCRATCH(Times, usual);
  for (int32_t node = 0; node < COUNT(graph->points); node++) {
    if (edge_into(graph, node, HOST) == NONE) continue;
    graph->points.at[node].gap = SHORT_GAP;
    TRY(add_sample(gaps, 0, graph->times.at[node] - gap_ts(graph, node)));
  }
  TRY(quantiles(gaps, 1, 0.5, usual));
  int64_t shortest = least(LONG_PAUSE_NS, most(SHORT_PAUSE_NS, 10 * least(most(usual->at[0], 0), LONG_PAUSE_NS)));
  for (int32_t node = 0; node < COUNT(graph->points); node++) {
    Point *point = &graph->points.at[node];
    if (point->gap == NO_GAP) continue;
    int64_t dur = graph->times.at[node] - gap_ts(graph, node);
    Pause pause = {node, NONE, NONE};
    if (point->kind == CLOSING && graph->steps.at[point->of].is_paced &&
        dur < (graph->refresh > 0 ? graph->refresh : USUAL_REFRESH_NS))
      point->gap = REST;
    else if (dur >= shortest) point->gap = PAUSE;
    if (point->gap == PAUSE) TRY(PUSH(graph->pauses, pause));
  }
  return 0;
}

static Text name_at(const Graph *graph, int32_t node) {
  const Point *point = &graph->points.at[node];
  return is_call_point(point) ? site_at(graph, graph->calls.at[point->of].site)->name : NO_TEXT;
}

/* Gives each gap of the main lane two groups: of its place in its step, and of the calls on its two sides. */
static int count_recurrence(Graph *graph, Keys *groups, Ints *gaps, Ints *pauses, Ints *groups_of_pauses) {
  int32_t main = lane_of(graph, graph->main_thread), place = 0, outside = 0, step = NONE;
  for (int32_t node = 0; node < COUNT(graph->points); node++) {
    const Point *point = &graph->points.at[node];
    if (point->gap == NO_GAP || lane_at(graph, node) != main) continue;
    if (point->step != NONE && point->step != step) step = point->step, place = 0;
    int32_t keys[2][2] = {{NONE, point->step == NONE ? outside++ : place++},
                          {name_at(graph, gap_start(graph, node)), name_at(graph, node)}};
    for (int i = 0; i < 2; i++) {
      int32_t group, zero = 0;
      TRY(keys_number(groups, keys[i], 2, &group));
      if (group == COUNT(*gaps)) TRY(PUSH(*gaps, zero) | PUSH(*pauses, zero));
      gaps->at[group]++, pauses->at[group] += point->gap == PAUSE;
      if (point->gap == PAUSE) TRY(PUSH(*groups_of_pauses, group));
    }
  }
  return 0;
}

/* For each call: by when all work handed over up to it is sure to be done, on clocks that are known only within bounds.
 */
static int find_when_done(Graph *graph, Times *done) {
  TRY(SIZE(*done, COUNT(graph->calls)));
  EACH(int64_t, ts, *done) *ts = NO_TIME;
  EACH(Stage, stage, graph->stages) {
    const Clock *clock = stage->clock == NONE ? NULL : &graph->clocks.at[stage->clock];
    if (stage->call != NONE && clock && clock->status == W_bounded)
      done->at[stage->call] = most(done->at[stage->call], stage->end + clock->slack);
  }
  for (int32_t i = 1; i < COUNT(*done); i++) done->at[i] = most(done->at[i], done->at[i - 1]);
  return 0;
}

/* Finds the pauses that are the program's own. A busy machine also stops a thread, but anywhere, so such a pause comes
 * at one place in most steps, or mostly between the same two calls. It does not lie in a call to the API. And the GPU
 * must have run dry by its end, however late its clock may be. */
static int find_own_pauses(Graph *graph) {
  SCRATCH(Ints, gaps);
  SCRATCH(Ints, pauses);
  SCRATCH(Ints, groups);
  SCRATCH(Times, done);
  Keys keys = {0};
  int status = count_recurrence(graph, &keys, gaps, pauses, groups);
  buffer_free(&keys.keys.buffer), buffer_free(&keys.slots.buffer);
  TRY(status);
  if (graph->is_loose) TRY(find_when_done(graph, done));
  const int32_t *group = groups->at;
  EACH(Pause, pause, graph->pauses) {
    if (lane_at(graph, pause->point) != lane_of(graph, graph->main_thread)) continue;
    bool recurs = 2 * pauses->at[group[0]] >= gaps->at[group[0]] || 2 * pauses->at[group[1]] >= gaps->at[group[1]];
    group += 2;
    const Point *from = &graph->points.at[gap_start(graph, pause->point)];
    int64_t ts = gap_ts(graph, pause->point), end = graph->times.at[pause->point];
    int32_t later;
    SEARCH(later, i, 0, COUNT(*done), graph->calls.at[i].ts > ts);
    if (!recurs || (later && done->at[later - 1] >= end)) continue;
    if (!is_call_point(from) || graph->calls.at[from->of].end - ts < (end - ts) / 2)
      graph->points.at[pause->point].gap = OWN_PAUSE;
  }
  return 0;
}

static bool fills_half(const Span *span, int64_t ts, int64_t end) {
  return least(span->end, end) - most(span->ts, ts) >= (end - ts + 1) / 2;
}

/* A compile names a pause best, then an annotation, then the longest span. */
static bool names_better(const Span *span, const Span *other) {
  if ((span->role == W_compile) != (other->role == W_compile)) return span->role == W_compile;
  if ((span->role == W_annotation) != (other->role == W_annotation)) return span->role == W_annotation;
  return span->end - span->ts > other->end - other->ts;
}

/* A span names a pause if it fills half of it and consists mostly of pauses. */
static int name_pauses(Graph *graph) {
  SCRATCH(Cover, paused);
  EACH(Pause, pause, graph->pauses)
    TRY(cover_add(paused, lane_at(graph, pause->point), gap_ts(graph, pause->point), graph->times.at[pause->point], 1));
  cover_finish(paused);
  for (int32_t index = 0; index < COUNT(graph->spans); index++) {
    const Span *span = &graph->spans.at[index];
    int64_t dur = span->end - span->ts;
    if (dur < NAMING_SPAN_NS || span->is_call || (span->is_phase && !span->is_mark) || span->depth >= MOST_FRAMES)
      continue;
    int32_t lane = lane_of_span(graph, span), first;
    if (!(is_on_lane(graph, span) || span->role == W_compile) ||
        cover_between(paused, lane, span->ts, span->end) < 0.7 * (double)dur)
      continue;
    SEARCH(first, i, 0, COUNT(graph->pauses), graph->times.at[graph->pauses.at[i].point] > span->ts);
    for (Pause *pause = graph->pauses.at + first; pause < graph->pauses.at + COUNT(graph->pauses); pause++) {
      int64_t end = graph->times.at[pause->point];
      if (end - span->end > dur) break;
      if (lane_at(graph, pause->point) != lane || !fills_half(span, gap_ts(graph, pause->point), end)) continue;
      if (pause->named_span == NONE || names_better(span, &graph->spans.at[pause->named_span]))
        pause->named_span = index;
    }
  }
  return 0;
}

/* The innermost span that fills half of a pause holds its middle. */
static void find_main_span(const Graph *graph, Pause *pause) {
  int64_t ts = gap_ts(graph, pause->point), end = graph->times.at[pause->point];
  int32_t last = last_begun_on(graph, graph->points.at[pause->point].thread, ts + (end - ts) / 2);
  int32_t span = last == NONE ? NONE : graph->spans_by_thread.at[last];
  for (int frames = 0; span != NONE && !fills_half(&graph->spans.at[span], ts, end); frames++)
    span = frames < MOST_FRAMES ? graph->spans.at[span].parent : NONE;
  pause->main_span = span != NONE && graph->spans.at[span].is_phase ? NONE : span;
}

int find_pauses(Graph *graph) {
  static const char *const names[] = {[SHORT_GAP] = "(launches)", [PAUSE] = NULL, [OWN_PAUSE] = "(pauses)"};
  for (GapKind kind = SHORT_GAP; kind <= OWN_PAUSE; kind++) {
    Site site = {.kind = W_gap};
    if (names[kind]) TRY(text_of(graph, names[kind], &site.name));
    TRY(number_site(graph, site, &graph->gap_sites[kind]));
  }
  TRY(sort_gaps(graph));
  if (!COUNT(graph->pauses)) return 0;
  EACH(Pause, pause, graph->pauses) find_main_span(graph, pause);
  TRY(find_own_pauses(graph));
  return name_pauses(graph);
}
