/* Reading a mapped file past its end raises SIGBUS, as when another program truncates it. In a guarded range
 * the lost pages read as zeros instead, and whoever reads them must then check the file's size. */
#ifndef TPEXT_GUARD_H
#define TPEXT_GUARD_H

#include <stddef.h>

/* Gives a slot for `guard_remove`, or -1 if none is free. Calls of these two must not overlap. */
int guard_add(const void *data, size_t size);
void guard_remove(int slot);

#endif
