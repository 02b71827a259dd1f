/* The one growable block of memory, and the error convention of the native core. */
#ifndef TPEXT_BUFFER_H
#define TPEXT_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A function that can fail returns 0 or an errno value, and TRY passes that up. */
#define TRY(call)                  \
  do {                             \
    int status_ = (call);          \
    if (status_) return status_;   \
  } while (0)

/* All zeros is an empty buffer. */
typedef struct {
  uint8_t *data;
  size_t size, capacity;
} Buffer;

/* Makes room for `capacity` bytes in all. The data may move. */
int buffer_reserve(Buffer *buffer, size_t capacity);
/* Sets the size; new bytes are zero. */
int buffer_resize(Buffer *buffer, size_t size);
/* The same for a buffer that never shrinks. Pages that are never written take no memory. */
int buffer_extend(Buffer *buffer, size_t size);
int buffer_append(Buffer *buffer, const void *bytes, size_t size);
void buffer_free(Buffer *buffer);

#define BUFFER_ITEMS(buffer, type) ((type *)(void *)(buffer).data)
#define BUFFER_COUNT(buffer, type) ((buffer).size / sizeof(type))

/* Its high bits depend on every bit of the word. */
static inline uint64_t hash_word(uint64_t word) { return (word ^ word >> 32) * 0x9E3779B97F4A7C15u; }

/* Times beyond this are absurd. Leaving them out means that no difference of two times overflows. */
#define LARGEST_TIME INT64_C(4000000000000000000)

static inline bool is_time(int64_t ns) { return ns >= -LARGEST_TIME && ns <= LARGEST_TIME; }

/* Addition that stops at the ends of the range, so one absurd time cannot wrap round. */
static inline int64_t add_clamped(int64_t a, int64_t b) {
  if (b > 0 && a > INT64_MAX - b) return INT64_MAX;
  if (b < 0 && a < INT64_MIN - b) return INT64_MIN;
  return a + b;
}

#endif
