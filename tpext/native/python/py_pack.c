/* `pack`: from a tree of Python's tuples to a list of ops. */
#include "py.h"

#include "pack.h"

/* Each leaves a Python error where it fails with -1. `held` keeps the frames that the ops point into. */
static int add_ops(Buffer *ops, Frame *held, const Frame *frame, PyObject *list);

static int hold(Frame *held, PyObject *rows, Frame **frame) {
  if (!(*frame = py_frame_from(rows))) return -1;
  int status = frame_depend(held, *frame);
  frame_release(*frame);
  return status;
}

static int add_op(Buffer *ops, Frame *held, const Frame *frame, PyObject *item) {
  int kind;
  unsigned long long tag;
  const char *name, *bytes;
  Py_ssize_t size;
  PyObject *inner, *rows;
  if (!PyArg_ParseTuple(item, "iKzO!y#O", &kind, &tag, &name, &PyTuple_Type, &inner, &bytes, &size, &rows)) return -1;
  Op op = {.kind = (OpKind)kind, .tag = tag, .column = name ? frame_find(frame, name) : NULL, .bytes = bytes,
           .size = (size_t)size};
  if (kind < 0 || kind >= OP_COUNT) return ERANGE;
  if (!op.column && (name || (kind != OP_BYTES && kind != OP_MESSAGE)))
    return PyErr_SetString(PyExc_KeyError, name ? name : "None"), -1;
  op.cells = column_cells(op.column);
  if (op.column && !op.column->ready) return 0; /* it would write nothing */
  if (kind == OP_CASE) op.code = pool_find(&op.column->pool, bytes, op.size);
  if (kind == OP_EACH || kind == OP_ROW) {
    Frame *other;
    TRY(hold(held, rows, &other));
    if (!frame_width(other)) return EINVAL;
    op.keys = column_cells(frame_column(other, 0)), op.order = column_cells(frame_find(other, "_row"));
    op.rows = other->rows;
    frame = other;
  }
  size_t at = BUFFER_COUNT(*ops, Op);
  TRY(buffer_append(ops, &op, sizeof op));
  TRY(add_ops(ops, held, frame, inner));
  BUFFER_ITEMS(*ops, Op)[at].inner = BUFFER_COUNT(*ops, Op) - at - 1;
  return 0;
}

static int add_ops(Buffer *ops, Frame *held, const Frame *frame, PyObject *list) {
  for (Py_ssize_t i = 0; i < PyTuple_Size(list); i++) TRY(add_op(ops, held, frame, PyTuple_GetItem(list, i)));
  return 0;
}

PyObject *py_pack(PyObject *module, PyObject *args) {
  (void)module;
  PyObject *rows, *list, *result = NULL;
  long long first, end;
  if (!PyArg_ParseTuple(args, "OO!LL", &rows, &PyTuple_Type, &list, &first, &end)) return NULL;
  Buffer ops = {0}, out = {0};
  Frame *held = frame_new(), *frame = NULL;
  int status = held ? hold(held, rows, &frame) : ENOMEM;
  if (!status) status = add_ops(&ops, held, frame, list);
  Py_BEGIN_ALLOW_THREADS
  if (!status && ops.size) status = pack(&out, frame, BUFFER_ITEMS(ops, Op), BUFFER_COUNT(ops, Op), first, end);
  Py_END_ALLOW_THREADS
  if (status > 0) py_raise(status);
  if (!status) result = PyBytes_FromStringAndSize((const char *)out.data, (Py_ssize_t)out.size);
  frame_release(held);
  buffer_free(&ops);
  buffer_free(&out);
  return result;
}
