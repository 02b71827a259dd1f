/* Rows to protobuf. */
#include "pack.h"

#include <errno.h>
#include <string.h>

#include "order.h"

/* A tag, and a varint or a number in decimal with its length. */
enum { MOST_FIELD_BYTES = 10 + 21 };

static int order_of(const Frame *frame, Buffer *order) {
  const Column *keys[3] = {0};
  for (size_t i = 0; i < 3 && i < frame_width(frame) && frame_column(frame, i)->type == COLUMN_INT; i++)
    keys[i] = frame_column(frame, i);
  return sort_rows(order, frame->rows, keys[0], keys[1], keys[2]);
}

int sort(Frame *frame) {
  Buffer order = {0};
  Column *column;
  int status = order_of(frame, &order);
  if (!status) status = frame_add_column(frame, "_row", COLUMN_INT, &column);
  for (int64_t place = 0; !status && order.data && place < frame->rows; place++) {
    int64_t row = BUFFER_ITEMS(order, uint32_t)[place];
    if (row != place) status = column_set_int(column, place, row);
  }
  buffer_free(&order);
  return status ? status : frame_finish(frame);
}

int number(Frame *frame) {
  Buffer order = {0};
  Column *column;
  int status = order_of(frame, &order);
  if (!status) status = frame_add_column(frame, "number", COLUMN_INT, &column);
  for (int64_t place = 0; !status && place < frame->rows; place++)
    status = column_set_int(column, order.data ? BUFFER_ITEMS(order, uint32_t)[place] : place, place + 1);
  buffer_free(&order);
  return status;
}

/* The row that is nth in order. */
static inline int64_t row_at(const Cells *order, int64_t place) {
  return cells_have(order, place) ? cells_int(order, place) : place;
}

/* From here on `at` is where the next byte goes. It is handed back, or else NULL for want of memory. */
static inline uint8_t *make_room(Buffer *out, uint8_t *at, size_t size) {
  size_t used = (size_t)(at - out->data);
  return used + size <= out->capacity ? at : buffer_reserve(out, used + size) ? NULL : out->data + used;
}

static inline uint8_t *put_varint(uint8_t *at, uint64_t value) {
  for (; value > 0x7F; value >>= 7) *at++ = (uint8_t)(value | 0x80);
  *at++ = (uint8_t)value;
  return at;
}

static uint8_t *put_decimal(uint8_t *at, int64_t value) {
  char text[20], *start = text + sizeof text;
  uint64_t rest = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
  do *--start = (char)('0' + rest % 10);
  while (rest /= 10);
  if (value < 0) *--start = '-';
  size_t size = *at++ = (uint8_t)(text + sizeof text - start);
  return (uint8_t *)memcpy(at, start, size) + size;
}

static inline uint8_t *put_bytes(Buffer *out, uint8_t *at, const void *bytes, size_t size) {
  return (at = make_room(out, at, size)) ? (uint8_t *)memcpy(at, bytes, size) + size : NULL;
}

static inline uint8_t *put_cell(Buffer *out, uint8_t *at, const Op *op, int64_t row) {
  int64_t value = cells_int(&op->cells, row);
  if (!(at = make_room(out, at, MOST_FIELD_BYTES))) return NULL;
  at = put_varint(at, op->tag);
  if (op->kind == OP_VARINT) return put_varint(at, (uint64_t)value);
  if (op->kind == OP_FIXED64) {
    for (int shift = 0; shift < 64; shift += 8) *at++ = (uint8_t)((uint64_t)value >> shift);
    return at;
  }
  if (op->column->type < COLUMN_TEXT) return put_decimal(at, value);
  size_t size;
  const uint8_t *text = pool_get(&op->column->pool, value, &size);
  return put_bytes(out, put_varint(at, size), text, size);
}

static uint8_t *put_fields(Buffer *out, uint8_t *at, Op *op, const Op *end, int64_t row);

/* Its length is first taken to need one byte. */
static inline uint8_t *put_message(Buffer *out, uint8_t *at, Op *op, int64_t row) {
  if (!(at = make_room(out, at, MOST_FIELD_BYTES))) return NULL;
  size_t before = (size_t)(at - out->data), start = (size_t)(put_varint(at, op->tag) + 1 - out->data);
  Op *inner = op + 1, *end = inner + op->inner;
  for (at = out->data + start; at && inner < end && inner->kind < OP_BYTES; inner++) /* most have only cells */
    if (cells_have(&inner->cells, row)) at = put_cell(out, at, inner, row);
  if (inner < end) at = put_fields(out, at, inner, end, row);
  if (!at) return NULL;
  size_t size = (size_t)(at - out->data) - start;
  if (!size) return out->data + before;
  if (size > 0x7F) {
    uint8_t length[10];
    size_t more = (size_t)(put_varint(length, size) - length) - 1;
    if (!(at = make_room(out, at, more))) return NULL;
    memmove(out->data + start + more, out->data + start, size);
    at += more;
  }
  put_varint(out->data + start - 1, size);
  return at;
}

static inline int64_t key_at(const Op *op, int64_t place) { return cells_int(&op->keys, row_at(&op->order, place)); }

/* The first place whose key is not less. The search widens from where the last one ended, which is mostly near. */
static int64_t find(const Op *op, int64_t key) {
  int64_t low = op->next, high = op->next;
  for (int64_t step = 1; low > 0 && key_at(op, low - 1) >= key; step *= 4)
    high = low - 1, low = low > step ? low - step : 0;
  for (int64_t step = 1; high < op->rows && key_at(op, high) < key; step *= 4)
    low = high + 1, high = high + step < op->rows ? high + step : op->rows;
  while (low < high) {
    int64_t middle = (low + high) / 2;
    if (key_at(op, middle) < key) low = middle + 1;
    else high = middle;
  }
  return low;
}

static uint8_t *put_fields(Buffer *out, uint8_t *at, Op *op, const Op *end, int64_t row) {
  for (Op *next; at && op < end; op = next) {
    next = op + 1 + op->inner;
    if (op->column && !cells_have(&op->cells, row)) continue;
    if (op->kind < OP_BYTES) {
      at = put_cell(out, at, op, row);
    } else if (op->kind == OP_MESSAGE) {
      at = put_message(out, at, op, row);
    } else if (op->kind == OP_CASE) {
      if (!op->size || cells_int(&op->cells, row) == op->code) end = next, next = op + 1;
    } else if (op->kind == OP_ROW) {
      uint64_t other = (uint64_t)cells_int(&op->cells, row) - op->tag;
      if (other < (uint64_t)op->rows) end = next, next = op + 1, row = (int64_t)other;
    } else if (op->kind == OP_BYTES) {
      at = put_bytes(out, at, op->bytes, op->size);
    } else {
      int64_t key = cells_int(&op->cells, row), place = find(op, key);
      for (; at && place < op->rows && key_at(op, place) == key; place++)
        at = put_fields(out, at, op + 1, next, row_at(&op->order, place));
      op->next = place;
    }
  }
  return at;
}

int pack(Buffer *out, const Frame *frame, Op *ops, size_t count, int64_t first, int64_t end) {
  Cells order = column_cells(frame_find(frame, "_row"));
  TRY(buffer_reserve(out, MOST_FIELD_BYTES));
  uint8_t *at = out->data + out->size;
  for (int64_t place = first < 0 ? 0 : first; place < end && place < frame->rows; place++)
    if (!(at = put_fields(out, at, ops, ops + count, row_at(&order, place)))) return ENOMEM;
  out->size = (size_t)(at - out->data);
  return 0;
}
