#include <errno.h>

#include "json.h"
#include "tokenize.h"

enum { TYPE_INT, TYPE_UINT, TYPE_BOOL, TYPE_REAL, TYPE_STRING, TYPE_COUNT };

typedef struct {
  Frame *frame;
  Column *id, *position, *depth, *key, *flat_key, *type, *number, *real, *string;
  Buffer path, flat_path, scratch;
  Buffer seen; /* Seen, by the key's code */
  int64_t owner, not_utf8, last_key;
  size_t max_key_bytes;
  Scanner scanner;
} Flattener;

/* Events repeat their keys in the same order, so a look at what came last time spares most hashing. */
typedef struct {
  int64_t next_key, flat_key;
} Seen;

static int set_text(Flattener *self, Column *column, int64_t row, const void *bytes, size_t size) {
  return column_set_string(column, row, size ? bytes : "", size, &self->not_utf8);
}

static int set_value(Flattener *self, int64_t row, Token *token) {
  Decimal number;
  if (token->type == JSON_TRUE || token->type == JSON_FALSE) {
    TRY(column_set_int(self->type, row, TYPE_BOOL));
    return column_set_int(self->number, row, token->type == JSON_TRUE);
  }
  if (token->type == JSON_INTEGER && json_decimal(token, 0, &number) && !number.is_too_large &&
      (!number.is_negative || number.magnitude <= (uint64_t)INT64_MAX + 1)) {
    TRY(column_set_int(self->type, row, !number.is_negative && number.magnitude > INT64_MAX ? TYPE_UINT : TYPE_INT));
    return column_set_int(self->number, row, (int64_t)(number.is_negative ? 0 - number.magnitude : number.magnitude));
  }
  if (token->type == JSON_ESCAPED) TRY(json_unescape(token, &self->scratch));
  TRY(column_set_int(self->type, row, token->type == JSON_STRING ? TYPE_STRING : TYPE_REAL));
  return set_text(self, token->type == JSON_STRING ? self->string : self->real, row, token->start, token->size);
}

static int set_keys(Flattener *self, int64_t row) {
  Pool *keys = &self->key->pool, *flat_keys = &self->flat_key->pool;
  if (row) keys->latest = BUFFER_ITEMS(self->seen, Seen)[self->last_key].next_key;
  TRY(set_text(self, self->key, row, self->path.data, self->path.size));
  if (self->seen.size < (size_t)keys->count * sizeof(Seen))
    TRY(buffer_resize(&self->seen, (size_t)keys->count * sizeof(Seen)));
  Seen *seen = BUFFER_ITEMS(self->seen, Seen);
  self->last_key = seen[self->last_key].next_key = keys->latest;
  flat_keys->latest = seen[keys->latest].flat_key;
  TRY(set_text(self, self->flat_key, row, self->flat_path.data, self->flat_path.size));
  seen[keys->latest].flat_key = flat_keys->latest;
  return keys->bytes.size > self->max_key_bytes ? E2BIG : 0;
}

static int add_scalar(Flattener *self, uint8_t closer) {
  Token token;
  int64_t row;
  if (!json_scalar(&self->scanner, &token, closer)) return EILSEQ;
  if (token.type == JSON_NULL) return 0;
  TRY(frame_add_row(self->frame, &row));
  TRY(column_set_int(self->id, row, self->owner));
  TRY(column_set_int(self->position, row, row));
  TRY(column_set_int(self->depth, row, JSON_MAX_DEPTH - self->scanner.depth_left));
  TRY(set_keys(self, row));
  return set_value(self, row, &token);
}

static int push_key(Flattener *self) {
  Token key;
  if (!json_key(&self->scanner, &key)) return EILSEQ;
  if (key.type == JSON_ESCAPED) TRY(json_unescape(&key, &self->scratch));
  TRY(buffer_append(&self->path, ".", 1));
  TRY(buffer_append(&self->flat_path, ".", 1));
  TRY(buffer_append(&self->path, key.start, key.size));
  return buffer_append(&self->flat_path, key.start, key.size);
}

static int push_index(Flattener *self, int64_t index) {
  char text[24], *start = text + sizeof text;
  *--start = ']';
  do *--start = (char)('0' + index % 10);
  while (index /= 10);
  *--start = '[';
  return buffer_append(&self->path, start, (size_t)(text + sizeof text - start));
}

static bool is_null(const Scanner *scanner) {
  return scanner->end - scanner->at >= 4 && !memcmp(scanner->at, "null", 4);
}

static int add_container(Flattener *self) {
  Scanner *scanner = &self->scanner;
  uint8_t closer = *scanner->at == '{' ? '}' : ']';
  size_t path_size = self->path.size, flat_size = self->flat_path.size;
  int64_t index = 0;
  JsonStep step;
  if (!json_open(scanner)) return EILSEQ;
  for (bool is_first = true; (step = json_next(scanner, is_first, closer)) == JSON_ITEM; is_first = false) {
    TRY(closer == '}' ? push_key(self) : push_index(self, index));
    index += !is_null(scanner);
    TRY(json_is_opener(*scanner->at) ? add_container(self) : add_scalar(self, closer));
    self->path.size = path_size, self->flat_path.size = flat_size;
  }
  return step == JSON_CLOSED ? 0 : EILSEQ;
}

static int add_spans(Flattener *self, const Frame *spans, int64_t first, int64_t end, const uint8_t *data,
                     size_t size) {
  const Column *ids = frame_find(spans, "id"), *starts = frame_find(spans, "start"), *sizes = frame_find(spans, "size");
  for (int64_t row = first < 0 ? 0 : first; row < end && row < spans->rows; row++) {
    uint64_t start = (uint64_t)column_int(starts, row), length = (uint64_t)column_int(sizes, row);
    if (start >= size || !length || length > size - start || !json_is_opener(data[start])) continue;
    self->scanner = (Scanner){data + start, data + start + length, JSON_MAX_DEPTH, true};
    self->owner = column_int(ids, row);
    self->path.size = self->flat_path.size = 0;
    TRY(buffer_append(&self->path, "args", 4));
    TRY(buffer_append(&self->flat_path, "args", 4));
    int status = add_container(self);
    if (status != EILSEQ) TRY(status);
  }
  return frame_finish(self->frame);
}

int flatten(Frame *values, const Frame *spans, int64_t first, int64_t end, const uint8_t *data, size_t size,
            size_t max_key_bytes) {
  static const char *const TYPES[TYPE_COUNT] = {"int", "uint", "bool", "real", "string"};
  Flattener self = {.frame = values, .max_key_bytes = max_key_bytes};
  TRY(frame_add_column(values, "id", COLUMN_INT, &self.id));
  TRY(frame_add_column(values, "position", COLUMN_INT, &self.position));
  TRY(frame_add_column(values, "depth", COLUMN_INT, &self.depth));
  TRY(frame_add_column(values, "key", COLUMN_TEXT, &self.key));
  TRY(frame_add_column(values, "flat_key", COLUMN_TEXT, &self.flat_key));
  TRY(frame_add_column(values, "value_type", COLUMN_TEXT, &self.type));
  TRY(frame_add_column(values, "int_value", COLUMN_INT, &self.number));
  TRY(frame_add_column(values, "real_text", COLUMN_TEXT, &self.real));
  TRY(frame_add_column(values, "string_value", COLUMN_TEXT, &self.string));
  for (int64_t type = 0, code; type < TYPE_COUNT; type++)
    TRY(pool_intern(&self.type->pool, TYPES[type], strlen(TYPES[type]), &code));
  int status = add_spans(&self, spans, first, end, data, size);
  buffer_free(&self.seen);
  buffer_free(&self.path);
  buffer_free(&self.flat_path);
  buffer_free(&self.scratch);
  return status;
}
