/* JSON objects to rows. reference/tokenize.py and reference/flatten.py document the functions. */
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
  int64_t end, is_closed, repaired, broken, unkeyed, cut_bytes, not_utf8, largest, is_too_deep;
} Tally;

typedef struct {
  Frame *frame;
  Key *root;
  Column *id, *required;
  const uint8_t *data, *end;
  int64_t max_depth;
  volatile int64_t *progress;
  Buffer scratch;
  Tally tally;
  int status;
} Tokenizer;

/* Finds or adds a member. NULL if there is no room. */
Key *key_add(Key *parent, const char *name, size_t size);
void key_free(Key *key);

int tokenize(Tokenizer *tokenizer, size_t start);
int tokenize_lines(Tokenizer *tokenizer, size_t start);
/* Stops with E2BIG when the distinct keys pass `max_key_bytes`. */
int flatten(Frame *values, const Frame *spans, int64_t first, int64_t end, const uint8_t *data, size_t size,
            size_t max_key_bytes);

#endif
