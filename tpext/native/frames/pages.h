/* Memory for large buffers, straight from the system, so that it goes back when it is freed. Past a
 * budget it is backed by temporary files, whose pages the system can drop and read again. */
#ifndef TPEXT_PAGES_H
#define TPEXT_PAGES_H

#include <stddef.h>

/* Like realloc, but new bytes are zero, and it gives an errno value. `*data` is NULL if `size` is 0. */
int pages_grow(void **data, size_t size, size_t new_size);
void pages_free(void *data, size_t size);

/* For the whole process: once `budget` bytes are held, further pages are files in `folder`. */
int pages_spill_after(size_t budget, const char *folder);
/* Drops the file-backed pages from memory. Their content stays. So too what `malloc` has kept of freed blocks. */
void pages_release(void);
/* For the whole process: `malloc` gives large blocks back at once. Otherwise each thread keeps its own for reuse. */
void pages_return_large_blocks(void);

#endif
