/* Numbers the distinct rows of a frame. */
#include <errno.h>

#include "routines.h"

enum { MOST_COLUMNS = 32, BLOCK_ROWS = 1024 };

typedef struct {
  const Column *columns[MOST_COLUMNS]; /* those that hold a value */
  size_t width;
  Buffer slots;      /* uint32_t: a shape plus one */
  Buffer first_rows; /* int64_t, by shape */
  Buffer hashes;     /* uint64_t, by shape */
} Shapes;

static inline bool same_rows(const Shapes *shapes, int64_t a, int64_t b) {
  for (size_t i = 0; i < shapes->width; i++) {
    const Column *column = shapes->columns[i];
    int64_t value = column_int(column, a);
    if (value != column_int(column, b) || (!value && column_has(column, a) != column_has(column, b))) return false;
  }
  return true;
}

static int grow(Shapes *shapes) {
  size_t size = shapes->slots.size ? 2 * BUFFER_COUNT(shapes->slots, uint32_t) : 4096;
  shapes->slots.size = 0;
  TRY(buffer_resize(&shapes->slots, size * sizeof(uint32_t)));
  uint32_t *slots = BUFFER_ITEMS(shapes->slots, uint32_t);
  for (size_t shape = 0; shape < BUFFER_COUNT(shapes->hashes, uint64_t); shape++) {
    size_t at = BUFFER_ITEMS(shapes->hashes, uint64_t)[shape] >> 32 & (size - 1);
    while (slots[at]) at = (at + 1) & (size - 1);
    slots[at] = (uint32_t)shape + 1;
  }
  return 0;
}

static inline int find_shape(Shapes *shapes, int64_t row, uint64_t hash, int64_t *shape) {
  size_t count = BUFFER_COUNT(shapes->hashes, uint64_t);
  if (2 * count >= BUFFER_COUNT(shapes->slots, uint32_t)) TRY(grow(shapes));
  uint32_t *slots = BUFFER_ITEMS(shapes->slots, uint32_t);
  size_t mask = BUFFER_COUNT(shapes->slots, uint32_t) - 1, at = hash >> 32 & mask;
  for (; slots[at]; at = (at + 1) & mask) {
    *shape = slots[at] - 1;
    if (BUFFER_ITEMS(shapes->hashes, uint64_t)[*shape] == hash &&
        same_rows(shapes, row, BUFFER_ITEMS(shapes->first_rows, int64_t)[*shape]))
      return 0;
  }
  *shape = (int64_t)count;
  slots[at] = (uint32_t)count + 1;
  TRY(buffer_append(&shapes->first_rows, &row, sizeof row));
  return buffer_append(&shapes->hashes, &hash, sizeof hash);
}

static int number_rows(Shapes *shapes, int64_t rows, Column *numbers) {
  for (int64_t start = 0; start < rows; start += BLOCK_ROWS) {
    int64_t count = rows - start < BLOCK_ROWS ? rows - start : BLOCK_ROWS, shape;
    uint64_t hashes[BLOCK_ROWS] = {0};
    for (size_t i = 0; i < shapes->width; i++) {
      const Column column = *shapes->columns[i]; /* a copy, so that the compiler lifts its tests out */
      for (int64_t k = 0; k < count; k++) hashes[k] = hash_word(hashes[k] + (uint64_t)column_int(&column, start + k));
    }
    for (int64_t k = 0; k < count; k++) {
      TRY(find_shape(shapes, start + k, hashes[k], &shape));
      TRY(column_set_int(numbers, start + k, shape));
    }
  }
  return 0;
}

static int list_shapes(const Shapes *shapes, Frame *frame, Frame *distinct) {
  TRY(frame_depend(distinct, frame));
  distinct->rows = (int64_t)BUFFER_COUNT(shapes->first_rows, int64_t);
  for (size_t i = 0; i < frame_width(frame); i++) {
    const Column *source = frame_column(frame, i);
    Column *column;
    TRY(frame_add_column(distinct, source->name, source->type, &column));
    column->pool = source->pool;
    column->borrows_pool = true;
    for (int64_t shape = 0; shape < distinct->rows; shape++) {
      int64_t row = BUFFER_ITEMS(shapes->first_rows, int64_t)[shape];
      if (column_has(source, row)) TRY(column_set_int(column, shape, column_int(source, row)));
    }
  }
  return frame_finish(distinct);
}

int shapes(Frame *frame, const Frame *keys, Frame *distinct) {
  Shapes shapes = {0};
  if (frame_width(keys) > MOST_COLUMNS || keys->rows != frame->rows) return EINVAL;
  for (size_t i = 0; i < frame_width(keys); i++)
    if (frame_column(keys, i)->ready) shapes.columns[shapes.width++] = frame_column(keys, i);
  Column *numbers;
  int status = frame_add_column(frame, "shape", COLUMN_INT, &numbers);
  if (!status) status = number_rows(&shapes, frame->rows, numbers);
  if (!status) status = list_shapes(&shapes, frame, distinct);
  buffer_free(&shapes.slots);
  buffer_free(&shapes.first_rows);
  buffer_free(&shapes.hashes);
  return status;
}
