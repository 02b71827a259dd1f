/* Rows to protobuf. */
#ifndef TPEXT_PACK_H
#define TPEXT_PACK_H

#include "frame.h"

/* The values are those of `Kind` in packing.py. */
typedef enum { OP_VARINT, OP_FIXED64, OP_TEXT, OP_BYTES, OP_MESSAGE, OP_EACH, OP_CASE, OP_ROW, OP_COUNT } OpKind;

/* The `inner` ops that follow one belong to it. */
typedef struct {
  OpKind kind;
  uint64_t tag;
  size_t inner;
  const Column *column;
  Cells cells;
  const char *bytes; /* for OP_BYTES */
  size_t size;
  Cells keys, order; /* for OP_EACH and OP_ROW, of the other frame */
  int64_t rows, next;
  int64_t code; /* for OP_CASE, what the cell must be, unless `size` is 0 */
} Op;

/* Orders by up to three leading integer columns, and then by row. A null is 0.
 *
 * No row moves. The added column `_row` has, at each place, the row that belongs there, unless that is its own. */
int sort(Frame *frame);

/* Adds `number`, which counts the rows from 1 in the order of `sort`. */
int number(Frame *frame);

/* What the ops write for the rows at the places from `first` until `end`, in the order that `sort` gave. */
int pack(Buffer *out, const Frame *frame, Op *ops, size_t count, int64_t first, int64_t end);

#endif
