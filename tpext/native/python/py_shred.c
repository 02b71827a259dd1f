/* `shred`: turns a plan from Python into the shredder's structs, and its tables into `Frame`s. */
#include "py.h"

#include "shred.h"

static int bad_plan(void) {
  PyErr_SetString(PyExc_ValueError, "the plan is not consistent");
  return -1;
}

static int checked(int status) {
  if (status) py_raise(status);
  return status ? -1 : 0;
}

static int read_table(Table *table, PyObject *columns) {
  Frame *frame = table->frame = frame_new();
  if (!frame) return checked(ENOMEM);
  if (!PyList_Check(columns)) return bad_plan();
  for (Py_ssize_t i = 0; i < PyList_Size(columns); i++) {
    const char *name;
    int type;
    Column *column;
    if (!PyArg_ParseTuple(PyList_GetItem(columns, i), "si", &name, &type)) return -1;
    if (type < COLUMN_INT || type > COLUMN_BYTES) return bad_plan();
    TRY(checked(frame_add_column(frame, name, (ColumnType)type, &column)));
  }
  *table = (Table){frame, frame_find(frame, "id"), frame_find(frame, "parent"), frame_find(frame, "tag"),
                   frame_find(frame, "packet"), frame_find(frame, "ts"), frame_find(frame, "clock"),
                   frame_find(frame, "state"), frame_find(frame, "generation"), frame_find(frame, "machine"),
                   frame_find(frame, "trusted_pid")};
  return 0;
}

/* Column -1 is none. A string needs a column of strings, and nothing else may have one. */
static int find_column(Shredder *shredder, Py_ssize_t table, Py_ssize_t index, int kind, Column **column) {
  if ((size_t)table >= BUFFER_COUNT(shredder->tables, Table)) return bad_plan();
  const Frame *frame = BUFFER_ITEMS(shredder->tables, Table)[table].frame;
  if (index >= (Py_ssize_t)frame_width(frame)) return bad_plan();
  *column = index < 0 ? NULL : frame_column(frame, (size_t)index);
  return *column && ((*column)->type >= COLUMN_TEXT) != (kind == KIND_STRING) ? bad_plan() : 0;
}

static int read_rule(Shredder *shredder, Message *message, PyObject *item) {
  unsigned long long number;
  long long tag;
  int kind, new_row;
  Py_ssize_t table, column, nested, first_table, first_column;
  if (!PyArg_ParseTuple(item, "KinpnnL(nn)", &number, &kind, &table, &new_row, &column, &nested, &tag,
                        &first_table, &first_column))
    return -1;
  if (kind < 0 || kind >= KIND_COUNT || (size_t)nested >= BUFFER_COUNT(shredder->messages, Message)) return bad_plan();
  Rule rule = {number, (Kind)kind, .message = BUFFER_ITEMS(shredder->messages, Message) + nested, .tag = tag};
  TRY(find_column(shredder, table, column, kind, &rule.column));
  TRY(find_column(shredder, first_table, first_column, kind, &rule.first));
  if (new_row) rule.table = BUFFER_ITEMS(shredder->tables, Table) + table;
  TRY(checked(buffer_append(&message->rules, &rule, sizeof rule)));
  if (number < DIRECT_FIELDS) message->direct[number] = (uint8_t)BUFFER_COUNT(message->rules, Rule);
  return 0;
}

static int read_plan(Shredder *shredder, PyObject *tables, PyObject *messages) {
  static const size_t OWN_WIDTHS[OWN_TABLE_COUNT] = {7, 4, 3, 5};
  size_t table_count = (size_t)PyList_Size(tables), message_count = (size_t)PyList_Size(messages);
  if (table_count < OWN_TABLE_COUNT || !message_count) return bad_plan();
  TRY(checked(buffer_resize(&shredder->tables, table_count * sizeof(Table))));
  TRY(checked(buffer_resize(&shredder->messages, message_count * sizeof(Message))));
  for (size_t i = 0; i < table_count; i++) {
    Table *table = BUFFER_ITEMS(shredder->tables, Table) + i;
    TRY(read_table(table, PyList_GetItem(tables, (Py_ssize_t)i)));
    if (i < OWN_TABLE_COUNT && frame_width(table->frame) != OWN_WIDTHS[i]) return bad_plan();
  }
  for (size_t i = 0; i < message_count; i++) {
    Message *message = BUFFER_ITEMS(shredder->messages, Message) + i;
    PyObject *rules;
    long long unread_tag;
    if (!PyArg_ParseTuple(PyList_GetItem(messages, (Py_ssize_t)i), "O!L", &PyList_Type, &rules, &unread_tag)) return -1;
    message->unread_tag = unread_tag;
    for (Py_ssize_t k = 0; k < PyList_Size(rules); k++) TRY(read_rule(shredder, message, PyList_GetItem(rules, k)));
  }
  return 0;
}

static PyObject *results(const Shredder *shredder) {
  Py_ssize_t count = (Py_ssize_t)BUFFER_COUNT(shredder->tables, Table);
  PyObject *frames = PyList_New(count);
  for (Py_ssize_t i = 0; frames && i < count; i++) {
    PyObject *frame = py_frame_wrap(BUFFER_ITEMS(shredder->tables, Table)[i].frame);
    if (frame) PyList_SetItem(frames, i, frame);
    else Py_CLEAR(frames);
  }
  if (!frames) return NULL;
  return Py_BuildValue("Ny#", frames, (const char *)&shredder->counts, (Py_ssize_t)sizeof(Counts));
}

static void shredder_free(Shredder *shredder) {
  for (size_t i = 0; i < BUFFER_COUNT(shredder->tables, Table); i++)
    frame_release(BUFFER_ITEMS(shredder->tables, Table)[i].frame);
  for (size_t i = 0; i < BUFFER_COUNT(shredder->messages, Message); i++)
    buffer_free(&BUFFER_ITEMS(shredder->messages, Message)[i].rules);
  buffer_free(&shredder->tables);
  buffer_free(&shredder->messages);
  pool_free(&shredder->unread);
}

PyObject *py_shred(PyObject *module, PyObject *args) {
  (void)module;
  Py_buffer data, progress;
  PyObject *tables, *messages, *result = NULL;
  long long max_depth;
  if (!PyArg_ParseTuple(args, "y*O!O!Lw*", &data, &PyList_Type, &tables, &PyList_Type, &messages, &max_depth,
      &progress))
    return NULL;
  Shredder shredder = {.max_depth = max_depth, .progress = progress.buf};
  if (progress.len != sizeof(int64_t)) {
    bad_plan();
  } else if (!read_plan(&shredder, tables, messages)) {
    int status;
    Py_BEGIN_ALLOW_THREADS
    status = shred_packets(&shredder, (Span){data.buf, (const uint8_t *)data.buf + data.len});
    Py_END_ALLOW_THREADS
    result = status ? py_raise(status) : results(&shredder);
  }
  shredder_free(&shredder);
  PyBuffer_Release(&data);
  PyBuffer_Release(&progress);
  return result;
}
