/* What the py_*.c files share. Only they touch the Python API, so the rest runs without the GIL. */
#ifndef TPEXT_PY_H
#define TPEXT_PY_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <errno.h>
#include <stdlib.h>

#include "frame.h"

/* Raises the exception for an errno value, and returns NULL. */
PyObject *py_raise(int status);

int py_frame_init(PyObject *module);
/* A `Frame` object that holds one more reference to `frame`. */
PyObject *py_frame_wrap(Frame *frame);
/* A new reference: to the frame of a `Frame` object, or to a copy of any other Arrow stream. */
Frame *py_frame_from(PyObject *object);

int py_graph_init(PyObject *module);
PyObject *py_graph_new(PyObject *module, PyObject *unused);
PyObject *py_run_job(PyObject *module, PyObject *args);

PyObject *py_frame_new(PyObject *module, PyObject *columns);
PyObject *py_frame_select(PyObject *module, PyObject *args);
PyObject *py_frame_append(PyObject *module, PyObject *args);
PyObject *py_pack(PyObject *module, PyObject *args);
PyObject *py_shred(PyObject *module, PyObject *args);
PyObject *py_tokenize(PyObject *module, PyObject *args);
PyObject *py_tokenize_lines(PyObject *module, PyObject *args);
PyObject *py_flatten(PyObject *module, PyObject *args);

#endif
