/* Replays a job from the outlines of its traces. A meeting begins when its last rank arrives, and ends on each rank as
 * long after that as it did. Each trace keeps its own clock. */
#include "job.h"

typedef struct {
  int64_t last;    /* the latest arrival in the traces */
  double scale;    /* of its transfer: the slowest rank sets that */
  int32_t awaited; /* its ranks that are not excused */
} Meeting;

typedef struct {
  const Job *job;
  Ints first_node; /* of each member; the meetings come after the last */
  Times times;
  LIST(Meeting) meetings;
  LIST(Arc) arcs;
  LIST(Arc) sorted;
  Ints first_arc, next_arc, stack;
} Joiner;

#define EACH_ARC(arc, member)                                                                                \
  for (const Arc *arc = (const Arc *)(const void *)((member)->head + 1), *end_ = arc + (member)->head->arcs; \
       arc < end_; arc++)

/* The seat whose run an arc is, or NULL. */
static const Seat *seat_of(const Member *member, const Arc *arc) {
  return arc->to % 2 == 0 && arc->to <= 2 * member->head->seats ? &member->seats[arc->to / 2 - 1] : NULL;
}

static bool is_excused(const Job *job, const Seat *seat) {
  for (int32_t i = 0; i < job->excused_count; i++)
    if (job->excused[i] == seat->rank) return true;
  return false;
}

static int add_nodes(Joiner *self, int32_t count) {
  const int64_t none = NO_TIME;
  while (count-- > 0) TRY(PUSH(self->times, none));
  return 0;
}

/* Also gives each node the time that it has without the other ranks. */
static int read_member(Joiner *self, const Member *member) {
  int32_t first = COUNT(self->times);
  TRY(PUSH(self->first_node, first));
  TRY(add_nodes(self, member->head->nodes));
  int64_t *times = self->times.at + first;
  times[0] = 0;
  EACH_ARC(arc, member) {
    const Seat *seat = seat_of(member, arc);
    times[arc->to] = most(times[arc->to], bounded(times[arc->from] + arc->lag));
    if (!seat) continue;
    for (Meeting empty = {NO_TIME, 0, 0}; COUNT(self->meetings) <= seat->meeting;) TRY(PUSH(self->meetings, empty));
    Meeting *meeting = &self->meetings.at[seat->meeting];
    double scale = seat->end > seat->ts ? (double)arc->lag / (double)(seat->end - seat->ts) : 0;
    meeting->last = most(meeting->last, bounded(seat->ts - seat->shift));
    meeting->scale = scale > meeting->scale ? scale : meeting->scale;
    meeting->awaited += !is_excused(self->job, seat);
  }
  return 0;
}

static int add_arc(Joiner *self, int64_t lag, int32_t from, int32_t to) {
  Arc arc = {bounded(lag), from, to};
  return PUSH(self->arcs, arc);
}

/* A rank that had ended well before the last one came did not wait for it, as a small send need not. */
static int join_member(Joiner *self, const Member *member, int32_t first, int32_t first_meeting) {
  EACH_ARC(arc, member) {
    const Seat *seat = seat_of(member, arc);
    Arc own = {arc->lag, first + arc->from, first + arc->to};
    if (seat) {
      const Meeting *meeting = &self->meetings.at[seat->meeting];
      int32_t node = first_meeting + (int32_t)seat->meeting;
      int64_t transfer = bounded(seat->end - seat->shift) - meeting->last;
      if (!meeting->awaited || !is_excused(self->job, seat)) TRY(add_arc(self, -seat->shift, own.from, node));
      if (seat->is_open && self->job->keeps_missing) TRY(add_arc(self, meeting->last, first, node));
      self->times.at[node] = most(self->times.at[node], bounded(self->times.at[own.from] - seat->shift));
      if (transfer >= (seat->ts - seat->end) / 4)
        own.from = node,
        own.lag = seat->shift + (transfer > 0 ? bounded_real((double)transfer * meeting->scale) : transfer);
    }
    TRY(add_arc(self, own.lag, own.from, own.to));
  }
  return 0;
}

static int sort_arcs(Joiner *self) {
  int32_t total = 0;
  TRY(SIZE(self->first_arc, COUNT(self->times) + 1));
  TRY(SIZE(self->sorted, COUNT(self->arcs)));
  EACH(Arc, arc, self->arcs) self->first_arc.at[arc->to]++;
  EACH(int32_t, first, self->first_arc) *first = total += *first;
  EACH(Arc, arc, self->arcs) self->sorted.at[--self->first_arc.at[arc->to]] = *arc;
  return 0;
}

/* Times each node after its sources, by a depth-first search. A wrong match can make a circle; the arc that closes it
 * then reads the time that its source has without the other ranks. */
static int settle(Joiner *self) {
  TRY(fill_none(&self->next_arc, COUNT(self->times)));
  const int32_t *first = self->first_arc.at;
  int32_t *next = self->next_arc.at;
  for (int32_t root = 0; root < COUNT(self->times); root++) {
    if (next[root] == NONE) TRY(PUSH(self->stack, root));
    while (COUNT(self->stack)) {
      int32_t node = self->stack.at[COUNT(self->stack) - 1];
      if (next[node] == NONE) next[node] = first[node];
      if (next[node] < first[node + 1]) {
        int32_t from = self->sorted.at[next[node]++].from;
        if (next[from] == NONE) TRY(PUSH(self->stack, from));
        continue;
      }
      int64_t latest = NO_TIME;
      for (const Arc *arc = self->sorted.at + first[node]; arc < self->sorted.at + first[node + 1]; arc++)
        latest = most(latest, bounded(self->times.at[arc->from] + arc->lag));
      if (latest != NO_TIME) self->times.at[node] = latest;
      self->stack.buffer.size -= sizeof node;
    }
  }
  return 0;
}

static int run(Joiner *self, const Job *job, Times *lengths) {
  for (int32_t i = 0; i < job->count; i++) TRY(read_member(self, &job->members[i]));
  int32_t first_meeting = COUNT(self->times);
  TRY(add_nodes(self, COUNT(self->meetings)));
  for (int32_t i = 0; i < job->count; i++)
    TRY(join_member(self, &job->members[i], self->first_node.at[i], first_meeting));
  TRY(sort_arcs(self));
  TRY(settle(self));
  for (int32_t i = 0; i < job->count; i++) {
    const OutlineHead *head = job->members[i].head;
    const int64_t *times = self->times.at + self->first_node.at[i], *bounds = times + bound_node(head->seats, 0);
    for (int32_t seat = 0; job->gives_ends && seat < head->seats; seat++)
      TRY(PUSH(*lengths, times[arrival_node(seat) + 1]));
    for (int32_t step = 0; !job->gives_ends && step < head->steps; step++) {
      int64_t length = bounds[2 * step + 1] - bounds[2 * step];
      TRY(PUSH(*lengths, length));
    }
  }
  return 0;
}

int job_run(const Job *job, Times *lengths) {
  Joiner self = {.job = job};
  int status = run(&self, job, lengths);
  Buffer *buffers[] = {&self.first_node.buffer, &self.times.buffer,     &self.meetings.buffer, &self.arcs.buffer,
                       &self.sorted.buffer,     &self.first_arc.buffer, &self.next_arc.buffer, &self.stack.buffer};
  for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) buffer_free(buffers[i]);
  return status;
}
