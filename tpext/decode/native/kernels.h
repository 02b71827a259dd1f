/* Row algorithms that SQL does slowly or not at all. Each adds its results to the frame as new
 * columns. reference/ has the same algorithms in Python, and documents their columns. */
#ifndef TPEXT_KERNELS_H
#define TPEXT_KERNELS_H

#include "frame.h"

int nest(Frame *frame);
int lanes(Frame *frame);
int follow(Frame *frame);
int retime(Frame *frame, const Frame *hops);

#endif
