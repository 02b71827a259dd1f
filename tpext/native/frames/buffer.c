#include "buffer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "pages.h"

enum { PAGES_FROM = 1 << 19, PAGE_MULTIPLE = 1 << 16 };

static int grow_in_pages(Buffer *buffer, size_t capacity) {
  bool has_pages = buffer->capacity >= PAGES_FROM;
  void *data = has_pages ? buffer->data : NULL;
  capacity = (capacity + PAGE_MULTIPLE - 1) / PAGE_MULTIPLE * PAGE_MULTIPLE;
  TRY(pages_grow(&data, has_pages ? buffer->capacity : 0, capacity));
  if (!has_pages && buffer->data) {
    memcpy(data, buffer->data, buffer->capacity);
    free(buffer->data);
  }
  buffer->data = data;
  buffer->capacity = capacity;
  return 0;
}

int buffer_reserve(Buffer *buffer, size_t capacity) {
  if (capacity <= buffer->capacity) return 0;
  if (capacity > SIZE_MAX / 4) return ENOMEM;
  size_t grown = buffer->capacity ? buffer->capacity * 2 : 64;
  if (grown < capacity) grown = capacity;
  if (grown >= PAGES_FROM) return grow_in_pages(buffer, grown);
  uint8_t *data = realloc(buffer->data, grown);
  if (!data) return ENOMEM;
  buffer->data = data;
  buffer->capacity = grown;
  return 0;
}

int buffer_resize(Buffer *buffer, size_t size) {
  TRY(buffer_reserve(buffer, size));
  if (size > buffer->size) memset(buffer->data + buffer->size, 0, size - buffer->size);
  buffer->size = size;
  return 0;
}

int buffer_extend(Buffer *buffer, size_t size) {
  TRY(buffer_reserve(buffer, size));
  size_t unclean = size < PAGES_FROM ? size : PAGES_FROM; /* what may have come from `realloc` */
  if (unclean > buffer->size) memset(buffer->data + buffer->size, 0, unclean - buffer->size);
  buffer->size = size;
  return 0;
}

int buffer_append(Buffer *buffer, const void *bytes, size_t size) {
  if (!size) return 0;
  TRY(buffer_reserve(buffer, buffer->size + size));
  memcpy(buffer->data + buffer->size, bytes, size);
  buffer->size += size;
  return 0;
}

void buffer_free(Buffer *buffer) {
  if (buffer->capacity >= PAGES_FROM) pages_free(buffer->data, buffer->capacity);
  else free(buffer->data);
  *buffer = (Buffer){0};
}
