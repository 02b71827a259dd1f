#include "buffer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int buffer_reserve(Buffer *buffer, size_t capacity) {
  if (capacity <= buffer->capacity) return 0;
  if (capacity > SIZE_MAX / 4) return ENOMEM;
  size_t grown = buffer->capacity ? buffer->capacity * 2 : 64;
  if (grown < capacity) grown = capacity;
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

int buffer_append(Buffer *buffer, const void *bytes, size_t size) {
  if (!size) return 0;
  TRY(buffer_reserve(buffer, buffer->size + size));
  memcpy(buffer->data + buffer->size, bytes, size);
  buffer->size += size;
  return 0;
}

void buffer_free(Buffer *buffer) {
  free(buffer->data);
  *buffer = (Buffer){0};
}
