/* Running totals. */
#include "order.h"
#include "routines.h"

typedef struct {
  const Column *amount;
  Column *total;
} Totals;

static int add_up(void *context, const uint32_t *rows, size_t count) {
  const Totals *totals = context;
  double total = 0;
  for (size_t i = 0; i < count; i++) {
    if (column_has(totals->amount, rows[i])) total += column_number(totals->amount, rows[i]);
    TRY(column_set_real(totals->total, rows[i], total));
  }
  return 0;
}

int accumulate(Frame *frame) {
  Totals totals = {.amount = frame_find(frame, "amount")};
  TRY(frame_add_column(frame, "total", COLUMN_REAL, &totals.total));
  TRY(visit_tracks(frame, "tie", add_up, &totals));
  return frame_finish(frame);
}
