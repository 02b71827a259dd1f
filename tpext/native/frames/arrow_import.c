#include <errno.h>
#include <string.h>

#include "arrow.h"

static inline bool bit(const void *bits, int64_t index) {
  return ((const uint8_t *)bits)[index >> 3] >> (index & 7) & 1;
}

static int add_columns(Frame *frame, const ArrowSchema *schema) {
  for (int64_t i = 0; i < schema->n_children; i++) {
    const ArrowSchema *field = schema->children[i];
    char format = field->format[0];
    if (field->dictionary || !format || field->format[1] || !strchr("nbcsilLguU", format)) return EINVAL;
    ColumnType type = format == 'g' ? COLUMN_REAL : format == 'u' || format == 'U' ? COLUMN_TEXT : COLUMN_INT;
    Column *column;
    TRY(frame_add_column(frame, field->name, type, &column));
  }
  return 0;
}

static inline int64_t integer_at(const void *values, char format, int64_t index) {
  switch (format) {
    case 'b': return bit(values, index);
    case 'c': return ((const int8_t *)values)[index];
    case 's': return ((const int16_t *)values)[index];
    case 'i':
    case 'u': return ((const int32_t *)values)[index];
    default: return ((const int64_t *)values)[index]; /* a double or an unsigned integer keeps its bits */
  }
}

/* Whole columns of 64-bit integers are the commonest, and need no test for each cell. */
static int copy_whole(Column *column, int64_t first_row, const int64_t *values, int64_t count) {
  int64_t bits = 0, row = first_row, end = first_row + count;
  for (int64_t i = 0; i < count; i++) bits |= values[i] < 0 ? ~values[i] : values[i];
  TRY(column_make_room(column, end - 1, bits));
  Column copy = *column; /* so that the compiler knows that no store changes its width */
  for (int64_t i = 0; i < count; i++) column_store(&copy, first_row + i, values[i]);
  for (; row < end && row & 7; row++) copy.validity.data[row >> 3] |= (uint8_t)(1 << (row & 7));
  memset(copy.validity.data + (row >> 3), 0xFF, (size_t)(end - row) >> 3);
  for (row += (end - row) & ~7; row < end; row++) copy.validity.data[row >> 3] |= (uint8_t)(1 << (row & 7));
  return 0;
}

static int copy_cells(Frame *frame, Column *column, const ArrowArray *array, char format, const ArrowArray *batch) {
  int64_t first_row = frame->rows;
  if (format == 'n' || array->null_count == array->length) return 0;
  const void *validity = array->null_count ? array->buffers[0] : NULL, *values = array->buffers[1];
  int64_t offset = array->offset + batch->offset;
  if (!validity && batch->length && (format == 'l' || format == 'L'))
    return copy_whole(column, first_row, (const int64_t *)values + offset, batch->length);
  for (int64_t i = 0; i < batch->length; i++) {
    if (validity && !bit(validity, offset + i)) continue;
    int64_t value = integer_at(values, format, offset + i);
    if (column->type == COLUMN_TEXT) {
      size_t size = (size_t)(integer_at(values, format, offset + i + 1) - value);
      const uint8_t *text = size ? (const uint8_t *)array->buffers[2] + value : (const uint8_t *)"";
      TRY(pool_intern_text(&column->pool, text, size, &value, &frame->repairs));
    }
    TRY(column_set_int(column, first_row + i, value));
  }
  return 0;
}

static int copy_batch(Frame *frame, const ArrowSchema *schema, const ArrowArray *batch) {
  if (batch->length > FRAME_MAX_ROWS - frame->rows) return EOVERFLOW;
  for (size_t i = 0; i < frame_width(frame); i++)
    TRY(copy_cells(frame, frame_column(frame, i), batch->children[i], schema->children[i]->format[0], batch));
  frame->rows += batch->length;
  return 0;
}

int frame_import(Frame *frame, ArrowArrayStream *stream) {
  ArrowSchema schema;
  if (stream->get_schema(stream, &schema)) return EIO;
  int status = add_columns(frame, &schema);
  while (!status) {
    ArrowArray batch;
    if (stream->get_next(stream, &batch)) status = EIO;
    if (status || !batch.release) break;
    status = copy_batch(frame, &schema, &batch);
    batch.release(&batch);
  }
  schema.release(&schema);
  return status ? status : frame_finish(frame);
}
