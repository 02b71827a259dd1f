/* The points of the host's threads, and which threads wait for each other. */
#include <stdlib.h>

#include "graph.h"

typedef struct {
  int64_t ts, tie;
  int32_t of, rank;
  PointKind kind;
} Mark;

static int by_time(const void *first, const void *second) {
  const Mark *a = first, *b = second;
  if (a->ts != b->ts) return compared(a->ts, b->ts);
  return a->rank != b->rank ? compared(a->rank, b->rank)
         : a->tie != b->tie ? compared(a->tie, b->tie)
                            : compared(b->kind, a->kind);
}

static int add_point(Graph *graph, const Mark *mark, Ints *last_of_thread, Ints *last_of_process, int32_t *step) {
  int32_t index = COUNT(graph->points);
  Point point = {.of = mark->of, .kind = (uint8_t)mark->kind};
  point.thread = is_call_point(&point) ? graph->calls.at[mark->of].thread : graph->steps.at[mark->of].thread;
  int32_t *earlier = &last_of_thread->at[point.thread],
          *other = &last_of_process->at[graph->threads.at[point.thread].process];
  point.earlier = *earlier, point.other = *other;
  *earlier = *other = index;
  /* A point that ends something belongs to the step that ends with it, not to the one that begins there. */
  int64_t ts = mark->ts - (mark->kind == RETURN || mark->kind == CLOSING);
  while (*step + 1 < COUNT(graph->steps) && graph->steps.at[*step + 1].ts <= ts) ++*step;
  while (*step != NONE && graph->steps.at[*step].ts > ts) --*step;
  point.step = *step != NONE && mark->ts <= graph->steps.at[*step].end ? *step : NONE;
  if (mark->kind == START) graph->calls.at[mark->of].point = index;
  else if (mark->kind == RETURN) graph->waits.at[graph->calls.at[mark->of].wait].point = index;
  else if (mark->kind == OPENING) graph->steps.at[mark->of].opening = index;
  else graph->steps.at[mark->of].closing = index;
  TRY(PUSH(graph->points, point));
  return PUSH(graph->times, mark->ts);
}

/* Points are the starts of calls, the returns of those that the GPU held up, and the bounds of steps. A wait that held
 * nothing up has none. */
int place_points(Graph *graph) {
  typedef LIST(Mark) Marks;
  SCRATCH(Marks, marks);
  SCRATCH(Ints, last_of_thread);
  SCRATCH(Ints, last_of_process);
  EACH(Wait, wait, graph->waits) {
    const Call *call = &graph->calls.at[wait->call];
    Mark mark = {call->end, call->id, wait->call, call->end > call->ts ? RETURN : START, RETURN};
    if (wait->is_held) TRY(PUSH(*marks, mark));
  }
  for (int32_t i = 0; i < COUNT(graph->steps); i++) {
    const Step *step = &graph->steps.at[i];
    Mark opening = {step->ts, i, i, OPENING, OPENING};
    Mark closing = {step->end, i, i, step->kind == W_window || step->end == step->ts ? START + 1 : CLOSING, CLOSING};
    TRY(PUSH(*marks, opening));
    TRY(PUSH(*marks, closing));
  }
  if (COUNT(*marks)) qsort(marks->at, (size_t)COUNT(*marks), sizeof(Mark), by_time);
  TRY(fill_none(last_of_thread, COUNT(graph->threads)));
  TRY(fill_none(last_of_process, COUNT(graph->threads)));
  size_t points = (size_t)COUNT(graph->calls) + (size_t)COUNT(*marks);
  TRY(buffer_reserve(&graph->points.buffer, points * sizeof(Point)));
  TRY(buffer_reserve(&graph->times.buffer, (points + 2 * (size_t)COUNT(graph->stages)) * sizeof(int64_t)));
  int32_t next = 0, step = NONE;
  for (int32_t i = 0; i < COUNT(graph->calls); i++) {
    const Call *call = &graph->calls.at[i];
    if (call->is_wait && !call->is_launch && !call->is_submit && !call->is_signal &&
        !graph->waits.at[call->wait].is_held)
      continue;
    Mark start = {call->ts, call->id, i, START, START};
    for (; next < COUNT(*marks) && by_time(&marks->at[next], &start) < 0; next++)
      TRY(add_point(graph, &marks->at[next], last_of_thread, last_of_process, &step));
    TRY(add_point(graph, &start, last_of_thread, last_of_process, &step));
  }
  for (; next < COUNT(*marks); next++) TRY(add_point(graph, &marks->at[next], last_of_thread, last_of_process, &step));
  EACH(Stage, stage, graph->stages) {
    TRY(PUSH(graph->times, stage->ts));
    TRY(PUSH(graph->times, stage->end));
  }
  return 0;
}

/* Whether a thread began no span after `ts`, up to `end`. */
static bool is_idle(const Graph *graph, int32_t thread, int64_t ts, int64_t end) {
  int32_t last = last_begun_on(graph, thread, end);
  return last == NONE || graph->spans.at[graph->spans_by_thread.at[last]].ts <= ts;
}

/* Traces do not record that one thread waits for another, as PyTorch's main thread does for its autograd thread. It is
 * taken to have done so if it began nothing in the middle half of a run of the other's calls. */
static bool sat_out_a_run(const Graph *graph, const Point *point, int64_t run_ts) {
  int64_t run_end = graph->times.at[point->other], quarter = (run_end - run_ts) / 4;
  if (run_ts >= run_end) return false;
  return is_idle(graph, point->thread, run_ts + quarter, run_end - quarter);
}

/* A thread that began nothing in the second half of another's wait for the GPU, and goes on soon after that wait, is
 * taken to have had no work until then. */
static bool sat_out_a_wait(const Graph *graph, int32_t index, int32_t returned) {
  const Point *point = &graph->points.at[index];
  if (returned < point->earlier || graph->times.at[index] - graph->times.at[returned] > 10 * PROMPT_NS) return false;
  const Call *wait = &graph->calls.at[graph->points.at[returned].of];
  int64_t middle = wait->ts + (wait->end - wait->ts) / 2;
  return wait->thread != point->thread && wait->end - wait->ts > PROMPT_NS &&
         graph->times.at[point->earlier] < middle && is_idle(graph, point->thread, middle, wait->end);
}

/* Marks each point at which a thread takes over from another. Threads that mostly do so share a lane. */
int find_turns(Graph *graph) {
  SCRATCH(Times, run_ts);
  SCRATCH(Ints, last_return);
  SCRATCH(Ints, turns);
  SCRATCH(Ints, hand_overs);
  SCRATCH(Ints, lanes);
  int32_t threads = COUNT(graph->threads);
  TRY(SIZE(*run_ts, threads));
  TRY(SIZE(*turns, threads));
  TRY(SIZE(*hand_overs, threads));
  TRY(fill_none(last_return, threads));
  TRY(fill_none(lanes, threads));
  for (int32_t i = 0; i < COUNT(graph->points); i++) {
    Point *point = &graph->points.at[i];
    int32_t process = graph->threads.at[point->thread].process;
    int32_t other = point->other == NONE ? NONE : graph->points.at[point->other].thread;
    if (other != NONE && other != point->thread) {
      point->is_hand_over =
          point->kind != RETURN && (point->earlier == NONE || sat_out_a_run(graph, point, run_ts->at[process]) ||
                                    sat_out_a_wait(graph, i, last_return->at[process]));
      turns->at[other]++, turns->at[point->thread]++;
      hand_overs->at[other] += point->is_hand_over, hand_overs->at[point->thread] += point->is_hand_over;
    }
    if (other != point->thread) run_ts->at[process] = graph->times.at[i];
    if (point->kind == RETURN) last_return->at[process] = i;
  }
  for (int32_t i = 0; i < threads; i++) {
    if (turns->at[i] < 4 || 2 * hand_overs->at[i] < turns->at[i]) continue;
    int32_t *lane = &lanes->at[graph->threads.at[i].process];
    graph->threads.at[i].lane = *lane = *lane == NONE ? i : *lane;
  }
  return 0;
}
