#include "routines.h"
#include "order.h"

typedef struct {
  const Column *id, *ts, *key, *is_item;
  Column *match_id;
  Buffer links;
} Follower;

static int follow_track(void *context, const uint32_t *rows, size_t count) {
  Follower *self = context;
  self->links.size = 0;
  TRY(buffer_resize(&self->links, 2 * count * sizeof(size_t)));
  /* A list of each key's candidates, as places in `rows` plus one. */
  size_t *first = BUFFER_ITEMS(self->links, size_t), *next = first + count;
  for (size_t i = count; i--;) {
    uint64_t key = (uint64_t)column_int(self->key, rows[i]);
    if (key < count && !column_int(self->is_item, rows[i])) next[i] = first[key], first[key] = i + 1;
  }
  int64_t now = INT64_MIN;
  for (size_t i = 0; i < count; i++) {
    uint64_t key = (uint64_t)column_int(self->key, rows[i]);
    if (key >= count || !column_int(self->is_item, rows[i])) continue;
    while (first[key] && column_int(self->ts, rows[first[key] - 1]) < now) first[key] = next[first[key] - 1];
    if (!first[key]) continue;
    uint32_t match = rows[first[key] - 1];
    first[key] = next[first[key] - 1];
    now = column_int(self->ts, match);
    TRY(column_set_int(self->match_id, rows[i], column_int(self->id, match)));
  }
  return 0;
}

int follow(Frame *frame) {
  Follower self = {.id = frame_find(frame, "id"), .ts = frame_find(frame, "ts"), .key = frame_find(frame, "key"),
                   .is_item = frame_find(frame, "is_item")};
  TRY(frame_add_column(frame, "match_id", COLUMN_INT, &self.match_id));
  int status = visit_tracks(frame, "tie", follow_track, &self);
  buffer_free(&self.links);
  return status ? status : frame_finish(frame);
}
