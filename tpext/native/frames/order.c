#include "order.h"

#include <string.h>

typedef struct {
  const Column *ts, *tie, *id;
} Keys;

typedef struct {
  Pool tracks;
  Buffer track_of_row, ends, rows, scratch; /* all uint32_t */
} Grouping;

static inline bool precedes(const Keys *keys, uint32_t a, uint32_t b) {
  int64_t x = column_int(keys->ts, a), y = column_int(keys->ts, b);
  if (x != y) return x < y;
  x = column_int(keys->tie, a), y = column_int(keys->tie, b);
  return x != y ? x < y : column_int(keys->id, a) < column_int(keys->id, b);
}

static void merge_sort(const Keys *keys, uint32_t *rows, size_t count, uint32_t *scratch) {
  if (count < 2) return;
  size_t half = count / 2;
  merge_sort(keys, rows, half, scratch);
  merge_sort(keys, rows + half, count - half, scratch);
  size_t start = 0, end = half; /* rows before `start` are in place already */
  if (!precedes(keys, rows[half], rows[half - 1])) return;
  while (start < end) {
    size_t middle = (start + end) / 2;
    if (precedes(keys, rows[half], rows[middle])) end = middle;
    else start = middle + 1;
  }
  size_t left = 0, left_count = half - start, right = half;
  memcpy(scratch, rows + start, left_count * sizeof *rows);
  while (left < left_count)
    rows[start++] = right < count && precedes(keys, rows[right], scratch[left]) ? rows[right++] : scratch[left++];
}

int sort_rows(Buffer *order, int64_t rows, const Column *first, const Column *second, const Column *third) {
  Keys keys = {first, second, third};
  uint32_t row = 1;
  while (row < rows && !precedes(&keys, row, row - 1)) row++;
  if (row >= rows) return 0;
  Buffer scratch = {0};
  TRY(buffer_reserve(order, (size_t)rows * sizeof(uint32_t)));
  TRY(buffer_reserve(&scratch, (size_t)rows / 2 * sizeof(uint32_t)));
  for (row = 0; row < rows; row++) BUFFER_ITEMS(*order, uint32_t)[row] = row;
  merge_sort(&keys, BUFFER_ITEMS(*order, uint32_t), (size_t)rows, BUFFER_ITEMS(scratch, uint32_t));
  buffer_free(&scratch);
  return 0;
}

/* A counting sort by track. Afterwards `ends` holds where each track's rows end. */
static int group_rows(Grouping *grouping, const Frame *frame) {
  const Column *track = frame_find(frame, "track");
  size_t count = (size_t)frame->rows;
  TRY(buffer_reserve(&grouping->track_of_row, count * sizeof(uint32_t)));
  TRY(buffer_reserve(&grouping->rows, count * sizeof(uint32_t)));
  uint32_t *track_of_row = BUFFER_ITEMS(grouping->track_of_row, uint32_t);
  struct { int64_t key, code_plus_one; } recent[64] = {{0, 0}};
  for (size_t row = 0; row < count; row++) {
    int64_t key = column_int(track, (int64_t)row), code;
    size_t slot = (size_t)((uint64_t)key * 0x9E3779B97F4A7C15u >> 58);
    if (!recent[slot].code_plus_one || recent[slot].key != key) {
      TRY(pool_intern(&grouping->tracks, &key, sizeof key, &code));
      TRY(buffer_resize(&grouping->ends, (size_t)grouping->tracks.count * sizeof(uint32_t)));
      recent[slot].key = key, recent[slot].code_plus_one = code + 1;
    }
    track_of_row[row] = (uint32_t)(recent[slot].code_plus_one - 1);
    BUFFER_ITEMS(grouping->ends, uint32_t)[track_of_row[row]]++;
  }
  uint32_t *ends = BUFFER_ITEMS(grouping->ends, uint32_t), start = 0;
  for (int64_t i = 0; i < grouping->tracks.count; i++) {
    uint32_t size = ends[i];
    ends[i] = start;
    start += size;
  }
  for (size_t row = 0; row < count; row++)
    BUFFER_ITEMS(grouping->rows, uint32_t)[ends[track_of_row[row]]++] = (uint32_t)row;
  return 0;
}

int visit_tracks(const Frame *frame, const char *tie, TrackVisitor visit, void *context) {
  Keys keys = {frame_find(frame, "ts"), frame_find(frame, tie), frame_find(frame, "id")};
  Grouping grouping = {0};
  int status = group_rows(&grouping, frame);
  buffer_free(&grouping.track_of_row);
  size_t start = 0;
  for (int64_t i = 0; !status && i < grouping.tracks.count; i++) {
    size_t count = BUFFER_ITEMS(grouping.ends, uint32_t)[i] - start;
    uint32_t *rows = BUFFER_ITEMS(grouping.rows, uint32_t) + start;
    status = buffer_reserve(&grouping.scratch, count / 2 * sizeof(uint32_t));
    if (status) break;
    merge_sort(&keys, rows, count, BUFFER_ITEMS(grouping.scratch, uint32_t));
    status = visit(context, rows, count);
    start += count;
  }
  pool_free(&grouping.tracks);
  buffer_free(&grouping.ends);
  buffer_free(&grouping.rows);
  buffer_free(&grouping.scratch);
  return status;
}
