/* What SQL can read of the graph. sql/graph/outputs.sql explains the columns. */
#include "graph.h"

static int64_t id_of_span(const Graph *graph, int32_t span) {
  return span == NONE ? NO_TIME : graph->spans.at[span].id;
}
static int64_t id_of_stage(const Graph *graph, int32_t stage) {
  return stage == NONE ? NO_TIME : graph->stages.at[stage].id;
}
static const Site *site_of_span(const Graph *graph, int32_t span) {
  static const Site none = {0};
  return span == NONE ? &none : site_at(graph, graph->spans.at[span].site);
}

int64_t id_of_node(const Graph *graph, int32_t node) {
  if (stage_of(graph, node) != NONE) return id_of_stage(graph, stage_of(graph, node));
  return is_call_point(&graph->points.at[node]) ? graph->calls.at[graph->points.at[node].of].id : NO_TIME;
}

static int sites(Graph *graph, Frame *table) {
  typedef struct {
    int64_t count, dur, own_dur, narrow_dur;
  } Total;
  typedef LIST(Total) Totals;
  SCRATCH(Totals, totals);
  TRY(SIZE(*totals, graph->sites.count));
  EACH(Stage, stage, graph->stages) {
    Total *total = &totals->at[stage->site];
    int64_t dur = stage->end - stage->ts;
    total->count++, total->dur = add_clamped(total->dur, dur), total->own_dur = add_clamped(total->own_dur, dur);
    if (!stage->fills_gpu) total->narrow_dur = add_clamped(total->narrow_dur, dur);
    if (stage->parent == NONE) continue;
    total = &totals->at[graph->stages.at[stage->parent].site];
    total->own_dur = add_clamped(total->own_dur, -dur);
  }
  EACH(Call, call, graph->calls) {
    Total *total = &totals->at[call->site];
    total->count++, total->dur = add_clamped(total->dur, call->end - call->ts);
  }
  EACH(Span, span, graph->spans) {
    Total *total = &totals->at[span->site];
    if (is_on_lane(graph, span) || span->role == W_compile)
      total->count++, total->dur = add_clamped(total->dur, span->end - span->ts);
  }
  for (int32_t node = 0; node < COUNT(graph->points); node++) {
    if (graph->points.at[node].gap < SHORT_GAP) continue;
    Total *total = &totals->at[graph->gap_sites[graph->points.at[node].gap]];
    total->count++,
        total->dur = add_clamped(total->dur, graph->times.at[node] - graph->times.at[gap_start(graph, node)]);
  }
  TRY(start_table(table,
                  "site_id kind' name' role' call_name' op' api' location' direction' host_memory' is_small_read "
                  "count dur own_dur narrow_dur"));
  for (int32_t i = 0; i < graph->sites.count; i++) {
    const Site *site = site_at(graph, i);
    const Total *total = &totals->at[i];
    if (total->count)
      TRY(PUT_ROW(table, i, site->kind, site->name, site->role, site->call_name, site->op, site->api, site->location,
                  site->direction, site->host_memory, site->is_small_read, total->count, total->dur, total->own_dur,
                  total->narrow_dur));
  }
  return 0;
}

/* The innermost operator around a call. In onnxruntime the call is itself the operator. */
static int32_t operator_of(const Graph *graph, const Call *call) {
  int32_t span = find_id(&graph->span_ids, call->id);
  for (int frames = 0; span != NONE && !is_operator(graph->spans.at[span].role); frames++)
    span = frames < MOST_FRAMES ? graph->spans.at[span].parent : NONE;
  return span;
}

static int stages(Graph *graph, Frame *table) {
  TRY(start_table(table, "id site_id queue_id ts dur launch_ts utid operator_id"));
  EACH(Stage, stage, graph->stages) {
    const Call *launch = stage->launch == NONE ? NULL : &graph->calls.at[stage->launch];
    TRY(PUT_ROW(table, stage->id, stage->site, graph->queues.at[stage->queue].id, stage->ts, stage->end - stage->ts,
                asked_at(graph, stage), launch ? graph->threads.at[launch->thread].id : NO_TIME,
                id_of_span(graph, launch ? operator_of(graph, launch) : NONE)));
  }
  return 0;
}

static int spans(Graph *graph, Frame *table) {
  TRY(start_table(table, "id site_id utid ts end_ts"));
  EACH(Span, span, graph->spans)
    if (is_on_lane(graph, span))
      TRY(PUT_ROW(table, span->id, span->site, graph->threads.at[span->thread].id, span->ts, span->end));
  return 0;
}

/* Who asked for a wait: the outermost operator around it, else the span that directly encloses it. */
static int32_t caller_of(const Graph *graph, const Call *call) {
  int32_t span = find_id(&graph->span_ids, call->id), nearest = NONE, outermost = NONE;
  for (int frames = 0; span != NONE && (span = graph->spans.at[span].parent) != NONE && frames < MOST_FRAMES;
       frames++) {
    if (graph->spans.at[span].is_phase) continue;
    if (nearest == NONE) nearest = span;
    if (is_operator(graph->spans.at[span].role)) outermost = span;
  }
  return outermost == NONE ? nearest : outermost;
}

/* Whether a span is an operator that launches nothing but small read-backs. */
static bool only_reads(const Graph *graph, const Span *span) {
  int32_t at;
  if (!is_operator(span->role) || !is_on_lane(graph, span)) return false;
  SEARCH(at, i, 0, COUNT(graph->calls), graph->calls.at[i].ts >= span->ts);
  for (; at < COUNT(graph->calls) && graph->calls.at[at].ts < span->end; at++)
    if (graph->calls.at[at].has_real_work && lane_of(graph, graph->calls.at[at].thread) == lane_of(graph, span->thread))
      return false;
  return true;
}

static int host_waits(Graph *graph, Frame *table) {
  int32_t last_caller = NONE;
  bool is_reader = false;
  TRY(start_table(table,
                  "id name' role' ts end_ts own_dur stall_dur primitive' caller' caller_id only_reads is_closing "
                  "is_midway signal_id "
                  "is_small_read follows_its_launch is_upload"));
  EACH(Call, call, graph->calls) {
    const Wait *wait = call->is_wait ? &graph->waits.at[call->wait] : NULL;
    if (!wait || !wait->is_held) continue;
    const Sync *last = &graph->syncs.at[wait->last_sync];
    for (const Sync *sync = last; sync; sync = sync->next == NONE ? NULL : &graph->syncs.at[sync->next])
      if (sync->is_binding) last = sync;
    int32_t caller = caller_of(graph, call), earlier = graph->points.at[call->point].earlier;
    if (caller != last_caller)
      is_reader = (last_caller = caller) != NONE && only_reads(graph, &graph->spans.at[caller]);
    const Stage *signal = last->signal == NONE ? NULL : &graph->stages.at[last->signal];
    const Site *site = signal ? site_at(graph, signal->site) : site_of_span(graph, NONE);
    bool follows = signal && earlier != NONE && is_call_point(&graph->points.at[earlier]) &&
                   graph->points.at[earlier].of == signal->launch;
    TRY(PUT_ROW(table, call->id, site_at(graph, call->site)->name,
                site_of_span(graph, find_id(&graph->span_ids, call->id))->role, call->ts, call->end, wait->own,
                last->stall, last->primitive, site_of_span(graph, caller)->name, id_of_span(graph, caller), is_reader,
                wait->is_closing, wait->is_midway, id_of_stage(graph, last->signal), site->is_small_read, follows,
                call->uploads || (follows && graph->calls.at[signal->launch].uploads)));
  }
  return 0;
}

static int queue_waits(Graph *graph, Frame *table) {
  TRY(start_table(table, "dependency_id id waiter_id queue_id waiter_site_id signal_site_id is_inferred"));
  EACH(Sync, sync, graph->syncs) {
    if (sync->edge == NONE) continue;
    const Stage *waiter = &graph->stages.at[sync->waiter];
    TRY(PUT_ROW(table, sync->edge, sync->via_id == NO_TIME ? waiter->id : sync->via_id, waiter->id,
                graph->queues.at[waiter->queue].id, waiter->site, graph->stages.at[sync->signal].site,
                sync->is_inferred));
  }
  return 0;
}

static int pauses(Graph *graph, Frame *table) {
  TRY(start_table(table, "dependency_id ts end_ts is_own span_id span_name' span_role' mostly_in' utid"));
  EACH(Pause, pause, graph->pauses) {
    const Site *site = site_of_span(graph, pause->named_span);
    TRY(PUT_ROW(table, edge_into(graph, pause->point, HOST), graph->times.at[gap_start(graph, pause->point)],
                graph->times.at[pause->point], graph->points.at[pause->point].gap == OWN_PAUSE,
                id_of_span(graph, pause->named_span), site->name, site->role,
                site_of_span(graph, pause->main_span)->name,
                graph->threads.at[graph->points.at[pause->point].thread].id));
  }
  return 0;
}

static int steps(Graph *graph, Frame *table) {
  SCRATCH(Times, bounds);
  TRY(settle_steps(graph, graph->times.at, bounds));
  TRY(start_table(table, "number dur end_ts busy_dur late_dur"));
  for (int32_t i = 0; i < COUNT(graph->steps); i++)
    TRY(PUT_ROW(table, i + 1, step_length(graph, i, bounds->at), bounds->at[2 * i + 1], graph->steps.at[i].busy,
                graph->steps.at[i].late));
  return 0;
}

static int lanes(Graph *graph, Frame *table) {
  TRY(start_table(table, "utid lane is_main"));
  EACH(Thread, thread, graph->threads)
    if (thread->drives_gpu)
      TRY(PUT_ROW(table, thread->id, graph->threads.at[thread->lane].id,
                  thread == &graph->threads.at[graph->main_thread]));
  return 0;
}

static int calls(Graph *graph, Frame *table) {
  TRY(start_table(table, "id utid name' ts end_ts is_launch is_submit is_wait"));
  EACH(Call, call, graph->calls)
    TRY(PUT_ROW(table, call->id, graph->threads.at[call->thread].id, site_at(graph, call->site)->name, call->ts,
                call->end, call->is_launch, call->is_submit, call->is_wait));
  return 0;
}

static int unlinked(Graph *graph, Frame *table) {
  Text work;
  TRY(text_of(graph, "work", &work));
  TRY(start_table(table, "kind' id name' ts dur utid queue_id"));
  EACH(Call, call, graph->calls) {
    const Site *site = site_at(graph, call->site);
    if (call->is_launch && !call->is_linked)
      TRY(PUT_ROW(table, W_launch, call->id, site->op ? site->op : site->name, call->ts, call->end - call->ts,
                  graph->threads.at[call->thread].id, NO_TIME));
  }
  EACH(Stage, stage, graph->stages)
    if (!stage->is_linked)
      TRY(PUT_ROW(table, work, stage->id, site_at(graph, stage->site)->name, stage->ts, stage->end - stage->ts, NO_TIME,
                  graph->queues.at[stage->queue].id));
  return 0;
}

static int dependencies(Graph *graph, Frame *table) {
  static const char *const kinds[] = {
      "host",           "wait",       "order",       "wake_up", "full_queue", "staging",     "guessed_wake_up",
      "deferred",       "graph",      "launch",      "queue",   "signal",     "host_signal", "part",
      "guessed_signal", "unlaunched", "unexplained", "sharing", "batch",      "run"};
  const unsigned guesses =
      1 << FULL_QUEUE | 1 << GUESSED_WAKE_UP | 1 << GRAPH | 1 << GUESSED_SIGNAL | 1 << UNLAUNCHED | 1 << SHARING;
  Text names[RUN + 1];
  for (int kind = 0; kind <= RUN; kind++) TRY(text_of(graph, kinds[kind], &names[kind]));
  TRY(start_table(table, "id kind' from_id to_id ts dur is_binding is_guessed"));
  for (int32_t node = 0; node < COUNT(graph->times); node++) {
    EACH_EDGE(edge, node) {
      int32_t from = graph->edge_from.at[edge];
      EdgeKind kind = kind_of(graph, edge);
      if (lag_at(&graph->lags, edge) == NO_TIME) continue;
      TRY(PUT_ROW(table, edge, names[kind], id_of_node(graph, from), id_of_node(graph, node), graph->times.at[from],
                  graph->times.at[node] - graph->times.at[from], graph->edge_kinds.at[edge] >= BINDS,
                  (guesses >> kind & 1) || (kind == HOST && graph->points.at[node].is_hand_over)));
    }
  }
  return 0;
}

static int facts(Graph *graph, Frame *table) {
  SCRATCH(Samples, lengths);
  SCRATCH(Times, usual);
  int32_t most_stages = 0;
  bool may_be_later = false, may_overlap = false;
  EACH(Call, call, graph->calls) {
    most_stages = (int32_t)most(most_stages, call->stages);
    if (call->is_launch && call->end > call->ts) TRY(add_sample(lengths, 0, call->end - call->ts));
  }
  TRY(quantiles(lengths, 1, 0.5, usual));
  EACH(Wait, wait, graph->waits) may_be_later |= wait->may_be_later;
  EACH(EdgeLag, other, graph->other_lags) may_overlap |= other->lag == NO_TIME;
  TRY(start_table(table, "launch_dur most_stages edges may_be_later may_overlap has_stated_cost is_exact"));
  return PUT_ROW(table, usual->at[0], most_stages, COUNT(graph->edge_from), may_be_later, may_overlap,
                 graph->costs->rows > 0, graph->is_exact);
}

int graph_table(Graph *graph, const char *name, Frame *table) {
  static const struct {
    const char *name;
    int (*write)(Graph *, Frame *);
    bool needs_edges;
  } tables[] = {
      {"guessed_step", guess_steps, false},
      {"call", calls, false},
      {"site", sites, true},
      {"stage", stages, true},
      {"span", spans, true},
      {"host_wait", host_waits, true},
      {"queue_wait", queue_waits, true},
      {"pause", pauses, true},
      {"step", steps, true},
      {"lane", lanes, true},
      {"dependency", dependencies, true},
      {"fact", facts, true},
      {"unlinked", unlinked, false},
  };
  for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
    if (!strcmp(name, tables[i].name) && (tables[i].needs_edges ? graph->is_linked : graph->parts_loaded == LOADED))
      return tables[i].write(graph, table);
  return ENOENT;
}
