/* Row algorithms that SQL does slowly or not at all. Each adds its results to the frame as new
 * columns. reference/ has the same algorithms in Python, and documents their columns. */
#ifndef TPEXT_ROUTINES_H
#define TPEXT_ROUTINES_H

#include "frame.h"

int join(Frame *frame, const char *key, Frame *other);
int shapes(Frame *frame, const Frame *keys, Frame *distinct);
int has_repeats(const Frame *frame, const char *name, bool *answer);
int nest(Frame *frame);
int lanes(Frame *frame);
int accumulate(Frame *frame);
int follow(Frame *frame);
int tree(Frame *frame);
int flows(Frame *frame);
int paths(Frame *frame);
/* Fills `result`, an empty frame. `frames` has two for each of `count` pieces. */
int sets(const Frame *model, Frame *const *frames, size_t count, Frame *result);
/* Fills `result`, an empty frame. */
int replay(const Frame *edits, const Frame *edges, const Frame *marks, Frame *result);
int retime(Frame *frame, const Frame *hops);

#endif
