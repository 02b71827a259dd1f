/* The rows of one fix, turned into changes of the graph's lags. */
#ifndef TPEXT_EDIT_H
#define TPEXT_EDIT_H

#include "graph.h"

/* A replay applies all changes of one kind before the next, so the order of fixes does not matter: scales multiply, the
 * least cap holds, and removal wins. ADD_TRACED applies only while the profiler's cost is kept. */
typedef enum { WAKE, SCALE, CAP, ADD, ADD_TRACED, DROP, CHANGE_KINDS } ChangeKind;

typedef struct {
  int32_t edge, value; /* `value` indexes `values` */
} Change;

/* An edge that the graph does not have. */
typedef struct {
  int64_t lag;
  int32_t from, to, place; /* `place` is that of `to` in the graph's order */
} ExtraEdge;

typedef struct {
  LIST(Change) changes[CHANGE_KINDS];
  Reals values;
  LIST(ExtraEdge) extra_edges;
} Edit;

/* What limits a fix. Only `named` and `target` may be NULL. */
typedef struct {
  const Frame *windows; /* ts, end_ts */
  const Frame *steps;   /* the `number` of each that counts */
  const Frame *named;   /* the `site_id` of each that the user's target names */
  const char *target;   /* only the rows that have it */
  int64_t gpu;          /* only its stages, and the threads that launch on no other; NO_TIME for all */
} Limits;

/* `summary` gets a row about all that the fix changes, and `targets` one for each target. EDOM is a wrong row, which
 * `graph->error` explains. */
int graph_edit(Graph *graph, const Frame *rows, const Limits *limits, Edit *edit, Frame *summary, Frame *targets);
void edit_free(Edit *edit);

typedef struct {
  const Edit **edits;
  size_t count;
  int64_t cost; /* the profiler's for each event; NO_TIME also keeps the cost that the trace states */
  bool is_other;
} Scenario;

typedef struct {
  Lags lags;
  Times times, bounds;
  Times kept; /* if not empty, the times of nodes with no edge left, instead of those in the trace */
  LIST(ExtraEdge) extra_edges; /* by their places */
} Run;

/* Sets a run's lags and extra edges. */
int start_run(const Graph *graph, const Scenario *scenario, Run *run);
/* Frees it, and passes `status` on. */
int finish_run(Run *run, int status);

/* Each of these only reads the graph, so several may run at once. */
int graph_run(const Graph *graph, const Scenario *scenarios, size_t count, Frame *bounds);
int graph_move(const Graph *graph, const Scenario *scenario, Frame *moved);

typedef struct {
  const int64_t *at;
  size_t count;
} Numbers;

/* What to draw of one step. */
typedef struct {
  int32_t step;
  Numbers stages;  /* ids */
  Numbers moments; /* times of the main lane in the trace */
  Numbers ends;    /* pairs of a stage's id and its end, where a job's other ranks decide that */
} Sketch;

/* Appends the step's length; and, counted from when it began, each stage's start and end, and then each moment. */
int graph_sketch(const Graph *graph, const Scenario *scenario, const Sketch *sketch, Times *times);

/* What follows is shared by choose.c and edit.c. */

typedef enum { STAGES, CALLS, SPANS, GAPS, SYNCS } Domain;

typedef struct {
  double scale;
  int64_t max_dur, cost, stage_cost, group, subject_id, other_id;
  Text edit, target;
  Domain domain;
  int32_t index, site; /* one of the two is NONE */
  bool is_named;
} Row;

/* What an edit is about, as a finding would point to it. */
typedef struct {
  int64_t id, ts, end, asked;
  int32_t lane, site;
} Subject;

typedef struct {
  Graph *graph;
  Edit *edit;
  LIST(Row) rows;
  Cover windows, named_spans, holders;
  Ints is_named_site, is_counted_step, row_of_site, row_of_call;
  Ints chosen; /* for each thing of the domain at hand, its row or NONE */
  Reals of_target, of_location;
  int64_t gpu;
  Times gpu_of_lane; /* NO_TIME unless it launches on just one */
  bool has_target;
  /* About the edit that the finding counts, in the steps that count. */
  Text counted_edit;
  int32_t step;
  int64_t changed, count;
  double dur;
  Subject example;
} Editor;

int read_rows(Editor *editor, const Frame *rows, const Limits *limits);
/* Fills `chosen`. `*is_any` is false, and `chosen` is not to be read, if no row has that edit for that domain. */
int choose(Editor *editor, Text edit, Domain domain, bool *is_any);
Subject subject_of(const Graph *graph, Domain domain, int32_t index);
void count_subject(Editor *editor, const Row *row, Subject subject);

#endif
