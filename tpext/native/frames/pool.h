/* A set of byte strings, numbered from 0 in order of first sight. */
#ifndef TPEXT_POOL_H
#define TPEXT_POOL_H

#include "buffer.h"

/* All zeros is an empty pool. `offsets` and `bytes` have the layout of an Arrow large string array. */
typedef struct {
  Buffer bytes, offsets, slots;
  int64_t count;
  int64_t latest; /* tried first: equal strings often come in runs */
} Pool;

int pool_intern(Pool *pool, const void *bytes, size_t size, int64_t *code);
/* The same for text. What is not UTF-8 becomes U+FFFD, as in Python, and adds 1 to `*repairs`. */
int pool_intern_text(Pool *pool, const uint8_t *bytes, size_t size, int64_t *code, int64_t *repairs);
/* A string's code, or -1. */
int64_t pool_find(const Pool *pool, const void *bytes, size_t size);
void pool_free(Pool *pool);

static inline const uint8_t *pool_get(const Pool *pool, int64_t code, size_t *size) {
  const int64_t *offsets = BUFFER_ITEMS(pool->offsets, int64_t);
  *size = (size_t)(offsets[code + 1] - offsets[code]);
  return pool->bytes.data + offsets[code];
}

#endif
