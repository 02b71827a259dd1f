#include "frame.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#ifdef _MSC_VER
#include <intrin.h>
#define ATOMIC_ADD(target, amount) (_InterlockedExchangeAdd(target, amount) + (amount))
#else
#define ATOMIC_ADD(target, amount) __atomic_add_fetch(target, amount, __ATOMIC_ACQ_REL)
#endif

enum { ROWS_AT_A_TIME = 1024 };

Frame *frame_new(void) {
  Frame *frame = calloc(1, sizeof *frame);
  if (frame) frame->references = 1;
  return frame;
}

void frame_retain(Frame *frame) { ATOMIC_ADD(&frame->references, 1); }

void frame_release(Frame *frame) {
  if (!frame || ATOMIC_ADD(&frame->references, -1)) return;
  for (size_t i = 0; i < frame_width(frame); i++) {
    Column *column = frame_column(frame, i);
    if (!column->borrows_cells) {
      buffer_free(&column->values);
      buffer_free(&column->validity);
    }
    if (!column->borrows_pool) pool_free(&column->pool);
    free(column);
  }
  for (size_t i = 0; i < BUFFER_COUNT(frame->bases, Frame *); i++)
    frame_release(BUFFER_ITEMS(frame->bases, Frame *)[i]);
  buffer_free(&frame->bases);
  buffer_free(&frame->columns);
  free(frame);
}

int frame_add_column(Frame *frame, const char *name, ColumnType type, Column **added) {
  size_t name_size = strlen(name) + 1;
  TRY(buffer_reserve(&frame->columns, frame->columns.size + sizeof(Column *)));
  Column *column = calloc(1, sizeof *column + name_size);
  if (!column) return ENOMEM;
  column->name = memcpy(column + 1, name, name_size);
  column->type = type;
  column->width = type == COLUMN_REAL ? 8 : 1;
  column->limit = type == COLUMN_REAL ? INT64_MAX : INT8_MAX;
  *added = column;
  return buffer_append(&frame->columns, &column, sizeof column);
}

int frame_depend(Frame *frame, Frame *base) {
  TRY(buffer_append(&frame->bases, &base, sizeof base));
  frame_retain(base);
  return 0;
}

int frame_borrow_column(Frame *frame, const char *name, const Column *source) {
  Column *column;
  TRY(frame_add_column(frame, name, source->type, &column));
  char *own_name = column->name;
  *column = *source;
  column->name = own_name;
  column->borrows_cells = column->borrows_pool = true;
  return 0;
}

Column *frame_find(const Frame *frame, const char *name) {
  for (size_t i = 0; i < frame_width(frame); i++)
    if (!strcmp(frame_column(frame, i)->name, name)) return frame_column(frame, i);
  return NULL;
}

int frame_add_row(Frame *frame, int64_t *row) {
  if (frame->rows == FRAME_MAX_ROWS) return EOVERFLOW;
  *row = frame->rows++;
  return 0;
}

int frame_finish(Frame *frame) {
  for (size_t i = 0; i < frame_width(frame); i++) {
    Column *column = frame_column(frame, i);
    if (column->ready && column->ready < frame->rows) TRY(column_make_room(column, frame->rows - 1, 0));
  }
  return 0;
}

/* Rewrites the values in place, last first, so that none is overwritten before it is read. */
static int widen(Column *column, int64_t magnitude) {
  int width = magnitude <= INT16_MAX ? 2 : magnitude <= INT32_MAX ? 4 : 8;
  TRY(buffer_extend(&column->values, (size_t)column->ready * (size_t)width));
  Column narrow = *column;
  column->width = width;
  column->limit = INT64_MAX >> (64 - 8 * width);
  for (int64_t row = column->ready - 1; row >= 0; row--) {
    int64_t value = column_int(&narrow, row);
    if (value || row * width < narrow.ready * narrow.width) column_store(column, row, value); /* the rest is zero */
  }
  return 0;
}

int column_make_room(Column *column, int64_t row, int64_t value) {
  int64_t magnitude = value < 0 ? ~value : value;
  if (magnitude > column->limit) TRY(widen(column, magnitude));
  if (row < column->ready) return 0;
  size_t ready = ((size_t)row / ROWS_AT_A_TIME + 1) * ROWS_AT_A_TIME;
  TRY(buffer_extend(&column->values, ready * (size_t)column->width));
  TRY(buffer_extend(&column->validity, ready / 8));
  column->ready = (int64_t)ready;
  return 0;
}

int column_set_real(Column *column, int64_t row, double value) {
  int64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return column_set_int(column, row, bits);
}

int column_set_string(Column *column, int64_t row, const uint8_t *bytes, size_t size, int64_t *repairs) {
  if (!column) return 0;
  int64_t code;
  TRY(column->type == COLUMN_TEXT ? pool_intern_text(&column->pool, bytes, size, &code, repairs)
                                  : pool_intern(&column->pool, bytes, size, &code));
  return column_set_int(column, row, code);
}

/* `codes` turns the values of a column of strings into those of `column`. */
static int append_cells(Column *column, int64_t first, const Column *more, int64_t rows, const int64_t *codes,
                        int64_t shift) {
  for (int64_t row = 0; row < rows; row++) {
    if (!more->validity.data[row >> 3]) row |= 7;
    if (row >= rows || !column_has(more, row)) continue;
    int64_t value = column_int(more, row);
    TRY(column_set_int(column, first + row, codes ? codes[value] : value + shift));
  }
  return 0;
}

static int append_column(Column *column, int64_t first, const Column *more, int64_t rows, int64_t shift) {
  if (!more->ready) return 0;
  if (column->type != more->type) return EINVAL;
  int64_t *codes = more->pool.count ? malloc((size_t)more->pool.count * sizeof *codes) : NULL;
  int status = more->pool.count && !codes ? ENOMEM : column_make_room(column, first, 0);
  for (int64_t code = 0; code < more->pool.count && !status; code++) {
    size_t size;
    const uint8_t *bytes = pool_get(&more->pool, code, &size);
    status = pool_intern(&column->pool, bytes, size, &codes[code]);
  }
  if (!status) status = append_cells(column, first, more, rows, codes, shift);
  free(codes);
  return status;
}

int frame_append(Frame *frame, const Frame *more, int64_t shift) {
  Column *id = frame_find(frame, "id");
  if (frame == more || frame->bases.size) return EINVAL;
  if (frame->rows + more->rows > FRAME_MAX_ROWS) return EOVERFLOW;
  for (size_t i = 0; i < frame_width(more); i++) {
    Column *column = frame_find(frame, frame_column(more, i)->name);
    if (!column) return EINVAL;
    TRY(append_column(column, frame->rows, frame_column(more, i), more->rows, column == id ? shift : 0));
  }
  for (int64_t row = 0, rows = frame_find(more, "id") ? 0 : more->rows; row < rows; row++)
    TRY(column_set_int(id, frame->rows + row, shift + row));
  frame->rows += more->rows;
  return frame_finish(frame);
}
