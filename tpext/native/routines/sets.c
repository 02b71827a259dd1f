/* Merges pieces into sets of keys. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "order.h"
#include "routines.h"

enum { ID, SET, KEY, FIRST_VALUE }; /* the result's columns */

/* Where a piece's cells of one column come from. Pool codes are the result's. All zeros gives nulls. */
typedef struct {
  Cells own;
  const Pool *pool; /* of its own column */
  int32_t *codes;   /* by its code there: the result's plus one, once a row has needed it */
  int64_t shared;
  bool is_constant;
} Source;

typedef struct {
  Source set, position, key;
  Buffer order; /* uint32_t; empty where the rows are in order */
  int64_t next, rows, next_set;
  uint32_t followers; /* the next pieces, which have the same sets and are read with this one */
} Piece;

typedef struct {
  int64_t position, key;
  const Pool *keys;
  uint32_t piece, row;
  bool is_unplaced;
} Entry;

typedef struct {
  Frame *result;
  const Pool *keys;
  Piece *pieces;
  size_t count;
  Source *values; /* for each value column, that of each piece */
  bool *is_given; /* whether any piece has that column */
  uint32_t *heap; /* the pieces that have rows left, that with the least set first */
  size_t waiting;
  Buffer entries, last_ids; /* Entry; int64_t by key */
  int64_t next_id;
  /* Rows are written a stretch at a time. Of their values, only the places are noted until then. */
  Stretch cells[FIRST_VALUE];
  struct { uint32_t piece, row; } picks[STRETCH_ROWS];
  int64_t picked;
} Merger;

static inline bool source_has(const Source *source, int64_t row) {
  return source->is_constant || cells_have(&source->own, row);
}

static inline int64_t source_value(const Source *source, int64_t row) {
  int64_t value = cells_int(&source->own, row);
  return source->codes ? source->codes[value] - 1 : (int64_t)((uint64_t)value + (uint64_t)source->shared);
}

static int recode(Column *target, const Pool *pool, int64_t code, int64_t *recoded) {
  size_t size;
  const uint8_t *bytes = pool_get(pool, code, &size);
  return pool_intern(&target->pool, bytes, size, recoded);
}

static int source_learn(const Source *source, Column *target, int64_t code) {
  int64_t recoded;
  TRY(recode(target, source->pool, code, &recoded));
  source->codes[code] = (int32_t)recoded + 1;
  return 0;
}

static int source_init(Source *source, Column *target, const Column *own, const Column *shared) {
  ColumnType type = target ? target->type : COLUMN_INT;
  if ((own && own->ready && own->type != type) || (shared && shared->type != type)) return EINVAL;
  if (!own && !column_has(shared, 0)) return EINVAL;
  *source = (Source){.own = column_cells(own), .is_constant = !own};
  if (type == COLUMN_INT || (type == COLUMN_REAL && !own)) source->shared = column_int(shared, 0);
  if (type < COLUMN_TEXT) return 0;
  if (!own) return recode(target, &shared->pool, column_int(shared, 0), &source->shared);
  source->pool = &own->pool;
  return (source->codes = calloc((size_t)own->pool.count + 1, sizeof *source->codes)) ? 0 : ENOMEM;
}

static inline Source *value_sources(const Merger *self, size_t column) {
  return self->values + (column - FIRST_VALUE) * self->count;
}

static inline int64_t piece_row(const Piece *piece) {
  return piece->order.data ? BUFFER_ITEMS(piece->order, uint32_t)[piece->next] : piece->next;
}

static int piece_init(Merger *self, size_t index, const Frame *own, const Frame *shared) {
  Piece *piece = &self->pieces[index];
  TRY(source_init(&piece->set, NULL, frame_find(own, "set_id"), frame_find(shared, "set_id")));
  TRY(source_init(&piece->position, NULL, frame_find(own, "position"), frame_find(shared, "position")));
  TRY(source_init(&piece->key, frame_column(self->result, KEY), frame_find(own, "key"), frame_find(shared, "key")));
  for (int64_t code = 0; piece->key.pool && code < piece->key.pool->count; code++)
    TRY(source_learn(&piece->key, frame_column(self->result, KEY), code));
  for (size_t i = FIRST_VALUE; i < frame_width(self->result); i++) {
    Column *target = frame_column(self->result, i);
    const Column *column = frame_find(own, target->name), *constant = frame_find(shared, target->name);
    if (column ? !column->ready : !column_has(constant, 0)) continue;
    TRY(source_init(&value_sources(self, i)[index], target, column, constant));
    self->is_given[i - FIRST_VALUE] = true;
  }
  piece->rows = own->rows;
  return 0;
}

static bool have_same_sets(const Piece *a, const Piece *b) {
  const uint8_t *sets = a->set.own.values;
  return sets && sets == b->set.own.values && a->rows == b->rows && a->set.shared == b->set.shared;
}

static inline bool piece_precedes(const Merger *self, uint32_t a, uint32_t b) {
  int64_t x = self->pieces[a].next_set, y = self->pieces[b].next_set;
  return x != y ? x < y : a < b;
}

static void sift_down(Merger *self, size_t at) {
  uint32_t moved = self->heap[at];
  for (size_t child; (child = 2 * at + 1) < self->waiting; at = child) {
    child += child + 1 < self->waiting && piece_precedes(self, self->heap[child + 1], self->heap[child]);
    if (!piece_precedes(self, self->heap[child], moved)) break;
    self->heap[at] = self->heap[child];
  }
  self->heap[at] = moved;
}

static int compare_entries(const void *left, const void *right) {
  const Entry *a = left, *b = right;
  if (a->is_unplaced != b->is_unplaced) return a->is_unplaced ? 1 : -1;
  if (a->position != b->position) return a->position < b->position ? -1 : 1;
  if (a->key == b->key) return a->piece != b->piece ? (a->piece < b->piece ? -1 : 1) : a->row < b->row ? -1 : 1;
  size_t a_size, b_size;
  const uint8_t *x = pool_get(a->keys, a->key, &a_size), *y = pool_get(b->keys, b->key, &b_size);
  int order = memcmp(x, y, a_size < b_size ? a_size : b_size);
  return order ? order : a_size < b_size ? -1 : 1;
}

/* Most sets are small and nearly in order, which `qsort` gains nothing from. */
static void sort_entries(Entry *entries, size_t count) {
  for (size_t i = 1, moves = 0; i < count; i++) {
    if (entries[i - 1].position < entries[i].position && !entries[i - 1].is_unplaced) continue;
    for (size_t at = i; at && compare_entries(&entries[at], &entries[at - 1]) < 0; at--) {
      if (++moves > 4 * count) {
        qsort(entries, count, sizeof *entries, compare_entries);
        return;
      }
      Entry moved = entries[at];
      entries[at] = entries[at - 1], entries[at - 1] = moved;
    }
  }
}

static inline void add_entry(Merger *self, uint32_t index, int64_t row) {
  const Piece *piece = &self->pieces[index];
  if (!source_has(&piece->key, row)) return;
  bool is_unplaced = !source_has(&piece->position, row);
  *(Entry *)(void *)(self->entries.data + self->entries.size) =
      (Entry){is_unplaced ? 0 : source_value(&piece->position, row), source_value(&piece->key, row), self->keys, index,
              (uint32_t)row, is_unplaced};
  self->entries.size += sizeof(Entry);
}

/* Takes the first piece's rows of its next set. */
static int take_rows(Merger *self) {
  Piece *piece = &self->pieces[self->heap[0]];
  for (int64_t set = piece->next_set; piece->next < piece->rows; piece->next++) {
    int64_t row = piece_row(piece);
    if ((piece->next_set = source_value(&piece->set, row)) != set) break;
    if (!source_has(&piece->set, row)) continue;
    size_t needed = self->entries.size + (piece->followers + (size_t)1) * sizeof(Entry);
    if (needed > self->entries.capacity) TRY(buffer_reserve(&self->entries, needed));
    for (uint32_t i = 0; i <= piece->followers; i++) add_entry(self, self->heap[0] + i, row);
  }
  if (piece->next == piece->rows) self->heap[0] = self->heap[--self->waiting];
  sift_down(self, 0);
  return 0;
}

static int flush(Merger *self) {
  Frame *result = self->result;
  int64_t count = self->picked;
  if (count > FRAME_MAX_ROWS - result->rows) return EOVERFLOW;
  for (size_t i = 0; i < FIRST_VALUE; i++)
    TRY(column_take(frame_column(result, i), result->rows, &self->cells[i], count));
  Stretch cells = {0};
  for (size_t i = FIRST_VALUE; i < frame_width(result); i++) {
    const Source *sources = value_sources(self, i);
    if (!self->is_given[i - FIRST_VALUE]) continue;
    for (int64_t at = 0; at < count; at++) {
      const Source *source = &sources[self->picks[at].piece];
      int64_t row = self->picks[at].row;
      if (!source_has(source, row)) continue;
      if (source->codes && source_value(source, row) < 0)
        TRY(source_learn(source, frame_column(result, i), cells_int(&source->own, row)));
      stretch_set(&cells, at, source_value(source, row));
    }
    TRY(column_take(frame_column(result, i), result->rows, &cells, count));
  }
  result->rows += count;
  self->picked = 0;
  return 0;
}

static int write_set(Merger *self, int64_t set) {
  Entry *entries = BUFFER_ITEMS(self->entries, Entry);
  int64_t count = (int64_t)BUFFER_COUNT(self->entries, Entry), *last_ids = BUFFER_ITEMS(self->last_ids, int64_t);
  int64_t id = self->next_id;
  sort_entries(entries, (size_t)count);
  for (int64_t i = 0; i < count; i++) last_ids[entries[i].key] = id + i;
  for (const Entry *entry = entries; count--; entry++, id++) {
    if (last_ids[entry->key] != id) continue;
    int64_t at = self->picked++;
    stretch_set(&self->cells[ID], at, id);
    stretch_set(&self->cells[SET], at, set);
    stretch_set(&self->cells[KEY], at, entry->key);
    self->picks[at].piece = entry->piece, self->picks[at].row = entry->row;
    if (at + 1 == STRETCH_ROWS) TRY(flush(self));
  }
  self->next_id = id;
  self->entries.size = 0;
  return 0;
}

/* Fills `sample` with the sets of evenly spaced rows, sorted. It has some if the pieces have any rows. */
static int sample_sets(const Merger *self, Frame *sample, Buffer *order) {
  Column *column;
  int64_t total = 0;
  TRY(frame_add_column(sample, "set_id", COLUMN_INT, &column));
  for (size_t i = 0; i < self->count; i++) total += self->pieces[i].rows;
  for (size_t i = 0; i < self->count; i++)
    for (int64_t row = 0; row < self->pieces[i].rows; row += total / 1024 + 1)
      TRY(column_set_int(column, sample->rows++, source_value(&self->pieces[i].set, row)));
  return sort_rows(order, sample->rows, column, NULL, NULL);
}

/* A part has the sets from `bounds[0]` and before `bounds[1]`, but the last has no end. */
static int find_bounds(const Merger *self, size_t part, size_t parts, int64_t bounds[2]) {
  Buffer order = {0};
  Frame *sample = frame_new();
  int status = sample ? sample_sets(self, sample, &order) : ENOMEM;
  for (size_t i = 0; i < 2; i++) {
    bounds[i] = INT64_MIN;
    if (status || !sample->rows || (part + i) % parts == 0) continue;
    size_t place = (size_t)sample->rows * (part + i) / parts;
    bounds[i] = column_int(frame_column(sample, 0), order.data ? BUFFER_ITEMS(order, uint32_t)[place] : (int64_t)place);
  }
  buffer_free(&order);
  frame_release(sample);
  return status;
}

/* Passes over the rows of earlier parts, which use up ids. Returns whether the piece has any left. */
static bool skip_to(Merger *self, Piece *piece, int64_t set) {
  for (; piece->next < piece->rows; piece->next++) {
    int64_t row = piece_row(piece);
    if ((piece->next_set = source_value(&piece->set, row)) >= set) return true;
    if (!source_has(&piece->set, row)) continue;
    for (uint32_t i = 0; i <= piece->followers; i++) self->next_id += source_has(&piece[i].key, row);
  }
  return false;
}

static int merge(Merger *self, const Frame *model, Frame *const *frames, size_t part, size_t parts) {
  Column *added;
  TRY(frame_add_column(self->result, "id", COLUMN_INT, &added));
  TRY(frame_add_column(self->result, "set_id", COLUMN_INT, &added));
  TRY(frame_add_column(self->result, "key", COLUMN_TEXT, &added));
  self->keys = &added->pool;
  for (size_t i = 0; i < frame_width(model); i++)
    TRY(frame_add_column(self->result, frame_column(model, i)->name, frame_column(model, i)->type, &added));
  for (size_t i = 0; i < self->count; i++) TRY(piece_init(self, i, frames[2 * i], frames[2 * i + 1]));
  int64_t bounds[2];
  TRY(find_bounds(self, part, parts, bounds));
  for (size_t i = 0; i < self->count; i += 1 + self->pieces[i].followers) {
    Piece *piece = &self->pieces[i];
    while (i + piece->followers + 1 < self->count && have_same_sets(piece, piece + piece->followers + 1))
      piece->followers++;
    TRY(sort_rows(&piece->order, piece->rows, frame_find(frames[2 * i], "set_id"), NULL, NULL));
    if (skip_to(self, piece, bounds[0])) self->heap[self->waiting++] = (uint32_t)i;
  }
  TRY(buffer_resize(&self->last_ids, (size_t)self->keys->count * sizeof(int64_t)));
  for (size_t i = self->waiting; i--;) sift_down(self, i);
  while (self->waiting) {
    int64_t set = self->pieces[self->heap[0]].next_set;
    if (part + 1 < parts && set >= bounds[1]) break;
    while (self->waiting && self->pieces[self->heap[0]].next_set == set) TRY(take_rows(self));
    TRY(write_set(self, set));
  }
  TRY(flush(self));
  return frame_finish(self->result);
}

int sets(const Frame *model, Frame *const *frames, size_t count, size_t part, size_t parts, Frame *result) {
  size_t sources = count * frame_width(model);
  Merger self = {.result = result, .count = count, .pieces = calloc(count + 1, sizeof(Piece)),
                 .values = calloc(sources + 1, sizeof(Source)), .heap = calloc(count + 1, sizeof(uint32_t)),
                 .is_given = calloc(frame_width(model) + 1, sizeof(bool))};
  bool has_memory = self.pieces && self.values && self.heap && self.is_given;
  int status = has_memory ? merge(&self, model, frames, part, parts) : ENOMEM;
  for (size_t i = 0; self.values && i < sources; i++) free(self.values[i].codes);
  for (size_t i = 0; self.pieces && i < count; i++) {
    free(self.pieces[i].key.codes);
    buffer_free(&self.pieces[i].order);
  }
  free(self.values);
  free(self.is_given);
  free(self.pieces);
  free(self.heap);
  buffer_free(&self.entries);
  buffer_free(&self.last_ids);
  return status;
}
