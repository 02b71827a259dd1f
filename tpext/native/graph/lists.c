#include "lists.h"

#include <stdlib.h>

int fill_none(Ints *list, int32_t count) {
  TRY(buffer_reserve(&list->buffer, (size_t)count * sizeof(int32_t) + 1));
  memset(list->at, 0xFF, list->buffer.size = (size_t)count * sizeof(int32_t));
  return 0;
}

int index_build(Index *index, const Buffer *items, size_t stride) {
  size_t count = items->size / stride, slots = 2;
  while (slots < 2 * count) slots *= 2;
  buffer_free(&index->slots.buffer);
  TRY(SIZE(index->slots, slots));
  index->items = items->data, index->stride = stride;
  for (size_t i = count; i--;)
    *index_slot(index, *(const int64_t *)(const void *)(items->data + i * stride)) = (int32_t)i + 1;
  return 0;
}

static inline int32_t *key_slot(const Keys *keys, const int32_t *key, int width) {
  uint64_t hash = 0, mask = (uint64_t)COUNT(keys->slots) - 1;
  for (int i = 0; i < width; i++) hash = hash * 1000003 + (uint32_t)key[i];
  for (uint64_t at = hash_word(hash) >> 32;; at++) {
    int32_t *slot = &keys->slots.at[at & mask];
    if (!*slot || !memcmp(keys->keys.at + (size_t)(*slot - 1) * (size_t)width, key, (size_t)width * sizeof *key))
      return slot;
  }
}

int keys_number(Keys *keys, const int32_t *key, int width, int32_t *number) {
  if (2 * keys->count >= COUNT(keys->slots)) {
    buffer_free(&keys->slots.buffer);
    TRY(SIZE(keys->slots, keys->count ? 4 * keys->count : 64));
    for (int32_t i = 0; i < keys->count; i++) *key_slot(keys, keys->keys.at + (size_t)i * (size_t)width, width) = i + 1;
  }
  int32_t *slot = key_slot(keys, key, width);
  if (!*slot) {
    TRY(push(&keys->keys.buffer, key, (size_t)width * sizeof *key));
    *slot = ++keys->count;
  }
  *number = *slot - 1;
  return 0;
}

static int64_t nth_least(int64_t *values, int32_t count, int32_t nth) {
  for (int32_t low = 0, high = count - 1; low < high;) {
    int64_t pivot =
        values[low + (int32_t)((hash_word((uint64_t)low + (uint64_t)high) >> 33) % (uint64_t)(high - low + 1))];
    int32_t left = low, right = high;
    while (left <= right) {
      while (values[left] < pivot) left++;
      while (values[right] > pivot) right--;
      if (left > right) break;
      int64_t moved = values[left];
      values[left++] = values[right], values[right--] = moved;
    }
    if (nth <= right) high = right;
    else if (nth >= left) low = left;
    else break;
  }
  return values[nth];
}

int quantiles(Samples *samples, int32_t groups, double share, Times *result) {
  Times values = {0};
  result->buffer.size = 0;
  TRY(buffer_resize(&result->buffer, (size_t)groups * sizeof(int64_t)));
  TRY(SIZE(values, COUNT(*samples)));
  int64_t *ends = result->at, start = 0; /* a counting sort, after which each group's end gives way to its answer */
  EACH(Sample, sample, *samples) ends[sample->group]++;
  for (int32_t group = 0; group < groups; group++) {
    int64_t size = ends[group];
    ends[group] = start, start += size;
  }
  EACH(Sample, sample, *samples) values.at[ends[sample->group]++] = sample->value;
  start = 0;
  for (int32_t group = 0; group < groups; group++) {
    int32_t count = (int32_t)(ends[group] - start), rank = count - (int32_t)(count * (1 - share));
    result->at[group] = count ? nth_least(values.at + start, count, (int32_t)most(rank, 1) - 1) : NO_TIME;
    start += count;
  }
  buffer_free(&values.buffer);
  samples->buffer.size = 0;
  return 0;
}

int cover_add(Cover *cover, int32_t lane, int64_t ts, int64_t end, double weight) {
  if (end <= ts) return 0;
  Piece piece = {ts, end, weight, 0, lane}, *last = COUNT(*cover) ? &cover->at[COUNT(*cover) - 1] : NULL;
  if (!last || last->lane != lane || ts < last->ts || ts >= last->end || last->weight != weight)
    return PUSH(*cover, piece);
  last->end = most(last->end, end);
  return 0;
}

static int by_lane_and_time(const void *first, const void *second) {
  const Piece *a = first, *b = second;
  return a->lane != b->lane ? compared(a->lane, b->lane)
         : a->ts != b->ts   ? compared(a->ts, b->ts)
                            : compared(b->end, a->end);
}

void cover_finish(Cover *cover) {
  int32_t count = COUNT(*cover), kept = 0, sorted = 1;
  while (sorted < count && by_lane_and_time(&cover->at[sorted - 1], &cover->at[sorted]) <= 0) sorted++;
  if (sorted < count) qsort(cover->at, (size_t)count, sizeof(Piece), by_lane_and_time);
  for (int32_t i = 0; i < count; i++) {
    Piece piece = cover->at[i];
    const Piece *last = kept && cover->at[kept - 1].lane == piece.lane ? &cover->at[kept - 1] : NULL;
    if (last)
      piece.ts = most(piece.ts, last->end), piece.before = last->before + last->weight * (double)(last->end - last->ts);
    if (piece.ts < piece.end) cover->at[kept++] = piece;
  }
  cover->buffer.size = (size_t)kept * sizeof(Piece);
}

static const Piece *last_begun(const Cover *cover, int32_t lane, int64_t ts) {
  int32_t after;
  SEARCH(after, i, 0, COUNT(*cover), cover->at[i].lane > lane || (cover->at[i].lane == lane && cover->at[i].ts > ts));
  return after && cover->at[after - 1].lane == lane ? &cover->at[after - 1] : NULL;
}

const Piece *cover_at(const Cover *cover, int32_t lane, int64_t ts) {
  const Piece *piece = last_begun(cover, lane, ts);
  return piece && ts < piece->end ? piece : NULL;
}

static double covered_until(const Piece *piece, int64_t ts) {
  return piece ? piece->before + piece->weight * (double)(least(ts, piece->end) - piece->ts) : 0;
}

double cover_between(const Cover *cover, int32_t lane, int64_t ts, int64_t end) {
  const Piece *last = last_begun(cover, lane, end);
  if (!last || last->end <= ts) return 0;
  return covered_until(last, end) - covered_until(last->ts <= ts ? last : last_begun(cover, lane, ts), ts);
}
