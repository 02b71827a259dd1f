/* The seven edits. Each turns the things that `choose` found into changes of lags. */
#include "edit.h"

#include <stdlib.h>

/* The host's time this near to a submit is the finishing of its encoder, and the making of the next. */
enum { NEAR_SUBMIT_NS = 50000 };

#define EACH_CHOSEN(index, row)                                   \
  for (int32_t index = 0; index < COUNT(editor->chosen); index++) \
    for (const Row *row = row_of(editor, index); row; row = NULL)

static inline const Row *row_of(const Editor *editor, int32_t index) {
  return index == NONE || editor->chosen.at[index] == NONE ? NULL : &editor->rows.at[editor->chosen.at[index]];
}

static int change(Editor *editor, ChangeKind kind, int32_t edge, double value) {
  Edit *edit = editor->edit;
  if (edge == NONE || (kind == SCALE && value == 1)) return 0;
  Change one = {edge, COUNT(edit->values) - 1};
  if (one.value > 0 && edit->values.at[one.value] != value) one.value--;
  if (one.value < 0 || edit->values.at[one.value] != value) {
    one.value = COUNT(edit->values);
    TRY(PUSH(edit->values, value));
  }
  return PUSH(edit->changes[kind], one);
}

static int wake(Editor *editor, int32_t edge) {
  const Graph *graph = editor->graph;
  int32_t at;
  if (edge == NONE) return 0;
  SEARCH(at, i, 0, COUNT(graph->dormant), graph->dormant.at[i].edge >= edge);
  return change(editor, WAKE, edge, (double)graph->dormant.at[at].lag);
}

/* What a stage's own time is multiplied by: by its row, or else by that of the nearest stage around it. */
static double factor_of(const Editor *editor, int32_t index) {
  for (int frames = 0; index != NONE && frames < MOST_FRAMES; frames++) {
    const Stage *stage = &editor->graph->stages.at[index];
    const Row *row = row_of(editor, index);
    double dur = (double)(stage->end - stage->ts);
    if (row) return row->scale * dur > (double)row->max_dur ? (double)row->max_dur / dur : row->scale;
    index = stage->parent;
  }
  return 1;
}

/* Multiplies a stage's length by `scale`, up to `max_dur`. Its parts go with it. */
static int resize(Editor *editor, Graph *graph) {
  for (int32_t i = 0; i < COUNT(graph->stages); i++) {
    const Stage *stage = &graph->stages.at[i];
    const Row *row = row_of(editor, i);
    int32_t run = graph->first_edge.at[end_of(graph, i)];
    if (row) count_subject(editor, row, subject_of(graph, STAGES, i));
    if (stage->parent != NONE)
      TRY(change(editor, SCALE, edge_into(graph, start_of(graph, i), PART), factor_of(editor, stage->parent)));
    if (row && !stage->is_parent) {
      TRY(change(editor, SCALE, run, row->scale));
      if (row->max_dur != INT64_MAX) TRY(change(editor, CAP, run, (double)row->max_dur));
    } else if (row || stage->parent != NONE) {
      TRY(change(editor, SCALE, run, factor_of(editor, i)));
    }
  }
  return 0;
}

/* Caps the delays before a stage at `max_dur`: those after its launch, the stage ahead and its signals. */
static int hurry(Editor *editor, Graph *graph) {
  EACH_CHOSEN(i, row) {
    double cap = row->max_dur == INT64_MAX ? 0 : (double)row->max_dur;
    count_subject(editor, row, subject_of(graph, STAGES, i));
    EACH_EDGE(edge, start_of(graph, i)) {
      EdgeKind kind = kind_of(graph, edge);
      if ((kind == LAUNCH || kind == QUEUE || kind == SIGNAL) && lag_at(&graph->lags, edge) > (int64_t)cap)
        TRY(change(editor, CAP, edge, cap));
    }
  }
  return 0;
}

/* Caps at `max_dur` how long after its work a wait of the host returns. */
static int hurry_waits(Editor *editor, Graph *graph) {
  EACH_CHOSEN(i, row) {
    const Wait *wait = graph->calls.at[i].wait == NONE ? NULL : &graph->waits.at[graph->calls.at[i].wait];
    if (!wait || !wait->is_held || graph->calls.at[i].is_launch || row->domain != CALLS) continue;
    count_subject(editor, row, subject_of(graph, CALLS, i));
    EACH_EDGE(edge, wait->point) TRY(change(editor, CAP, edge, row->max_dur == INT64_MAX ? 0 : (double)row->max_dur));
  }
  return 0;
}

/* The call from which the host's gap before a launch began, or NONE. */
static int32_t call_before(const Graph *graph, const Call *call) {
  if (graph->points.at[call->point].gap == NO_GAP) return NONE;
  const Point *from = &graph->points.at[gap_start(graph, call->point)];
  return is_call_point(from) ? from->of : NONE;
}

/* Stages of one group that follow each other on a queue become one, with the first one's launch and `scale` times their
 * length. A wait or a step's bound between their launches parts them. */
static int fuse(Editor *editor, Graph *graph) {
  SCRATCH(Ints, breaks);
  SCRATCH(Ints, is_fused);
  TRY(SIZE(*breaks, COUNT(graph->points)));
  TRY(SIZE(*is_fused, COUNT(graph->stages)));
  for (int32_t i = 1; i < COUNT(*breaks); i++) breaks->at[i] = breaks->at[i - 1] + (graph->points.at[i].kind != START);
  EACH_CHOSEN(i, row) {
    const Stage *stage = &graph->stages.at[i];
    const Row *first = row_of(editor, stage->ahead);
    if (!first || first->group != row->group || stage->launch == NONE || graph->stages.at[stage->ahead].launch == NONE)
      continue;
    int32_t earlier = graph->stages.at[stage->ahead].launch;
    const Call *launch = &graph->calls.at[stage->launch];
    if (breaks->at[launch->point] != breaks->at[graph->calls.at[earlier].point]) continue;
    is_fused->at[i] = is_fused->at[stage->ahead] = true;
    EACH_EDGE(edge, start_of(graph, i)) {
      if (kind_of(graph, edge) == QUEUE) TRY(change(editor, CAP, edge, 0));
      if (kind_of(graph, edge) == LAUNCH || kind_of(graph, edge) == UNEXPLAINED) TRY(change(editor, DROP, edge, 0));
    }
    if (call_before(graph, launch) == earlier && graph->points.at[launch->point].gap == SHORT_GAP)
      TRY(change(editor, SCALE, edge_into(graph, launch->point, HOST), 0));
  }
  EACH_CHOSEN(i, row) {
    if (!is_fused->at[i]) continue;
    count_subject(editor, row, subject_of(graph, STAGES, i));
    TRY(change(editor, SCALE, graph->first_edge.at[end_of(graph, i)], row->scale));
  }
  return 0;
}

/* Scales each edge of the host by the share of it that lies in `spans`, whose weights are the shares that go. */
static int scale_gaps_in(Editor *editor, Graph *graph, Cover *spans, Cover *pauses) {
  cover_finish(spans), cover_finish(pauses);
  for (int32_t node = 0; COUNT(*pauses) && node < COUNT(graph->points); node++) {
    const Point *point = &graph->points.at[node];
    if (point->gap == NO_GAP) continue;
    int64_t ts = graph->times.at[gap_start(graph, node)], end = graph->times.at[node];
    double gone = cover_between(point->gap >= PAUSE ? pauses : spans, lane_of(graph, point->thread), ts, end);
    if (gone != 0) TRY(change(editor, SCALE, edge_into(graph, node, HOST), 1 - gone / (double)(end - ts)));
  }
  return 0;
}

/* Multiplies the host's time in a span by `scale`; its waits for the GPU stay. A compile also holds launches up.
 * Shortening another thread's compile shortens this thread's pauses, not its other work. */
static int scale_spans(Editor *editor, Graph *graph, bool is_moved) {
  SCRATCH(Cover, spans);
  SCRATCH(Cover, pauses);
  SCRATCH(Cover, compiles);
  EACH_CHOSEN(i, row) {
    const Span *span = &graph->spans.at[i];
    int32_t lane = lane_of_span(graph, span);
    double gone = is_moved ? 1 : 1 - row->scale;
    bool is_brief = span->end == span->ts && row->site == NONE; /* too short for a coarse clock, but it counts */
    if (!is_on_lane(graph, span) && span->role != W_compile && !is_brief) continue;
    count_subject(editor, row, subject_of(graph, SPANS, i));
    if (is_brief) continue;
    TRY(cover_add(pauses, lane, span->ts, span->end, gone));
    if (is_on_lane(graph, span)) TRY(cover_add(spans, lane, span->ts, span->end, gone));
    if (span->role == W_compile) TRY(cover_add(compiles, lane, span->ts, span->end, gone));
  }
  cover_finish(compiles);
  for (int32_t i = 0; COUNT(*compiles) && i < COUNT(graph->stages); i++) {
    const Stage *stage = &graph->stages.at[i];
    const Call *call = stage->call == NONE ? NULL : &graph->calls.at[stage->call];
    double gone =
        call && stage->ts > call->ts ? cover_between(compiles, lane_of(graph, call->thread), call->ts, stage->ts) : 0;
    if (gone != 0)
      TRY(change(editor, SCALE, edge_into(graph, start_of(graph, i), LAUNCH),
                 1 - gone / (double)(stage->ts - call->ts)));
  }
  return scale_gaps_in(editor, graph, spans, pauses);
}

static int scale_host_spans(Editor *editor, Graph *graph) { return scale_spans(editor, graph, false); }

static int scale_host_gaps(Editor *editor, Graph *graph) {
  EACH_CHOSEN(node, row) {
    count_subject(editor, row, subject_of(graph, GAPS, node));
    TRY(change(editor, SCALE, edge_into(graph, node, HOST), row->scale));
  }
  return 0;
}

/* The spans run on a thread of their own, one ahead: each begins when the result of the one before is taken, and lasts
 * `scale` times as long as it did. The call `other_id` takes its result, or else its thread's next point. */
static int move_host(Editor *editor, Graph *graph) {
  SCRATCH(Ints, last_taker);
  SCRATCH(Ints, places);
  TRY(fill_none(last_taker, COUNT(graph->threads)));
  TRY(SIZE(*places, COUNT(graph->points)));
  for (int32_t place = 0; place < COUNT(graph->order); place++)
    if (graph->order.at[place] < COUNT(*places)) places->at[graph->order.at[place]] = place;
  EACH_CHOSEN(i, row) {
    const Span *span = &graph->spans.at[i];
    int32_t call = row->other_id == NO_TIME ? NONE : find_id(&graph->call_ids, row->other_id), taker;
    if (!is_on_lane(graph, span)) continue;
    SEARCH(taker, k, 0, COUNT(graph->points), graph->times.at[k] >= span->end);
    while (taker < COUNT(graph->points) && graph->points.at[taker].thread != span->thread) taker++;
    if (call != NONE && graph->calls.at[call].point != NONE) taker = graph->calls.at[call].point;
    int32_t *last = &last_taker->at[span->thread];
    if (taker == COUNT(graph->points) || taker <= *last) continue;
    ExtraEdge edge = {bounded_real((double)(span->end - span->ts) * row->scale), *last, taker, places->at[taker]};
    if (*last != NONE) TRY(PUSH(editor->edit->extra_edges, edge));
    *last = taker;
  }
  return scale_spans(editor, graph, true);
}

/* The call no longer waits for the GPU, and takes `max_dur` at most, or else no time. Its step's end waits instead. */
static int drop_host_waits(Editor *editor, Graph *graph) {
  EACH_CHOSEN(i, row) {
    const Wait *wait = graph->calls.at[i].wait == NONE ? NULL : &graph->waits.at[graph->calls.at[i].wait];
    if (!wait || !wait->is_held) continue;
    count_subject(editor, row, subject_of(graph, CALLS, i));
    EACH_EDGE(edge, wait->point)
      TRY(change(editor, kind_of(graph, edge) == WAIT ? CAP : DROP, edge,
                 row->max_dur == INT64_MAX ? 0 : (double)row->max_dur));
    for (int32_t at = wait->release; at != NONE; at = graph->releases.at[at].next)
      TRY(wake(editor, graph->releases.at[at].deferred_edge));
  }
  return 0;
}

static int drop_queue_waits(Editor *editor, Graph *graph) {
  EACH_CHOSEN(i, row) {
    count_subject(editor, row, subject_of(graph, SYNCS, i));
    TRY(change(editor, DROP, graph->syncs.at[i].edge, 0));
  }
  return 0;
}

/* Launches of one group that follow each other become the first of them, which takes `cost`, and under a profiler
 * `stage_cost` more for each stage. A wait or a step's bound parts them, and so does a pause, unless it lies in a span
 * that the user's target names. */
static int merge_launches(Editor *editor, Graph *graph) {
  SCRATCH(Ints, leader);
  SCRATCH(Ints, stages);
  TRY(fill_none(leader, COUNT(graph->calls)));
  TRY(SIZE(*stages, COUNT(graph->calls)));
  EACH_CHOSEN(i, row) {
    const Call *call = &graph->calls.at[i];
    if (!call->is_launch || call->is_submit) continue;
    count_subject(editor, row, subject_of(graph, CALLS, i));
    if (graph->points.at[call->point].gap == NO_GAP) continue;
    int32_t before = call_before(graph, call), edge = edge_into(graph, call->point, HOST);
    const Piece *named =
        editor->has_target ? cover_at(&editor->named_spans, lane_of(graph, call->thread), call->ts) : NULL;
    bool is_pause = graph->points.at[call->point].gap >= PAUSE;
    bool is_inside =
        editor->has_target ? named && graph->times.at[gap_start(graph, call->point)] >= named->ts : !is_pause;
    bool goes_on = row_of(editor, before) && row_of(editor, before)->group == row->group && (is_inside || !is_pause);
    leader->at[i] = goes_on ? leader->at[before] : i;
    if (leader->at[i] != NONE) stages->at[leader->at[i]] += call->stages;
    if (is_inside || goes_on) TRY(change(editor, SCALE, edge, 0));
  }
  EACH_CHOSEN(i, row) {
    if (leader->at[i] != i) continue;
    int32_t edge = edge_into(graph, graph->calls.at[i].point, HOST);
    TRY(change(editor, ADD, edge, (double)row->cost));
    TRY(change(editor, ADD_TRACED, edge, (double)row->stage_cost * stages->at[i]));
  }
  return 0;
}

/* The host's time for each submit that could join a later one, with the short stretches before and after it. */
static int time_submits(Graph *graph, Times *starts, Times *ends, int64_t *usual) {
  SCRATCH(Ints, last);
  SCRATCH(Samples, lengths);
  SCRATCH(Times, median);
  TRY(fill_none(last, COUNT(graph->threads)));
  TRY(SIZE(*starts, COUNT(graph->calls)));
  TRY(SIZE(*ends, COUNT(graph->calls)));
  for (int32_t i = 0; i < COUNT(graph->calls); i++) {
    const Call *call = &graph->calls.at[i];
    int32_t before = last->at[call->thread];
    starts->at[i] = call->ts, ends->at[i] = call->end, last->at[call->thread] = i;
    if (before != NONE && (uint64_t)(call->ts - graph->calls.at[before].end) <= NEAR_SUBMIT_NS)
      starts->at[i] = graph->calls.at[before].end, ends->at[before] = call->ts;
  }
  for (int32_t i = 0; i < COUNT(graph->calls); i++)
    if (graph->calls.at[i].is_batched) TRY(add_sample(lengths, 0, ends->at[i] - starts->at[i]));
  TRY(quantiles(lengths, 1, 0.5, median));
  *usual = least(most(median->at[0], 0), LARGEST_TIME / 4);
  return 0;
}

/* Submits become the last one before the next wait or step's bound. One that took far longer than the others was busy
 * with more than submitting, and keeps that time. */
static int merge_submits(Editor *editor, Graph *graph) {
  SCRATCH(Times, starts);
  SCRATCH(Times, ends);
  SCRATCH(Cover, spans);
  SCRATCH(Ints, is_merged);
  int64_t usual;
  if (!graph->has_submits) return 0;
  TRY(time_submits(graph, starts, ends, &usual));
  TRY(SIZE(*is_merged, COUNT(graph->calls)));
  for (int32_t i = 0; i < COUNT(graph->stages); i++) {
    const Stage *stage = &graph->stages.at[i];
    int32_t batch = edge_into(graph, start_of(graph, i), BATCH);
    if (batch == NONE || !row_of(editor, stage->call)) continue;
    is_merged->at[stage->call] = true;
    TRY(wake(editor, batch));
    TRY(change(editor, DROP, edge_into(graph, start_of(graph, i), LAUNCH), 0));
  }
  for (int32_t i = 0; i < COUNT(graph->stages); i++) {
    int32_t ahead = graph->stages.at[i].ahead, call = ahead == NONE ? NONE : graph->stages.at[ahead].call;
    if (call != NONE && is_merged->at[call])
      TRY(change(editor, CAP, edge_into(graph, start_of(graph, i), QUEUE), (double)graph->gap_in_submit));
  }
  EACH_CHOSEN(i, row) {
    if (!is_merged->at[i]) continue;
    Subject subject = subject_of(graph, CALLS, i);
    subject.ts = starts->at[i], subject.end = least(ends->at[i], starts->at[i] + 4 * usual);
    count_subject(editor, row, subject);
    TRY(cover_add(spans, subject.lane, subject.ts, subject.end, 1));
  }
  return scale_gaps_in(editor, graph, spans, spans);
}

static int merge_calls(Editor *editor, Graph *graph) {
  TRY(merge_launches(editor, graph));
  return merge_submits(editor, graph);
}

static int summarize(const Editor *editor, Frame *summary, Frame *targets) {
  const Graph *graph = editor->graph;
  const Subject *example = &editor->example;
  Text location = NO_TEXT;
  TRY(start_table(summary, "changed count dur id ts end_ts example' location'"));
  TRY(start_table(targets, "target' weight"));
  for (Text text = 1; text < COUNT(editor->of_target); text++) {
    if (editor->of_location.at[text] > (location ? editor->of_location.at[location] : 0)) location = text;
    if (editor->of_target.at[text] > 0) TRY(PUT_ROW(targets, text, bounded_real(editor->of_target.at[text])));
  }
  if (!editor->count) return PUT_ROW(summary, editor->changed, 0, 0, NO_TIME, NO_TIME, NO_TIME, NO_TEXT, NO_TEXT);
  return PUT_ROW(summary, editor->changed, editor->count, bounded_real(editor->dur), example->id, example->ts,
                 example->end, example->site == NONE ? NO_TEXT : site_at(graph, example->site)->name, location);
}

static int apply_rows(Editor *editor, const Frame *rows, const Limits *limits) {
  static const struct {
    Text name;
    Domain domain;
    int (*apply)(Editor *, Graph *);
  } edits[] = {
      {W_resize, STAGES, resize},
      {W_hurry, STAGES, hurry},
      {W_hurry, CALLS, hurry_waits},
      {W_fuse, STAGES, fuse},
      {W_scale_host, SPANS, scale_host_spans},
      {W_scale_host, GAPS, scale_host_gaps},
      {W_move_host, SPANS, move_host},
      {W_drop_wait, CALLS, drop_host_waits},
      {W_drop_wait, SYNCS, drop_queue_waits},
      {W_merge_calls, CALLS, merge_calls},
  };
  TRY(read_rows(editor, rows, limits));
  for (size_t i = 0; i < sizeof edits / sizeof *edits; i++) {
    bool is_any;
    TRY(choose(editor, edits[i].name, edits[i].domain, &is_any));
    if (is_any) TRY(drop_scratch(editor->graph, edits[i].apply(editor, editor->graph)));
  }
  return 0;
}

int graph_edit(Graph *graph, const Frame *rows, const Limits *limits, Edit *edit, Frame *summary, Frame *targets) {
  Editor editor = {.graph = graph, .edit = edit, .step = NONE};
  int status = apply_rows(&editor, rows, limits);
  if (!status) status = summarize(&editor, summary, targets);
  Buffer *buffers[] = {&editor.rows.buffer,        &editor.windows.buffer,       &editor.named_spans.buffer,
                       &editor.holders.buffer,     &editor.is_named_site.buffer, &editor.is_counted_step.buffer,
                       &editor.row_of_site.buffer, &editor.row_of_call.buffer,   &editor.chosen.buffer,
                       &editor.of_target.buffer,   &editor.of_location.buffer,   &editor.gpu_of_lane.buffer};
  for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) buffer_free(buffers[i]);
  return status;
}

void edit_free(Edit *edit) {
  for (int kind = 0; kind < CHANGE_KINDS; kind++) buffer_free(&edit->changes[kind].buffer);
  buffer_free(&edit->values.buffer);
  buffer_free(&edit->extra_edges.buffer);
}
