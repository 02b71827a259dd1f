/* Selecting columns without a copy, and left joins on one key. */
#include <errno.h>

#include "routines.h"

/* From a key to its first row. Close keys index an array directly; others are hashed. */
typedef struct {
  const Column *keys;
  Buffer slots; /* uint32_t: a row plus one */
  int64_t least;
  uint64_t size;
  int shift; /* 0 for direct indexing */
  bool has_repeats;
} Index;

static inline uint32_t *find_slot(const Index *index, int64_t key) {
  uint32_t *slots = BUFFER_ITEMS(index->slots, uint32_t);
  if (!index->shift) {
    uint64_t at = (uint64_t)key - (uint64_t)index->least;
    return at < index->size ? &slots[at] : NULL;
  }
  uint64_t at = hash_word((uint64_t)key) >> index->shift;
  while (slots[at] && column_int(index->keys, slots[at] - 1) != key) at = (at + 1) & (index->size - 1);
  return &slots[at];
}

static int index_build(Index *index, const Column *keys, int64_t rows) {
  int64_t least = INT64_MAX, most = INT64_MIN;
  uint64_t count = 0;
  for (int64_t row = 0; row < rows; row++) {
    if (!column_has(keys, row)) continue;
    int64_t key = column_int(keys, row);
    least = key < least ? key : least;
    most = key > most ? key : most;
    count++;
  }
  *index = (Index){.keys = keys, .least = least};
  if (!count) return 0;
  index->size = (uint64_t)most - (uint64_t)least + 1;
  if (index->size - 1 > 8 * count + (1 << 16))
    for (index->size = 2, index->shift = 63; index->size < 2 * count; index->size *= 2) index->shift--;
  TRY(buffer_resize(&index->slots, index->size * sizeof(uint32_t)));
  for (int64_t row = 0; row < rows; row++) {
    if (!column_has(keys, row)) continue;
    uint32_t *slot = find_slot(index, column_int(keys, row));
    if (*slot) index->has_repeats = true;
    else *slot = (uint32_t)row + 1;
  }
  return 0;
}

int has_repeats(const Frame *frame, const char *name, bool *answer) {
  Index index;
  int status = index_build(&index, frame_find(frame, name), frame->rows);
  *answer = index.has_repeats;
  buffer_free(&index.slots);
  return status;
}

static int gather(Column *column, const Column *source, const uint32_t *matches, int64_t rows) {
  if (!source->ready || !matches || !rows) return 0;
  TRY(column_make_room(column, 0, source->limit));
  TRY(column_make_room(column, rows - 1, 0));
  for (int64_t row = 0; row < rows; row++) {
    if (!matches[row] || !column_has(source, matches[row] - 1)) continue;
    column_store(column, row, column_int(source, matches[row] - 1));
    column->validity.data[row >> 3] |= (uint8_t)(1 << (row & 7));
  }
  return 0;
}

static int add_matches(Frame *frame, Frame *other, const Column *other_keys, const uint32_t *matches) {
  TRY(frame_depend(frame, other));
  for (size_t i = 0; i < frame_width(other); i++) {
    const Column *source = frame_column(other, i);
    Column *column;
    if (source == other_keys) continue;
    TRY(frame_add_column(frame, source->name, source->type, &column));
    column->pool = source->pool;
    column->borrows_pool = true;
    TRY(gather(column, source, matches, frame->rows));
  }
  return 0;
}

/* Fills `rows` with the row plus one that each of `keys`' strings has in the index, or 0. */
static int match_strings(Buffer *rows, const Index *index, const Column *keys) {
  TRY(buffer_resize(rows, (size_t)(keys->pool.count + 1) * sizeof(uint32_t)));
  for (int64_t code = 0; code < keys->pool.count; code++) {
    size_t size;
    const uint8_t *bytes = pool_get(&keys->pool, code, &size);
    const uint32_t *slot = find_slot(index, pool_find(&index->keys->pool, bytes, size));
    BUFFER_ITEMS(*rows, uint32_t)[code] = slot ? *slot : 0;
  }
  return 0;
}

int join(Frame *frame, const char *key, Frame *other) {
  const Column *keys = frame_find(frame, key);
  if (!keys || !frame_width(other)) return EINVAL;
  Index index;
  Buffer matches = {0}, by_code = {0};
  int status = index_build(&index, frame_column(other, 0), other->rows);
  if (!status && index.has_repeats) status = EEXIST;
  if (!status && index.size) status = buffer_reserve(&matches, (size_t)frame->rows * sizeof(uint32_t));
  if (!status && index.size && keys->type == COLUMN_TEXT) status = match_strings(&by_code, &index, keys);
  for (int64_t row = 0; !status && index.size && row < frame->rows; row++) {
    int64_t key = column_int(keys, row);
    const uint32_t *slot = !column_has(keys, row) ? NULL
                           : by_code.data         ? &BUFFER_ITEMS(by_code, uint32_t)[key]
                                                  : find_slot(&index, key);
    BUFFER_ITEMS(matches, uint32_t)[row] = slot ? *slot : 0;
  }
  buffer_free(&by_code);
  buffer_free(&index.slots);
  if (!status) status = add_matches(frame, other, index.keys, BUFFER_ITEMS(matches, uint32_t));
  buffer_free(&matches);
  return status;
}
