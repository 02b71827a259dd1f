#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* mremap */
#endif

#include "pages.h"

#include "pages_system.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

typedef struct Spilled {
  void *data;
  size_t size;
  File file;
  struct Spilled *next;
} Spilled;

static size_t held, budget = SIZE_MAX;
static char folder[LONGEST_FOLDER];
static Spilled *spilled;

static Spilled **find_spilled(const void *data) {
  Spilled **link = &spilled;
  while (*link && (*link)->data != data) link = &(*link)->next;
  return link;
}

static int grow_in_file(Spilled *block, size_t size) {
  void *data = NULL;
  int status = file_map(block->file, size, &data);
  if (status) return status;
  if (block->data) file_unmap(block->data, block->size);
  block->data = data;
  block->size = size;
  return 0;
}

static int move_to_file(void **data, size_t size, size_t new_size) {
  Spilled *block = calloc(1, sizeof *block);
  int status = block ? file_open(folder, &block->file) : ENOMEM;
  if (!status && (status = grow_in_file(block, new_size))) file_close(block->file);
  if (status) {
    free(block);
    return status;
  }
  if (size) {
    memcpy(block->data, *data, size);
    memory_free(*data, size);
  }
  held -= size;
  block->next = spilled;
  spilled = block;
  *data = block->data;
  return 0;
}

static int grow_in_memory(void **data, size_t size, size_t new_size) {
  void *grown = memory_grow(*data, size, new_size);
  if (!grown) return ENOMEM;
  held += new_size - size;
  *data = grown;
  return 0;
}

int pages_grow(void **data, size_t size, size_t new_size) {
  lock();
  Spilled *block = *find_spilled(*data);
  int status = block                            ? grow_in_file(block, new_size)
             : held + new_size - size > budget ? move_to_file(data, size, new_size)
                                                : grow_in_memory(data, size, new_size);
  if (block) *data = block->data;
  unlock();
  return status;
}

void pages_free(void *data, size_t size) {
  lock();
  Spilled **link = find_spilled(data), *block = *link;
  if (block) {
    *link = block->next;
    file_unmap(data, size);
    file_close(block->file);
    free(block);
  } else {
    held -= size;
    memory_free(data, size);
  }
  unlock();
}

int pages_spill_after(size_t bytes, const char *path) {
  if (strlen(path) >= sizeof folder) return ENAMETOOLONG;
  lock();
  snprintf(folder, sizeof folder, "%s", path);
  budget = bytes;
  unlock();
  return 0;
}

void pages_release(void) {
  lock();
  for (Spilled *block = spilled; block; block = block->next) file_drop_pages(block->data, block->size);
  unlock();
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

void pages_return_large_blocks(void) {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 1 << 18);
#endif
}
