/* Begin, end and complete events to slices with a duration, depth and parent. */
#include "routines.h"
#include "order.h"

enum { BEGIN, END, COMPLETE, MARK_TOP, MARK_NEXT };
enum { FAULT_OVERLAP = 1, FAULT_UNMATCHED, FAULT_CUT, FAULT_NEGATIVE };
/* How far an end looks down the stack, and how many spill lanes a slice tries. They keep it linear. */
enum { MATCH_DEPTH = 512, LANES_TRIED = 64 };

#define OPEN INT64_MAX

typedef struct {
  int64_t row, end;
  int64_t first_end; /* the earliest end of this slice and those below it */
  int64_t scope_row; /* the innermost scope among this slice and those below it, or -1 */
} Entry;

typedef struct {
  const Column *id, *ts, *kind, *dur, *name, *category, *spill, *is_scope;
  Column *slice_id, *slice_dur, *depth, *parent_id, *lane, *scope_name, *fault;
  Buffer stack;   /* Entry */
  Buffer spills;  /* a Buffer of Entry for each lane from 1 */
  Buffer waiting; /* rows of MARK_NEXT events, as int64_t */
} Nest;

static inline Entry *top(const Buffer *stack) {
  return stack->size ? BUFFER_ITEMS(*stack, Entry) + BUFFER_COUNT(*stack, Entry) - 1 : NULL;
}

static inline int set_end(Nest *nest, Entry *entry, int64_t end) {
  uint64_t dur = (uint64_t)end - (uint64_t)column_int(nest->ts, entry->row);
  entry->end = end;
  return column_set_int(nest->slice_dur, entry->row, (int64_t)dur < 0 ? 0 : (int64_t)dur);
}

/* Pops through the innermost slice that ended before `ts`, ending the open slices above it there. */
static int cut_open_slices(Nest *nest, Buffer *stack, int64_t ts) {
  Entry *ended = top(stack);
  while (ended->end >= ts) ended--;
  for (Entry *above = top(stack); above > ended; above--) {
    if (above->end != OPEN) continue;
    TRY(set_end(nest, above, ended->end));
    TRY(column_set_int(nest->fault, above->row, FAULT_CUT));
  }
  stack->size = (size_t)((uint8_t *)ended - stack->data);
  return 0;
}

static inline int pop_finished(Nest *nest, Buffer *stack, int64_t ts, bool is_instant) {
  for (Entry *entry; (entry = top(stack));) {
    bool same_instant = is_instant && entry->end == ts && column_int(nest->ts, entry->row) == ts;
    if (entry->end <= ts && entry->end != OPEN && !same_instant) stack->size -= sizeof(Entry);
    else if (entry->first_end < ts) TRY(cut_open_slices(nest, stack, ts));
    else break;
  }
  return 0;
}

static inline bool fits(const Buffer *stack, int64_t end) {
  return end == OPEN || !stack->size || end <= top(stack)->end;
}

static int push(Nest *nest, Buffer *stack, int64_t row, int64_t end) {
  TRY(buffer_reserve(stack, stack->size + sizeof(Entry)));
  const Entry *parent = top(stack);
  int64_t scope_row = parent ? parent->scope_row : -1;
  TRY(column_set_int(nest->slice_id, row, column_int(nest->id, row)));
  TRY(column_set_int(nest->slice_dur, row, end == OPEN ? -1 : column_int(nest->dur, row)));
  TRY(column_set_int(nest->depth, row, (int64_t)BUFFER_COUNT(*stack, Entry)));
  if (parent) TRY(column_set_int(nest->parent_id, row, column_int(nest->id, parent->row)));
  if (scope_row >= 0 && column_has(nest->name, scope_row))
    TRY(column_set_int(nest->scope_name, row, column_int(nest->name, scope_row)));
  Entry entry = {row, end, parent && parent->first_end < end ? parent->first_end : end,
                 column_int(nest->is_scope, row) ? row : scope_row};
  stack->size += sizeof entry;
  *top(stack) = entry;
  return 0;
}

static int spill(Nest *nest, int64_t row, int64_t ts, int64_t end) {
  size_t count = BUFFER_COUNT(nest->spills, Buffer), lane = 0;
  for (; lane < count && lane < LANES_TRIED; lane++) {
    Buffer *stack = BUFFER_ITEMS(nest->spills, Buffer) + lane;
    TRY(pop_finished(nest, stack, ts, false));
    if (fits(stack, end)) break;
  }
  if (lane == count || lane == LANES_TRIED) {
    lane = count;
    TRY(buffer_resize(&nest->spills, (count + 1) * sizeof(Buffer)));
  }
  TRY(column_set_int(nest->lane, row, (int64_t)lane + 1));
  return push(nest, BUFFER_ITEMS(nest->spills, Buffer) + lane, row, end);
}

static int start_slice(Nest *nest, int64_t row, int64_t ts, bool is_complete) {
  int64_t dur = column_int(nest->dur, row), end = OPEN;
  if (is_complete) {
    if (dur < 0) return column_set_int(nest->fault, row, FAULT_NEGATIVE);
    end = add_clamped(ts, dur);
    if (end == OPEN) end--;
  }
  TRY(pop_finished(nest, &nest->stack, ts, end == ts));
  if (!fits(&nest->stack, end)) {
    TRY(column_set_int(nest->fault, row, FAULT_OVERLAP));
    return column_int(nest->spill, row) ? spill(nest, row, ts, end) : 0;
  }
  for (size_t i = 0; i < BUFFER_COUNT(nest->waiting, int64_t); i++)
    TRY(column_set_int(nest->slice_id, BUFFER_ITEMS(nest->waiting, int64_t)[i], column_int(nest->id, row)));
  nest->waiting.size = 0;
  return push(nest, &nest->stack, row, end);
}

static inline bool differ(const Column *column, int64_t a, int64_t b) {
  return column_int(column, a) != column_int(column, b);
}

static inline bool ends(const Nest *nest, int64_t row, const Entry *entry) {
  if (entry->end != OPEN) return false;
  if (column_has(nest->category, row) &&
      (!column_has(nest->category, entry->row) || differ(nest->category, row, entry->row)))
    return false;
  return !column_has(nest->name, row) || !column_has(nest->name, entry->row) || !differ(nest->name, row, entry->row);
}

static int end_slice(Nest *nest, int64_t row, int64_t ts) {
  TRY(pop_finished(nest, &nest->stack, ts, false));
  Entry *last = top(&nest->stack);
  for (size_t down = 0; down < BUFFER_COUNT(nest->stack, Entry) && down < MATCH_DEPTH; down++) {
    Entry *entry = last - down;
    if (!ends(nest, row, entry)) continue;
    TRY(set_end(nest, entry, ts));
    TRY(column_set_int(nest->slice_id, row, column_int(nest->id, entry->row)));
    if (!down) nest->stack.size -= sizeof(Entry);
    for (; entry <= last; entry++)
      if (entry->first_end > ts) entry->first_end = ts;
    return 0;
  }
  return column_set_int(nest->fault, row, FAULT_UNMATCHED);
}

static void forget_track(Nest *nest) {
  for (size_t i = 0; i < BUFFER_COUNT(nest->spills, Buffer); i++) buffer_free(BUFFER_ITEMS(nest->spills, Buffer) + i);
  nest->stack.size = nest->spills.size = nest->waiting.size = 0;
}

static int nest_track(void *context, const uint32_t *rows, size_t count) {
  Nest *nest = context;
  forget_track(nest);
  for (size_t i = 0; i < count; i++) {
    int64_t row = rows[i], ts = column_int(nest->ts, row), kind = column_int(nest->kind, row);
    if (!column_has(nest->kind, row) || !column_has(nest->ts, row)) continue;
    if (kind == BEGIN || kind == COMPLETE) TRY(start_slice(nest, row, ts, kind == COMPLETE));
    else if (kind == END) TRY(end_slice(nest, row, ts));
    else if (kind == MARK_NEXT) TRY(buffer_append(&nest->waiting, &row, sizeof row));
    else if (kind == MARK_TOP && nest->stack.size)
      TRY(column_set_int(nest->slice_id, row, column_int(nest->id, top(&nest->stack)->row)));
  }
  return 0;
}

static int add_outputs(Nest *nest, Frame *frame) {
  TRY(frame_add_column(frame, "slice_id", COLUMN_INT, &nest->slice_id));
  TRY(frame_add_column(frame, "slice_dur", COLUMN_INT, &nest->slice_dur));
  TRY(frame_add_column(frame, "depth", COLUMN_INT, &nest->depth));
  TRY(frame_add_column(frame, "parent_id", COLUMN_INT, &nest->parent_id));
  TRY(frame_add_column(frame, "lane", COLUMN_INT, &nest->lane));
  TRY(frame_add_column(frame, "scope_name", COLUMN_TEXT, &nest->scope_name));
  TRY(frame_add_column(frame, "fault", COLUMN_INT, &nest->fault));
  if (!nest->name || nest->name->type != COLUMN_TEXT) {
    nest->scope_name = NULL;
    return 0;
  }
  for (int64_t code = 0, same; code < nest->name->pool.count; code++) { /* equal pools share codes */
    size_t size;
    const uint8_t *text = pool_get(&nest->name->pool, code, &size);
    TRY(pool_intern(&nest->scope_name->pool, text, size, &same));
  }
  return 0;
}

int nest(Frame *frame) {
  Nest nest = {.id = frame_find(frame, "id"), .ts = frame_find(frame, "ts"),
               .kind = frame_find(frame, "kind"), .dur = frame_find(frame, "dur"),
               .name = frame_find(frame, "name"), .category = frame_find(frame, "category"),
               .spill = frame_find(frame, "spill"), .is_scope = frame_find(frame, "is_scope")};
  TRY(add_outputs(&nest, frame));
  int status = visit_tracks(frame, "tie", nest_track, &nest);
  forget_track(&nest);
  buffer_free(&nest.stack);
  buffer_free(&nest.spills);
  buffer_free(&nest.waiting);
  return status ? status : frame_finish(frame);
}
