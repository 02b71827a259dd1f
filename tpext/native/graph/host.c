/* The edges into the points of the host. */
#include "graph.h"

static Wait *wait_at(const Graph *graph, const Point *point) {
  int32_t wait = point->kind == RETURN    ? graph->calls.at[point->of].wait
                 : point->kind == CLOSING ? graph->steps.at[point->of].wait
                                          : NONE;
  return wait == NONE ? NULL : &graph->waits.at[wait];
}

/* A thread needs as long from one point to the next as it did, unless it waited meanwhile, for the GPU or for another
 * thread. Then it goes on from the other thread's last point. */
static int follow_thread(Graph *graph, NewEdges *edges, int32_t node) {
  const Point *point = &graph->points.at[node];
  const Wait *wait = wait_at(graph, point);
  const int64_t *times = graph->times.at;
  if (point->is_hand_over) TRY(ADD_EDGE(HOST, point->other, times[node] - times[point->other]));
  if (point->earlier == NONE) return 0;
  if (wait) return add_edge(graph, edges, WAIT, point->earlier, wait->own, wait->may_be_later ? 0 : wait->own);
  return point->is_hand_over ? ADD_EDGE(ORDER, point->earlier, 0)
                             : ADD_EDGE(HOST, point->earlier, times[node] - times[point->earlier]);
}

static int32_t source_of(const Graph *graph, const Release *release) {
  return release->kind == STAGING ? start_of(graph, release->stage) : end_of(graph, release->stage);
}

/* A held point comes a little after each stage that it waited for. */
static int wake_up(Graph *graph, NewEdges *edges, int32_t node) {
  const Wait *wait = wait_at(graph, &graph->points.at[node]);
  for (int32_t at = wait ? wait->release : NONE; at != NONE; at = graph->releases.at[at].next) {
    int32_t from = source_of(graph, &graph->releases.at[at]);
    int64_t other = wait->may_be_later ? graph->times.at[node] - graph->times.at[from] : wait->wake_up;
    TRY(add_edge(graph, edges, graph->releases.at[at].kind, from, wait->wake_up, other));
  }
  return 0;
}

/* Where an edit drops a wait, its step's end waits instead. What follows the step's last wait needs the result. */
static int defer_waits(Graph *graph, NewEdges *edges, int32_t index) {
  const Step *step = &graph->steps.at[index];
  int64_t last = NO_TIME;
  int32_t end = step->closing;
  while (end + 1 < COUNT(graph->points) && graph->times.at[end + 1] == step->end) end++;
  for (int32_t node = end; node >= 0 && graph->times.at[node] > step->ts; node--) {
    const Wait *wait = wait_at(graph, &graph->points.at[node]);
    if (!wait || wait->step != index || wait->release == NONE) continue;
    last = most(last, graph->times.at[node]);
    int64_t rest = wait->is_closing && graph->times.at[node] == last ? step->end - last : 0;
    for (int32_t at = wait->release; at != NONE; at = graph->releases.at[at].next) {
      graph->releases.at[at].deferred_edge = COUNT(graph->edge_from);
      TRY(ADD_EDGE(DEFERRED, source_of(graph, &graph->releases.at[at]), add_clamped(wait->wake_up, rest)));
    }
  }
  return 0;
}

/* A profiler's cost is taken off for each event that it recorded. A Python frame costs a fifth of an operator or a
 * call. */
static int count_events(Graph *graph) {
  SCRATCH(Reals, of_lane);
  SCRATCH(Reals, before);
  TRY(SIZE(*of_lane, COUNT(graph->threads)));
  TRY(SIZE(*before, COUNT(graph->points)));
  for (int32_t node = 0, next = 0; node < COUNT(graph->points); node++) {
    for (; next < COUNT(graph->spans) && graph->spans.at[next].ts < graph->times.at[node]; next++) {
      const Span *span = &graph->spans.at[next];
      if (is_on_lane(graph, span)) of_lane->at[lane_of(graph, span->thread)] += span->role == W_python ? 0.2 : 1;
    }
    Point *point = &graph->points.at[node];
    int32_t lane = lane_of(graph, point->thread), from = point->earlier;
    if (point->is_hand_over && lane_of(graph, graph->points.at[point->other].thread) == lane) from = point->other;
    before->at[node] = of_lane->at[lane];
    if (from != NONE) point->events = (float)(before->at[node] - before->at[from]);
  }
  return 0;
}

/* Submits with no wait or step's bound between them could all join the last. */
static int mark_batches(Graph *graph) {
  SCRATCH(Ints, has_later);
  TRY(SIZE(*has_later, COUNT(graph->threads)));
  for (int32_t node = COUNT(graph->points); node--;) {
    const Point *point = &graph->points.at[node];
    int32_t *later = &has_later->at[lane_of(graph, point->thread)];
    if (point->kind != START) *later = false;
    else if (graph->calls.at[point->of].is_submit) graph->calls.at[point->of].is_batched = *later, *later = true;
  }
  return 0;
}

int link_host(Graph *graph) {
  SCRATCH(NewEdges, edges);
  for (int32_t node = 0; node < COUNT(graph->points); node++) {
    TRY(follow_thread(graph, edges, node));
    TRY(wake_up(graph, edges, node));
    if (graph->points.at[node].kind == CLOSING) TRY(defer_waits(graph, edges, graph->points.at[node].of));
    TRY(close_node(graph, edges));
  }
  TRY(count_events(graph));
  return mark_batches(graph);
}
