/* Frames in and out through Arrow's C stream interface, whose ABI fixes these three structs. */
#ifndef TPEXT_ARROW_H
#define TPEXT_ARROW_H

#include "frame.h"

typedef struct ArrowSchema {
  const char *format, *name, *metadata;
  int64_t flags, n_children;
  struct ArrowSchema **children, *dictionary;
  void (*release)(struct ArrowSchema *);
  void *private_data;
} ArrowSchema;

typedef struct ArrowArray {
  int64_t length, null_count, offset, n_buffers, n_children;
  const void **buffers;
  struct ArrowArray **children, *dictionary;
  void (*release)(struct ArrowArray *);
  void *private_data;
} ArrowArray;

typedef struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream *, ArrowSchema *);
  int (*get_next)(struct ArrowArrayStream *, ArrowArray *);
  const char *(*get_last_error)(struct ArrowArrayStream *);
  void (*release)(struct ArrowArrayStream *);
  void *private_data;
} ArrowArrayStream;

/* Opens a stream over a finished frame, without a copy. Strings are dictionary arrays. */
int frame_export(Frame *frame, ArrowArrayStream *stream);

/* Copies a stream of booleans, signed integers, unsigned ones of 64 bits, doubles and strings into an empty
 * frame. It gives EINVAL for any other type and EIO if the stream fails. */
int frame_import(Frame *frame, ArrowArrayStream *stream);

#endif
