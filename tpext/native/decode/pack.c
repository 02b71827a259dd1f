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
static inline int64_t row_at(const Column *order, int64_t place) {
  return column_has(order, place) ? column_int(order, place) : place;
}

static inline int make_room(Buffer *out, size_t size) {
  return out->size + size <= out->capacity ? 0 : buffer_reserve(out, out->size + size);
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

static inline int put_cell(Buffer *out, const Op *op, int64_t row) {
  int64_t value = column_int(op->column, row);
  size_t size = 0;
  const uint8_t *text = op->column->type >= COLUMN_TEXT ? pool_get(&op->column->pool, value, &size) : NULL;
  TRY(make_room(out, MOST_FIELD_BYTES + size));
  uint8_t *at = put_varint(out->data + out->size, op->tag);
  if (op->kind == OP_VARINT) {
    at = put_varint(at, (uint64_t)value);
  } else if (op->kind == OP_FIXED64) {
    for (int shift = 0; shift < 64; shift += 8) *at++ = (uint8_t)((uint64_t)value >> shift);
  } else if (text) {
    at = (uint8_t *)memcpy(put_varint(at, size), text, size) + size;
  } else {
    at = put_decimal(at, value);
  }
  out->size = (size_t)(at - out->data);
  return 0;
}

static int put_fields(Buffer *out, Op *op, const Op *end, int64_t row);

/* Its length is first taken to need one byte. */
static inline int put_message(Buffer *out, Op *op, int64_t row) {
  TRY(make_room(out, MOST_FIELD_BYTES));
  size_t before = out->size, start = out->size = (size_t)(put_varint(out->data + before, op->tag) + 1 - out->data);
  TRY(put_fields(out, op + 1, op + 1 + op->inner, row));
  size_t size = out->size - start;
  if (!size) out->size = before;
  if (size > 0x7F) {
    uint8_t length[10];
    size_t more = (size_t)(put_varint(length, size) - length) - 1;
    TRY(make_room(out, more));
    memmove(out->data + start + more, out->data + start, size);
    out->size += more;
  }
  put_varint(out->data + start - 1, size);
  return 0;
}

static inline int64_t key_at(const Op *op, int64_t place) { return column_int(op->keys, row_at(op->order, place)); }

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

static int put_each(Buffer *out, Op *op, int64_t key) {
  for (op->next = find(op, key); op->next < op->rows && key_at(op, op->next) == key; op->next++)
    TRY(put_fields(out, op + 1, op + 1 + op->inner, row_at(op->order, op->next)));
  return 0;
}

static int put_fields(Buffer *out, Op *op, const Op *end, int64_t row) {
  for (Op *next; op < end; op = next) {
    next = op + 1 + op->inner;
    if (op->column && !column_has(op->column, row)) continue;
    switch (op->kind) {
      case OP_MESSAGE: TRY(put_message(out, op, row)); break;
      case OP_EACH: TRY(put_each(out, op, column_int(op->column, row))); break;
      case OP_BYTES: TRY(buffer_append(out, op->bytes, op->size)); break;
      case OP_CASE:
        if (!op->size || column_int(op->column, row) == op->code) end = next, next = op + 1;
        break;
      case OP_ROW: {
        uint64_t other = (uint64_t)column_int(op->column, row) - op->tag;
        if (other < (uint64_t)op->rows) end = next, next = op + 1, row = (int64_t)other;
        break;
      }
      default: TRY(put_cell(out, op, row));
    }
  }
  return 0;
}

int pack(Buffer *out, const Frame *frame, Op *ops, size_t count, int64_t first, int64_t end) {
  const Column *order = frame_find(frame, "_row");
  for (int64_t place = first < 0 ? 0 : first; place < end && place < frame->rows; place++)
    TRY(put_fields(out, ops, ops + count, row_at(order, place)));
  return 0;
}
