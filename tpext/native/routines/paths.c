/* The path of each field in a tree of messages. */
#include <errno.h>

#include "routines.h"

/* The message in which a repeated field's path was last seen, and how often there. */
typedef struct {
  int64_t packet, parent, count;
} Run;

/* What a name led to last time. Messages repeat their fields, so this spares most building of paths. */
typedef struct {
  bool is_known;
  int64_t parent_key, stem;
  int64_t index, key; /* the index is -1 for a field that does not repeat */
} Memo;

typedef struct {
  const Column *packet, *parent, *name, *is_root, *is_repeated;
  Column *key, *place;
  Pool stems;
  Buffer path, runs, memos; /* Run by stem, Memo by name */
} Walk;

static int append_text(Buffer *path, const Pool *pool, int64_t code) {
  size_t size;
  const uint8_t *bytes = pool_get(pool, code, &size);
  return buffer_append(path, bytes, size);
}

static int append_index(Buffer *path, int64_t index) {
  char text[24], *start = text + sizeof text;
  *--start = ']';
  do *--start = (char)('0' + index % 10);
  while (index /= 10);
  *--start = '[';
  return buffer_append(path, start, (size_t)(text + sizeof text - start));
}

/* A stem is a path without its last index. `parent_key` is -1 at the root. */
static int find_stem(Walk *self, int64_t parent_key, int64_t name, int64_t *stem) {
  self->path.size = 0;
  if (parent_key >= 0) {
    TRY(append_text(&self->path, &self->key->pool, parent_key));
    TRY(buffer_append(&self->path, ".", 1));
  }
  TRY(append_text(&self->path, &self->name->pool, name));
  TRY(pool_intern(&self->stems, self->path.data, self->path.size, stem));
  return buffer_resize(&self->runs, (size_t)self->stems.count * sizeof(Run));
}

static int64_t next_index(Walk *self, int64_t stem, int64_t row) {
  int64_t packet = column_int(self->packet, row), parent = column_int(self->parent, row);
  Run *run = &BUFFER_ITEMS(self->runs, Run)[stem];
  if (run->packet != packet || run->parent != parent) *run = (Run){packet, parent, 0};
  return run->count++;
}

static int set_key(Walk *self, int64_t row, int64_t parent_key) {
  int64_t name = column_int(self->name, row);
  Memo *memo = &BUFFER_ITEMS(self->memos, Memo)[name];
  bool is_same = memo->is_known && memo->parent_key == parent_key;
  if (!is_same) TRY(find_stem(self, parent_key, name, &memo->stem));
  int64_t index = column_int(self->is_repeated, row) ? next_index(self, memo->stem, row) : -1;
  if (!is_same || memo->index != index) {
    self->path.size = 0;
    TRY(append_text(&self->path, &self->stems, memo->stem));
    if (index >= 0) TRY(append_index(&self->path, index));
    TRY(pool_intern(&self->key->pool, self->path.data, self->path.size, &memo->key));
    memo->is_known = true, memo->parent_key = parent_key, memo->index = index;
  }
  return column_set_int(self->key, row, memo->key);
}

static int walk(Walk *self, int64_t rows) {
  TRY(buffer_reserve(&self->path, 1));
  if (self->name) TRY(buffer_resize(&self->memos, (size_t)self->name->pool.count * sizeof(Memo)));
  for (int64_t row = 0, first = 0; row < rows; row++) {
    if (column_int(self->packet, row) != column_int(self->packet, first)) first = row;
    TRY(column_set_int(self->place, row, row - first));
    if (!column_has(self->name, row)) continue;
    int64_t parent = column_int(self->parent, row);
    if (column_int(self->is_root, row)) TRY(set_key(self, row, -1));
    else if (column_has(self->parent, row) && parent >= 0 && column_has(self->key, parent))
      TRY(set_key(self, row, column_int(self->key, parent)));
  }
  return 0;
}

int paths(Frame *frame) {
  Walk self = {.packet = frame_find(frame, "packet"), .parent = frame_find(frame, "parent"),
               .name = frame_find(frame, "name"), .is_root = frame_find(frame, "is_root"),
               .is_repeated = frame_find(frame, "is_repeated")};
  if (self.name && self.name->ready && self.name->type != COLUMN_TEXT) return EINVAL;
  TRY(frame_add_column(frame, "key", COLUMN_TEXT, &self.key));
  TRY(frame_add_column(frame, "place", COLUMN_INT, &self.place));
  int status = walk(&self, frame->rows);
  pool_free(&self.stems);
  buffer_free(&self.path);
  buffer_free(&self.runs);
  buffer_free(&self.memos);
  return status ? status : frame_finish(frame);
}
