/* One trace's graph of dependencies. docs/methods/replay.md has its rules, and sql/graph/ its inputs and outputs.
 *
 * `graph_load` reads what happened: stages, calls and host spans, each in order of time. `graph_link` adds the steps,
 * and then the nodes and edges. A node is a moment: a point on a host thread, or the start or end of a stage. Its time
 * is the latest, over the edges into it, of the source's time plus the edge's lag. */
#ifndef TPEXT_GRAPH_H
#define TPEXT_GRAPH_H

#include "lists.h"

/* An event this soon after a stage ends may have waited for that stage. */
enum { PROMPT_NS = 20000 };
/* What stands in for a typical lag of which the trace has no example. */
enum { ASSUMED_LAUNCH_NS = 8000, ASSUMED_QUEUE_NS = 1500, ASSUMED_WAKE_UP_NS = 5000 };
/* How far up a stack of spans is followed. All of every stack would be quadratic in the depth. */
enum { MOST_FRAMES = 512 };

/* A text is a number, and 0 is NULL. These come first, so that rules can name them. */
#define WORDS(X)                                                                                                       \
  X(operator)                                                                                                          \
  X(cpu_operator) X(copy_operator) X(annotation) X(compile) X(python) X(profiler) X(compute) X(copy) X(host_to_device) \
      X(device_to_host) X(pageable) X(gpu_to_host) X(gpu_to_gpu) X(host_to_gpu) X(device_sync) X(work_done) X(map)     \
          X(mark) X(exact) X(bounded) X(one_sided) X(run) X(window) X(stated) X(guessed) X(graph) X(stage) X(launch)   \
              X(submit) X(wait) X(signal) X(span) X(gap) X(resize) X(hurry) X(fuse) X(scale_host) X(move_host)         \
                  X(drop_wait) X(merge_calls)
#define AS_WORD(word) W_##word,
typedef enum { NO_TEXT, WORDS(AS_WORD) } Word;
typedef int32_t Text;

/* All things of one kind that bear the same names. An edit of a site covers them all without a row for each. */
typedef struct {
  Text kind;                         /* stage, launch, submit, wait, signal, span or gap */
  Text name, role;                   /* a stage's kind stands for its role */
  Text call_name, op, api, location; /* for a stage, those of its launch */
  Text direction, host_memory;
  int32_t is_small_read, is_parent;
} Site;
enum { SITE_WIDTH = sizeof(Site) / sizeof(int32_t) };

typedef struct {
  int64_t id;
  int32_t process;
  int32_t lane;       /* the first of the threads that take turns with it, and so act as one */
  int32_t first_span; /* in `spans_by_thread` */
  bool drives_gpu;    /* or owns a phase */
} Thread;

typedef struct {
  int64_t id, ts, end;
  int32_t queue, site;
  int32_t launch, call; /* `call` handed it over: its submit, or else its launch */
  int32_t ahead;        /* what ended last on its queue, or within its parent, of all that began before it */
  int32_t parent;
  int16_t clock;
  bool fills_gpu, has_grid, is_collective, is_parent, is_linked, is_behind_unrecorded;
} Stage;

typedef struct {
  int64_t id, ts, end;
  int32_t thread, site, point, wait;
  int32_t stages; /* how many it launched */
  bool is_launch : 1, is_submit : 1, is_wait : 1, is_signal : 1, is_linked : 1;
  bool has_real_work : 1; /* it launched more than small read-backs */
  bool uploads : 1;       /* from pageable memory */
  bool is_batched : 1;    /* a submit that a later one could take in */
} Call;

/* A slice of the host. */
typedef struct {
  int64_t id, ts, end;
  int32_t thread, parent, site;
  uint16_t depth;
  uint8_t role; /* a `Word`, if it is one */
  bool is_phase : 1, is_mark : 1, is_call : 1;
} Span;

/* A row of `sync_edge`. */
typedef struct {
  int64_t via_id, stall;
  int32_t waiter, signal; /* each a call or a stage, by `direction` */
  int32_t next;           /* of the same waiter */
  int32_t edge;
  Text direction, primitive;
  bool is_binding, is_inferred;
} Sync;

typedef enum {
  HOST,
  WAIT,
  ORDER,
  WAKE_UP,
  FULL_QUEUE,
  STAGING,
  GUESSED_WAKE_UP,
  DEFERRED, /* into a point */
  GRAPH,
  LAUNCH,
  QUEUE,
  SIGNAL,
  HOST_SIGNAL,
  PART,
  GUESSED_SIGNAL,
  UNLAUNCHED,
  UNEXPLAINED,
  SHARING,
  BATCH, /* into a start */
  RUN,   /* into an end */
} EdgeKind;

/* One reason why a held point could go on. */
typedef struct {
  int32_t stage, next, deferred_edge;
  EdgeKind kind;
} Release;

/* A call that waits for the GPU, or a step's end that is taken to. */
typedef struct {
  int64_t own; /* what it takes with nothing to wait for */
  int64_t wake_up;
  int32_t call, point, last_sync, release;
  int32_t step; /* the run or step that cannot end before its work has */
  bool is_held, is_closing, is_midway, may_be_later;
} Wait;

typedef struct {
  int64_t ts, end;
  int32_t thread, opening, closing, wait;
  Text kind;
  bool is_stated, is_paced;
  int64_t busy, late; /* how long any GPU was busy in it; how long one stood idle with work handed over */
} Step;

typedef enum { RETURN, CLOSING, OPENING, START } PointKind; /* the order of points with one time */
typedef enum { NO_GAP, REST, SHORT_GAP, PAUSE, OWN_PAUSE } GapKind;

typedef struct {
  int32_t of; /* a call or a step */
  int32_t thread, step;
  int32_t earlier, other; /* the point before it on its thread, and in its process */
  float events;           /* recorded on its lane since its host edge began */
  uint8_t kind, gap;
  bool is_hand_over;
} Point;

typedef struct {
  int32_t point, named_span, main_span;
} Pause;

typedef struct {
  int64_t lag;
  int32_t edge;
} EdgeLag;

/* Where a thread's critical path leaves it. */
typedef struct {
  int64_t ts;
  int32_t thread, point, stage;
} Moment;

typedef struct {
  int64_t id, gpu;
} Queue;

typedef struct {
  int64_t id, slack; /* how much later its stages may have run */
  Text status;
} Clock;

enum { MOST_SCRATCH = 32, LOADED = 4 };

typedef struct {
  Pool texts;
  Keys sites;
  LIST(Thread) threads; /* the first stands for an unknown one */
  LIST(Queue) queues;
  LIST(Clock) clocks;
  LIST(Stage) stages;
  LIST(Call) calls;
  LIST(Span) spans;
  LIST(Sync) syncs;
  LIST(Wait) waits;
  LIST(Release) releases;
  LIST(Step) steps;
  LIST(Point) points;
  LIST(Pause) pauses;
  LIST(Moment) moments;
  Index thread_ids, stage_ids, call_ids, span_ids;
  Ints spans_by_thread; /* those that last, on threads that drive the GPU */
  Ints stages_by_end, last_sync_of_stage;
  Frame *costs;
  int32_t main_thread, gap_sites[OWN_PAUSE + 1];
  int64_t refresh, gap_in_submit;
  int64_t unrecorded_until; /* when work from before the trace let the first recorded stage go */
  bool has_submits, has_waits, is_exact, is_loose, is_linked, has_circle;

  /* Points are the first nodes, and then each stage has two. The edges into node n are `first_edge[n]` and on. */
  Times times;
  Ints first_edge, order; /* `order` lists each node after its sources */
  Ints edge_from;
  LIST(uint8_t) edge_kinds;          /* an `EdgeKind`, plus BINDS */
  Lags lags;                         /* NO_TIME for an edge that only an edit brings about */
  LIST(EdgeLag) dormant, other_lags; /* those edges' lags; the lags under the other reading of what is unknown */
  Times stated_costs;                /* by node, if the trace has any */
  Ints mark_of_stage;

  Buffer scratch[MOST_SCRATCH];
  int scratch_used, parts_loaded;
  char error[200];
} Graph;

enum { BINDS = 0x80 };

/* A list that lasts until `drop_scratch`, so that an early return leaks nothing. */
#define SCRATCH(type, name) type *name = (void *)&graph->scratch[graph->scratch_used++]
/* Frees all such lists, and passes `status` on. */
int drop_scratch(Graph *graph, int status);

static inline const Site *site_at(const Graph *graph, int32_t site) {
  return (const Site *)(const void *)graph->sites.keys.at + site;
}
static inline int32_t text_count(const Graph *graph) { return (int32_t)graph->texts.count + 1; }
static inline int32_t lane_of(const Graph *graph, int32_t thread) { return graph->threads.at[thread].lane; }
static inline int32_t start_of(const Graph *graph, int32_t stage) { return COUNT(graph->points) + 2 * stage; }
static inline int32_t end_of(const Graph *graph, int32_t stage) { return start_of(graph, stage) + 1; }
/* NONE for a point. */
static inline int32_t stage_of(const Graph *graph, int32_t node) {
  return node < COUNT(graph->points) ? NONE : (node - COUNT(graph->points)) / 2;
}
static inline EdgeKind kind_of(const Graph *graph, int32_t edge) { return graph->edge_kinds.at[edge] & (BINDS - 1); }
static inline bool is_operator(int role) {
  return role == W_operator || role == W_cpu_operator || role == W_copy_operator;
}
static inline bool is_call_point(const Point *point) { return point->kind == START || point->kind == RETURN; }
static inline bool is_on_lane(const Graph *graph, const Span *span) {
  return span->end > span->ts && span->thread != NONE && graph->threads.at[span->thread].drives_gpu;
}
/* A compile on any other thread counts for the main one. */
static inline int32_t lane_of_span(const Graph *graph, const Span *span) {
  return lane_of(graph, is_on_lane(graph, span) ? span->thread : graph->main_thread);
}
/* When its launch began, or else itself. */
static inline int64_t asked_at(const Graph *graph, const Stage *stage) {
  return stage->launch == NONE ? stage->ts : graph->calls.at[stage->launch].ts;
}
/* When the host had handed it over, which is no later than its start; NO_TIME if it has no launch before that. */
static inline int64_t handed_at(const Graph *graph, const Stage *stage) {
  if (stage->launch == NONE || stage->ts < asked_at(graph, stage)) return NO_TIME;
  return least(most(graph->calls.at[stage->call].end, asked_at(graph, stage)), stage->ts);
}
static inline int64_t free_at(const Graph *graph, const Stage *stage) {
  return stage->ahead == NONE ? NO_TIME : graph->stages.at[stage->ahead].end;
}

#define EACH_EDGE(edge, node) \
  for (int32_t edge = graph->first_edge.at[node]; edge < graph->first_edge.at[(node) + 1]; edge++)

static inline int32_t edge_into(const Graph *graph, int32_t node, EdgeKind kind) {
  EACH_EDGE(edge, node)
    if (kind_of(graph, edge) == kind) return edge;
  return NONE;
}

/* texts.c */
typedef struct {
  const Column *column;
  Ints *known;
} TextColumn;

int start_texts(Graph *graph);
int text_of(Graph *graph, const char *bytes, Text *text);
int text_column(Graph *graph, const Frame *frame, const char *name, TextColumn *column);
static inline Text text_at(const TextColumn *texts, int64_t row) {
  return column_has(texts->column, row) ? texts->known->at[column_int(texts->column, row)] : NO_TEXT;
}
static inline int64_t cell_at(const Column *column, int64_t row) {
  return column_has(column, row) ? column_int(column, row) : NO_TIME;
}
/* `names` are parted by spaces, and a text column's ends in an apostrophe. */
int start_table(Frame *table, const char *names);
int put_cells(const Graph *graph, Frame *table, const int64_t *cells);
#define PUT_ROW(table, ...) put_cells(graph, table, (const int64_t[]){__VA_ARGS__})

/* load.c */
#define INPUTS(X)                                                                                                 \
  X(thread)                                                                                                       \
  X(track) X(queue) X(clock) X(stage) X(part) X(copy) X(grid) X(collective) X(slice) X(role) X(phase) X(location) \
      X(launch) X(owner) X(submit) X(link) X(sync) X(cost)
#define AS_FIELD(name) Frame *name;
typedef struct {
  INPUTS(AS_FIELD)
} Inputs;

/* Loading has four parts, so that the inputs of one can be made while another runs: the stages, the launches, the spans
 * and the waits. `inputs` has those that the part needs. */
int graph_load(Graph *graph, const Inputs *inputs);
void graph_free(Graph *graph);
int number_site(Graph *graph, Site site, int32_t *number);
/* The stage that ended last, by `ts`, or NONE. */
int last_ended(Graph *graph, int64_t ts, int32_t *stage);
/* The span that began last on a thread, by `ts`, as its place in `spans_by_thread`; else NONE. */
int32_t last_begun_on(const Graph *graph, int32_t thread, int64_t ts);
/* The innermost span that is open at `ts`, from one that began by then, or NONE. */
int32_t open_at(const Graph *graph, int32_t span, int64_t ts);

/* guess.c */
int guess_steps(Graph *graph, Frame *table);

/* link.c, and the parts of linking in their order */
int graph_link(Graph *graph, const Frame *steps);
int32_t step_at(const Graph *graph, int64_t ts);
int find_releases(Graph *graph);
int place_points(Graph *graph);
int time_waits(Graph *graph);
int find_turns(Graph *graph);
int link_host(Graph *graph);
int link_gpu(Graph *graph);
int assign_marks(Graph *graph);
int find_pauses(Graph *graph);
/* Fills `bounds` with when each step begins and ends, if the nodes have these times. */
int settle_steps(const Graph *graph, const int64_t *times, Times *bounds);
/* A frame is no shorter than a refresh, unless it was. */
int64_t step_length(const Graph *graph, int32_t step, const int64_t *bounds);
/* The point at which the host's gap before this one began. */
int32_t gap_start(const Graph *graph, int32_t node);

/* The edges into one node, until `close_node` sets their lags. `other` is the typical lag under the other reading of
 * what the trace leaves open, or NO_TIME if there is no such edge then. */
typedef struct {
  int64_t typical, other;
} NewEdge;
typedef LIST(NewEdge) NewEdges;

int add_edge(Graph *graph, NewEdges *edges, EdgeKind kind, int32_t from, int64_t typical, int64_t other);
int close_node(Graph *graph, NewEdges *edges);
#define ADD_EDGE(kind, from, typical) add_edge(graph, edges, kind, from, typical, typical)

/* tables.c */
int graph_table(Graph *graph, const char *name, Frame *table);
int64_t id_of_node(const Graph *graph, int32_t node);

/* path.c */
int graph_path(Graph *graph, const Frame *ends, Frame *links);
int graph_chain(Graph *graph, const Frame *asked, Frame *links);

#endif
