/* `tokenize` and `flatten`: from Python's arguments to the tokenizer's structs, and back. */
#include "py.h"

#include "tokenize.h"

/* Leaves a Python error where it fails with -1. */
static int add_field(Tokenizer *tokenizer, PyObject *field) {
  const char *name;
  PyObject *path;
  int lift;
  if (!PyArg_ParseTuple(field, "sO!i", &name, &PyTuple_Type, &path, &lift)) return -1;
  if (lift < 0 || lift >= LIFT_COUNT) return EINVAL;
  Key *key = tokenizer->root;
  for (Py_ssize_t i = 0; i < PyTuple_Size(path); i++) {
    Py_ssize_t size;
    const char *step = PyUnicode_AsUTF8AndSize(PyTuple_GetItem(path, i), &size);
    if (!step) return -1;
    if (!(key = key_add(key, step, (size_t)size))) return ENOMEM;
  }
  ColumnType type = lift == LIFT_TEXT || lift == LIFT_ANY ? COLUMN_TEXT : COLUMN_INT;
  Column *column = frame_find(tokenizer->frame, name);
  if (!column) TRY(frame_add_column(tokenizer->frame, name, type, &column));
  if (column->type != type) return EINVAL;
  key->columns[lift] = column;
  if (!tokenizer->required) tokenizer->required = column;
  return 0;
}

static int read_fields(Tokenizer *tokenizer, PyObject *fields) {
  if (!(tokenizer->frame = frame_new()) || !(tokenizer->root = calloc(1, sizeof(Key)))) return ENOMEM;
  TRY(frame_add_column(tokenizer->frame, "id", COLUMN_INT, &tokenizer->id));
  for (Py_ssize_t i = 0; i < PyList_Size(fields); i++) TRY(add_field(tokenizer, PyList_GetItem(fields, i)));
  return 0;
}

static PyObject *run(int (*read)(Tokenizer *, size_t, size_t), PyObject *args) {
  Py_buffer data;
  PyObject *fields, *result = NULL;
  Py_ssize_t start, stop;
  long long max_depth;
  if (!PyArg_ParseTuple(args, "y*nnO!L", &data, &start, &stop, &PyList_Type, &fields, &max_depth)) return NULL;
  const uint8_t *bytes = data.buf;
  Tokenizer tokenizer = {.data = bytes, .end = bytes + data.len, .max_depth = max_depth};
  bool is_sound = start >= 0 && start <= data.len && stop >= 0 && stop <= data.len;
  int status = is_sound ? read_fields(&tokenizer, fields) : ERANGE;
  Py_BEGIN_ALLOW_THREADS
  if (!status) status = read(&tokenizer, (size_t)start, (size_t)stop);
  Py_END_ALLOW_THREADS
  if (status > 0) py_raise(status);
  if (!status)
    result = Py_BuildValue("Ny#", py_frame_wrap(tokenizer.frame), (const char *)&tokenizer.tally,
        (Py_ssize_t)sizeof(Tally));
  frame_release(tokenizer.frame);
  key_free(tokenizer.root);
  buffer_free(&tokenizer.scratch);
  PyBuffer_Release(&data);
  return result;
}

PyObject *py_tokenize(PyObject *module, PyObject *args) {
  (void)module;
  return run(tokenize, args);
}

PyObject *py_tokenize_lines(PyObject *module, PyObject *args) {
  (void)module;
  return run(tokenize_lines, args);
}

PyObject *py_flatten(PyObject *module, PyObject *args) {
  (void)module;
  Py_buffer data;
  PyObject *rows, *result = NULL;
  unsigned long long max_key_bytes;
  long long first = 0, end = INT64_MAX;
  if (!PyArg_ParseTuple(args, "y*OK|LL", &data, &rows, &max_key_bytes, &first, &end)) return NULL;
  Frame *spans = py_frame_from(rows), *values = frame_new();
  if (spans) {
    int status = ENOMEM;
    Py_BEGIN_ALLOW_THREADS
    if (values) status = flatten(values, spans, first, end, data.buf, (size_t)data.len, (size_t)max_key_bytes);
    Py_END_ALLOW_THREADS
    result = status == E2BIG ? Py_NewRef(Py_None) : status ? py_raise(status) : py_frame_wrap(values);
  }
  frame_release(spans);
  frame_release(values);
  PyBuffer_Release(&data);
  return result;
}
