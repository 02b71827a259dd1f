/* Reduces a graph to its outline, in one pass. Each node's time is held as the latest of a few nodes of the outline,
 * each plus a lag. Where those would become too many, the outline gets a node that stands for them. */
#include "job.h"

enum { MOST_TERMS = 8 };

/* `count` arcs of `terms`, of which only the source and the lag count. Many nodes share one. */
typedef struct {
  int32_t first, count, stand_in;
} Set;

/* A time: `lag` after the latest of a set. */
typedef struct {
  int64_t lag;
  int32_t set;
} Reach;

typedef struct {
  Buffer *outline;
  OutlineHead head;
  Run run;
  LIST(Arc) terms;
  LIST(Set) sets;
  LIST(Reach) reaches;
  LIST(Reach) bounds;
  Ints seat_of_stage;
} Outliner;

static int add_set(Outliner *self, const Arc *terms, int32_t count, Reach *reach) {
  Set set = {COUNT(self->terms), count, NONE};
  *reach = (Reach){0, COUNT(self->sets)};
  for (int32_t i = 0; i < count; i++) TRY(PUSH(self->terms, terms[i]));
  return PUSH(self->sets, set);
}

static int add_arc(Outliner *self, Arc arc) {
  self->head.arcs++;
  return push(self->outline, &arc, sizeof arc);
}

static Set set_of(const Outliner *self, Reach *reach) {
  if (self->sets.at[reach->set].stand_in != NONE) reach->set = self->sets.at[reach->set].stand_in;
  return self->sets.at[reach->set];
}

static int lead_to(Outliner *self, Reach reach, int32_t node) {
  Set set = set_of(self, &reach);
  for (const Arc *term = self->terms.at + set.first; set.count--; term++)
    TRY(add_arc(self, (Arc){bounded(term->lag + reach.lag), term->from, node}));
  return 0;
}

static int shorten(Outliner *self, Reach reach) {
  if (set_of(self, &reach).count == 1) return 0;
  Arc term = {.from = self->head.nodes++};
  Reach stand_in;
  TRY(lead_to(self, (Reach){0, reach.set}, term.from));
  TRY(add_set(self, &term, 1, &stand_in));
  self->sets.at[reach.set].stand_in = stand_in.set;
  return 0;
}

/* Makes `own` the later of itself and of `lag` after `other`. */
static int follow(Outliner *self, Reach *own, Reach other, int64_t lag) {
  other.lag = bounded(other.lag + lag);
  if (own->set == NONE) return *own = other, 0;
  Set mine = set_of(self, own), theirs = set_of(self, &other);
  if (own->set == other.set) return own->lag = most(own->lag, other.lag), 0;
  Arc terms[2 * MOST_TERMS];
  int32_t count = mine.count, taken = 0;
  for (int32_t i = 0; i < count; i++)
    terms[i] = self->terms.at[mine.first + i], terms[i].lag = bounded(terms[i].lag + own->lag);
  for (int32_t i = 0; i < theirs.count; i++) {
    Arc term = self->terms.at[theirs.first + i];
    int32_t at = 0;
    term.lag = bounded(term.lag + other.lag);
    while (at < count && terms[at].from != term.from) at++;
    if (at == count || terms[at].lag < term.lag) terms[at] = term, taken++, count += at == count;
  }
  if (!taken) return 0;
  if (taken == count) return *own = other, 0;
  if (count <= MOST_TERMS) return add_set(self, terms, count, own);
  TRY(shorten(self, *own));
  TRY(shorten(self, other));
  return follow(self, own, other, 0);
}

/* What follows a seat's end starts anew from that, as the other ranks decide when it is. */
static int visit(Outliner *self, const Graph *graph, int32_t node) {
  int32_t stage = stage_of(graph, node), seat = stage == NONE ? NONE : self->seat_of_stage.at[stage];
  Reach reach = {0, NONE};
  if (seat != NONE && node == end_of(graph, stage)) {
    Arc run = {lag_at(&self->run.lags, graph->first_edge.at[node]), arrival_node(seat), arrival_node(seat) + 1};
    TRY(lead_to(self, self->reaches.at[node - 1], run.from));
    TRY(add_arc(self, run));
    return add_set(self, &(Arc){.from = run.to}, 1, &self->reaches.at[node]);
  }
  EACH_EDGE(edge, node) {
    int64_t lag = lag_at(&self->run.lags, edge);
    if (lag != NO_TIME) TRY(follow(self, &reach, self->reaches.at[graph->edge_from.at[edge]], lag));
  }
  if (reach.set != NONE) self->reaches.at[node] = reach;
  return 0;
}

/* As `settle_steps`. */
static int bound_steps(Outliner *self, const Graph *graph) {
  const Reach *reaches = self->reaches.at;
  EACH(Step, step, graph->steps) {
    TRY(PUSH(self->bounds, reaches[step->opening]));
    TRY(PUSH(self->bounds, reaches[step->closing]));
  }
  for (int32_t i = 0; i < COUNT(graph->stages); i++)
    if (graph->mark_of_stage.at[i] != NONE)
      TRY(follow(self, &self->bounds.at[graph->mark_of_stage.at[i]], reaches[end_of(graph, i)], 0));
  for (int32_t mark = 0; mark < COUNT(self->bounds); mark++) {
    int32_t node = bound_node(self->head.seats, mark);
    TRY(lead_to(self, self->bounds.at[mark], node));
    if (mark) TRY(add_arc(self, (Arc){0, node - 1, node}));
    else if (graph->unrecorded_until != NO_TIME) TRY(add_arc(self, (Arc){graph->unrecorded_until, 0, node}));
  }
  return 0;
}

static int reduce(Outliner *self, const Graph *graph, const Scenario *scenario, const Seat *seats) {
  Reach zero;
  TRY(start_run(graph, scenario, &self->run));
  TRY(buffer_append(self->outline, &self->head, sizeof self->head));
  TRY(fill_none(&self->seat_of_stage, COUNT(graph->stages)));
  for (int32_t i = 0; i < self->head.seats; i++) {
    int32_t stage = find_id(&graph->stage_ids, seats[i].stage);
    if (stage != NONE && !graph->stages.at[stage].is_parent) self->seat_of_stage.at[stage] = i;
  }
  TRY(add_set(self, &(Arc){0}, 1, &zero));
  TRY(SIZE(self->reaches, COUNT(graph->times)));
  for (int32_t node = 0; node < COUNT(graph->times); node++)
    self->reaches.at[node] = (Reach){graph->times.at[node], zero.set};
  for (int32_t place = 0, next = 0; place < COUNT(graph->order); place++) {
    TRY(visit(self, graph, graph->order.at[place]));
    for (; next < COUNT(self->run.extra_edges) && self->run.extra_edges.at[next].place == place; next++) {
      const ExtraEdge *edge = &self->run.extra_edges.at[next];
      TRY(follow(self, &self->reaches.at[edge->to], self->reaches.at[edge->from], edge->lag));
    }
  }
  TRY(bound_steps(self, graph));
  memcpy(self->outline->data, &self->head, sizeof self->head);
  return 0;
}

int graph_outline(const Graph *graph, const Scenario *scenario, const Seat *seats, int32_t count, Buffer *outline) {
  Outliner self = {.outline = outline,
                   .head = {count, COUNT(graph->steps), bound_node(count, 2 * COUNT(graph->steps)), 0}};
  int status = reduce(&self, graph, scenario, seats);
  Buffer *buffers[] = {&self.terms.buffer, &self.sets.buffer, &self.reaches.buffer, &self.bounds.buffer,
                       &self.seat_of_stage.buffer};
  for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) buffer_free(buffers[i]);
  return finish_run(&self.run, status);
}
