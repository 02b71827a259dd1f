/* Reads a fix's rows, and works out which stages, calls, spans, gaps and waits each of them covers. */
#include <stdio.h>

#include "edit.h"

static int refuse(Graph *graph, const char *cause, int64_t number) {
  snprintf(graph->error, sizeof graph->error, cause, (long long)number);
  return EDOM;
}

static bool find_slice(const Graph *graph, int64_t id, Domain *domain, int32_t *index) {
  const Index *indexes[] = {[STAGES] = &graph->stage_ids, [CALLS] = &graph->call_ids, [SPANS] = &graph->span_ids};
  for (*domain = STAGES; *domain <= SPANS; ++*domain)
    if ((*index = find_id(indexes[*domain], id)) != NONE) return true;
  return false;
}

static bool find_dependency(const Graph *graph, int64_t edge, Domain *domain, int32_t *index) {
  if (edge < 0 || edge >= COUNT(graph->edge_from)) return false;
  int32_t node;
  SEARCH(node, i, 0, COUNT(graph->times), graph->first_edge.at[i + 1] > edge);
  *domain = GAPS, *index = node;
  if (kind_of(graph, (int32_t)edge) != SIGNAL) return kind_of(graph, (int32_t)edge) == HOST;
  *domain = SYNCS, *index = graph->last_sync_of_stage.at[stage_of(graph, node)];
  while (graph->syncs.at[*index].edge != edge) *index = graph->syncs.at[*index].next;
  return true;
}

static Domain domain_of(const Site *site) {
  return site->kind == W_stage ? STAGES : site->kind == W_span ? SPANS : site->kind == W_gap ? GAPS : CALLS;
}

/* An edit of stages also takes a call, for its work. One of stages or calls also takes a span, for all that it holds.
 */
static bool takes(Text edit, Domain domain) {
  if (edit == W_scale_host) return domain == SPANS || domain == CALLS || domain == GAPS;
  if (edit == W_move_host) return domain == SPANS;
  if (edit == W_drop_wait) return domain == CALLS || domain == SPANS || domain == SYNCS;
  return domain == CALLS || domain == SPANS || (domain == STAGES && edit != W_merge_calls);
}

static int find_subject(Graph *graph, Row *row, int64_t id, int64_t site, int64_t dependency) {
  Domain unused;
  int32_t index;
  if (row->edit < W_resize || row->edit > W_merge_calls)
    return refuse(graph, "an edit is one of resize, hurry, fuse, scale_host, move_host, drop_wait and merge_calls", 0);
  if ((id != NO_TIME) + (site != NO_TIME) + (dependency != NO_TIME) != 1)
    return refuse(graph, "each row needs one of id, site_id and dependency_id", 0);
  if (!(row->scale >= 0)) return refuse(graph, "a scale must be a number from 0 up", 0);
  if (row->max_dur < 0 || row->cost < 0 || row->stage_cost < 0)
    return refuse(graph, "a max_dur or a cost is negative", 0);
  if (id != NO_TIME && !find_slice(graph, id, &row->domain, &row->index))
    return refuse(graph, "no slice has the id %lld", id);
  if (row->subject_id != NO_TIME && !find_slice(graph, row->subject_id, &unused, &index))
    return refuse(graph, "no slice has the id %lld", row->subject_id);
  if (dependency != NO_TIME && !find_dependency(graph, dependency, &row->domain, &row->index))
    return refuse(graph, "dependency %lld is no gap of the host and no wait between queues", dependency);
  if (site != NO_TIME && (site < 0 || site >= graph->sites.count)) return refuse(graph, "there is no site %lld", site);
  if (site != NO_TIME) row->site = (int32_t)site, row->domain = domain_of(site_at(graph, row->site));
  if (!takes(row->edit, row->domain))
    return refuse(graph, "%lld is not of a kind that its edit can change", most(id, most(site, dependency)));
  if (row->edit == W_scale_host && row->domain == CALLS && site == NO_TIME &&
      (index = find_id(&graph->span_ids, id)) != NONE)
    row->domain = SPANS, row->index = index;
  return 0;
}

static int64_t gpu_of(const Graph *graph, int32_t stage) { return graph->queues.at[graph->stages.at[stage].queue].gpu; }

static int find_gpus_of_lanes(Editor *editor, Graph *graph) {
  SCRATCH(Ints, has_launched);
  TRY(SIZE(*has_launched, COUNT(graph->threads)));
  TRY(SIZE(editor->gpu_of_lane, COUNT(graph->threads)));
  EACH(int64_t, gpu, editor->gpu_of_lane) *gpu = NO_TIME;
  for (int32_t i = 0; i < COUNT(graph->stages); i++) {
    int32_t lane = subject_of(graph, STAGES, i).lane;
    if (lane == NONE) continue;
    int64_t *gpu = &editor->gpu_of_lane.at[lane];
    *gpu = !has_launched->at[lane]++ || *gpu == gpu_of(graph, i) ? gpu_of(graph, i) : NO_TIME;
  }
  return 0;
}

static int read_limits(Editor *editor, const Limits *limits) {
  Graph *graph = editor->graph;
  if ((editor->gpu = limits->gpu) != NO_TIME) TRY(find_gpus_of_lanes(editor, graph));
  for (int64_t row = 0; row < limits->windows->rows; row++) {
    int64_t ts = column_int(frame_find(limits->windows, "ts"), row),
            end = column_int(frame_find(limits->windows, "end_ts"), row);
    TRY(cover_add(&editor->windows, 0, bounded(ts), bounded(end), 1));
  }
  cover_finish(&editor->windows);
  TRY(SIZE(editor->is_counted_step, COUNT(graph->steps)));
  const Column *number = frame_find(limits->steps, "number");
  for (int64_t row = 0; row < limits->steps->rows; row++)
    if ((uint64_t)column_int(number, row) - 1 < (uint64_t)COUNT(graph->steps))
      editor->is_counted_step.at[column_int(number, row) - 1] = true;
  if (!(editor->has_target = limits->named)) return 0;
  TRY(SIZE(editor->is_named_site, graph->sites.count));
  const Column *site = frame_find(limits->named, "site_id");
  for (int64_t row = 0; row < limits->named->rows; row++)
    if ((uint64_t)column_int(site, row) < (uint64_t)graph->sites.count)
      editor->is_named_site.at[column_int(site, row)] = true;
  EACH(Span, span, graph->spans)
    if (editor->is_named_site.at[span->site] && is_on_lane(graph, span))
      TRY(cover_add(&editor->named_spans, lane_of(graph, span->thread), span->ts, span->end, 1));
  cover_finish(&editor->named_spans);
  return 0;
}

/* A finding counts the subjects of one edit: the first of these that has a row with no `subject_id`. */
static const Text COUNTED_FIRST[] = {W_drop_wait, W_merge_calls, W_fuse, W_move_host, W_resize, W_scale_host, W_hurry};

int read_rows(Editor *editor, const Frame *rows, const Limits *limits) {
#define COLUMN(name) const Column *name = frame_find(rows, #name)
  Graph *graph = editor->graph;
  COLUMN(id);
  COLUMN(site_id);
  COLUMN(dependency_id);
  COLUMN(subject_id);
  COLUMN(other_id);
  COLUMN(group_id);
  COLUMN(scale);
  COLUMN(max_dur);
  COLUMN(cost);
  COLUMN(stage_cost);
  COLUMN(is_usual);
  COLUMN(is_named);
  TextColumn edits, targets;
  Text wanted = NO_TEXT;
  bool is_counted[W_merge_calls + 1] = {0};
  TRY(text_column(graph, rows, "edit", &edits));
  TRY(text_column(graph, rows, "target", &targets));
  if (limits->target) TRY(text_of(graph, limits->target, &wanted));
  for (int64_t i = 0; i < rows->rows; i++) {
    Row row = {.scale = column_has(scale, i) ? column_number(scale, i) : 1,
               .cost = column_int(cost, i),
               .max_dur = column_has(max_dur, i) ? column_int(max_dur, i) : INT64_MAX,
               .stage_cost = column_int(stage_cost, i),
               .group = column_int(group_id, i),
               .subject_id = cell_at(subject_id, i),
               .other_id = cell_at(other_id, i),
               .edit = text_at(&edits, i),
               .target = text_at(&targets, i),
               .index = NONE,
               .site = NONE,
               .is_named = column_int(is_named, i)};
    if ((wanted && row.target != wanted) || (!limits->named && cell_at(is_usual, i) == 0)) continue;
    TRY(find_subject(graph, &row, cell_at(id, i), cell_at(site_id, i), cell_at(dependency_id, i)));
    is_counted[row.edit] |= row.subject_id == NO_TIME;
    TRY(PUSH(editor->rows, row));
  }
  for (size_t i = sizeof COUNTED_FIRST / sizeof *COUNTED_FIRST; i--;)
    if (is_counted[COUNTED_FIRST[i]]) editor->counted_edit = COUNTED_FIRST[i];
  TRY(SIZE(editor->of_target, text_count(graph)));
  TRY(SIZE(editor->of_location, text_count(graph)));
  return read_limits(editor, limits);
}

static Subject of_stage(const Graph *graph, int32_t index) {
  const Stage *stage = &graph->stages.at[index];
  int32_t lane = stage->launch == NONE ? NONE : lane_of(graph, graph->calls.at[stage->launch].thread);
  return (Subject){stage->id, stage->ts, stage->end, asked_at(graph, stage), lane, stage->site};
}

/* A wait between queues is known by the call that set it up, or else by the stage that waited. */
static Subject of_sync(const Graph *graph, const Sync *sync) {
  Subject subject = of_stage(graph, sync->waiter);
  int32_t via = sync->via_id == NO_TIME ? NONE : find_id(&graph->span_ids, sync->via_id);
  subject.end = subject.ts, subject.ts -= least(most(sync->stall, 0), LARGEST_TIME);
  if (via != NONE) subject.id = sync->via_id, subject.asked = graph->spans.at[via].ts;
  return subject;
}

Subject subject_of(const Graph *graph, Domain domain, int32_t index) {
  if (domain == STAGES) return of_stage(graph, index);
  if (domain == SYNCS) return of_sync(graph, &graph->syncs.at[index]);
  if (domain == CALLS) {
    const Call *call = &graph->calls.at[index];
    return (Subject){call->id, call->ts, call->end, call->ts, lane_of(graph, call->thread), call->site};
  }
  if (domain == SPANS) {
    const Span *span = &graph->spans.at[index];
    return (Subject){span->id, span->ts, span->end, span->ts, lane_of_span(graph, span), span->site};
  }
  int32_t from = gap_start(graph, index), beside = is_call_point(&graph->points.at[index]) ? index : from;
  const Point *point = &graph->points.at[beside];
  int64_t ts = graph->times.at[from];
  /* A gap has no lane here, so no span's name finds it: a span scales only its own part of a gap. */
  return (Subject){id_of_node(graph, beside),
                   ts,
                   graph->times.at[index],
                   ts,
                   NONE,
                   is_call_point(point) ? graph->calls.at[point->of].site : NONE};
}

/* Of two rows for one thing, the one that shortens more holds, whichever came first. */
static void claim(const Editor *editor, int32_t *slot, int32_t index) {
  const Row *row = &editor->rows.at[index], *other = *slot == NONE ? NULL : &editor->rows.at[*slot];
  if (!other || row->scale < other->scale || (row->scale == other->scale && row->max_dur < other->max_dur))
    *slot = index;
}

static int hold(Editor *editor, const Span *span, int32_t row) {
  return is_on_lane(editor->graph, span)
             ? cover_add(&editor->holders, lane_of(editor->graph, span->thread), span->ts, span->end, row)
             : 0;
}

static int32_t site_in(const Graph *graph, Domain domain, int32_t index) {
  switch (domain) {
    case STAGES: return graph->stages.at[index].site;
    case CALLS: return graph->calls.at[index].site;
    case SPANS:
      return is_on_lane(graph, &graph->spans.at[index]) || graph->spans.at[index].role == W_compile
                 ? graph->spans.at[index].site
                 : NONE;
    case GAPS: return graph->points.at[index].gap >= SHORT_GAP ? graph->gap_sites[graph->points.at[index].gap] : NONE;
    default: return NONE;
  }
}

/* The row of the call that launched a stage, or of a span around that call. */
static int32_t row_around(const Editor *editor, int32_t index) {
  const Call *call = &editor->graph->calls.at[index];
  int32_t row = COUNT(editor->row_of_call) ? editor->row_of_call.at[index] : NONE;
  if (row == NONE) row = editor->row_of_site.at[call->site];
  if (row != NONE || !COUNT(editor->holders)) return row;
  const Piece *holder = cover_at(&editor->holders, lane_of(editor->graph, call->thread), call->ts);
  return holder ? (int32_t)holder->weight : NONE;
}

static bool is_of_gpu(const Editor *editor, Domain domain, int32_t index) {
  const Graph *graph = editor->graph;
  if (domain == STAGES || domain == SYNCS)
    return gpu_of(graph, domain == STAGES ? index : graph->syncs.at[index].waiter) == editor->gpu;
  int32_t lane =
      domain == GAPS ? lane_of(graph, graph->points.at[index].thread) : subject_of(graph, domain, index).lane;
  return editor->gpu_of_lane.at[lane] == editor->gpu;
}

static bool is_within_limits(const Editor *editor, const Row *row, Domain domain, int32_t index) {
  if (row->subject_id != NO_TIME) find_slice(editor->graph, row->subject_id, &domain, &index);
  Subject subject = subject_of(editor->graph, domain, index);
  if (!cover_at(&editor->windows, 0, subject.asked)) return false;
  if (editor->gpu != NO_TIME && !is_of_gpu(editor, domain, index)) return false;
  if (!editor->has_target || row->is_named) return true;
  int32_t site = domain == GAPS ? site_in(editor->graph, domain, index) : subject.site;
  return (site != NONE && editor->is_named_site.at[site]) ||
         cover_at(&editor->named_spans, subject.lane, subject.asked);
}

static bool reaches(const Row *row, Text edit, Domain domain) {
  return row->edit == edit &&
         (row->domain == domain || (domain <= CALLS && (row->domain == CALLS || row->domain == SPANS)));
}

int choose(Editor *editor, Text edit, Domain domain, bool *is_any) {
  Graph *graph = editor->graph;
  int32_t counts[] = {COUNT(graph->stages), COUNT(graph->calls), COUNT(graph->spans), COUNT(graph->points),
                      COUNT(graph->syncs)};
  bool has_span_sites = *is_any = false;
  EACH(Row, row, editor->rows) *is_any |= reaches(row, edit, domain);
  if (!*is_any) return 0;
  editor->holders.buffer.size = editor->row_of_call.buffer.size = 0;
  TRY(fill_none(&editor->chosen, counts[domain]));
  TRY(fill_none(&editor->row_of_site, graph->sites.count));
  for (int32_t i = 0; i < COUNT(editor->rows); i++) {
    const Row *row = &editor->rows.at[i];
    if (!reaches(row, edit, domain)) continue;
    if (row->site != NONE) {
      claim(editor, &editor->row_of_site.at[row->site], i), has_span_sites |= row->domain == SPANS;
    } else if (row->domain == domain) {
      claim(editor, &editor->chosen.at[row->index], i);
    } else if (row->domain == SPANS) {
      TRY(hold(editor, &graph->spans.at[row->index], i));
    } else {
      if (!COUNT(editor->row_of_call)) TRY(fill_none(&editor->row_of_call, COUNT(graph->calls)));
      claim(editor, &editor->row_of_call.at[row->index], i);
    }
  }
  if (has_span_sites && domain <= CALLS)
    EACH(Span, span, graph->spans)
      if (editor->row_of_site.at[span->site] != NONE) TRY(hold(editor, span, editor->row_of_site.at[span->site]));
  cover_finish(&editor->holders);
  bool is_limited = editor->has_target || editor->gpu != NO_TIME || COUNT(editor->windows) != 1 ||
                    editor->windows.at->ts > -LARGEST_TIME || editor->windows.at->end < LARGEST_TIME;
  for (int32_t i = 0; i < counts[domain]; i++) {
    int32_t row = editor->chosen.at[i], site = site_in(graph, domain, i);
    int32_t call = domain == CALLS ? i : domain == STAGES ? graph->stages.at[i].launch : NONE;
    if (row == NONE && site != NONE) row = editor->row_of_site.at[site];
    if (row == NONE && call != NONE) row = row_around(editor, call);
    editor->chosen.at[i] =
        row == NONE || !is_limited || is_within_limits(editor, &editor->rows.at[row], domain, i) ? row : NONE;
  }
  return 0;
}

void count_subject(Editor *editor, const Row *row, Subject subject) {
  /* However short a wait is, it drains the queue, so many short ones are worth a try too. */
  enum { WAIT_WEIGHT_NS = 1000000 };
  const Graph *graph = editor->graph;
  const Step *steps = graph->steps.at;
  editor->changed++;
  if (row->edit != editor->counted_edit || row->subject_id != NO_TIME) return;
  int32_t step = editor->step;
  if (step == NONE || subject.asked < steps[step].ts || subject.asked >= steps[step].end)
    editor->step = step = step_at(graph, subject.asked);
  if (step == NONE || !editor->is_counted_step.at[step] ||
      (subject.asked >= steps[step].end && steps[step].kind != W_window))
    return;
  int64_t dur = subject.end - subject.ts, longest = editor->example.end - editor->example.ts;
  if (!editor->count++ || dur > longest || (dur == longest && subject.ts < editor->example.ts))
    editor->example = subject;
  editor->dur += (double)dur;
  editor->of_target.at[row->target] += (double)dur + (row->edit == W_drop_wait ? WAIT_WEIGHT_NS : 1);
  if (subject.site != NONE) editor->of_location.at[site_at(graph, subject.site)->location] += (double)dur + 1;
}
