/* The containers that the graph is built from. */
#ifndef TPEXT_LISTS_H
#define TPEXT_LISTS_H

#include <errno.h>
#include <string.h>

#include "frame.h"

enum { NONE = -1 };       /* no index */
#define NO_TIME INT64_MIN /* no time, no lag, or a null cell. It is less than any time. */

/* A buffer whose items are read as `list.at[index]`. */
#define LIST(type) \
  union {          \
    Buffer buffer; \
    type *at;      \
  }
#define COUNT(list) ((int32_t)((list).buffer.size / sizeof *(list).at))
#define PUSH(list, item) push(&(list).buffer, &(item), sizeof *(list).at)
/* Sizes an empty list, with all of its items zero. */
#define SIZE(list, count) buffer_extend(&(list).buffer, (size_t)(count) * sizeof *(list).at)
#define EACH(type, item, list) for (type *item = (list).at, *end_ = item + COUNT(list); item < end_; item++)

typedef LIST(int32_t) Ints;
typedef LIST(int64_t) Times;
typedef LIST(double) Reals;

static inline int push(Buffer *buffer, const void *item, size_t size) {
  if (buffer->size + size > buffer->capacity) {
    if (buffer->size / size >= INT32_MAX / 4) return EOVERFLOW;
    TRY(buffer_reserve(buffer, buffer->size + size));
  }
  memcpy(buffer->data + buffer->size, item, size);
  buffer->size += size;
  return 0;
}

/* Sizes a list anew, with NONE in every item. */
int fill_none(Ints *list, int32_t count);

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int compared(int64_t a, int64_t b) { return (a > b) - (a < b); }
static inline int64_t bounded(int64_t ns) { return least(most(ns, -LARGEST_TIME), LARGEST_TIME); }
static inline int64_t bounded_real(double ns) {
  return ns > (double)LARGEST_TIME ? LARGEST_TIME : ns > -(double)LARGEST_TIME ? (int64_t)ns : -LARGEST_TIME;
}

/* Sets `found` to the first index `i` from `low` up to `high` for which `is_past` holds, or else to `high`. */
#define SEARCH(found, i, low, high, is_past)                    \
  for (int32_t top_ = (found = (low), (high)); found < top_;) { \
    int32_t i = found + (top_ - found) / 2;                     \
    if (is_past) top_ = i;                                      \
    else found = i + 1;                                         \
  }

/* A list of lags, which a replay copies and reads whole. Nearly all are under a second, and take half the room. */
typedef struct {
  Ints small; /* one below -SMALL_LAG stands for NO_TIME, or for a place in `large` */
  Times large;
} Lags;
enum { SMALL_LAG = 1 << 30 };

static inline int64_t lag_at(const Lags *lags, int32_t index) {
  int32_t small = lags->small.at[index];
  return small >= -SMALL_LAG ? small : small == INT32_MIN ? NO_TIME : lags->large.at[-SMALL_LAG - 1 - small];
}

static inline int set_lag(Lags *lags, int32_t index, int64_t lag) {
  bool is_large = lag != NO_TIME && (lag < -SMALL_LAG || lag > INT32_MAX);
  lags->small.at[index] = is_large ? -SMALL_LAG - 1 - COUNT(lags->large) : lag == NO_TIME ? INT32_MIN : (int32_t)lag;
  return is_large ? PUSH(lags->large, lag) : 0;
}

/* Finds the items of a list by their first field, an int64_t id. The list must not change afterwards. */
typedef struct {
  Ints slots; /* an index plus one */
  const uint8_t *items;
  size_t stride;
} Index;

#define INDEX(index, list) index_build(&(index), &(list).buffer, sizeof *(list).at)
int index_build(Index *index, const Buffer *items, size_t stride);

/* Ids are mostly record numbers, so an id's first slot is the id itself, and look-ups in order stay in the cache. */
static inline int32_t *index_slot(const Index *index, int64_t id) {
  uint64_t mask = (uint64_t)COUNT(index->slots) - 1;
  for (uint64_t at = (uint64_t)id;; at += hash_word((uint64_t)id) >> 32 | 1) {
    int32_t *slot = &index->slots.at[at & mask];
    if (!*slot || *(const int64_t *)(const void *)(index->items + (size_t)(*slot - 1) * index->stride) == id)
      return slot;
  }
}

static inline int32_t find_id(const Index *index, int64_t id) { return *index_slot(index, id) - 1; }

static inline int32_t find_cell(const Index *index, const Column *column, int64_t row) {
  return column_has(column, row) ? find_id(index, column_int(column, row)) : NONE;
}

/* Numbers distinct keys of `width` integers from 0. */
typedef struct {
  Ints keys, slots;
  int32_t count;
} Keys;

int keys_number(Keys *keys, const int32_t *key, int width, int32_t *number);

/* Values that each belong to a numbered group. */
typedef struct {
  int64_t value;
  int32_t group;
} Sample;
typedef LIST(Sample) Samples;

static inline int add_sample(Samples *samples, int32_t group, int64_t value) {
  Sample sample = {value, group};
  return PUSH(*samples, sample);
}

/* Gives each group the least of its values that `share` of them do not exceed, or NO_TIME. Empties `samples`. */
int quantiles(Samples *samples, int32_t groups, double share, Times *result);

/* A union of stretches of time on each of several lanes. Where two overlap, the earlier one's weight holds. */
typedef struct {
  int64_t ts, end;
  double weight, before; /* the weighted length of the pieces before this one */
  int32_t lane;
} Piece;
typedef LIST(Piece) Cover;

int cover_add(Cover *cover, int32_t lane, int64_t ts, int64_t end, double weight);
/* Call it once, after the last `cover_add`. */
void cover_finish(Cover *cover);
/* The piece that holds a moment, or NULL. */
const Piece *cover_at(const Cover *cover, int32_t lane, int64_t ts);
/* The weighted length of the pieces' parts between two moments. */
double cover_between(const Cover *cover, int32_t lane, int64_t ts, int64_t end);

#endif
