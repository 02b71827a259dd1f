/* The edges into the starts and ends of stages. */
#include <stdlib.h>

#include "graph.h"

/* A first stage that starts this long after its launch waited behind work from before the trace. */
enum { UNRECORDED_WORK_NS = 1000000 };
typedef enum { CORES, UPLOADS, DOWNLOADS, ENGINES } Engine;

/* A stage of a launch that used several queues. */
typedef struct {
  int64_t end, id;
  int32_t launch, stage;
} Branch;
typedef LIST(Branch) Branches;

/* What the rules share. */
typedef struct {
  Graph *graph;
  NewEdges *edges;
  int64_t queue_gap;   /* the typical one on a busy queue */
  Times *launch_delay; /* the typical one on an idle queue, by the call's name */
  Branches *branches;
  Ints *gpu_of_queue, *last_user, *last_part, *last_of_batch;
  int64_t waited_until; /* the latest time at which a signal or a graph's order let the stage at hand go */
  bool has_collectives;
} Rules;

static const Call *call_of(const Graph *graph, const Stage *stage) { return &graph->calls.at[stage->call]; }
static Text name_of(const Graph *graph, const Call *call) { return site_at(graph, call->site)->name; }

/* When all that it is known to wait for had happened; NO_TIME if it has no launch before it. */
static int64_t ready_at(const Graph *graph, int32_t index) {
  const Stage *stage = &graph->stages.at[index];
  int64_t ready = handed_at(graph, stage);
  if (ready == NO_TIME) return NO_TIME;
  for (int32_t at = graph->last_sync_of_stage.at[index]; at != NONE; at = graph->syncs.at[at].next) {
    const Sync *sync = &graph->syncs.at[at];
    if (sync->signal == NONE) continue;
    ready = most(ready, sync->direction == W_host_to_gpu ? graph->calls.at[sync->signal].end
                                                         : graph->stages.at[sync->signal].end);
  }
  return least(most(ready, free_at(graph, stage)), stage->ts);
}

/* Without submits, the launch delay is capped at the call's length plus 20 us: more is a wait that is not recorded. */
static int find_typical_lags(Rules *rules) {
  Graph *graph = rules->graph;
  SCRATCH(Samples, gaps);
  SCRATCH(Samples, delays);
  SCRATCH(Samples, calls);
  SCRATCH(Times, usual);
  enum { BUSY_QUEUE, ONE_SUBMIT };
  for (int32_t i = 0; i < COUNT(graph->stages); i++) {
    const Stage *stage = &graph->stages.at[i];
    int64_t ready = ready_at(graph, i), handed = handed_at(graph, stage), free = free_at(graph, stage);
    if (ready == NO_TIME || stage->parent != NONE) continue;
    const Call *call = call_of(graph, stage);
    if (free >= handed && ready == free) TRY(add_sample(gaps, BUSY_QUEUE, stage->ts - free));
    if (call->is_submit && free != NO_TIME && free <= stage->ts && graph->stages.at[stage->ahead].call == stage->call)
      TRY(add_sample(gaps, ONE_SUBMIT, stage->ts - free));
    if (free > call->ts || ready > handed) continue;
    TRY(add_sample(delays, name_of(graph, call), stage->ts - call->ts));
    if (!call->is_submit) TRY(add_sample(calls, name_of(graph, call), call->end - call->ts));
  }
  TRY(quantiles(gaps, 2, 0.5, usual));
  rules->queue_gap = usual->at[BUSY_QUEUE] == NO_TIME ? ASSUMED_QUEUE_NS : usual->at[BUSY_QUEUE];
  graph->gap_in_submit = usual->at[ONE_SUBMIT] == NO_TIME ? ASSUMED_QUEUE_NS : usual->at[ONE_SUBMIT];
  TRY(quantiles(delays, text_count(graph), 0.5, rules->launch_delay));
  TRY(quantiles(calls, text_count(graph), 0.5, usual));
  for (Text name = 0; name < text_count(graph); name++) {
    int64_t *delay = &rules->launch_delay->at[name];
    *delay = *delay == NO_TIME            ? ASSUMED_LAUNCH_NS
             : usual->at[name] == NO_TIME ? *delay
                                          : least(*delay, usual->at[name] + PROMPT_NS);
  }
  return 0;
}

static int by_launch_and_end(const void *first, const void *second) {
  const Branch *a = first, *b = second;
  return a->launch != b->launch ? compared(a->launch, b->launch)
         : a->end != b->end     ? compared(a->end, b->end)
                                : compared(a->id, b->id);
}

static int list_branches(Rules *rules) {
  enum { SEVERAL = -2 };
  Graph *graph = rules->graph;
  SCRATCH(Ints, queues);
  TRY(fill_none(queues, COUNT(graph->calls)));
  EACH(Stage, stage, graph->stages) {
    int32_t *queue = stage->launch == NONE ? NULL : &queues->at[stage->launch];
    if (queue) *queue = *queue == NONE || *queue == stage->queue ? stage->queue : SEVERAL;
  }
  for (int32_t i = 0; i < COUNT(graph->stages); i++) {
    const Stage *stage = &graph->stages.at[i];
    Branch branch = {stage->end, stage->id, stage->launch, i};
    if (stage->launch != NONE && queues->at[stage->launch] == SEVERAL && stage->end > stage->ts)
      TRY(PUSH(*rules->branches, branch));
  }
  if (COUNT(*rules->branches))
    qsort(rules->branches->at, (size_t)COUNT(*rules->branches), sizeof(Branch), by_launch_and_end);
  return 0;
}

/* Each GPU is known by the first of its queues. */
static int list_gpus_parts_and_batches(Rules *rules) {
  Graph *graph = rules->graph;
  SCRATCH(Ints, slots);
  SCRATCH(Times, gpus);
  SCRATCH(Ints, last_of_lane);
  Index index = {0};
  EACH(Queue, queue, graph->queues) TRY(PUSH(*gpus, queue->gpu));
  TRY(INDEX(index, *gpus));
  *slots = index.slots;
  TRY(SIZE(*rules->gpu_of_queue, COUNT(*gpus)));
  for (int32_t i = 0; i < COUNT(*gpus); i++) rules->gpu_of_queue->at[i] = find_id(&index, gpus->at[i]);
  TRY(fill_none(rules->last_user, ENGINES * COUNT(*gpus)));
  TRY(SIZE(*rules->last_part, COUNT(graph->stages)));
  for (int32_t i = 0; i < COUNT(graph->stages); i++)
    if (graph->stages.at[i].parent != NONE) rules->last_part->at[graph->stages.at[i].parent] = i;
  TRY(SIZE(*rules->last_of_batch, COUNT(graph->calls)));
  TRY(SIZE(*last_of_lane, COUNT(graph->threads)));
  for (int32_t i = COUNT(graph->calls); graph->has_submits && i--;) {
    const Call *call = &graph->calls.at[i];
    int32_t *last = &last_of_lane->at[lane_of(graph, call->thread)];
    if (call->is_submit) rules->last_of_batch->at[i] = *last = call->is_batched ? *last : i;
  }
  return 0;
}

/* A graph's inner dependencies are not recorded. Where one launch used several queues, a stage is taken to follow the
 * last stage of that launch that ended before it. */
static int follow_branch(Rules *rules, Graph *graph, NewEdges *edges, const Stage *stage) {
  const Branch *branches = rules->branches->at;
  int32_t after;
  SEARCH(after, i, 0, COUNT(*rules->branches),
         branches[i].launch > stage->launch || (branches[i].launch == stage->launch && branches[i].end > stage->ts));
  if (!after || branches[after - 1].launch != stage->launch) return 0;
  rules->waited_until = most(rules->waited_until, branches[after - 1].end);
  return ADD_EDGE(GRAPH, end_of(graph, branches[after - 1].stage), rules->queue_gap);
}

/* A stage follows the call that handed it over. Where an edit merges submits, it follows the last of them instead. */
static int follow_launch(Rules *rules, Graph *graph, NewEdges *edges, const Stage *stage) {
  if (stage->call == NONE) return 0;
  const Call *call = call_of(graph, stage);
  int64_t delay = rules->launch_delay->at[name_of(graph, call)];
  TRY(ADD_EDGE(LAUNCH, call->point, delay));
  return call->is_batched ? ADD_EDGE(BATCH, graph->calls.at[rules->last_of_batch->at[stage->call]].point, delay) : 0;
}

/* A stage follows the one ahead of it on its queue. If it ran mostly beside that one, it follows only its start, and at
 * its old distance if both come from one launch. */
static int follow_queue(Rules *rules, Graph *graph, NewEdges *edges, const Stage *stage) {
  if (stage->ahead == NONE) return 0;
  const Stage *ahead = &graph->stages.at[stage->ahead];
  bool is_beside = ahead->end - stage->ts > (ahead->end - ahead->ts) / 2 || stage->end < ahead->end;
  if (!is_beside) return ADD_EDGE(QUEUE, end_of(graph, stage->ahead), rules->queue_gap);
  return ADD_EDGE(QUEUE, start_of(graph, stage->ahead),
                  stage->launch == ahead->launch ? stage->ts - ahead->ts : rules->queue_gap);
}

/* A stage follows each signal that it waited for, from another queue or from the host. */
static int follow_signals(Rules *rules, Graph *graph, NewEdges *edges, int32_t index) {
  const Stage *stage = &graph->stages.at[index];
  for (int32_t at = graph->last_sync_of_stage.at[index], last = NONE; at != NONE; at = graph->syncs.at[at].next) {
    Sync *sync = &graph->syncs.at[at];
    if (sync->signal == NONE || sync->signal == last) continue;
    last = sync->signal;
    if (sync->direction == W_host_to_gpu) {
      const Call *call = &graph->calls.at[sync->signal];
      if (call->end <= stage->ts) rules->waited_until = most(rules->waited_until, call->end);
      TRY(ADD_EDGE(HOST_SIGNAL, call->point, rules->launch_delay->at[name_of(graph, call)]));
    } else if (graph->stages.at[sync->signal].queue != stage->queue) {
      const Stage *signal = &graph->stages.at[sync->signal];
      if (signal->ts <= stage->ts) rules->waited_until = most(rules->waited_until, signal->end);
      sync->edge = COUNT(graph->edge_from);
      TRY(ADD_EDGE(SIGNAL, end_of(graph, sync->signal), rules->queue_gap));
    }
  }
  return 0;
}

/* A stage inside another, as a pass in a command buffer, follows the part before it, or else its parent's start. */
static int follow_part(Rules *rules, Graph *graph, NewEdges *edges, const Stage *stage) {
  int32_t from = stage->ahead == NONE ? start_of(graph, stage->parent) : end_of(graph, stage->ahead);
  if (stage->call == NONE || stage->call == graph->stages.at[stage->parent].call)
    return ADD_EDGE(PART, from, stage->ts - graph->times.at[from]);
  TRY(follow_launch(rules, graph, edges, stage));
  return ADD_EDGE(PART, from, rules->queue_gap);
}

/* A stage that started long after all that it is known to wait for is taken to have waited for work that ended just
 * before. Else one without a launch follows the host's last point, or the last work to end. Else, on an exact clock, it
 * waited for something that the trace does not hold, and no fix shortens that. */
static int guess_reason(Rules *rules, Graph *graph, NewEdges *edges, int32_t index) {
  const Stage *stage = &graph->stages.at[index];
  int64_t free = free_at(graph, stage), known = most(ready_at(graph, index), free), handed = handed_at(graph, stage);
  if (known != NO_TIME && stage->ts - known <= PROMPT_NS) return 0;
  int32_t ended, after;
  TRY(last_ended(graph, stage->ts, &ended));
  int64_t end = ended == NONE ? NO_TIME : graph->stages.at[ended].end;
  if (end > known && stage->ts - end <= PROMPT_NS)
    return ADD_EDGE(GUESSED_SIGNAL, end_of(graph, ended), rules->queue_gap);
  if (stage->launch == NONE) {
    SEARCH(after, i, 0, COUNT(graph->points), graph->times.at[i] >= stage->ts);
    if (after && graph->times.at[after - 1] > end) return ADD_EDGE(UNLAUNCHED, after - 1, rules->queue_gap);
    return ended == NONE ? 0 : ADD_EDGE(UNLAUNCHED, end_of(graph, ended), rules->queue_gap);
  }
  if (!graph->is_exact || graph->has_submits || rules->waited_until > most(free, handed)) return 0;
  int32_t from = handed != NO_TIME && free >= handed ? end_of(graph, stage->ahead) : call_of(graph, stage)->point;
  return ADD_EDGE(UNEXPLAINED, from, stage->ts - graph->times.at[from]);
}

/* The collective that a late stage is taken to have waited for, as it ended in the last twentieth of the delay; or
 * NONE. The delay counts from the start of a call that blocks, as a copy's may, since that hands its stage over only
 * then. */
static int awaited_collective(Rules *rules, Graph *graph, int32_t index, int32_t *ended) {
  const Stage *stage = &graph->stages.at[index];
  int64_t handed = handed_at(graph, stage);
  *ended = NONE;
  if (!rules->has_collectives || handed == NO_TIME) return 0;
  int64_t known = most(handed == stage->ts ? call_of(graph, stage)->ts : handed, free_at(graph, stage));
  int64_t delay = stage->ts - most(known, rules->waited_until);
  if (delay > PROMPT_NS) TRY(last_ended(graph, stage->ts, ended));
  const Stage *last = *ended == NONE ? NULL : &graph->stages.at[*ended];
  if (last && !(last->is_collective && stage->ts - last->end <= most(PROMPT_NS, delay / 20) &&
                rules->gpu_of_queue->at[last->queue] == rules->gpu_of_queue->at[stage->queue]))
    *ended = NONE;
  return 0;
}

/* Queues share one GPU. Kernels that each fill over half of it keep their order and overlap no more than they did, and
 * so do copies in one direction. A kernel whose grid is unknown may or may not fill it. */
static int share_gpu(Rules *rules, Graph *graph, NewEdges *edges, int32_t index) {
  const Stage *stage = &graph->stages.at[index];
  const Site *site = site_at(graph, stage->site);
  Engine engine = site->direction == W_host_to_device   ? UPLOADS
                  : site->direction == W_device_to_host ? DOWNLOADS
                                                        : CORES;
  if (stage->end == stage->ts || stage->is_collective ||
      (engine == CORES && (site->role != W_compute || !stage->fills_gpu)))
    return 0;
  int32_t *last = &rules->last_user->at[rules->gpu_of_queue->at[stage->queue] * ENGINES + (int32_t)engine],
          user = *last;
  *last = index;
  if (user == NONE || graph->stages.at[user].queue == stage->queue) return 0;
  bool is_known = engine != CORES || (stage->has_grid && graph->stages.at[user].has_grid);
  return add_edge(graph, edges, SHARING, end_of(graph, user), 0, is_known ? 0 : NO_TIME);
}

/* A stage runs as long as it did. One with parts ends as long after the last of them as it did. */
static int run(Rules *rules, Graph *graph, NewEdges *edges, int32_t index) {
  const Stage *stage = &graph->stages.at[index];
  int32_t from = stage->is_parent ? end_of(graph, rules->last_part->at[index]) : start_of(graph, index);
  return ADD_EDGE(RUN, from, stage->end - graph->times.at[from]);
}

/* No fix moves a GPU's first stage if it waited behind work from before the trace. Where submits are recorded, or
 * clocks are loose, other causes of a late start are likelier. */
static int pin_first_stages(Rules *rules) {
  Graph *graph = rules->graph;
  SCRATCH(Ints, is_seen);
  TRY(SIZE(*is_seen, COUNT(graph->queues)));
  graph->unrecorded_until = NO_TIME;
  EACH(Stage, stage, graph->stages) {
    if (is_seen->at[rules->gpu_of_queue->at[stage->queue]]++) continue;
    int64_t handed = handed_at(graph, stage);
    stage->is_behind_unrecorded =
        handed != NO_TIME && stage->ts - handed > UNRECORDED_WORK_NS && !graph->has_submits && !graph->is_loose;
    if (stage->is_behind_unrecorded) graph->unrecorded_until = stage->ts;
  }
  return 0;
}

static int link_start(Rules *rules, Graph *graph, NewEdges *edges, int32_t index) {
  const Stage *stage = &graph->stages.at[index];
  rules->waited_until = NO_TIME;
  if (stage->parent != NONE) {
    TRY(follow_part(rules, graph, edges, stage));
    return follow_signals(rules, graph, edges, index);
  }
  if (!stage->is_behind_unrecorded) {
    TRY(follow_branch(rules, graph, edges, stage));
    TRY(follow_launch(rules, graph, edges, stage));
    TRY(follow_queue(rules, graph, edges, stage));
    TRY(follow_signals(rules, graph, edges, index));
    int32_t collective;
    TRY(awaited_collective(rules, graph, index, &collective));
    TRY(collective == NONE ? guess_reason(rules, graph, edges, index)
                           : ADD_EDGE(GUESSED_SIGNAL, end_of(graph, collective), rules->queue_gap));
  }
  return share_gpu(rules, graph, edges, index);
}

/* For each step: how long any GPU was busy, and how long one stood idle though its next stage was ready. */
static int measure_steps(Rules *rules, Times *bounds) {
  Graph *graph = rules->graph;
  SCRATCH(Cover, busy);
  SCRATCH(Cover, late);
  SCRATCH(Times, free);
  TRY(SIZE(*free, COUNT(graph->queues)));
  EACH(int64_t, ts, *free) *ts = NO_TIME;
  for (int32_t i = 0; i < COUNT(graph->stages); i++) {
    const Stage *stage = &graph->stages.at[i];
    int64_t *until = &free->at[rules->gpu_of_queue->at[stage->queue]];
    int64_t ready = *until != NO_TIME && *until < stage->ts ? ready_at(graph, i) : NO_TIME;
    if (ready != NO_TIME) TRY(cover_add(late, 0, most(*until, ready), stage->ts, 1));
    TRY(cover_add(busy, 0, stage->ts, stage->end, 1));
    *until = most(*until, stage->end);
  }
  cover_finish(busy), cover_finish(late);
  for (int32_t i = 0; i < COUNT(graph->steps); i++) {
    graph->steps.at[i].busy = bounded_real(cover_between(busy, 0, bounds->at[2 * i], bounds->at[2 * i + 1]));
    graph->steps.at[i].late = bounded_real(cover_between(late, 0, bounds->at[2 * i], bounds->at[2 * i + 1]));
  }
  return 0;
}

int link_gpu(Graph *graph) {
  SCRATCH(NewEdges, edges);
  SCRATCH(Times, launch_delay);
  SCRATCH(Branches, branches);
  SCRATCH(Ints, gpu_of_queue);
  SCRATCH(Ints, last_user);
  SCRATCH(Ints, last_part);
  SCRATCH(Ints, last_of_batch);
  SCRATCH(Times, bounds);
  Rules rules = {graph, edges, 0, launch_delay, branches, gpu_of_queue, last_user, last_part, last_of_batch, 0, false};
  EACH(Stage, stage, graph->stages) rules.has_collectives |= stage->is_collective;
  TRY(find_typical_lags(&rules));
  TRY(list_branches(&rules));
  TRY(list_gpus_parts_and_batches(&rules));
  TRY(pin_first_stages(&rules));
  for (int32_t i = 0; i < COUNT(graph->stages); i++) {
    TRY(link_start(&rules, graph, edges, i));
    TRY(close_node(graph, edges));
    TRY(run(&rules, graph, edges, i));
    TRY(close_node(graph, edges));
  }
  TRY(assign_marks(graph));
  TRY(settle_steps(graph, graph->times.at, bounds));
  return measure_steps(&rules, bounds);
}
