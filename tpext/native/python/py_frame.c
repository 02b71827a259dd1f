/* `Frame`: native columns that Python hands to DuckDB or pyarrow without a copy. */
#include "py.h"

#include "arrow.h"
#include "routines.h"

#define CAPSULE_NAME "arrow_array_stream"

typedef struct {
  PyObject_HEAD
  Frame *frame;
} FrameObject;

static PyTypeObject *frame_type;

static Frame *frame_of(PyObject *self) { return ((FrameObject *)self)->frame; }

static void dealloc(PyObject *self) {
  frame_release(frame_of(self));
  PyObject_Free(self);
  Py_DECREF(frame_type);
}

static Py_ssize_t length(PyObject *self) { return (Py_ssize_t)frame_of(self)->rows; }

static void free_capsule(PyObject *capsule) {
  ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
  if (stream->release) stream->release(stream);
  free(stream);
}

static PyObject *arrow_c_stream(PyObject *self, PyObject *args, PyObject *keywords) {
  (void)args, (void)keywords; /* a requested schema is a wish that a producer may ignore */
  ArrowArrayStream *stream = calloc(1, sizeof *stream);
  if (!stream) return PyErr_NoMemory();
  PyObject *capsule = PyCapsule_New(stream, CAPSULE_NAME, free_capsule);
  if (!capsule) free(stream);
  if (!capsule || !frame_export(frame_of(self), stream)) return capsule;
  Py_DECREF(capsule);
  return PyErr_NoMemory();
}

static PyObject *describe(PyObject *self, PyObject *unused) {
  (void)unused;
  const Frame *frame = frame_of(self);
  PyObject *list = PyList_New((Py_ssize_t)frame_width(frame));
  for (size_t i = 0; list && i < frame_width(frame); i++) {
    const Column *column = frame_column(frame, i);
    PyObject *item = Py_BuildValue("siO", column->name, (int)column->type, column->ready ? Py_True : Py_False);
    if (item) PyList_SetItem(list, (Py_ssize_t)i, item);
    else Py_CLEAR(list);
  }
  return list;
}

static PyObject *cell(const Column *column, int64_t row) {
  if (!column_has(column, row)) return Py_NewRef(Py_None);
  int64_t value = column_int(column, row);
  if (column->type == COLUMN_INT) return PyLong_FromLongLong(value);
  if (column->type == COLUMN_REAL) return PyFloat_FromDouble(BUFFER_ITEMS(column->values, double)[row]);
  size_t size;
  const char *bytes = (const char *)pool_get(&column->pool, value, &size);
  return column->type == COLUMN_TEXT ? PyUnicode_FromStringAndSize(bytes, (Py_ssize_t)size)
                                     : PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
}

static const Column *find_column(const Frame *frame, PyObject *name) {
  const char *text = PyUnicode_AsUTF8AndSize(name, NULL);
  const Column *column = text ? frame_find(frame, text) : NULL;
  if (text && !column) PyErr_Format(PyExc_KeyError, "%s", text);
  return column;
}

static PyObject *count(PyObject *self, PyObject *name) {
  const Column *column = find_column(frame_of(self), name);
  if (!column) return NULL;
  int64_t total = 0;
  for (size_t i = 0; i < column->validity.size; i++) {
    unsigned bits = column->validity.data[i];
    bits = (bits & 0x55) + (bits >> 1 & 0x55);
    bits = (bits & 0x33) + (bits >> 2 & 0x33);
    total += (bits & 0x0F) + (bits >> 4);
  }
  return PyLong_FromLongLong(total);
}

static PyObject *repairs(PyObject *self, PyObject *unused) {
  (void)unused;
  return PyLong_FromLongLong(frame_of(self)->repairs);
}

static PyObject *repeats(PyObject *self, PyObject *name) {
  const Column *column = find_column(frame_of(self), name);
  if (!column) return NULL;
  bool answer;
  int status;
  Py_BEGIN_ALLOW_THREADS
  status = has_repeats(frame_of(self), column->name, &answer);
  Py_END_ALLOW_THREADS
  return status ? py_raise(status) : PyBool_FromLong(answer);
}

static PyObject *values(PyObject *self, PyObject *name) {
  const Column *column = find_column(frame_of(self), name);
  if (!column) return NULL;
  PyObject *list = PyList_New(length(self));
  for (Py_ssize_t row = 0; list && row < length(self); row++) {
    PyObject *item = cell(column, row);
    if (item) PyList_SetItem(list, row, item);
    else Py_CLEAR(list);
  }
  return list;
}

static PyMethodDef methods[] = {
    {"__arrow_c_stream__", (PyCFunction)(void (*)(void))arrow_c_stream, METH_VARARGS | METH_KEYWORDS, NULL},
    {"describe", describe, METH_NOARGS, NULL},
    {"count", count, METH_O, NULL},
    {"repairs", repairs, METH_NOARGS, NULL},
    {"repeats", repeats, METH_O, NULL},
    {"values", values, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_dealloc, (void *)dealloc}, {Py_sq_length, (void *)length}, {Py_tp_methods, methods}, {0, NULL}};

static PyType_Spec spec = {"tpext.decode._native.Frame", sizeof(FrameObject), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

int py_frame_init(PyObject *module) {
  frame_type = (PyTypeObject *)PyType_FromSpec(&spec);
  return frame_type ? PyModule_AddObjectRef(module, "Frame", (PyObject *)frame_type) : -1;
}

PyObject *py_frame_wrap(Frame *frame) {
  FrameObject *object = PyObject_New(FrameObject, frame_type);
  if (object) frame_retain(object->frame = frame);
  return (PyObject *)object;
}

static Frame *copy_stream(ArrowArrayStream *stream) {
  Frame *frame = frame_new();
  int status = ENOMEM;
  Py_BEGIN_ALLOW_THREADS
  if (frame) status = frame_import(frame, stream);
  Py_END_ALLOW_THREADS
  if (!status) return frame;
  frame_release(frame);
  const char *message = status == EIO ? stream->get_last_error(stream) : NULL;
  if (message) PyErr_Format(PyExc_RuntimeError, "%s", message);
  else py_raise(status);
  return NULL;
}

Frame *py_frame_from(PyObject *object) {
  if (Py_TYPE(object) == frame_type) {
    frame_retain(frame_of(object));
    return frame_of(object);
  }
  PyObject *capsule = PyObject_CallMethod(object, "__arrow_c_stream__", NULL);
  if (!capsule) return NULL;
  ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
  Frame *frame = stream ? copy_stream(stream) : NULL;
  PyObject *type, *value, *traceback; /* the producer's release may run Python code */
  PyErr_Fetch(&type, &value, &traceback);
  Py_DECREF(capsule);
  PyErr_Restore(type, value, traceback);
  return frame;
}

PyObject *py_frame_select(PyObject *module, PyObject *args) {
  (void)module;
  PyObject *rows, *pairs, *source;
  if (!PyArg_ParseTuple(args, "OO!", &rows, &PyList_Type, &pairs)) return NULL;
  Frame *base = py_frame_from(rows), *frame = frame_new();
  int status = !frame ? ENOMEM : base ? frame_depend(frame, base) : 0;
  for (Py_ssize_t i = 0; !status && !PyErr_Occurred() && i < PyList_Size(pairs); i++) {
    const char *name;
    const Column *column;
    if (PyArg_ParseTuple(PyList_GetItem(pairs, i), "Os", &source, &name) && (column = find_column(base, source)))
      status = frame_borrow_column(frame, name, column);
  }
  if (frame && base) frame->rows = base->rows;
  PyObject *result = PyErr_Occurred() ? NULL : status ? py_raise(status) : py_frame_wrap(frame);
  frame_release(base);
  frame_release(frame);
  return result;
}

static int set_cell(Column *column, int64_t row, PyObject *value) {
  if (value == Py_None) return 0;
  if (column->type == COLUMN_INT) return column_set_int(column, row, PyLong_AsLongLong(value));
  if (column->type == COLUMN_REAL) return column_set_real(column, row, PyFloat_AsDouble(value));
  Py_ssize_t size;
  int64_t repairs = 0;
  const char *text = PyUnicode_AsUTF8AndSize(value, &size);
  return text ? column_set_string(column, row, (const uint8_t *)text, (size_t)size, &repairs) : 0;
}

static int add_values(Frame *frame, PyObject *item) {
  const char *name;
  int type;
  PyObject *list;
  Column *column;
  if (!PyArg_ParseTuple(item, "siO!", &name, &type, &PyList_Type, &list)) return 0;
  if (type < COLUMN_INT || type > COLUMN_TEXT) return EINVAL;
  TRY(frame_add_column(frame, name, (ColumnType)type, &column));
  if (PyList_Size(list) > frame->rows) frame->rows = PyList_Size(list);
  for (Py_ssize_t row = 0; row < PyList_Size(list) && !PyErr_Occurred(); row++)
    TRY(set_cell(column, row, PyList_GetItem(list, row)));
  return 0;
}

PyObject *py_frame_new(PyObject *module, PyObject *columns) {
  (void)module;
  Frame *frame = frame_new();
  int status = frame ? 0 : ENOMEM;
  for (Py_ssize_t i = 0; !status && !PyErr_Occurred() && i < PyList_Size(columns); i++)
    status = add_values(frame, PyList_GetItem(columns, i));
  if (!status) status = frame_finish(frame);
  PyObject *result = PyErr_Occurred() ? NULL : status ? py_raise(status) : py_frame_wrap(frame);
  frame_release(frame);
  return result;
}

PyObject *py_frame_append(PyObject *module, PyObject *args) {
  (void)module;
  PyObject *rows, *more_rows;
  long long shift;
  if (!PyArg_ParseTuple(args, "OOL", &rows, &more_rows, &shift)) return NULL;
  Frame *more = py_frame_from(more_rows), *frame = more ? py_frame_from(rows) : NULL;
  int status = 0;
  Py_BEGIN_ALLOW_THREADS
  if (frame) status = frame_append(frame, more, shift);
  frame_release(more);
  frame_release(frame);
  Py_END_ALLOW_THREADS
  return !frame ? NULL : status ? py_raise(status) : Py_NewRef(Py_None);
}
