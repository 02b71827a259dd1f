/* Where each flow is when it is mentioned. */
#include "order.h"
#include "routines.h"

enum { START = 1, STEP, CHAIN, TERMINATE };

typedef struct {
  const Column *move, *slice_id, *slice_ts;
  Column *origin_id, *origin_ts;
} Flows;

static int follow_flow(void *context, const uint32_t *rows, size_t count) {
  Flows *self = context;
  int64_t origin = -1;
  for (size_t i = 0; i < count; i++) {
    if (origin >= 0) TRY(column_set_int(self->origin_id, rows[i], column_int(self->slice_id, origin)));
    if (origin >= 0 && column_has(self->slice_ts, origin))
      TRY(column_set_int(self->origin_ts, rows[i], column_int(self->slice_ts, origin)));
    int64_t move = column_int(self->move, rows[i]);
    if (move == CHAIN || move == (origin < 0 ? START : STEP)) origin = rows[i];
    if (move == TERMINATE) origin = -1;
  }
  return 0;
}

int flows(Frame *frame) {
  Flows self = {.move = frame_find(frame, "move"), .slice_id = frame_find(frame, "slice_id"),
                .slice_ts = frame_find(frame, "slice_ts")};
  TRY(frame_add_column(frame, "origin_id", COLUMN_INT, &self.origin_id));
  TRY(frame_add_column(frame, "origin_ts", COLUMN_INT, &self.origin_ts));
  TRY(visit_tracks(frame, "position", follow_flow, &self));
  return frame_finish(frame);
}
