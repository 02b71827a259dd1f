#include <errno.h>
#include <stdlib.h>

#include "json.h"
#include "tokenize.h"

enum { TYPE_INT, TYPE_UINT, TYPE_BOOL, TYPE_REAL, TYPE_STRING, TYPE_COUNT };

enum { ID, POSITION, DEPTH, KEY, FLAT_KEY, TYPE, NUMBER, REAL, STRING, FIELD_COUNT };

/* A trail is the way to a value, and is quicker to keep than its key. Each step is an int64_t: the size of a member's
 * name, which follows, or the complement of an index. */
typedef struct {
  Frame *frame;
  Stretch *cells; /* of each column, for the `waiting` rows that the frame does not have yet */
  int64_t waiting;
  Buffer trail, path, scratch;
  Pool trails;
  Buffer seen; /* Seen, by the trail's code */
  int64_t owner, not_utf8;
  size_t max_key_bytes;
  Scanner scanner;
} Flattener;

/* Events repeat their keys in the same order, so a look at what came last time spares most hashing. */
typedef struct {
  int32_t next, key, flat_key;
} Seen;

static inline void set(Flattener *self, int field, int64_t value) {
  stretch_set(&self->cells[field], self->waiting, value);
}

static int intern(Flattener *self, int field, const uint8_t *bytes, size_t size, int32_t *code) {
  int64_t wide;
  TRY(pool_intern_text(&frame_column(self->frame, (size_t)field)->pool, bytes, size, &wide, &self->not_utf8));
  *code = (int32_t)wide;
  return 0;
}

static int flush(Flattener *self) {
  Frame *frame = self->frame;
  if (self->waiting > FRAME_MAX_ROWS - frame->rows) return EOVERFLOW;
  for (size_t i = 0; i < FIELD_COUNT; i++)
    TRY(column_take(frame_column(frame, i), frame->rows, &self->cells[i], self->waiting));
  frame->rows += self->waiting;
  self->waiting = 0;
  return 0;
}

static int set_value(Flattener *self, Token *token) {
  Decimal number;
  if (token->type == JSON_TRUE || token->type == JSON_FALSE) {
    set(self, TYPE, TYPE_BOOL);
    set(self, NUMBER, token->type == JSON_TRUE);
  } else if (token->type == JSON_INTEGER && json_decimal(token, 0, &number) && !number.is_too_large &&
             (!number.is_negative || number.magnitude <= (uint64_t)INT64_MAX + 1)) {
    set(self, TYPE, !number.is_negative && number.magnitude > INT64_MAX ? TYPE_UINT : TYPE_INT);
    set(self, NUMBER, (int64_t)(number.is_negative ? 0 - number.magnitude : number.magnitude));
  } else {
    if (token->type == JSON_ESCAPED) TRY(json_unescape(token, &self->scratch));
    int field = token->type == JSON_STRING ? STRING : REAL;
    int32_t code;
    TRY(intern(self, field, token->size ? token->start : (const uint8_t *)"", token->size, &code));
    set(self, TYPE, field == STRING ? TYPE_STRING : TYPE_REAL);
    set(self, field, code);
  }
  return 0;
}

static int append_index(Buffer *path, int64_t index) {
  char text[24], *start = text + sizeof text;
  *--start = ']';
  do *--start = (char)('0' + index % 10);
  while (index /= 10);
  *--start = '[';
  return buffer_append(path, start, (size_t)(text + sizeof text - start));
}

/* Writes the trail as a KEY or a FLAT_KEY. */
static int spell(Flattener *self, int field, int32_t *code) {
  Buffer *path = &self->path;
  path->size = 0;
  TRY(buffer_append(path, "args", 4));
  for (const uint8_t *at = self->trail.data, *end = at + self->trail.size; at < end;) {
    int64_t step;
    memcpy(&step, at, sizeof step);
    at += sizeof step;
    if (step >= 0) {
      TRY(buffer_append(path, ".", 1));
      TRY(buffer_append(path, at, (size_t)step));
      at += step;
    } else if (field == KEY) {
      TRY(append_index(path, ~step));
    }
  }
  return intern(self, field, path->data, path->size, code);
}

static int set_keys(Flattener *self) {
  int64_t count = self->trails.count, last = self->trails.latest, code;
  if (count) self->trails.latest = BUFFER_ITEMS(self->seen, Seen)[last].next;
  TRY(pool_intern(&self->trails, self->trail.data, self->trail.size, &code));
  if (code == count) {
    Seen added = {0};
    TRY(spell(self, KEY, &added.key));
    TRY(spell(self, FLAT_KEY, &added.flat_key));
    TRY(buffer_append(&self->seen, &added, sizeof added));
    if (frame_column(self->frame, KEY)->pool.bytes.size > self->max_key_bytes) return E2BIG;
  }
  Seen *seen = BUFFER_ITEMS(self->seen, Seen);
  seen[last].next = (int32_t)code;
  set(self, KEY, seen[code].key);
  set(self, FLAT_KEY, seen[code].flat_key);
  return 0;
}

static int add_scalar(Flattener *self, uint8_t closer) {
  Token token;
  if (!json_scalar(&self->scanner, &token, closer)) return EILSEQ;
  if (token.type == JSON_NULL) return 0;
  set(self, ID, self->owner);
  set(self, POSITION, self->frame->rows + self->waiting);
  set(self, DEPTH, JSON_MAX_DEPTH - self->scanner.depth_left);
  TRY(set_keys(self));
  TRY(set_value(self, &token));
  return ++self->waiting == STRETCH_ROWS ? flush(self) : 0;
}

static inline int push(Buffer *trail, int64_t step, const uint8_t *name, size_t size) {
  size_t end = trail->size + sizeof step + size;
  if (end > trail->capacity) TRY(buffer_reserve(trail, end));
  memcpy(trail->data + trail->size, &step, sizeof step);
  if (size) memcpy(trail->data + end - size, name, size);
  trail->size = end;
  return 0;
}

static int push_key(Flattener *self) {
  Token key;
  if (!json_key(&self->scanner, &key)) return EILSEQ;
  if (key.type == JSON_ESCAPED) TRY(json_unescape(&key, &self->scratch));
  return push(&self->trail, (int64_t)key.size, key.start, key.size);
}

static bool is_null(const Scanner *scanner) {
  return scanner->end - scanner->at >= 4 && !memcmp(scanner->at, "null", 4);
}

static int add_container(Flattener *self) {
  Scanner *scanner = &self->scanner;
  uint8_t closer = *scanner->at == '{' ? '}' : ']';
  size_t trail_size = self->trail.size;
  int64_t index = 0;
  JsonStep step;
  if (!json_open(scanner)) return EILSEQ;
  for (bool is_first = true; (step = json_next(scanner, is_first, closer)) == JSON_ITEM; is_first = false) {
    TRY(closer == '}' ? push_key(self) : push(&self->trail, ~index, NULL, 0));
    index += !is_null(scanner);
    TRY(json_is_opener(*scanner->at) ? add_container(self) : add_scalar(self, closer));
    self->trail.size = trail_size;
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
    self->trail.size = 0;
    int status = add_container(self);
    if (status != EILSEQ) TRY(status);
  }
  TRY(flush(self));
  return frame_finish(self->frame);
}

int flatten(Frame *values, const Frame *spans, int64_t first, int64_t end, const uint8_t *data, size_t size,
            size_t max_key_bytes) {
  static const char *const TYPES[TYPE_COUNT] = {"int", "uint", "bool", "real", "string"};
  static const char *const FIELDS[FIELD_COUNT] = {"id",         "position",  "depth",     "key",         "flat_key",
                                                  "value_type", "int_value", "real_text", "string_value"};
  Column *added;
  for (int i = 0; i < FIELD_COUNT; i++)
    TRY(frame_add_column(values, FIELDS[i], i < KEY || i == NUMBER ? COLUMN_INT : COLUMN_TEXT, &added));
  for (int64_t type = 0, code; type < TYPE_COUNT; type++)
    TRY(pool_intern(&frame_column(values, TYPE)->pool, TYPES[type], strlen(TYPES[type]), &code));
  Flattener self = {.frame = values, .cells = calloc(FIELD_COUNT, sizeof(Stretch)), .max_key_bytes = max_key_bytes};
  int status = self.cells ? add_spans(&self, spans, first, end, data, size) : ENOMEM;
  free(self.cells);
  pool_free(&self.trails);
  buffer_free(&self.seen);
  buffer_free(&self.path);
  buffer_free(&self.trail);
  buffer_free(&self.scratch);
  return status;
}
