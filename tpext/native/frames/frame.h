/* Columns in Arrow's layout, and a table of them. */
#ifndef TPEXT_FRAME_H
#define TPEXT_FRAME_H

#include "pool.h"

/* The values are those of `ColumnType` in frame.py. */
typedef enum { COLUMN_INT, COLUMN_REAL, COLUMN_TEXT, COLUMN_BYTES } ColumnType;

/* A cell is null until it is set, and a column that is never set takes no memory. Integers, and
 * the pool codes of strings, take 1, 2, 4 or 8 bytes: as few as the column's widest value needs. */
typedef struct {
  char *name;
  ColumnType type;
  int width;
  int64_t limit; /* values from -limit - 1 to limit fit the width */
  int64_t ready; /* rows that have memory */
  Buffer values, validity;
  Pool pool;
  bool borrows_cells, borrows_pool; /* from a frame that this column's frame depends on */
} Column;

enum { FRAME_MAX_ROWS = INT32_MAX };

/* Shared by its Python object and by every Arrow array that points into it. */
typedef struct {
  Buffer columns; /* Column * */
  Buffer bases;   /* Frame *, kept alive for this one */
  int64_t rows;
  int64_t repairs; /* texts that were not UTF-8, in a frame that was copied from a stream */
  long references;
} Frame;

Frame *frame_new(void);
void frame_retain(Frame *frame);
void frame_release(Frame *frame);
int frame_add_column(Frame *frame, const char *name, ColumnType type, Column **column);
int frame_depend(Frame *frame, Frame *base);
/* Adds a column of a frame that this one depends on, under a new name and without a copy. */
int frame_borrow_column(Frame *frame, const char *name, const Column *source);
/* NULL if there is none; reading from NULL gives nulls. */
Column *frame_find(const Frame *frame, const char *name);
int frame_add_row(Frame *frame, int64_t *row);
/* Gives every column that holds a value memory for all rows. Call it before handing a frame out. */
int frame_finish(Frame *frame);
/* Adds another frame's rows, by the names of its columns. `shift` is added to their `id`, which counts from 0 if they
 * have none. Nothing may be reading `frame`. */
int frame_append(Frame *frame, const Frame *more, int64_t shift);

static inline size_t frame_width(const Frame *frame) { return BUFFER_COUNT(frame->columns, Column *); }
static inline Column *frame_column(const Frame *frame, size_t index) {
  return BUFFER_ITEMS(frame->columns, Column *)[index];
}

int column_make_room(Column *column, int64_t row, int64_t value);
int column_set_real(Column *column, int64_t row, double value);
/* `repairs` counts text that was not UTF-8. */
int column_set_string(Column *column, int64_t row, const uint8_t *bytes, size_t size, int64_t *repairs);

static inline bool column_has(const Column *column, int64_t row) {
  return column && row < column->ready && (column->validity.data[row >> 3] >> (row & 7) & 1);
}

/* An integer or a pool code; 0 for a null. */
static inline int64_t column_int(const Column *column, int64_t row) {
  if (!column || row >= column->ready) return 0;
  switch (column->width) {
    case 1: return BUFFER_ITEMS(column->values, int8_t)[row];
    case 2: return BUFFER_ITEMS(column->values, int16_t)[row];
    case 4: return BUFFER_ITEMS(column->values, int32_t)[row];
    default: return BUFFER_ITEMS(column->values, int64_t)[row];
  }
}

/* A real or an integer that is not null. */
static inline double column_number(const Column *column, int64_t row) {
  return column->type == COLUMN_REAL ? BUFFER_ITEMS(column->values, double)[row] : (double)column_int(column, row);
}

static inline void column_store(Column *column, int64_t row, int64_t value) {
  switch (column->width) {
    case 1: BUFFER_ITEMS(column->values, int8_t)[row] = (int8_t)value; break;
    case 2: BUFFER_ITEMS(column->values, int16_t)[row] = (int16_t)value; break;
    case 4: BUFFER_ITEMS(column->values, int32_t)[row] = (int32_t)value; break;
    default: BUFFER_ITEMS(column->values, int64_t)[row] = value;
  }
}

/* Writing to a NULL column does nothing, so optional outputs need no test. */
static inline int column_set_int(Column *column, int64_t row, int64_t value) {
  if (!column) return 0;
  if (row >= column->ready || (value < 0 ? ~value : value) > column->limit)
    TRY(column_make_room(column, row, value));
  column_store(column, row, value);
  column->validity.data[row >> 3] |= (uint8_t)(1 << (row & 7));
  return 0;
}

static inline void column_set_null(Column *column, int64_t row) {
  if (!column_has(column, row)) return;
  column_store(column, row, 0);
  column->validity.data[row >> 3] &= (uint8_t) ~(1 << (row & 7));
}

#endif
