/* What pages.c needs of the system, for POSIX and for Windows. Each function gives an errno value or NULL on failure. */
#ifndef TPEXT_PAGES_SYSTEM_H
#define TPEXT_PAGES_SYSTEM_H

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_FOLDER = 4000 };

#ifdef _WIN32

#include <windows.h>

typedef HANDLE File;

static SRWLOCK mutex = SRWLOCK_INIT;
static void lock(void) { AcquireSRWLockExclusive(&mutex); }
static void unlock(void) { ReleaseSRWLockExclusive(&mutex); }

static int last_error(void) {
  DWORD code = GetLastError();
  return code == ERROR_DISK_FULL ? ENOSPC : code == ERROR_ACCESS_DENIED ? EACCES : EIO;
}

/* The file goes when it is closed, or the process ends. `folder` is UTF-8. */
static int file_open(const char *folder, File *file) {
  static unsigned long count;
  char name[LONGEST_FOLDER + 64];
  wchar_t wide[sizeof name];
  snprintf(name, sizeof name, "%s\\tpext-%lu-%lu", folder, GetCurrentProcessId(), count++);
  if (!MultiByteToWideChar(CP_UTF8, 0, name, -1, wide, sizeof name)) return ENAMETOOLONG;
  *file = CreateFileW(wide, GENERIC_READ | GENERIC_WRITE, 0, NULL, CREATE_ALWAYS, FILE_FLAG_DELETE_ON_CLOSE, NULL);
  return *file == INVALID_HANDLE_VALUE ? last_error() : 0;
}

static int file_map(File file, size_t size, void **data) {
  HANDLE mapping = CreateFileMappingW(file, NULL, PAGE_READWRITE, (DWORD)((uint64_t)size >> 32), (DWORD)size, NULL);
  if (!mapping) return last_error();
  *data = MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, size);
  CloseHandle(mapping);
  return *data ? 0 : ENOMEM;
}

static void file_unmap(void *data, size_t size) { (void)size, UnmapViewOfFile(data); }
static void file_close(File file) { CloseHandle(file); }
/* On pages that are not locked, this takes them out of the working set. */
static void file_drop_pages(void *data, size_t size) { VirtualUnlock(data, size); }

static void *memory_grow(void *data, size_t size, size_t new_size) {
  char *grown = realloc(data, new_size);
  if (grown) memset(grown + size, 0, new_size - size);
  return grown;
}

static void memory_free(void *data, size_t size) { (void)size, free(data); }

#else

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

typedef int File;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void take(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }
static void survive_forks(void) { pthread_atfork(take, unlock, unlock); }

static void lock(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, survive_forks);
  take();
}

static int file_open(const char *folder, File *file) {
  char name[LONGEST_FOLDER + 64];
  snprintf(name, sizeof name, "%s/tpext-XXXXXX", folder);
  if ((*file = mkstemp(name)) < 0) return errno;
  unlink(name);
  return 0;
}

/* Claiming the disk space now makes a full disk an error here rather than a signal later. */
static int file_map(File file, size_t size, void **data) {
#ifdef __linux__
  int status = posix_fallocate(file, 0, (off_t)size);
#else
  int status = ftruncate(file, (off_t)size) ? errno : 0;
#endif
  if (status) return status;
  *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return *data == MAP_FAILED ? errno : 0;
}

static void file_unmap(void *data, size_t size) { munmap(data, size); }
static void file_close(File file) { close(file); }
static void file_drop_pages(void *data, size_t size) { madvise(data, size, MADV_DONTNEED); }

static void *memory_grow(void *data, size_t size, size_t new_size) {
  void *grown = MAP_FAILED;
#ifdef __linux__
  if (size) grown = mremap(data, size, new_size, MREMAP_MAYMOVE);
#endif
  if (grown == MAP_FAILED) {
    grown = mmap(NULL, new_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (grown == MAP_FAILED) return NULL;
    if (size) {
      memcpy(grown, data, size);
      munmap(data, size);
    }
  }
#ifdef MADV_HUGEPAGE
  if (new_size >= (size_t)16 << 20) madvise(grown, new_size, MADV_HUGEPAGE); /* page faults cost more than filling */
#endif
  return grown;
}

static void memory_free(void *data, size_t size) { munmap(data, size); }

#endif
#endif
