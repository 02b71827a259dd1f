/* The module `tpext.decode._native`. _native.pyi has its signatures. */
#include "py.h"

#include "guard.h"
#include "pack.h"
#include "pages.h"
#include "routines.h"

PyObject *py_raise(int status) {
  if (status == ENOMEM) return PyErr_NoMemory();
  if (status == EOVERFLOW) return PyErr_Format(PyExc_OverflowError, "too many rows or distinct strings in one table");
  if (status == EINVAL) return PyErr_Format(PyExc_TypeError, "a column is not a boolean, integer, double or string");
  errno = status;
  return PyErr_SetFromErrno(PyExc_OSError);
}

static PyObject *finish(Frame *frame, int status) {
  PyObject *result = status ? py_raise(status) : py_frame_wrap(frame);
  frame_release(frame);
  return result;
}

static PyObject *run_routine(int (*routine)(Frame *), PyObject *rows) {
  Frame *frame = py_frame_from(rows);
  if (!frame) return NULL;
  int status;
  Py_BEGIN_ALLOW_THREADS
  status = routine(frame);
  Py_END_ALLOW_THREADS
  return finish(frame, status);
}

static PyObject *py_nest(PyObject *module, PyObject *rows) {
  (void)module;
  return run_routine(nest, rows);
}

static PyObject *py_lanes(PyObject *module, PyObject *rows) {
  (void)module;
  return run_routine(lanes, rows);
}

static PyObject *py_follow(PyObject *module, PyObject *rows) {
  (void)module;
  return run_routine(follow, rows);
}

static PyObject *py_accumulate(PyObject *module, PyObject *rows) {
  (void)module;
  return run_routine(accumulate, rows);
}

static PyObject *py_gather(PyObject *module, PyObject *rows) {
  (void)module;
  return run_routine(frame_finish, rows);
}

static PyObject *py_join(PyObject *module, PyObject *args) {
  (void)module;
  PyObject *rows, *other_rows;
  const char *key;
  if (!PyArg_ParseTuple(args, "OsO", &rows, &key, &other_rows)) return NULL;
  Frame *other = py_frame_from(other_rows), *frame = other ? py_frame_from(rows) : NULL;
  int status = 0;
  Py_BEGIN_ALLOW_THREADS
  if (frame) status = join(frame, key, other);
  frame_release(other);
  Py_END_ALLOW_THREADS
  if (status == EEXIST) {
    frame_release(frame);
    Py_RETURN_NONE;
  }
  return frame ? finish(frame, status) : NULL;
}

static PyObject *py_shapes(PyObject *module, PyObject *args) {
  (void)module;
  PyObject *rows, *key_rows;
  if (!PyArg_ParseTuple(args, "OO", &rows, &key_rows)) return NULL;
  Frame *keys = py_frame_from(key_rows), *frame = keys ? py_frame_from(rows) : NULL, *distinct = NULL;
  int status = ENOMEM;
  Py_BEGIN_ALLOW_THREADS
  if (frame && (distinct = frame_new())) status = shapes(frame, keys, distinct);
  frame_release(keys);
  frame_release(frame);
  Py_END_ALLOW_THREADS
  return frame ? finish(distinct, status) : NULL;
}

static PyObject *py_number_lists(PyObject *module, PyObject *rows) {
  (void)module;
  return run_routine(number_lists, rows);
}

static PyObject *py_paths(PyObject *module, PyObject *rows) {
  (void)module;
  return run_routine(paths, rows);
}

static PyObject *py_sort(PyObject *module, PyObject *rows) {
  (void)module;
  return run_routine(sort, rows);
}

static PyObject *py_number(PyObject *module, PyObject *rows) {
  (void)module;
  return run_routine(number, rows);
}

static PyObject *py_flows(PyObject *module, PyObject *rows) {
  (void)module;
  return run_routine(flows, rows);
}

static PyObject *py_sets(PyObject *module, PyObject *args) {
  (void)module;
  PyObject *model_rows, *pieces, *rows[2];
  Py_ssize_t part = 0, parts = 1;
  if (!PyArg_ParseTuple(args, "OO!|nn", &model_rows, &PyList_Type, &pieces, &part, &parts)) return NULL;
  if (part < 0 || part >= parts) return py_raise(ERANGE);
  size_t count = (size_t)PyList_Size(pieces);
  Frame **frames = calloc(2 * count + 1, sizeof *frames), *model = py_frame_from(model_rows), *result = frame_new();
  for (size_t i = 0; frames && i < 2 * count && !PyErr_Occurred(); i++) {
    PyObject *piece = PyList_GetItem(pieces, (Py_ssize_t)(i / 2));
    if (piece && PyArg_ParseTuple(piece, "OO", &rows[0], &rows[1])) frames[i] = py_frame_from(rows[i % 2]);
  }
  int status = PyErr_Occurred() ? -1 : frames && result ? 0 : ENOMEM;
  Py_BEGIN_ALLOW_THREADS
  if (!status) status = sets(model, frames, count, (size_t)part, (size_t)parts, result);
  for (size_t i = 0; frames && i < 2 * count; i++) frame_release(frames[i]);
  Py_END_ALLOW_THREADS
  free(frames);
  frame_release(model);
  if (status >= 0) return finish(result, status);
  frame_release(result);
  return NULL;
}

static PyObject *py_retime(PyObject *module, PyObject *args) {
  (void)module;
  PyObject *rows, *hop_rows;
  if (!PyArg_ParseTuple(args, "OO", &rows, &hop_rows)) return NULL;
  Frame *hops = py_frame_from(hop_rows), *frame = hops ? py_frame_from(rows) : NULL;
  int status = 0;
  Py_BEGIN_ALLOW_THREADS
  if (frame) status = retime(frame, hops);
  frame_release(hops);
  Py_END_ALLOW_THREADS
  return frame ? finish(frame, status) : NULL;
}

static PyObject *py_spill_after(PyObject *module, PyObject *args) {
  (void)module;
  Py_ssize_t budget;
  const char *folder;
  if (!PyArg_ParseTuple(args, "ny", &budget, &folder)) return NULL;
  int status = pages_spill_after((size_t)budget, folder);
  return status ? py_raise(status) : Py_NewRef(Py_None);
}

static PyObject *py_release_pages(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  Py_BEGIN_ALLOW_THREADS
  pages_release();
  Py_END_ALLOW_THREADS
  Py_RETURN_NONE;
}

static PyObject *py_return_large_blocks(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  pages_return_large_blocks();
  Py_RETURN_NONE;
}

static PyObject *py_guard(PyObject *module, PyObject *mapping) {
  (void)module;
  Py_buffer view;
  if (PyObject_GetBuffer(mapping, &view, PyBUF_SIMPLE)) return NULL;
  int slot = guard_add(view.buf, (size_t)view.len);
  PyBuffer_Release(&view);
  return PyLong_FromLong(slot);
}

static PyObject *py_unguard(PyObject *module, PyObject *args) {
  (void)module;
  int slot;
  if (!PyArg_ParseTuple(args, "i", &slot)) return NULL;
  guard_remove(slot);
  Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"shred", py_shred, METH_VARARGS, NULL},
    {"tokenize", py_tokenize, METH_VARARGS, NULL},
    {"tokenize_lines", py_tokenize_lines, METH_VARARGS, NULL},
    {"flatten", py_flatten, METH_VARARGS, NULL},
    {"gather", py_gather, METH_O, NULL},
    {"select", py_frame_select, METH_VARARGS, NULL},
    {"append", py_frame_append, METH_VARARGS, NULL},
    {"join", py_join, METH_VARARGS, NULL},
    {"shapes", py_shapes, METH_VARARGS, NULL},
    {"number_lists", py_number_lists, METH_O, NULL},
    {"nest", py_nest, METH_O, NULL},
    {"lanes", py_lanes, METH_O, NULL},
    {"accumulate", py_accumulate, METH_O, NULL},
    {"follow", py_follow, METH_O, NULL},
    {"flows", py_flows, METH_O, NULL},
    {"paths", py_paths, METH_O, NULL},
    {"sets", py_sets, METH_VARARGS, NULL},
    {"sort", py_sort, METH_O, NULL},
    {"number", py_number, METH_O, NULL},
    {"pack", py_pack, METH_VARARGS, NULL},
    {"retime", py_retime, METH_VARARGS, NULL},
    {"graph", py_graph_new, METH_NOARGS, NULL},
    {"run_job", py_run_job, METH_VARARGS, NULL},
    {"frame", py_frame_new, METH_O, NULL},
    {"spill_after", py_spill_after, METH_VARARGS, NULL},
    {"release_pages", py_release_pages, METH_NOARGS, NULL},
    {"return_large_blocks", py_return_large_blocks, METH_NOARGS, NULL},
    {"guard", py_guard, METH_O, NULL},
    {"unguard", py_unguard, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_native", .m_size = -1, .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) {
  PyObject *module = PyModule_Create(&definition);
  if (module && (py_frame_init(module) || py_graph_init(module))) Py_CLEAR(module);
  return module;
}
