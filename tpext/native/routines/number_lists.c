/* Numbers the distinct lists of a repeated field. */
#include "routines.h"

int number_lists(Frame *frame) {
  const Column *packet = frame_find(frame, "packet"), *value = frame_find(frame, "value");
  Column *list, *whole;
  TRY(frame_add_column(frame, "list", COLUMN_INT, &list));
  TRY(frame_add_column(frame, "whole_packet", COLUMN_INT, &whole));
  Pool known = {0}; /* each list is a shorter one and a value */
  int status = 0;
  for (int64_t row = 0, so_far = -1; !status && row < frame->rows; row++) {
    int64_t pair[2] = {so_far, column_int(value, row)}, own = column_int(packet, row);
    status = pool_intern(&known, pair, sizeof pair, &so_far);
    if (!status) status = column_set_int(list, row, so_far);
    if (status || (row + 1 < frame->rows && column_int(packet, row + 1) == own)) continue;
    status = column_set_int(whole, row, own);
    so_far = -1;
  }
  pool_free(&known);
  return status ? status : frame_finish(frame);
}
