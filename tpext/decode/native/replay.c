/* Runs a graph of dependencies again, under edits of its edges: one linear pass for each scenario. */
#include <errno.h>
#include <string.h>

#include "order.h"
#include "routines.h"

enum { NONE = -1, KEPT_SHARE = 5, NEAR_IDS_PER_EDGE = 16 };
#define NO_LAG INT64_MIN

typedef struct {
  int32_t from, to, row;
  int32_t next; /* the next edge into the same node, until `lay_out` puts those side by side */
  int32_t edit; /* its latest row in `edits`, which links to the others of that scenario */
  bool is_dormant;
  int64_t lag[2]; /* by `typical` and by `other_typical` */
  int64_t events;
} Edge;

typedef struct {
  int64_t was;
  int32_t first, last; /* the edges into it */
  int32_t pending;     /* the next of those that the search will follow */
  int32_t place;       /* in the order of `sort_nodes` */
  bool is_seen;
} Node;

typedef struct {
  int32_t edge, next_of_scenario, next_of_edge;
} Edit;

/* Numbers distinct ids from 0. Small ones, which is nearly all, index an array. */
typedef struct {
  Buffer near, far_codes; /* int32_t: a number plus one */
  Pool far;
  uint64_t most_near;
  int32_t count;
} Numbering;

typedef struct {
  const Frame *edits, *edges, *marks;
  Numbering node_ids, edge_ids, scenario_ids;
  Pool mark_ids;
  Buffer node_list, edge_list, edit_list;
  Buffer edge_of_id, first_edit, order, stack, mark_links; /* int32_t */
  Buffer old_times, new_times, mark_times;                 /* int64_t; the first two by a node's `place` */
  Node *node;
  Edge *edge;
  Edit *edit;
  const Column *own_cost, *scale, *most, *added;
} Replay;

static inline int64_t bounded(int64_t ns) {
  return ns > LARGEST_TIME ? LARGEST_TIME : ns < -LARGEST_TIME ? -LARGEST_TIME : ns;
}

static inline int64_t bounded_real(double ns) {
  return ns > (double)LARGEST_TIME ? LARGEST_TIME : ns < -(double)LARGEST_TIME ? -LARGEST_TIME : (int64_t)ns;
}

static inline int code_of(Numbering *ids, const Column *column, int64_t row, int32_t *code) {
  int64_t key = column_int(column, row), place = key;
  Buffer *codes = (uint64_t)key < ids->most_near ? &ids->near : &ids->far_codes;
  if (codes != &ids->near) TRY(pool_intern(&ids->far, &key, sizeof key, &place));
  if ((size_t)place >= BUFFER_COUNT(*codes, int32_t)) TRY(buffer_resize(codes, ((size_t)place + 256) * sizeof(int32_t)));
  int32_t *slot = BUFFER_ITEMS(*codes, int32_t) + place;
  if (!*slot && ids->count == INT32_MAX) return EOVERFLOW;
  if (!*slot) *slot = ++ids->count;
  *code = *slot - 1;
  return 0;
}

static void numbering_free(Numbering *ids) {
  buffer_free(&ids->near);
  buffer_free(&ids->far_codes);
  pool_free(&ids->far);
}

static int node_at(Replay *replay, const Column *id, const Column *ts, int64_t row, int32_t *node) {
  TRY(code_of(&replay->node_ids, id, row, node));
  if ((size_t)*node < BUFFER_COUNT(replay->node_list, Node)) return 0;
  Node fresh = {.was = bounded(column_int(ts, row)), .first = NONE};
  return buffer_append(&replay->node_list, &fresh, sizeof fresh);
}

/* The rows come in order of `id`, so that ties break alike however the frame is ordered. */
static int read_edges(void *context, const uint32_t *rows, size_t count) {
  Replay *replay = context;
  const Frame *frame = replay->edges;
  const Column *id = frame_find(frame, "id"), *is_dormant = frame_find(frame, "is_dormant");
  const Column *from = frame_find(frame, "from_node"), *from_ts = frame_find(frame, "from_ts");
  const Column *to = frame_find(frame, "to_node"), *to_ts = frame_find(frame, "to_ts");
  const Column *typical[2] = {frame_find(frame, "typical"), frame_find(frame, "other_typical")};
  for (size_t i = 0; i < count; i++) {
    int32_t index = (int32_t)BUFFER_COUNT(replay->edge_list, Edge), row = (int32_t)rows[i], code;
    Edge edge = {.row = row, .next = NONE, .edit = NONE, .is_dormant = column_int(is_dormant, row) != 0};
    TRY(node_at(replay, from, from_ts, row, &edge.from));
    TRY(node_at(replay, to, to_ts, row, &edge.to));
    for (int side = 0; side < 2; side++)
      edge.lag[side] = column_has(typical[side], row) ? bounded(column_int(typical[side], row)) : NO_LAG;
    TRY(buffer_append(&replay->edge_list, &edge, sizeof edge));
    TRY(code_of(&replay->edge_ids, id, row, &code));
    if ((size_t)code == BUFFER_COUNT(replay->edge_of_id, int32_t))
      TRY(buffer_append(&replay->edge_of_id, &index, sizeof index));
    Node *node = BUFFER_ITEMS(replay->node_list, Node) + edge.to;
    if (node->first == NONE) node->first = index;
    else BUFFER_ITEMS(replay->edge_list, Edge)[node->last].next = index;
    node->last = index;
  }
  return 0;
}

static void set_lags(Replay *replay, const Node *node, int side) {
  Edge *binding = NULL;
  int64_t nearest = 0;
  for (int32_t at = node->first; at != NONE; at = replay->edge[at].next) {
    Edge *edge = &replay->edge[at];
    if (edge->is_dormant || edge->lag[side] == NO_LAG) continue;
    int64_t slack = bounded(node->was - replay->node[edge->from].was);
    if (slack < edge->lag[side]) edge->lag[side] = slack;
    if (!binding || slack - edge->lag[side] < nearest) binding = edge, nearest = slack - edge->lag[side];
  }
  if (binding) binding->lag[side] += nearest;
}

/* Lists each node after its sources, by a depth-first search. */
static int sort_nodes(Replay *replay, int32_t count) {
  TRY(buffer_resize(&replay->order, (size_t)count * sizeof(int32_t)));
  TRY(buffer_resize(&replay->stack, (size_t)count * sizeof(int32_t)));
  int32_t *order = BUFFER_ITEMS(replay->order, int32_t), *stack = BUFFER_ITEMS(replay->stack, int32_t);
  for (int32_t root = 0, depth = 0, placed = 0; root < count; root++)
    for (int32_t visit = root; depth || visit == root;) {
      if (visit != NONE && !replay->node[visit].is_seen) {
        replay->node[visit].is_seen = true;
        replay->node[visit].pending = replay->node[visit].first;
        stack[depth++] = visit;
      }
      visit = NONE;
      if (!depth) break;
      Node *top = &replay->node[stack[depth - 1]];
      if (top->pending == NONE) {
        top->place = placed;
        order[placed++] = stack[--depth];
      } else {
        visit = replay->edge[top->pending].from;
        top->pending = replay->edge[top->pending].next;
      }
    }
  return 0;
}

/* Puts the edges in the order of their nodes, and makes their ends places. A pass then reads memory from start to end,
 * which is several times quicker than following links. */
static int lay_out(Replay *replay, int32_t count) {
  Buffer laid = {0};
  TRY(buffer_resize(&replay->old_times, (size_t)count * sizeof(int64_t)));
  TRY(buffer_resize(&replay->new_times, replay->old_times.size));
  TRY(buffer_extend(&laid, replay->edge_list.size));
  Edge *edge = BUFFER_ITEMS(laid, Edge);
  for (int32_t place = 0, index = 0; place < count; place++) {
    const Node *node = &replay->node[BUFFER_ITEMS(replay->order, int32_t)[place]];
    BUFFER_ITEMS(replay->old_times, int64_t)[place] = node->was;
    for (int32_t at = node->first; at != NONE; at = edge[index++].next) {
      edge[index] = replay->edge[at];
      edge[index].from = replay->node[edge[index].from].place;
      edge[index].to = place;
      replay->edge[at].next = index;
    }
  }
  int32_t *edge_of_id = BUFFER_ITEMS(replay->edge_of_id, int32_t);
  for (size_t i = 0; i < BUFFER_COUNT(replay->edge_of_id, int32_t); i++) edge_of_id[i] = replay->edge[edge_of_id[i]].next;
  buffer_free(&replay->edge_list);
  replay->edge_list = laid;
  replay->edge = edge;
  return 0;
}

/* Links the edits of each scenario into a list. */
static int read_edits(Replay *replay) {
  const Frame *frame = replay->edits;
  const Column *scenario = frame_find(frame, "scenario"), *edge = frame_find(frame, "edge");
  const Column *events = frame_find(frame, "events");
  size_t known = BUFFER_COUNT(replay->edge_of_id, int32_t);
  TRY(buffer_resize(&replay->edit_list, (size_t)frame->rows * sizeof(Edit)));
  replay->edit = BUFFER_ITEMS(replay->edit_list, Edit);
  for (int32_t row = 0, code; row < frame->rows; row++) {
    if (!column_has(edge, row)) continue;
    TRY(code_of(&replay->edge_ids, edge, row, &code));
    if ((size_t)code >= known) continue;
    replay->edit[row] = (Edit){.edge = BUFFER_ITEMS(replay->edge_of_id, int32_t)[code]};
    if (!column_has(scenario, row)) {
      replay->edge[replay->edit[row].edge].events = column_int(events, row);
      continue;
    }
    TRY(code_of(&replay->scenario_ids, scenario, row, &code));
    TRY(buffer_resize(&replay->first_edit, (size_t)replay->scenario_ids.count * sizeof(int32_t)));
    int32_t *first = BUFFER_ITEMS(replay->first_edit, int32_t) + code; /* a row plus one, as is the next */
    replay->edit[row].next_of_scenario = *first;
    *first = row + 1;
  }
  return 0;
}

static int64_t edited_lag(const Replay *replay, const Edge *edge, int side, const double *cost) {
  int64_t lag = edge->lag[side], most = LARGEST_TIME, added = 0;
  if (lag == NO_LAG || (edge->is_dormant && edge->edit == NONE)) return NO_LAG;
  if (cost && lag > 0) {
    int64_t taken = bounded_real((double)column_int(replay->own_cost, edge->row) + *cost * (double)edge->events);
    int64_t left = taken > 0 ? lag - taken : lag;
    lag = left > lag / KEPT_SHARE ? left : lag / KEPT_SHARE;
  }
  double scale = 1;
  for (int32_t row = edge->edit; row != NONE; row = replay->edit[row].next_of_edge) {
    if (!column_has(replay->scale, row)) return NO_LAG;
    scale *= column_number(replay->scale, row);
    if (column_has(replay->most, row) && column_int(replay->most, row) < most)
      most = bounded(column_int(replay->most, row));
    added = bounded(added + bounded(column_int(replay->added, row)));
  }
  if (lag && (scale < 1 || scale > 1)) lag = bounded_real((double)lag * scale);
  return bounded((lag < most ? lag : most) + added);
}

static void run_scenario(Replay *replay, int32_t first_edit, int side, const double *cost) {
  size_t edges = BUFFER_COUNT(replay->edge_list, Edge);
  if (!edges) return;
  for (int32_t row = first_edit - 1; row != NONE; row = replay->edit[row].next_of_scenario - 1) {
    Edge *edge = &replay->edge[replay->edit[row].edge];
    replay->edit[row].next_of_edge = edge->edit;
    edge->edit = row;
  }
  int64_t *now = memcpy(replay->new_times.data, replay->old_times.data, replay->old_times.size), latest = NO_LAG;
  for (size_t i = 0; i < edges; i++) {
    Edge *edge = &replay->edge[i];
    int64_t lag = edited_lag(replay, edge, side, cost);
    int64_t arrival = lag == NO_LAG ? NO_LAG : bounded(now[edge->from] + lag);
    if (arrival > latest) latest = arrival;
    edge->edit = NONE;
    if (i + 1 < edges && edge[1].to == edge->to) continue;
    if (latest != NO_LAG) now[edge->to] = latest;
    latest = NO_LAG;
  }
}

/* Pairs of a node's place and the number of its mark. */
static int read_marks(Replay *replay) {
  const Column *mark = frame_find(replay->marks, "mark"), *node = frame_find(replay->marks, "node");
  for (int64_t row = 0; row < replay->marks->rows; row++) {
    int32_t link[2];
    if (!column_has(node, row)) continue;
    TRY(code_of(&replay->node_ids, node, row, &link[0]));
    if ((size_t)link[0] >= BUFFER_COUNT(replay->node_list, Node)) continue;
    int64_t key = column_int(mark, row), code;
    TRY(pool_intern(&replay->mark_ids, &key, sizeof key, &code));
    link[0] = replay->node[link[0]].place;
    link[1] = (int32_t)code;
    TRY(buffer_append(&replay->mark_links, link, sizeof link));
  }
  return buffer_resize(&replay->mark_times, (size_t)replay->mark_ids.count * sizeof(int64_t));
}

static int write_marks(Replay *replay, int64_t scenario, Frame *result) {
  int64_t *times = BUFFER_ITEMS(replay->mark_times, int64_t);
  const int64_t *now = BUFFER_ITEMS(replay->new_times, int64_t);
  const int32_t *links = BUFFER_ITEMS(replay->mark_links, int32_t);
  for (int64_t code = 0; code < replay->mark_ids.count; code++) times[code] = -LARGEST_TIME;
  for (size_t i = 0; i < BUFFER_COUNT(replay->mark_links, int32_t); i += 2)
    if (now[links[i]] > times[links[i + 1]]) times[links[i + 1]] = now[links[i]];
  for (int64_t code = 0, row; code < replay->mark_ids.count; code++) {
    size_t size;
    int64_t cells[3] = {scenario, 0, times[code]};
    memcpy(&cells[1], pool_get(&replay->mark_ids, code, &size), sizeof(int64_t));
    TRY(frame_add_row(result, &row));
    for (size_t i = 0; i < 3; i++) TRY(column_set_int(frame_column(result, i), row, cells[i]));
  }
  return 0;
}

static int run_all(Replay *replay, Frame *result) {
  Column *column;
  TRY(frame_add_column(result, "scenario", COLUMN_INT, &column));
  TRY(frame_add_column(result, "mark", COLUMN_INT, &column));
  TRY(frame_add_column(result, "ts", COLUMN_INT, &column));
  TRY(visit_tracks(replay->edges, "id", read_edges, replay));
  replay->node = BUFFER_ITEMS(replay->node_list, Node);
  replay->edge = BUFFER_ITEMS(replay->edge_list, Edge);
  int32_t nodes = (int32_t)BUFFER_COUNT(replay->node_list, Node);
  for (int32_t i = 0; i < nodes; i++)
    for (int side = 0; side < 2; side++) set_lags(replay, &replay->node[i], side);
  TRY(sort_nodes(replay, nodes));
  TRY(lay_out(replay, nodes));
  TRY(read_edits(replay));
  TRY(read_marks(replay));

  const Frame *edits = replay->edits;
  const Column *scenario = frame_find(edits, "scenario"), *edge = frame_find(edits, "edge");
  const Column *cost = frame_find(edits, "cost"), *is_other = frame_find(edits, "is_other");
  for (int32_t row = 0, code; row < edits->rows; row++) {
    if (!column_has(scenario, row) || column_has(edge, row)) continue;
    TRY(code_of(&replay->scenario_ids, scenario, row, &code));
    bool is_edited = (size_t)code < BUFFER_COUNT(replay->first_edit, int32_t);
    double each = (double)column_int(cost, row);
    run_scenario(replay, is_edited ? BUFFER_ITEMS(replay->first_edit, int32_t)[code] : 0,
                 column_int(is_other, row) != 0, column_has(cost, row) ? &each : NULL);
    TRY(write_marks(replay, column_int(scenario, row), result));
  }
  return frame_finish(result);
}

int replay(const Frame *edits, const Frame *edges, const Frame *marks, Frame *result) {
  Replay state = {
      .edits = edits,
      .edges = edges,
      .marks = marks,
      .own_cost = frame_find(edges, "cost"),
      .scale = frame_find(edits, "scale"),
      .most = frame_find(edits, "most"),
      .added = frame_find(edits, "added"),
  };
  Numbering *numberings[] = {&state.node_ids, &state.edge_ids, &state.scenario_ids};
  for (size_t i = 0; i < 3; i++) numberings[i]->most_near = NEAR_IDS_PER_EDGE * (uint64_t)edges->rows;
  int status = run_all(&state, result);
  Buffer *buffers[] = {&state.node_list, &state.edge_list, &state.edit_list,  &state.edge_of_id,
                       &state.first_edit, &state.order,    &state.stack,      &state.mark_links,
                       &state.old_times, &state.new_times, &state.mark_times};
  for (size_t i = 0; i < 3; i++) numbering_free(numberings[i]);
  pool_free(&state.mark_ids);
  for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++) buffer_free(buffers[i]);
  return status;
}
