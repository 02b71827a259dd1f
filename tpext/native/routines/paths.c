/* The path of each field in a tree of messages. */
#include <errno.h>

#include "routines.h"

/* The message in which a repeated field's path was last seen, and how often there. */
typedef struct {
  int64_t packet, parent, count;
} Run;

typedef struct {
  const Column *packet, *parent, *name, *is_root, *is_repeated;
  Column *key, *place;
  Pool stems;
  Buffer path, runs;
} Walk;

static int append_text(Buffer *path, const Column *column, int64_t row) {
  size_t size;
  const uint8_t *bytes = pool_get(&column->pool, column_int(column, row), &size);
  return buffer_append(path, bytes, size);
}

static int append_index(Walk *self, int64_t row) {
  int64_t stem, packet = column_int(self->packet, row), parent = column_int(self->parent, row);
  TRY(pool_intern(&self->stems, self->path.data, self->path.size, &stem));
  TRY(buffer_resize(&self->runs, (size_t)self->stems.count * sizeof(Run)));
  Run *run = &BUFFER_ITEMS(self->runs, Run)[stem];
  if (run->packet != packet || run->parent != parent) *run = (Run){packet, parent, 0};
  char text[24], *start = text + sizeof text;
  int64_t index = run->count++;
  *--start = ']';
  do *--start = (char)('0' + index % 10);
  while (index /= 10);
  *--start = '[';
  return buffer_append(&self->path, start, (size_t)(text + sizeof text - start));
}

static int walk(Walk *self, int64_t rows) {
  TRY(buffer_reserve(&self->path, 1));
  for (int64_t row = 0, first = 0, code; row < rows; row++) {
    if (column_int(self->packet, row) != column_int(self->packet, first)) first = row;
    TRY(column_set_int(self->place, row, row - first));
    if (!column_has(self->name, row)) continue;
    self->path.size = 0;
    if (!column_int(self->is_root, row)) {
      int64_t parent = column_int(self->parent, row);
      if (!column_has(self->parent, row) || parent < 0 || !column_has(self->key, parent)) continue;
      TRY(append_text(&self->path, self->key, parent));
      TRY(buffer_append(&self->path, ".", 1));
    }
    TRY(append_text(&self->path, self->name, row));
    if (column_int(self->is_repeated, row)) TRY(append_index(self, row));
    TRY(pool_intern(&self->key->pool, self->path.data, self->path.size, &code));
    TRY(column_set_int(self->key, row, code));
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
  return status ? status : frame_finish(frame);
}
