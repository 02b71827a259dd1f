#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* mremap */
#endif

#include "pages.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32

int pages_grow(void **data, size_t size, size_t new_size) {
  (void)size;
  void *grown = realloc(*data, new_size);
  if (grown) *data = grown;
  return grown ? 0 : ENOMEM;
}

void pages_free(void *data, size_t size) { (void)size, free(data); }
int pages_spill_after(size_t budget, const char *folder) { return (void)budget, (void)folder, 0; }
void pages_release(void) {}

#else

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct Spilled {
  void *data;
  size_t size;
  int file;
  struct Spilled *next;
} Spilled;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t held, budget = SIZE_MAX;
static char file_pattern[4096];
static Spilled *spilled;

static Spilled **find_spilled(const void *data) {
  Spilled **link = &spilled;
  while (*link && (*link)->data != data) link = &(*link)->next;
  return link;
}

/* Claiming the disk space now makes a full disk an error here rather than a signal later. */
static int map_file(Spilled *block, size_t size) {
#ifdef __linux__
  int status = posix_fallocate(block->file, 0, (off_t)size);
#else
  int status = ftruncate(block->file, (off_t)size) ? errno : 0;
#endif
  if (status) return status;
  void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, block->file, 0);
  if (data == MAP_FAILED) return errno;
  if (block->data) munmap(block->data, block->size);
  block->data = data;
  block->size = size;
  return 0;
}

static int move_to_file(void **data, size_t size, size_t new_size) {
  char path[sizeof file_pattern];
  Spilled *block = calloc(1, sizeof *block);
  if (!block) return ENOMEM;
  block->file = mkstemp(strcpy(path, file_pattern));
  int status = block->file < 0 || unlink(path) ? errno : map_file(block, new_size);
  if (status) {
    if (block->file >= 0) close(block->file);
    free(block);
    return status;
  }
  if (size) {
    memcpy(block->data, *data, size);
    munmap(*data, size);
  }
  held -= size;
  block->next = spilled;
  spilled = block;
  *data = block->data;
  return 0;
}

static int grow_in_memory(void **data, size_t size, size_t new_size) {
  void *grown = MAP_FAILED;
#ifdef __linux__
  if (size) grown = mremap(*data, size, new_size, MREMAP_MAYMOVE);
#endif
  if (grown == MAP_FAILED) {
    grown = mmap(NULL, new_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (grown == MAP_FAILED) return ENOMEM;
    if (size) {
      memcpy(grown, *data, size);
      munmap(*data, size);
    }
  }
#ifdef MADV_HUGEPAGE
  if (new_size >= (size_t)16 << 20) madvise(grown, new_size, MADV_HUGEPAGE); /* page faults cost more than filling */
#endif
  held += new_size - size;
  *data = grown;
  return 0;
}

int pages_grow(void **data, size_t size, size_t new_size) {
  pthread_mutex_lock(&lock);
  Spilled *block = *find_spilled(*data);
  int status = block                            ? map_file(block, new_size)
             : held + new_size - size > budget ? move_to_file(data, size, new_size)
                                                : grow_in_memory(data, size, new_size);
  if (block) *data = block->data;
  pthread_mutex_unlock(&lock);
  return status;
}

void pages_free(void *data, size_t size) {
  pthread_mutex_lock(&lock);
  Spilled **link = find_spilled(data), *block = *link;
  if (block) {
    *link = block->next;
    close(block->file);
    free(block);
  } else {
    held -= size;
  }
  munmap(data, size);
  pthread_mutex_unlock(&lock);
}

int pages_spill_after(size_t bytes, const char *folder) {
  if (strlen(folder) + 16 > sizeof file_pattern) return ENAMETOOLONG;
  pthread_mutex_lock(&lock);
  snprintf(file_pattern, sizeof file_pattern, "%s/tpext-XXXXXX", folder);
  budget = bytes;
  pthread_mutex_unlock(&lock);
  return 0;
}

void pages_release(void) {
  pthread_mutex_lock(&lock);
  for (Spilled *block = spilled; block; block = block->next) madvise(block->data, block->size, MADV_DONTNEED);
  pthread_mutex_unlock(&lock);
}

#endif
