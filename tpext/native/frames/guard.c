#include "guard.h"

#ifdef _WIN32 /* there a mapped file cannot be truncated */

int guard_add(const void *data, size_t size) { return (void)data, (void)size, 0; }
void guard_remove(int slot) { (void)slot; }

#else

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SLOTS = 4096 };

/* The handler may take no lock. A slot counts while its `end` is set. */
static struct {
  _Atomic uintptr_t start, end;
} ranges[SLOTS];
static struct sigaction before;
static uintptr_t page_size;

static void on_bus_error(int number, siginfo_t *info, void *context) {
  (void)context;
  uintptr_t at = (uintptr_t)info->si_addr, page = at - at % page_size;
  int saved = errno;
  for (int slot = 0; info->si_code > 0 && slot < SLOTS; slot++) {
    uintptr_t end = ranges[slot].end;
    if (at >= end || at < ranges[slot].start || end != ranges[slot].end) continue;
    if (mmap((void *)page, end - page, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED) break;
    errno = saved;
    return;
  }
  /* Not ours: it goes to the handler from before. A fault comes again by itself. */
  sigaction(number, &before, NULL);
  if (info->si_code <= 0) raise(number);
}

int guard_add(const void *data, size_t size) {
  if (!page_size) {
    page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigemptyset(&action.sa_mask);
    sigaction(SIGBUS, &action, &before);
  }
  for (int slot = 0; slot < SLOTS; slot++) {
    if (ranges[slot].end) continue;
    ranges[slot].start = (uintptr_t)data;
    ranges[slot].end = (uintptr_t)data + size;
    return slot;
  }
  return -1;
}

void guard_remove(int slot) {
  if (slot >= 0 && slot < SLOTS) ranges[slot].end = 0;
}

#endif
