/* Times from their own clocks to the trace's clock, along chains of snapshots. */
#include "routines.h"

typedef struct {
  const Column *clock, *hop, *packet, *source, *offset;
} Hops;

/* The first row of [start, end) whose value exceeds `value`, in a sorted column. */
static int64_t upper_bound(const Column *column, int64_t start, int64_t end, int64_t value) {
  while (start < end) {
    int64_t middle = start + (end - start) / 2;
    if (column_int(column, middle) <= value) start = middle + 1;
    else end = middle;
  }
  return start;
}

static int64_t convert(const Hops *hops, int64_t start, int64_t end, int64_t packet, int64_t ts) {
  while (start < end) {
    int64_t hop_end = upper_bound(hops->hop, start, end, column_int(hops->hop, start));
    if (hop_end == start) break;
    int64_t read_end = upper_bound(hops->packet, start, hop_end, packet);
    int64_t after = upper_bound(hops->source, start, read_end > start ? read_end : hop_end, ts);
    ts = add_clamped(ts, column_int(hops->offset, after > start ? after - 1 : start));
    start = hop_end;
  }
  return ts;
}

int retime(Frame *frame, const Frame *table) {
  Hops hops = {frame_find(table, "clock"), frame_find(table, "hop"), frame_find(table, "packet"),
               frame_find(table, "source"), frame_find(table, "offset")};
  const Column *clock = frame_find(frame, "clock"), *packet = frame_find(frame, "packet");
  Column *ts = frame_find(frame, "ts");
  int64_t known = -1, start = 0, end = 0;
  for (int64_t row = 0; row < frame->rows; row++) {
    if (!column_has(clock, row) || !column_has(ts, row)) continue;
    if (column_int(clock, row) != known) {
      known = column_int(clock, row);
      start = upper_bound(hops.clock, 0, table->rows, add_clamped(known, -1));
      end = upper_bound(hops.clock, start, table->rows, known);
    }
    int64_t time = convert(&hops, start, end, column_int(packet, row), column_int(ts, row));
    if (start == end || !is_time(time)) column_set_null(ts, row);
    else TRY(column_set_int(ts, row, time));
  }
  return 0;
}
