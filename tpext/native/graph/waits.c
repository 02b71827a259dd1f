/* Which calls the GPU held up, what let each go on, and how long each takes by itself. */
#include "graph.h"

enum { FULL_QUEUE_STAGES = 100 };

static int wait_of(Graph *graph, int32_t call, int32_t *index) {
  if (*index != NONE) return 0;
  Wait wait = {.own = NO_TIME, .call = call, .point = NONE, .last_sync = NONE, .release = NONE, .step = NONE};
  *index = COUNT(graph->waits);
  return PUSH(graph->waits, wait);
}

static int add_release(Graph *graph, int32_t index, EdgeKind kind, int32_t stage) {
  Wait *wait = &graph->waits.at[index];
  wait->is_held = true;
  if (stage == NONE) return 0;
  const Release *last = wait->release == NONE ? NULL : &graph->releases.at[wait->release];
  if (last && last->stage == stage && last->kind == kind) return 0;
  Release release = {.stage = stage, .next = wait->release, .deferred_edge = NONE, .kind = kind};
  wait->release = COUNT(graph->releases);
  return PUSH(graph->releases, release);
}

static bool holds_step_bound(const Graph *graph, const Call *call) {
  int32_t at = step_at(graph, call->end - 1);
  const Step *step = at == NONE ? NULL : &graph->steps.at[at];
  return step && step->is_stated && step->thread == call->thread &&
         (step->ts > call->ts || (step->end > call->ts && step->end < call->end));
}

/* A wait holds its thread if the thread did nothing else meanwhile. One that names no signal waited for the last
 * stage that ended during it. */
static int release_by_signals(Graph *graph) {
  SCRATCH(Times, next);
  SCRATCH(Times, after_next); /* each thread's next two times of calls that are no waits */
  TRY(SIZE(*next, COUNT(graph->threads)));
  TRY(SIZE(*after_next, COUNT(graph->threads)));
  EACH(int64_t, ts, *next) *ts = INT64_MAX;
  for (int32_t i = COUNT(graph->calls); i--;) {
    const Call *call = &graph->calls.at[i];
    int64_t *soonest = &next->at[call->thread], *later = &after_next->at[call->thread];
    if (!call->is_wait) {
      if (*soonest != call->ts) *later = *soonest, *soonest = call->ts;
      continue;
    }
    if ((*soonest > call->ts ? *soonest : *later) < call->end || holds_step_bound(graph, call)) continue;
    for (int32_t at = graph->waits.at[call->wait].last_sync; at != NONE; at = graph->syncs.at[at].next) {
      int32_t signal = graph->syncs.at[at].signal;
      TRY(add_release(graph, call->wait, WAKE_UP, signal));
      if (signal != NONE) continue;
      TRY(last_ended(graph, call->end, &signal));
      if (signal != NONE && graph->stages.at[signal].end > call->ts)
        TRY(add_release(graph, call->wait, GUESSED_WAKE_UP, signal));
    }
  }
  return 0;
}

static int list_by_queue(Graph *graph, Ints *ends, Ints *stages) {
  int32_t total = 0;
  TRY(SIZE(*ends, COUNT(graph->queues) + 1));
  TRY(SIZE(*stages, COUNT(graph->stages)));
  EACH(Stage, stage, graph->stages) ends->at[stage->queue]++;
  EACH(int32_t, end, *ends) *end = total += *end;
  for (int32_t i = COUNT(graph->stages); i--;) stages->at[--ends->at[graph->stages.at[i].queue]] = i;
  return 0;
}

/* The trace does not say when a launch waited for room in a queue. It shows as a call far longer than usual, whose
 * work has a hundred stages ahead of it when the call returns. */
static int release_by_room_in_queue(Graph *graph) {
  SCRATCH(Samples, lengths);
  SCRATCH(Times, usual);
  SCRATCH(Ints, starts);
  SCRATCH(Ints, in_line);
  EACH(Call, call, graph->calls)
    if (call->is_launch && !call->is_wait)
      TRY(add_sample(lengths, site_at(graph, call->site)->name, call->end - call->ts));
  TRY(quantiles(lengths, text_count(graph), 0.05, usual));
  for (int32_t i = 0; i < COUNT(graph->stages); i++) {
    const Stage *stage = &graph->stages.at[i];
    Call *call = stage->launch == NONE ? NULL : &graph->calls.at[stage->launch];
    if (!call || call->wait != NONE || !call->is_launch) continue;
    int64_t own = usual->at[site_at(graph, call->site)->name];
    if ((double)(call->end - call->ts) <= 3 * (double)own + PROMPT_NS) continue;
    if (!in_line->at) TRY(list_by_queue(graph, starts, in_line));
    int32_t first = starts->at[stage->queue], place, running;
    SEARCH(place, k, first, starts->at[stage->queue + 1], in_line->at[k] >= i);
    SEARCH(running, k, first, place, graph->stages.at[in_line->at[k]].end > call->end);
    if (running == first || place - running + 1 < FULL_QUEUE_STAGES) continue;
    if (graph->stages.at[in_line->at[running - 1]].end <= call->ts) continue;
    TRY(wait_of(graph, stage->launch, &call->wait));
    graph->waits.at[call->wait].own = own;
    TRY(add_release(graph, call->wait, FULL_QUEUE, in_line->at[running - 1]));
  }
  return 0;
}

/* The call of an upload from pageable memory returns only once the copy has begun. */
static int release_by_staging(Graph *graph) {
  for (int32_t i = 0; i < COUNT(graph->stages); i++) {
    const Stage *stage = &graph->stages.at[i];
    const Site *site = site_at(graph, stage->site);
    if (site->host_memory != W_pageable || site->direction != W_host_to_device || handed_at(graph, stage) != stage->ts)
      continue;
    int32_t *wait = &graph->calls.at[stage->launch].wait;
    TRY(wait_of(graph, stage->launch, wait));
    TRY(add_release(graph, *wait, STAGING, i));
  }
  return 0;
}

int find_releases(Graph *graph) {
  TRY(release_by_signals(graph));
  TRY(release_by_room_in_queue(graph));
  return release_by_staging(graph);
}

static int64_t earlier_time(const Graph *graph, int32_t point) {
  int32_t earlier = graph->points.at[point].earlier;
  return earlier == NONE ? NO_TIME : graph->times.at[earlier];
}

/* Two waits are guessed at a step's end. A frame waits for a GPU that was busy for nine tenths of it. A run waits for
 * its work, in a trace that records no waits; if its clock leaves room, that work may have ended far later. */
static int release_steps(Graph *graph) {
  SCRATCH(Cover, busy);
  if (COUNT(graph->steps) && graph->steps.at[0].is_paced)
    EACH(Stage, stage, graph->stages) TRY(cover_add(busy, 0, stage->ts, stage->end, 1));
  cover_finish(busy);
  EACH(Step, step, graph->steps) {
    bool is_run = step->kind == W_run && !step->is_paced && !graph->has_waits;
    if (!is_run &&
        !(step->is_paced && cover_between(busy, 0, step->ts, step->end) >= 0.9 * (double)(step->end - step->ts)))
      continue;
    int32_t ended;
    TRY(last_ended(graph, step->end, &ended));
    if (ended == NONE || graph->stages.at[ended].end <= (is_run ? step->ts : earlier_time(graph, step->closing)))
      continue;
    TRY(wait_of(graph, NONE, &step->wait));
    graph->waits.at[step->wait].point = step->closing,
    graph->waits.at[step->wait].may_be_later = is_run && !graph->is_exact;
    TRY(add_release(graph, step->wait, GUESSED_WAKE_UP, ended));
  }
  return 0;
}

static int64_t released_at(const Graph *graph, const Wait *wait) {
  int64_t last = NO_TIME;
  for (int32_t at = wait->release; at != NONE; at = graph->releases.at[at].next) {
    const Stage *stage = &graph->stages.at[graph->releases.at[at].stage];
    last = most(last, graph->releases.at[at].kind == STAGING ? stage->ts : stage->end);
  }
  return last;
}

static Text name_of(const Graph *graph, const Wait *wait) {
  return wait->call == NONE ? NO_TEXT : site_at(graph, graph->calls.at[wait->call].site)->name;
}

/* A run or step ends only when the work that it waited for has. A guessed step may be no more than a turn of a loop,
 * unless it waits for the device. A wait is closing if no launch follows it in its step. An upload's wait is for no
 * result, so no step needs it. */
static int place_in_steps(Graph *graph) {
  SCRATCH(Times, first_launch);
  SCRATCH(Times, last_launch);
  TRY(SIZE(*first_launch, COUNT(graph->steps)));
  TRY(SIZE(*last_launch, COUNT(graph->steps)));
  EACH(int64_t, ts, *last_launch) *ts = NO_TIME;
  EACH(Call, call, graph->calls) {
    int32_t step = call->is_launch || call->is_submit ? graph->points.at[call->point].step : NONE;
    if (step != NONE && last_launch->at[step] == NO_TIME) first_launch->at[step] = call->ts;
    if (step != NONE) last_launch->at[step] = call->ts;
  }
  EACH(Wait, wait, graph->waits) {
    int32_t at = wait->is_held && wait->last_sync != NONE ? graph->points.at[wait->point].step : NONE;
    if (at == NONE) continue;
    int64_t ts = graph->calls.at[wait->call].ts;
    wait->is_midway = first_launch->at[at] <= ts && ts < last_launch->at[at];
    if (wait->release != NONE && graph->releases.at[wait->release].kind == STAGING) continue;
    const Step *step = &graph->steps.at[at];
    Text primitive = graph->syncs.at[wait->last_sync].primitive;
    if (step->is_paced ||
        !(step->is_stated || step->kind == W_window || primitive == W_device_sync || primitive == W_work_done))
      continue;
    wait->step = at, wait->is_closing = last_launch->at[at] <= ts;
  }
  return 0;
}

/* A wait whose signal had come before it began shows no wake-up, and gets the median for its call's name. */
int time_waits(Graph *graph) {
  SCRATCH(Samples, wake_ups);
  SCRATCH(Times, usual);
  TRY(release_steps(graph));
  EACH(Wait, wait, graph->waits) {
    if (!wait->is_held) continue;
    int64_t ts = graph->times.at[wait->point], last = released_at(graph, wait),
            earlier = earlier_time(graph, wait->point);
    if (wait->own == NO_TIME) wait->own = most(ts - most(most(last, earlier), -LARGEST_TIME), 0);
    wait->wake_up = last > earlier ? ts - last : NO_TIME;
    if (last > earlier) TRY(add_sample(wake_ups, name_of(graph, wait), most(ts - last, 0)));
  }
  TRY(quantiles(wake_ups, text_count(graph), 0.5, usual));
  EACH(Wait, wait, graph->waits) {
    int64_t like = usual->at[name_of(graph, wait)];
    if (wait->wake_up == NO_TIME) wait->wake_up = like == NO_TIME ? ASSUMED_WAKE_UP_NS : like;
  }
  return place_in_steps(graph);
}
