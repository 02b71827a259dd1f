/* JSON objects to rows. */
#ifndef TPEXT_TOKENIZE_H
#define TPEXT_TOKENIZE_H

#include "frame.h"

/* The values are those of `Lift` in fields.py. */
typedef enum {
  LIFT_TEXT, LIFT_INT, LIFT_MICROS, LIFT_FLAG, LIFT_START, LIFT_SIZE, LIFT_PRODUCT, LIFT_MILLIS, LIFT_ANY, LIFT_COUNT
} Lift;

enum { KEY_SLOTS = 256 };

/* A key that the plan names, and the keys below it. The record itself is the root. */
typedef struct Key {
  Column *columns[LIFT_COUNT];
  struct Key *members[KEY_SLOTS];
  size_t member_count, size;
  uint8_t name[];
} Key;

/* The order is that of `Tally` in fields.py. */
typedef struct {
  int64_t end, is_closed, repaired, broken, unkeyed, cut_bytes, not_utf8, largest, is_too_deep, next, taken;
} Tally;

typedef struct {
  Frame *frame;
  Key *root;
  Column *id, *required;
  const uint8_t *data, *end;
  int64_t max_depth;
  Buffer scratch;
  Tally tally;
  int status;
} Tokenizer;

/* Finds or adds a member. NULL if there is no room. */
Key *key_add(Key *parent, const char *name, size_t size);
void key_free(Key *key);

/* Reads records from `start` to a closing bracket or the end, into the tokenizer's frame and tally.
 *
 * Commas between records are optional, so JSON lines are a list too. A record with the first field gives
 * a row, with its number as `id`. One that is not JSON is read again leniently, as far as the next brace
 * that is no member's value and opens with a key of the plan. If that fails too, reading goes on from there.
 *
 * It leaves off before the first record from `stop` on that follows a whole one, so that another call can go on there. */
int tokenize(Tokenizer *tokenizer, size_t start, size_t stop);

/* Gives a row for each line that starts before `stop` and is not blank, with the line's number as `id`.
 *
 * A line that is not one JSON object counts as broken, and its row has no other value. */
int tokenize_lines(Tokenizer *tokenizer, size_t start, size_t stop);

/* Reads the objects that `tokenize` found at the `start` and `size` of each span from `first` until `end`.
 *
 * Stops with E2BIG if the distinct keys come to more than `max_key_bytes`. Otherwise the columns are:
 *     id: the span's.
 *     position: the row's number.
 *     depth: 1 for a member of the object itself.
 *     key, flat_key: like `args.a.b[0]` and `args.a.b`. As in Perfetto, a null or an empty container
 *         gives no row, and a null takes no index.
 *     value_type: int, uint (same bits) or bool, in `int_value`; real, as written in `real_text`; or string. */
int flatten(Frame *values, const Frame *spans, int64_t first, int64_t end, const uint8_t *data, size_t size,
            size_t max_key_bytes);

#endif
