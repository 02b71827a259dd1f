/* Visiting a frame's rows track by track, in time order. */
#ifndef TPEXT_ORDER_H
#define TPEXT_ORDER_H

#include "frame.h"

typedef int (*TrackVisitor)(void *context, const uint32_t *rows, size_t count);

/* Calls `visit` once for each value of the column `track`, with its rows sorted by the columns
 * `ts`, then the one named `tie`, then `id`. Rows that are nearly in order cost linear time. */
int visit_tracks(const Frame *frame, const char *tie, TrackVisitor visit, void *context);

/* Fills `order` with the rows as uint32_t, sorted by up to three columns and then by row. It stays empty if they are
 * in order already. */
int sort_rows(Buffer *order, int64_t rows, const Column *first, const Column *second, const Column *third);

#endif
