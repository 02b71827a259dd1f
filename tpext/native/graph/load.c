/* Reads the inputs that sql/graph/inputs.sql describes into lists in order of time, with indexes in place of ids. */
#include <stdlib.h>

#include "graph.h"
#include "order.h"

/* A copy to the host of this size or less reads a result back. A larger one is a download. */
enum { SMALL_COPY_BYTES = 65536 };

#define COLUMN(frame, name) const Column *name = frame_find(frame, #name)
#define TEXTS(frame, name) \
  TextColumn name;         \
  TRY(text_column(graph, frame, #name, &name))
#define EACH_ROW(row, frame) for (int64_t row = 0; row < (frame)->rows; row++)

static inline int64_t row_at(const Buffer *order, int64_t place) {
  return order->data ? BUFFER_ITEMS(*order, uint32_t)[place] : place;
}

/* One that never ended counts as an instant. */
static inline int64_t end_after(int64_t ts, const Column *dur, int64_t row) {
  return bounded(add_clamped(ts, most(column_int(dur, row), 0)));
}

int number_site(Graph *graph, Site site, int32_t *number) {
  return keys_number(&graph->sites, (const int32_t *)(const void *)&site, SITE_WIDTH, number);
}

static int by_id(const void *a, const void *b) { return compared(*(const int64_t *)a, *(const int64_t *)b); }

static int read_threads(Graph *graph, const Inputs *inputs) {
  COLUMN(inputs->thread, utid);
  COLUMN(inputs->thread, process);
  Thread thread = {.id = -1, .drives_gpu = true};
  TRY(PUSH(graph->threads, thread));
  EACH_ROW(row, inputs->thread) {
    thread = (Thread){.id = column_int(utid, row), .process = (int32_t)column_int(process, row)};
    if (thread.process < 0 || thread.process > inputs->thread->rows) return EINVAL;
    TRY(PUSH(graph->threads, thread));
  }
  qsort(graph->threads.at + 1, (size_t)inputs->thread->rows, sizeof thread, by_id);
  for (int32_t i = 0; i < COUNT(graph->threads); i++) graph->threads.at[i].lane = i;
  return INDEX(graph->thread_ids, graph->threads);
}

static int read_queues_and_clocks(Graph *graph, const Inputs *inputs) {
  Queue queue = {.id = NO_TIME, .gpu = -1}; /* of stages that name none */
  TRY(PUSH(graph->queues, queue));
  EACH_ROW(row, inputs->queue) {
    queue =
        (Queue){column_int(frame_find(inputs->queue, "id"), row), column_int(frame_find(inputs->queue, "ugpu"), row)};
    TRY(PUSH(graph->queues, queue));
  }
  TEXTS(inputs->clock, status);
  graph->is_exact = inputs->clock->rows > 0;
  EACH_ROW(row, inputs->clock) {
    Clock clock = {column_int(frame_find(inputs->clock, "id"), row),
                   bounded(column_int(frame_find(inputs->clock, "slack"), row)), text_at(&status, row)};
    graph->is_exact &= clock.status == W_exact;
    graph->is_loose |= clock.status == W_bounded || clock.status == W_one_sided;
    TRY(PUSH(graph->clocks, clock));
  }
  return 0;
}

/* Until `name_stages`, a stage's site has only its own name and kind. */
static int read_stages(Graph *graph, const Inputs *inputs) {
  const Frame *frame = inputs->stage;
  COLUMN(frame, id);
  COLUMN(frame, ts);
  COLUMN(frame, dur);
  COLUMN(frame, queue_id);
  COLUMN(frame, clock_id);
  TEXTS(frame, name);
  TEXTS(frame, kind);
  SCRATCH(Buffer, order);
  SCRATCH(Ints, queue_slots);
  SCRATCH(Ints, clock_slots);
  Index queues = {0}, clocks = {0};
  int status = INDEX(queues, graph->queues) | INDEX(clocks, graph->clocks);
  *queue_slots = queues.slots, *clock_slots = clocks.slots;
  TRY(status);
  TRY(sort_rows(order, frame->rows, ts, dur, id));
  TRY(SIZE(graph->stages, frame->rows));
  EACH_ROW(place, frame) {
    int64_t row = row_at(order, place), start = bounded(column_int(ts, row));
    int32_t clock = find_cell(&clocks, clock_id, row);
    Stage *stage = &graph->stages.at[place];
    *stage = (Stage){.id = column_int(id, row),
                     .ts = start,
                     .end = end_after(start, dur, row),
                     .queue = (int32_t)most(find_cell(&queues, queue_id, row), 0),
                     .launch = NONE,
                     .call = NONE,
                     .parent = NONE,
                     .clock = (int16_t)(clock <= INT16_MAX ? clock : NONE),
                     .fills_gpu = true};
    TRY(number_site(graph, (Site){W_stage, .name = text_at(&name, row), .role = text_at(&kind, row)}, &stage->site));
  }
  TRY(INDEX(graph->stage_ids, graph->stages));
  COLUMN(inputs->part, parent_id);
  id = frame_find(inputs->part, "id");
  EACH_ROW(row, inputs->part) {
    int32_t child = find_cell(&graph->stage_ids, id, row), parent = find_cell(&graph->stage_ids, parent_id, row);
    if (child != NONE && parent != NONE)
      graph->stages.at[child].parent = parent, graph->stages.at[parent].is_parent = true;
  }
  COLUMN(inputs->grid, fills_gpu);
  id = frame_find(inputs->grid, "id");
  EACH_ROW(row, inputs->grid) {
    int32_t stage = find_cell(&graph->stage_ids, id, row);
    if (stage != NONE)
      graph->stages.at[stage].has_grid = true, graph->stages.at[stage].fills_gpu = column_int(fills_gpu, row);
  }
  return 0;
}

/* A stage is not ahead of one that starts with it, unless it is over at once. */
static int queue_stages(Graph *graph) {
  typedef struct {
    int64_t ts;
    int32_t last, earlier;
  } Line; /* the stages are plus one */
  typedef LIST(Line) Lines;
  SCRATCH(Lines, of_queues);
  SCRATCH(Lines, of_parents);
  TRY(SIZE(*of_queues, COUNT(graph->queues)));
  TRY(SIZE(*of_parents, COUNT(graph->stages)));
  for (int32_t i = 0; i < COUNT(graph->stages); i++) {
    Stage *stage = &graph->stages.at[i];
    Line *line = stage->parent == NONE ? &of_queues->at[stage->queue] : &of_parents->at[stage->parent];
    if (line->ts != stage->ts) line->earlier = line->last, line->ts = stage->ts;
    stage->ahead = line->earlier - 1;
    if (!line->last || stage->end >= graph->stages.at[line->last - 1].end) line->last = i + 1;
    if (stage->end == stage->ts) line->earlier = line->last;
  }
  return 0;
}

static int read_spans(Graph *graph, const Inputs *inputs) {
  typedef struct {
    int64_t id;
    int32_t thread;
  } Track;
  typedef LIST(Track) Tracks;
  const Frame *frame = inputs->slice;
  COLUMN(frame, id);
  COLUMN(frame, ts);
  COLUMN(frame, dur);
  COLUMN(frame, track_id);
  COLUMN(frame, depth);
  COLUMN(frame, parent_id);
  COLUMN(inputs->track, utid);
  TEXTS(frame, name);
  TEXTS(inputs->role, role);
  TEXTS(inputs->phase, kind);
  TEXTS(inputs->location, location);
  SCRATCH(Buffer, order);
  SCRATCH(Tracks, tracks);
  SCRATCH(Ints, slots);
  SCRATCH(Ints, rows);
  SCRATCH(Ints, roles);
  SCRATCH(Ints, locations);
  EACH_ROW(row, inputs->track) {
    Track track = {column_int(frame_find(inputs->track, "id"), row), find_cell(&graph->thread_ids, utid, row)};
    TRY(PUSH(*tracks, track));
  }
  Index track_ids = {0};
  TRY(INDEX(track_ids, *tracks));
  *slots = track_ids.slots;
  TRY(sort_rows(order, frame->rows, ts, depth, id));
  TRY(buffer_reserve(&graph->spans.buffer, (size_t)frame->rows * sizeof(Span)));
  EACH_ROW(place, frame) {
    int32_t row = (int32_t)row_at(order, place), track = find_cell(&track_ids, track_id, row);
    if (find_cell(&graph->stage_ids, id, row) != NONE) continue;
    Span span = {.id = column_int(id, row),
                 .ts = bounded(column_int(ts, row)),
                 .thread = track == NONE ? NONE : tracks->at[track].thread,
                 .depth = (uint16_t)least(most(column_int(depth, row), 0), UINT16_MAX)};
    span.end = end_after(span.ts, dur, row), span.is_call = find_id(&graph->call_ids, span.id) != NONE;
    TRY(PUSH(graph->spans, span));
    TRY(PUSH(*rows, row));
  }
  TRY(INDEX(graph->span_ids, graph->spans));
  TRY(SIZE(*roles, COUNT(*rows)));
  TRY(SIZE(*locations, COUNT(*rows)));
  int32_t found;
  id = frame_find(inputs->role, "id");
  EACH_ROW(row, inputs->role)
    if ((found = find_cell(&graph->span_ids, id, row)) != NONE) roles->at[found] = text_at(&role, row);
  id = frame_find(inputs->location, "id");
  EACH_ROW(row, inputs->location)
    if ((found = find_cell(&graph->span_ids, id, row)) != NONE) locations->at[found] = text_at(&location, row);
  id = frame_find(inputs->phase, "id");
  EACH_ROW(row, inputs->phase) {
    if ((found = find_cell(&graph->span_ids, id, row)) == NONE) continue;
    Span *span = &graph->spans.at[found];
    span->is_phase = true, span->is_mark = text_at(&kind, row) == W_mark;
    if (span->thread != NONE) graph->threads.at[span->thread].drives_gpu = true;
  }
  for (int32_t i = 0; i < COUNT(*rows); i++) {
    Span *span = &graph->spans.at[i];
    span->parent = find_cell(&graph->span_ids, parent_id, rows->at[i]);
    if (span->parent >= i) span->parent = NONE; /* so that no climb goes in a circle */
    span->role = (uint8_t)(roles->at[i] <= W_profiler ? roles->at[i] : NO_TEXT);
    Site site = {W_span, .name = text_at(&name, rows->at[i]), .role = roles->at[i], .location = locations->at[i]};
    TRY(number_site(graph, site, &span->site));
  }
  return 0;
}

static int by_time(const void *first, const void *second) {
  const Call *a = first, *b = second;
  return a->ts != b->ts ? compared(a->ts, b->ts) : compared(a->id, b->id);
}

static int read_launches(Graph *graph, const Inputs *inputs) {
  const Frame *frame = inputs->launch;
  COLUMN(frame, id);
  COLUMN(frame, ts);
  COLUMN(frame, dur);
  COLUMN(frame, utid);
  TEXTS(frame, name);
  TEXTS(frame, op);
  TEXTS(frame, api);
  TEXTS(inputs->location, location);
  SCRATCH(Buffer, order);
  SCRATCH(Ints, launches);
  SCRATCH(Ints, locations);
  TRY(sort_rows(order, frame->rows, ts, id, NULL));
  TRY(SIZE(graph->calls, frame->rows));
  EACH_ROW(place, frame) {
    int64_t row = row_at(order, place), start = bounded(column_int(ts, row));
    graph->calls.at[place] = (Call){.id = column_int(id, row),
                                    .ts = start,
                                    .end = end_after(start, dur, row),
                                    .is_launch = true,
                                    .thread = find_cell(&graph->thread_ids, utid, row)};
  }
  TRY(INDEX(graph->call_ids, graph->calls));
  TRY(SIZE(*locations, frame->rows));
  TRY(SIZE(*launches, COUNT(graph->threads)));
  int32_t found;
  id = frame_find(inputs->owner, "id"), utid = frame_find(inputs->owner, "utid");
  EACH_ROW(row, inputs->owner)
    if ((found = find_cell(&graph->call_ids, id, row)) != NONE && graph->calls.at[found].thread == NONE)
      graph->calls.at[found].thread = find_cell(&graph->thread_ids, utid, row);
  id = frame_find(inputs->location, "id");
  EACH_ROW(row, inputs->location)
    if ((found = find_cell(&graph->call_ids, id, row)) != NONE) locations->at[found] = text_at(&location, row);
  EACH_ROW(place, frame) {
    int64_t row = row_at(order, place);
    Site site = {W_launch, .name = text_at(&name, row), .op = text_at(&op, row), .api = text_at(&api, row),
                 .location = locations->at[place]};
    TRY(number_site(graph, site, &graph->calls.at[place].site));
    launches->at[most(graph->calls.at[place].thread, 0)]++;
  }
  for (int32_t i = 1; i < COUNT(graph->threads); i++)
    if (launches->at[i] > launches->at[graph->main_thread]) graph->main_thread = i;
  return 0;
}

typedef LIST(Call) Calls;

static int add_other_call(Graph *graph, Calls *others, const Column *id, int64_t row, Text kind) {
  int32_t index = find_cell(&graph->span_ids, id, row);
  if (index == NONE || graph->spans.at[index].is_call) return 0;
  Span *span = &graph->spans.at[index];
  Call call = {.id = span->id, .ts = span->ts, .end = span->end, .thread = span->thread};
  Site site = *site_at(graph, span->site);
  site.kind = kind, span->is_call = true;
  TRY(number_site(graph, site, &call.site));
  return PUSH(*others, call);
}

/* Submits, waits and the host's signals join the launches. A call on no known thread counts for the main one. */
static int read_other_calls(Graph *graph, const Inputs *inputs) {
  COLUMN(inputs->submit, id);
  COLUMN(inputs->sync, wait_id);
  COLUMN(inputs->sync, signal_id);
  TEXTS(inputs->sync, direction);
  SCRATCH(Calls, others);
  SCRATCH(Ints, shifts);
  EACH_ROW(row, inputs->submit) TRY(add_other_call(graph, others, id, row, W_submit));
  EACH_ROW(row, inputs->sync) {
    if (text_at(&direction, row) == W_gpu_to_host) TRY(add_other_call(graph, others, wait_id, row, W_wait));
    if (text_at(&direction, row) == W_host_to_gpu) TRY(add_other_call(graph, others, signal_id, row, W_signal));
  }
  int32_t left = COUNT(graph->calls), right = COUNT(*others);
  if (right) qsort(others->at, (size_t)right, sizeof(Call), by_time);
  TRY(SIZE(*shifts, left));
  TRY(buffer_resize(&graph->calls.buffer, (size_t)(left + right) * sizeof(Call)));
  for (Call *calls = graph->calls.at; right;) {
    if (left && by_time(&calls[left - 1], &others->at[right - 1]) > 0)
      left--, calls[left + right] = calls[left], shifts->at[left] = right;
    else right--, calls[left + right] = others->at[right];
  }
  EACH(Stage, stage, graph->stages)
    if (stage->launch != NONE) stage->call = stage->launch += shifts->at[stage->launch];
  EACH(Call, call, graph->calls) {
    if (call->thread == NONE) call->thread = graph->main_thread;
    call->point = call->wait = NONE;
    graph->threads.at[call->thread].drives_gpu = true;
  }
  TRY(INDEX(graph->call_ids, graph->calls));
  graph->has_submits = inputs->submit->rows > 0;
  EACH_ROW(row, inputs->submit) {
    int32_t call = find_cell(&graph->call_ids, id, row);
    if (call != NONE) graph->calls.at[call].is_submit = true;
  }
  return 0;
}

static int read_links(Graph *graph, const Inputs *inputs) {
  const Frame *frame = inputs->link;
  COLUMN(frame, stage_id);
  COLUMN(frame, launch_id);
  COLUMN(frame, is_primary);
  EACH_ROW(row, frame) {
    int32_t stage = find_cell(&graph->stage_ids, stage_id, row), launch = find_cell(&graph->call_ids, launch_id, row);
    if (launch != NONE) graph->calls.at[launch].is_linked = true;
    if (stage != NONE) graph->stages.at[stage].is_linked = true;
    if (stage != NONE && launch != NONE && column_int(is_primary, row))
      graph->stages.at[stage].launch = launch, graph->calls.at[launch].stages++;
  }
  return 0;
}

static int read_submits(Graph *graph, const Inputs *inputs) {
  const Frame *frame = inputs->link;
  COLUMN(frame, stage_id);
  COLUMN(frame, submit_id);
  COLUMN(frame, is_primary);
  EACH_ROW(row, frame) {
    int32_t submit = column_int(is_primary, row) ? find_cell(&graph->call_ids, submit_id, row) : NONE;
    int32_t stage = submit == NONE ? NONE : find_cell(&graph->stage_ids, stage_id, row);
    if (stage != NONE && graph->stages.at[stage].launch != NONE) graph->stages.at[stage].call = submit;
  }
  return 0;
}

static int name_stages(Graph *graph, const Inputs *inputs) {
  COLUMN(inputs->copy, id);
  COLUMN(inputs->copy, bytes);
  TEXTS(inputs->copy, direction);
  TEXTS(inputs->copy, host_memory);
  TEXTS(inputs->collective, name);
  SCRATCH(Ints, copy_rows);
  SCRATCH(Ints, is_collective);
  TRY(SIZE(*copy_rows, COUNT(graph->stages)));
  TRY(SIZE(*is_collective, text_count(graph)));
  EACH_ROW(row, inputs->collective) is_collective->at[text_at(&name, row)] = true;
  EACH_ROW(row, inputs->copy) {
    int32_t stage = find_cell(&graph->stage_ids, id, row);
    if (stage != NONE) copy_rows->at[stage] = (int32_t)row + 1;
  }
  for (int32_t i = 0; i < COUNT(graph->stages); i++) {
    Stage *stage = &graph->stages.at[i];
    Site site = *site_at(graph, stage->site);
    int32_t row = copy_rows->at[i] - 1;
    if (row != NONE) {
      site.direction = text_at(&direction, row), site.host_memory = text_at(&host_memory, row);
      site.is_small_read = site.direction == W_device_to_host && column_int(bytes, row) <= SMALL_COPY_BYTES;
    }
    if (stage->launch != NONE) {
      Call *launch = &graph->calls.at[stage->launch];
      const Site *own = site_at(graph, launch->site);
      site.call_name = own->name, site.op = own->op, site.api = own->api, site.location = own->location;
      launch->has_real_work |= !site.is_small_read;
      launch->uploads |= site.direction == W_host_to_device && site.host_memory == W_pageable;
    }
    site.is_parent = stage->is_parent, stage->is_collective = is_collective->at[site.name];
    TRY(number_site(graph, site, &stage->site));
  }
  return 0;
}

static int read_syncs(Graph *graph, const Inputs *inputs) {
  const Frame *frame = inputs->sync;
  COLUMN(frame, wait_id);
  COLUMN(frame, signal_id);
  COLUMN(frame, via_id);
  COLUMN(frame, stall_dur);
  COLUMN(frame, is_binding);
  COLUMN(frame, is_inferred);
  TEXTS(frame, direction);
  TEXTS(frame, primitive);
  SCRATCH(Buffer, order);
  TRY(sort_rows(order, frame->rows, wait_id, signal_id, via_id));
  TRY(fill_none(&graph->last_sync_of_stage, COUNT(graph->stages)));
  for (int64_t place = frame->rows; place--;) { /* backwards, so that each waiter's list runs forwards */
    int64_t row = row_at(order, place);
    Sync sync = {.via_id = cell_at(via_id, row),
                 .stall = cell_at(stall_dur, row),
                 .edge = NONE,
                 .direction = text_at(&direction, row),
                 .primitive = text_at(&primitive, row),
                 .is_binding = column_int(is_binding, row),
                 .is_inferred = column_int(is_inferred, row)};
    sync.waiter = find_cell(sync.direction == W_gpu_to_host ? &graph->call_ids : &graph->stage_ids, wait_id, row);
    sync.signal = find_cell(sync.direction == W_host_to_gpu ? &graph->call_ids : &graph->stage_ids, signal_id, row);
    if (sync.waiter == NONE) continue;
    if (sync.direction == W_host_to_gpu && sync.signal != NONE) graph->calls.at[sync.signal].is_signal = true;
    Call *call = sync.direction == W_gpu_to_host ? &graph->calls.at[sync.waiter] : NULL;
    if (call && !call->is_wait) {
      Wait wait = {
          .own = NO_TIME, .call = sync.waiter, .point = NONE, .last_sync = NONE, .release = NONE, .step = NONE};
      call->is_wait = graph->has_waits = true, call->wait = COUNT(graph->waits);
      TRY(PUSH(graph->waits, wait));
    }
    int32_t *head = call ? &graph->waits.at[call->wait].last_sync : &graph->last_sync_of_stage.at[sync.waiter];
    sync.next = *head, *head = COUNT(graph->syncs);
    TRY(PUSH(graph->syncs, sync));
  }
  return 0;
}

static int group_spans(Graph *graph) {
  int32_t total = 0;
  EACH(Span, span, graph->spans)
    if (is_on_lane(graph, span)) graph->threads.at[span->thread].first_span++;
  EACH(Thread, thread, graph->threads) thread->first_span = total += thread->first_span;
  TRY(SIZE(graph->spans_by_thread, total));
  for (int32_t i = COUNT(graph->spans); i--;)
    if (is_on_lane(graph, &graph->spans.at[i]))
      graph->spans_by_thread.at[--graph->threads.at[graph->spans.at[i].thread].first_span] = i;
  return 0;
}

static int load_stages(Graph *graph, const Inputs *in) {
  if (!in->queue || !in->clock || !in->stage || !in->part || !in->grid) return ENOENT;
  TRY(start_texts(graph));
  TRY(read_queues_and_clocks(graph, in));
  TRY(drop_scratch(graph, read_stages(graph, in)));
  return queue_stages(graph);
}

static int load_launches(Graph *graph, const Inputs *in) {
  if (!in->thread || !in->launch || !in->owner || !in->location || !in->link || !in->copy || !in->collective)
    return ENOENT;
  TRY(read_threads(graph, in));
  TRY(drop_scratch(graph, read_launches(graph, in)));
  TRY(read_links(graph, in));
  return name_stages(graph, in);
}

static int load_spans(Graph *graph, const Inputs *in) {
  return !in->track || !in->slice || !in->role || !in->phase || !in->location ? ENOENT : read_spans(graph, in);
}

static int load_waits(Graph *graph, const Inputs *in) {
  if (!in->submit || !in->link || !in->sync || !in->cost) return ENOENT;
  frame_retain(graph->costs = in->cost);
  TRY(read_other_calls(graph, in));
  TRY(read_submits(graph, in));
  TRY(read_syncs(graph, in));
  return group_spans(graph);
}

int graph_load(Graph *graph, const Inputs *inputs) {
  int (*const parts[LOADED])(Graph *, const Inputs *) = {load_stages, load_launches, load_spans, load_waits};
  int part = graph->parts_loaded;
  if (part < 0 || part == LOADED) return EALREADY;
  int status = drop_scratch(graph, parts[part](graph, inputs));
  graph->parts_loaded = status ? NONE : part + 1;
  return status;
}

void graph_free(Graph *graph) {
  Buffer *buffers[] = {&graph->sites.keys.buffer,      &graph->sites.slots.buffer,
                       &graph->threads.buffer,         &graph->queues.buffer,
                       &graph->clocks.buffer,          &graph->stages.buffer,
                       &graph->calls.buffer,           &graph->spans.buffer,
                       &graph->syncs.buffer,           &graph->waits.buffer,
                       &graph->releases.buffer,        &graph->steps.buffer,
                       &graph->points.buffer,          &graph->pauses.buffer,
                       &graph->moments.buffer,         &graph->thread_ids.slots.buffer,
                       &graph->stage_ids.slots.buffer, &graph->call_ids.slots.buffer,
                       &graph->span_ids.slots.buffer,  &graph->spans_by_thread.buffer,
                       &graph->stages_by_end.buffer,   &graph->last_sync_of_stage.buffer,
                       &graph->times.buffer,           &graph->first_edge.buffer,
                       &graph->order.buffer,           &graph->edge_from.buffer,
                       &graph->edge_kinds.buffer,      &graph->lags.small.buffer,
                       &graph->lags.large.buffer,      &graph->dormant.buffer,
                       &graph->other_lags.buffer,      &graph->stated_costs.buffer,
                       &graph->mark_of_stage.buffer};
  for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) buffer_free(buffers[i]);
  pool_free(&graph->texts);
  frame_release(graph->costs);
}

typedef struct {
  int64_t end, id;
  int32_t stage;
} Ending;

static int by_end(const void *first, const void *second) {
  const Ending *a = first, *b = second;
  return a->end != b->end ? compared(a->end, b->end) : compared(b->id, a->id);
}

static int sort_by_end(Graph *graph) {
  LIST(Ending) endings = {0};
  int32_t count = 0;
  TRY(SIZE(endings, COUNT(graph->stages) + 1));
  for (int32_t i = 0; i < COUNT(graph->stages); i++) {
    const Stage *stage = &graph->stages.at[i];
    if (stage->end > stage->ts && stage->parent == NONE) endings.at[count++] = (Ending){stage->end, stage->id, i};
  }
  qsort(endings.at, (size_t)count, sizeof(Ending), by_end);
  int status = fill_none(&graph->stages_by_end, count);
  for (int32_t i = 0; !status && i < count; i++) graph->stages_by_end.at[i] = endings.at[i].stage;
  buffer_free(&endings.buffer);
  return status;
}

int last_ended(Graph *graph, int64_t ts, int32_t *stage) {
  if (!graph->stages_by_end.at) TRY(sort_by_end(graph));
  int32_t after, *sorted = graph->stages_by_end.at;
  SEARCH(after, i, 0, COUNT(graph->stages_by_end), graph->stages.at[sorted[i]].end > ts);
  *stage = after ? sorted[after - 1] : NONE;
  return 0;
}

int32_t last_begun_on(const Graph *graph, int32_t thread, int64_t ts) {
  int32_t after, first = graph->threads.at[thread].first_span;
  int32_t end =
      thread + 1 < COUNT(graph->threads) ? graph->threads.at[thread + 1].first_span : COUNT(graph->spans_by_thread);
  SEARCH(after, i, first, end, graph->spans.at[graph->spans_by_thread.at[i]].ts > ts);
  return after > first ? after - 1 : NONE;
}

int32_t open_at(const Graph *graph, int32_t span, int64_t ts) {
  while (span != NONE && graph->spans.at[span].end <= ts) span = graph->spans.at[span].parent;
  return span;
}
