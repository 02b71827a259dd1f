#include <errno.h>
#include <stdlib.h>

#include "arrow.h"

/* DuckDB scans one batch on one thread. A multiple of 8, so that batches start on a validity byte. */
enum { BATCH_ROWS = 61440, NULLABLE = 2 };

/* Values and validity of every column that was never set. Never written. */
static int64_t zeros[BATCH_ROWS];

typedef struct {
  Frame *frame;
  int64_t next_row, batch_rows;
} Cursor;

/* Each schema and array owns one block: its buffer list, then its children and dictionary. */
typedef struct {
  Frame *frame;
  const void *buffers[3];
  void *zeros; /* for a batch that is longer than the shared ones */
} Owner;

static Owner *owner_new(Frame *frame, size_t children, size_t child_size) {
  Owner *owner = calloc(1, sizeof(Owner) + (children + 1) * (child_size + sizeof(void *)));
  if (owner) frame_retain(owner->frame = frame);
  return owner;
}

static void owner_free(Owner *owner) {
  frame_release(owner->frame);
  free(owner->zeros);
  free(owner);
}

static void release_schema(ArrowSchema *schema) {
  for (int64_t i = 0; i < schema->n_children; i++)
    if (schema->children[i]->release) schema->children[i]->release(schema->children[i]);
  if (schema->dictionary && schema->dictionary->release) schema->dictionary->release(schema->dictionary);
  owner_free(schema->private_data);
  schema->release = NULL;
}

static void release_array(ArrowArray *array) {
  for (int64_t i = 0; i < array->n_children; i++)
    if (array->children[i]->release) array->children[i]->release(array->children[i]);
  if (array->dictionary && array->dictionary->release) array->dictionary->release(array->dictionary);
  owner_free(array->private_data);
  array->release = NULL;
}

static int schema_init(ArrowSchema *schema, Frame *frame, const char *format, const char *name,
                       size_t children, bool has_dictionary) {
  Owner *owner = owner_new(frame, children, sizeof *schema);
  if (!owner) return ENOMEM;
  ArrowSchema *nested = (ArrowSchema *)(owner + 1);
  *schema = (ArrowSchema){.format = format, .name = name, .flags = NULLABLE, .n_children = (int64_t)children,
                          .children = (ArrowSchema **)(nested + children + 1),
                          .dictionary = has_dictionary ? nested + children : NULL,
                          .release = release_schema, .private_data = owner};
  for (size_t i = 0; i < children; i++) schema->children[i] = nested + i;
  return 0;
}

static int array_init(ArrowArray *array, Frame *frame, int64_t length, int buffers, size_t children,
                      bool has_dictionary) {
  Owner *owner = owner_new(frame, children, sizeof *array);
  if (!owner) return ENOMEM;
  ArrowArray *nested = (ArrowArray *)(owner + 1);
  *array = (ArrowArray){.length = length, .n_buffers = buffers, .n_children = (int64_t)children,
                        .buffers = owner->buffers, .children = (ArrowArray **)(nested + children + 1),
                        .dictionary = has_dictionary ? nested + children : NULL,
                        .release = release_array, .private_data = owner};
  for (size_t i = 0; i < children; i++) array->children[i] = nested + i;
  return 0;
}

static bool is_string(const Column *column) { return column->type >= COLUMN_TEXT; }

static int describe_column(ArrowSchema *schema, Frame *frame, const Column *column) {
  static const char *const INT_FORMATS[] = {[1] = "c", [2] = "s", [4] = "i", [8] = "l"};
  const char *format = column->type == COLUMN_REAL ? "g" : INT_FORMATS[column->width];
  TRY(schema_init(schema, frame, format, column->name, 0, is_string(column)));
  if (!is_string(column)) return 0;
  return schema_init(schema->dictionary, frame, column->type == COLUMN_TEXT ? "U" : "Z", "", 0, false);
}

static int64_t count_nulls(const uint8_t *validity, int64_t length) {
  int64_t nulls = 0, row = 0;
  while (row + 8 <= length && validity[row >> 3] == 0xFF) row += 8;
  if (length - row >= 8) return -1; /* some: Arrow lets the reader count them */
  for (; row < length; row++) nulls += !(validity[row >> 3] >> (row & 7) & 1);
  return nulls;
}

static int export_column(ArrowArray *array, Frame *frame, const Column *column, int64_t start, int64_t length) {
  TRY(array_init(array, frame, length, 2, 0, is_string(column)));
  const void *unset = zeros;
  if (!column->ready && length > BATCH_ROWS) {
    unset = ((Owner *)array->private_data)->zeros = calloc((size_t)length, (size_t)column->width);
    if (!unset) return ENOMEM;
  }
  array->buffers[0] = column->ready ? column->validity.data + start / 8 : unset;
  array->buffers[1] = column->ready ? column->values.data + start * column->width : unset;
  array->null_count = column->ready ? count_nulls(array->buffers[0], length) : length;
  if (!is_string(column)) return 0;
  const Pool *pool = &column->pool; /* an empty pool reads as one empty string, so index 0 is in range */
  TRY(array_init(array->dictionary, frame, pool->count ? pool->count : 1, 3, 0, false));
  array->dictionary->buffers[1] = pool->count ? pool->offsets.data : (const void *)zeros;
  array->dictionary->buffers[2] = pool->count ? pool->bytes.data : (const void *)zeros;
  return 0;
}

static int get_schema(ArrowArrayStream *stream, ArrowSchema *schema) {
  Frame *frame = ((Cursor *)stream->private_data)->frame;
  TRY(schema_init(schema, frame, "+s", "", frame_width(frame), false));
  int status = 0;
  for (size_t i = 0; i < frame_width(frame) && !status; i++)
    status = describe_column(schema->children[i], frame, frame_column(frame, i));
  if (status) release_schema(schema);
  return status;
}

static int get_next(ArrowArrayStream *stream, ArrowArray *array) {
  Cursor *cursor = stream->private_data;
  Frame *frame = cursor->frame;
  int64_t start = cursor->next_row, length = frame->rows - start;
  array->release = NULL;
  if (length <= 0) return 0;
  if (length > cursor->batch_rows) length = cursor->batch_rows;
  cursor->next_row += length;
  TRY(array_init(array, frame, length, 1, frame_width(frame), false));
  int status = 0;
  for (size_t i = 0; i < frame_width(frame) && !status; i++)
    status = export_column(array->children[i], frame, frame_column(frame, i), start, length);
  if (status) release_array(array);
  return status;
}

static const char *get_last_error(ArrowArrayStream *stream) {
  (void)stream;
  return "out of memory";
}

static void release_stream(ArrowArrayStream *stream) {
  frame_release(((Cursor *)stream->private_data)->frame);
  free(stream->private_data);
  stream->release = NULL;
}

int frame_export(Frame *frame, ArrowArrayStream *stream) {
  Cursor *cursor = calloc(1, sizeof *cursor);
  if (!cursor) return ENOMEM;
  frame_retain(cursor->frame = frame);
  /* DuckDB reads a whole dictionary for each batch, so short batches of many distinct strings take quadratic time. */
  cursor->batch_rows = BATCH_ROWS;
  for (size_t i = 0; i < frame_width(frame); i++)
    while (cursor->batch_rows * 2 < frame_column(frame, i)->pool.count) cursor->batch_rows += BATCH_ROWS;
  *stream = (ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, cursor};
  return 0;
}
