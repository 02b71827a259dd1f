#include "pool.h"

#include <errno.h>
#include <string.h>

typedef struct {
  uint32_t hash, code_plus_one;
} Slot;

static inline uint64_t mix(uint64_t state, uint64_t word) {
  state = (state ^ word) * 0x9E3779B97F4A7C15u;
  return state ^ (state >> 29);
}

static uint32_t hash_bytes(const uint8_t *bytes, size_t size) {
  uint64_t a = size, b = 0, words[2] = {0, 0};
  for (; size >= 16; bytes += 16, size -= 16) {
    memcpy(words, bytes, 16);
    a = mix(a, words[0]);
    b = mix(b, words[1]);
  }
  if (size >= 8) {
    memcpy(words, bytes, 8);
    memcpy(words + 1, bytes + size - 8, 8);
  } else {
    for (size_t i = 0; i < size; i++) words[0] = words[0] << 8 | bytes[i];
  }
  return (uint32_t)(mix(mix(mix(a, words[0]), b), words[1]) * 0xD6E8FEB86659FD93u >> 32);
}

static inline bool holds(const Pool *pool, int64_t code, const void *bytes, size_t size) {
  size_t known_size;
  const uint8_t *known = pool_get(pool, code, &known_size);
  return known_size == size && (!size || !memcmp(known, bytes, size));
}

/* The slot that holds the string, or the free one where it belongs. */
static inline Slot *find(const Pool *pool, const void *bytes, size_t size, uint32_t hash) {
  Slot *slots = BUFFER_ITEMS(pool->slots, Slot);
  size_t mask = BUFFER_COUNT(pool->slots, Slot) - 1;
  for (size_t at = hash & mask;; at = (at + 1) & mask) {
    Slot *slot = &slots[at];
    if (!slot->code_plus_one) return slot;
    if (slot->hash == hash && holds(pool, slot->code_plus_one - 1, bytes, size)) return slot;
  }
}

/* Leaves room for one more string, with at most half of the slots taken. */
static int make_room(Pool *pool) {
  size_t old_count = BUFFER_COUNT(pool->slots, Slot);
  if ((size_t)pool->count * 2 < old_count) return 0;
  if (pool->count >= INT32_MAX / 2) return EOVERFLOW;
  if (!old_count) {
    TRY(buffer_resize(&pool->offsets, sizeof(int64_t)));
    TRY(buffer_reserve(&pool->bytes, 1));
  }
  size_t count = old_count ? old_count * 2 : 16;
  Buffer grown = {0};
  TRY(buffer_resize(&grown, count * sizeof(Slot)));
  Slot *old = BUFFER_ITEMS(pool->slots, Slot), *slots = BUFFER_ITEMS(grown, Slot);
  for (size_t i = 0; i < old_count; i++) {
    if (!old[i].code_plus_one) continue;
    size_t at = old[i].hash & (count - 1);
    while (slots[at].code_plus_one) at = (at + 1) & (count - 1);
    slots[at] = old[i];
  }
  buffer_free(&pool->slots);
  pool->slots = grown;
  return 0;
}

/* The length of the UTF-8 sequence at `bytes`, or minus the length of the bad part. */
static int sequence_length(const uint8_t *bytes, size_t size) {
  uint8_t first = bytes[0];
  if (first < 0x80) return 1;
  if (first < 0xC2 || first > 0xF4) return -1;
  int length = first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
  uint8_t low = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
  uint8_t high = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
  for (int i = 1; i < length; i++, low = 0x80, high = 0xBF)
    if ((size_t)i >= size || bytes[i] < low || bytes[i] > high) return -i;
  return length;
}

static bool is_utf8(const uint8_t *bytes, size_t size) {
  for (size_t at = 0; at < size;) {
    int length = sequence_length(bytes + at, size - at);
    if (length < 0) return false;
    at += (size_t)length;
  }
  return true;
}

static int intern_repaired(Pool *pool, const uint8_t *bytes, size_t size, int64_t *code) {
  Buffer text = {0};
  int status = 0;
  for (size_t at = 0; at < size && !status;) {
    int length = sequence_length(bytes + at, size - at);
    status = length < 0 ? buffer_append(&text, "\xEF\xBF\xBD", 3)
                        : buffer_append(&text, bytes + at, (size_t)length);
    at += (size_t)(length < 0 ? -length : length);
  }
  if (!status) status = pool_intern(pool, text.data, text.size, code);
  buffer_free(&text);
  return status;
}

/* Only strings that are new to the pool need the UTF-8 check, which `repairs` asks for. */
static int intern(Pool *pool, const uint8_t *bytes, size_t size, int64_t *code, int64_t *repairs) {
  if (!pool->count || !holds(pool, pool->latest, bytes, size)) {
    TRY(make_room(pool));
    uint32_t hash = hash_bytes(bytes, size);
    Slot *slot = find(pool, bytes, size, hash);
    if (!slot->code_plus_one) {
      if (repairs && !is_utf8(bytes, size)) {
        ++*repairs;
        return intern_repaired(pool, bytes, size, code);
      }
      TRY(buffer_append(&pool->bytes, bytes, size));
      int64_t end = (int64_t)pool->bytes.size;
      TRY(buffer_append(&pool->offsets, &end, sizeof end));
      *slot = (Slot){hash, (uint32_t)++pool->count};
    }
    pool->latest = slot->code_plus_one - 1;
  }
  *code = pool->latest;
  return 0;
}

int pool_intern(Pool *pool, const void *bytes, size_t size, int64_t *code) {
  return intern(pool, bytes, size, code, NULL);
}

int pool_intern_text(Pool *pool, const uint8_t *bytes, size_t size, int64_t *code, int64_t *repairs) {
  return intern(pool, bytes, size, code, repairs);
}

int64_t pool_find(const Pool *pool, const void *bytes, size_t size) {
  return pool->count ? (int64_t)find(pool, bytes, size, hash_bytes(bytes, size))->code_plus_one - 1 : -1;
}

void pool_free(Pool *pool) {
  buffer_free(&pool->bytes);
  buffer_free(&pool->offsets);
  buffer_free(&pool->slots);
  *pool = (Pool){0};
}
