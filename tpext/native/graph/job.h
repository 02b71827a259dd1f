/* The ranks of a job, joined at their collectives.
 *
 * A job needs little of each trace's graph: its outline, which says how the starts of its collectives and the bounds of
 * its steps follow from the ends of earlier collectives. An outline is exact, small and plain bytes, so it can be made
 * on another machine. */
#ifndef TPEXT_JOB_H
#define TPEXT_JOB_H

#include "edit.h"

/* One rank's part in one meeting: a collective, or a send and its receive. Its trace's clock is `shift` ahead of the
 * meeting's. A meeting `is_open` if a rank that took part has no trace. */
typedef struct {
  int64_t stage, meeting, rank, ts, end, shift, is_open;
} Seat;

/* An outline is a head and then its arcs, each after all arcs into its source. Node 0 is time zero. Then come the start
 * and end of each seat, the two bounds of each step, and nodes that only save arcs. */
typedef struct {
  int32_t seats, steps, nodes, arcs;
} OutlineHead;

typedef struct {
  int64_t lag;
  int32_t from, to;
} Arc;

static inline int32_t arrival_node(int32_t seat) { return 1 + 2 * seat; }
static inline int32_t bound_node(int32_t seats, int32_t mark) { return 1 + 2 * seats + mark; }

int graph_outline(const Graph *graph, const Scenario *scenario, const Seat *seats, int32_t count, Buffer *outline);

typedef struct {
  const OutlineHead *head;
  const Seat *seats;
} Member;

typedef struct {
  const Member *members;
  int32_t count;
  const int64_t *excused; /* ranks that no other waits for */
  int32_t excused_count;
  bool keeps_missing; /* whether the ranks without a trace come as late as they may have */
  bool gives_ends;
} Job;

/* Appends the length of each step of each member; or, if it `gives_ends`, the end of each seat of each. */
int job_run(const Job *job, Times *lengths);

#endif
