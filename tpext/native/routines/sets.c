/* Merges pieces into sets of keys. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "order.h"
#include "routines.h"

/* Where a piece's cells of one column come from. Pool codes are the result's. */
typedef struct {
  Column *target;
  const Column *own;
  Buffer codes; /* int32_t, by the own column's code */
  int64_t shared;
} Source;

typedef struct {
  Source set, position, key;
  Buffer others; /* Source */
  Buffer order;  /* uint32_t; empty where the rows are in order */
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
  Column *id, *set, *key;
  Piece *pieces;
  uint32_t *heap; /* the pieces that have rows left, that with the least set first */
  size_t waiting;
  Buffer entries, last_ids; /* Entry; int64_t by key */
  int64_t next_id;
} Merger;

static inline bool source_has(const Source *source, int64_t row) {
  return !source->own || column_has(source->own, row);
}

static inline int64_t source_value(const Source *source, int64_t row) {
  int64_t value = column_int(source->own, row);
  if (source->codes.data) return BUFFER_ITEMS(source->codes, int32_t)[value];
  return (int64_t)((uint64_t)value + (uint64_t)source->shared);
}

static int recode(Column *target, const Column *column, int64_t code, int64_t *recoded) {
  size_t size;
  const uint8_t *bytes = pool_get(&column->pool, code, &size);
  return pool_intern(&target->pool, bytes, size, recoded);
}

static int source_init(Source *source, Column *target, const Column *own, const Column *shared) {
  ColumnType type = target ? target->type : COLUMN_INT;
  *source = (Source){.target = target, .own = own};
  if ((own && own->ready && own->type != type) || (shared && shared->type != type)) return EINVAL;
  if (!own && !column_has(shared, 0)) return EINVAL;
  if (type == COLUMN_INT || (type == COLUMN_REAL && !own)) source->shared = column_int(shared, 0);
  if (type < COLUMN_TEXT) return 0;
  if (!own) return recode(target, shared, column_int(shared, 0), &source->shared);
  TRY(buffer_resize(&source->codes, (size_t)own->pool.count * sizeof(int32_t)));
  for (int64_t code = 0, recoded; code < own->pool.count; code++) {
    TRY(recode(target, own, code, &recoded));
    BUFFER_ITEMS(source->codes, int32_t)[code] = (int32_t)recoded;
  }
  return 0;
}

static inline int64_t piece_row(const Piece *piece) {
  return piece->order.data ? BUFFER_ITEMS(piece->order, uint32_t)[piece->next] : piece->next;
}

static int piece_init(Merger *self, Piece *piece, const Frame *own, const Frame *shared) {
  TRY(source_init(&piece->set, self->set, frame_find(own, "set_id"), frame_find(shared, "set_id")));
  TRY(source_init(&piece->position, NULL, frame_find(own, "position"), frame_find(shared, "position")));
  TRY(source_init(&piece->key, self->key, frame_find(own, "key"), frame_find(shared, "key")));
  for (size_t i = 0; i < frame_width(self->result); i++) {
    Column *target = frame_column(self->result, i);
    const Column *column = frame_find(own, target->name), *constant = frame_find(shared, target->name);
    if (target == self->id || target == self->set || target == self->key) continue;
    if (column ? !column->ready : !column_has(constant, 0)) continue;
    TRY(buffer_resize(&piece->others, piece->others.size + sizeof(Source)));
    TRY(source_init((Source *)(void *)(piece->others.data + piece->others.size) - 1, target, column, constant));
  }
  piece->rows = own->rows;
  return 0;
}

static bool have_same_sets(const Piece *a, const Piece *b) {
  const Column *x = a->set.own, *y = b->set.own;
  return x && y && x->values.data == y->values.data && a->rows == b->rows && a->set.shared == b->set.shared;
}

static void piece_free(Piece *piece) {
  for (size_t i = 0; i < BUFFER_COUNT(piece->others, Source); i++)
    buffer_free(&BUFFER_ITEMS(piece->others, Source)[i].codes);
  buffer_free(&piece->key.codes);
  buffer_free(&piece->others);
  buffer_free(&piece->order);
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
      (Entry){is_unplaced ? 0 : source_value(&piece->position, row), source_value(&piece->key, row), &self->key->pool,
              index, (uint32_t)row, is_unplaced};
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

static int write_set(Merger *self, int64_t set) {
  Entry *entries = BUFFER_ITEMS(self->entries, Entry);
  int64_t count = (int64_t)BUFFER_COUNT(self->entries, Entry), *last_ids = BUFFER_ITEMS(self->last_ids, int64_t), row;
  sort_entries(entries, (size_t)count);
  for (int64_t i = 0; i < count; i++) last_ids[entries[i].key] = self->next_id + i;
  for (const Entry *entry = entries; count--; entry++, self->next_id++) {
    if (last_ids[entry->key] != self->next_id) continue;
    TRY(frame_add_row(self->result, &row));
    TRY(column_set_int(self->id, row, self->next_id));
    TRY(column_set_int(self->set, row, set));
    TRY(column_set_int(self->key, row, entry->key));
    const Buffer *others = &self->pieces[entry->piece].others;
    for (size_t i = 0; i < BUFFER_COUNT(*others, Source); i++) {
      const Source *source = &BUFFER_ITEMS(*others, Source)[i];
      if (source_has(source, entry->row)) TRY(column_set_int(source->target, row, source_value(source, entry->row)));
    }
  }
  self->entries.size = 0;
  return 0;
}

static int merge(Merger *self, const Frame *model, Frame *const *frames, size_t count) {
  TRY(frame_add_column(self->result, "id", COLUMN_INT, &self->id));
  TRY(frame_add_column(self->result, "set_id", COLUMN_INT, &self->set));
  TRY(frame_add_column(self->result, "key", COLUMN_TEXT, &self->key));
  for (size_t i = 0; i < frame_width(model); i++) {
    Column *added;
    TRY(frame_add_column(self->result, frame_column(model, i)->name, frame_column(model, i)->type, &added));
  }
  for (size_t i = 0; i < count; i++) {
    Piece *piece = &self->pieces[i];
    TRY(piece_init(self, piece, frames[2 * i], frames[2 * i + 1]));
    Piece *leader = self->waiting ? &self->pieces[self->heap[self->waiting - 1]] : NULL;
    if (leader && leader + leader->followers + 1 == piece && have_same_sets(leader, piece)) {
      leader->followers++;
      continue;
    }
    if (!piece->rows) continue;
    TRY(sort_rows(&piece->order, piece->rows, piece->set.own, NULL, NULL));
    piece->next_set = source_value(&piece->set, piece_row(piece));
    self->heap[self->waiting++] = (uint32_t)i;
  }
  TRY(buffer_resize(&self->last_ids, (size_t)self->key->pool.count * sizeof(int64_t)));
  for (size_t i = self->waiting; i--;) sift_down(self, i);
  while (self->waiting) {
    int64_t set = self->pieces[self->heap[0]].next_set;
    while (self->waiting && self->pieces[self->heap[0]].next_set == set) TRY(take_rows(self));
    TRY(write_set(self, set));
  }
  return frame_finish(self->result);
}

int sets(const Frame *model, Frame *const *frames, size_t count, Frame *result) {
  Merger self = {.result = result, .pieces = calloc(count + 1, sizeof(Piece)), .heap = calloc(count + 1, 4)};
  int status = self.pieces && self.heap ? merge(&self, model, frames, count) : ENOMEM;
  for (size_t i = 0; self.pieces && i < count; i++) piece_free(&self.pieces[i]);
  free(self.pieces);
  free(self.heap);
  buffer_free(&self.entries);
  buffer_free(&self.last_ids);
  return status;
}
