/* `Graph`, and the edits that it makes. Any thread may call it: replays run side by side, and all else alone. */
#include "py.h"

#include "job.h"

#define EDIT_NAME "tpext.edit"

typedef struct {
  PyObject_HEAD
  Graph graph;
  PyThread_type_lock busy, counting; /* the replays under way hold `busy` together; `counting` guards their number */
  int replays;
} GraphObject;

static PyTypeObject *graph_type;

static Graph *graph_of(PyObject *self) { return &((GraphObject *)self)->graph; }

static GraphObject *object_of(Graph *graph) { return (GraphObject *)((char *)graph - offsetof(GraphObject, graph)); }

static void count_replays(GraphObject *object, int change) {
  PyThread_acquire_lock(object->counting, WAIT_LOCK);
  if (!object->replays) PyThread_acquire_lock(object->busy, WAIT_LOCK);
  if (!(object->replays += change)) PyThread_release_lock(object->busy);
  PyThread_release_lock(object->counting);
}

/* Each pair stands around work on the graph, which runs without the GIL. */
#define BEGIN_ALONE(graph) Py_BEGIN_ALLOW_THREADS PyThread_acquire_lock(object_of(graph)->busy, WAIT_LOCK);
#define END_ALONE(graph) PyThread_release_lock(object_of(graph)->busy); Py_END_ALLOW_THREADS
#define BEGIN_REPLAY(graph) Py_BEGIN_ALLOW_THREADS count_replays(object_of(graph), 1);
#define END_REPLAY(graph) count_replays(object_of(graph), -1); Py_END_ALLOW_THREADS

static void dealloc(PyObject *self) {
  GraphObject *object = (GraphObject *)self;
  if (object->busy) PyThread_free_lock(object->busy);
  if (object->counting) PyThread_free_lock(object->counting);
  graph_free(&object->graph);
  PyObject_Free(self);
  Py_DECREF(graph_type);
}

/* Gives a result table to Python, or raises what went wrong in making it. */
static PyObject *finish(Graph *graph, Frame *table, int status) {
  if (!status) status = frame_finish(table);
  PyObject *result = status == EDOM ? PyErr_Format(PyExc_ValueError, "%s", graph->error)
                     : status       ? py_raise(status)
                                    : py_frame_wrap(table);
  frame_release(table);
  return result;
}

PyObject *py_graph_new(PyObject *module, PyObject *unused) {
  (void)module, (void)unused;
  GraphObject *self = PyObject_New(GraphObject, graph_type);
  if (!self) return NULL;
  self->graph = (Graph){0}, self->replays = 0;
  self->busy = PyThread_allocate_lock(), self->counting = PyThread_allocate_lock();
  if (self->busy && self->counting) return (PyObject *)self;
  Py_DECREF(self);
  return PyErr_NoMemory();
}

static PyObject *load(PyObject *self, PyObject *tables) {
  Inputs inputs = {0};
  PyObject *rows;
#define GET(name) \
  if (!PyErr_Occurred() && (rows = PyDict_GetItemString(tables, #name))) inputs.name = py_frame_from(rows);
  INPUTS(GET)
  int status = PyErr_Occurred() ? -1 : 0;
  BEGIN_ALONE(graph_of(self))
  if (!status) status = graph_load(graph_of(self), &inputs);
#define RELEASE(name) frame_release(inputs.name);
  INPUTS(RELEASE)
  END_ALONE(graph_of(self))
  return status < 0 ? NULL : status ? py_raise(status) : Py_NewRef(Py_None);
}

static PyObject *link_steps(PyObject *self, PyObject *rows) {
  Frame *steps = py_frame_from(rows);
  int status;
  if (!steps) return NULL;
  BEGIN_ALONE(graph_of(self))
  status = graph_of(self)->first_edge.at || graph_of(self)->parts_loaded != LOADED ? EALREADY
                                                                                   : graph_link(graph_of(self), steps);
  END_ALONE(graph_of(self))
  frame_release(steps);
  return status ? py_raise(status) : Py_NewRef(Py_None);
}

static PyObject *table(PyObject *self, PyObject *text) {
  const char *name = PyUnicode_AsUTF8AndSize(text, NULL);
  Frame *result = name ? frame_new() : NULL;
  int status;
  if (!result) return name ? PyErr_NoMemory() : NULL;
  BEGIN_ALONE(graph_of(self))
  status = drop_scratch(graph_of(self), graph_table(graph_of(self), name, result));
  END_ALONE(graph_of(self))
  return finish(graph_of(self), result, status);
}

static PyObject *walk(Graph *graph, int (*routine)(Graph *, const Frame *, Frame *), PyObject *rows) {
  Frame *given = py_frame_from(rows), *result = frame_new();
  int status;
  if (!given) return frame_release(result), NULL;
  BEGIN_ALONE(graph)
  status = !result ? ENOMEM : graph->is_linked ? drop_scratch(graph, routine(graph, given, result)) : ENOENT;
  END_ALONE(graph)
  frame_release(given);
  return finish(graph, result, status);
}

static PyObject *path(PyObject *self, PyObject *rows) { return walk(graph_of(self), graph_path, rows); }
static PyObject *chain(PyObject *self, PyObject *rows) { return walk(graph_of(self), graph_chain, rows); }

static void free_edit(PyObject *capsule) {
  Edit *edit = PyCapsule_GetPointer(capsule, EDIT_NAME);
  edit_free(edit);
  free(edit);
}

static PyObject *edit(PyObject *self, PyObject *args) {
  Graph *graph = graph_of(self);
  PyObject *given[4], *device = Py_None, *capsule = NULL, *result = NULL;
  Frame *frames[4] = {0};
  const char *target;
  if (!PyArg_ParseTuple(args, "OOOOz|O", &given[0], &given[1], &given[2], &given[3], &target, &device)) return NULL;
  int64_t gpu = device == Py_None ? NO_TIME : PyLong_AsLongLong(device);
  for (int i = 0; i < 4 && !PyErr_Occurred(); i++)
    frames[i] = i == 3 && given[i] == Py_None ? NULL : py_frame_from(given[i]);
  Edit *made = PyErr_Occurred() ? NULL : calloc(1, sizeof *made);
  if (made && !(capsule = PyCapsule_New(made, EDIT_NAME, free_edit))) free(made);
  if (capsule) {
    Frame *summary = frame_new(), *targets = frame_new();
    Limits limits = {frames[1], frames[2], frames[3], target, gpu};
    int status = !summary || !targets ? ENOMEM : graph->is_linked ? 0 : ENOENT;
    BEGIN_ALONE(graph)
    if (!status) status = drop_scratch(graph, graph_edit(graph, frames[0], &limits, made, summary, targets));
    END_ALONE(graph)
    PyObject *first = finish(graph, summary, status),
             *second = first ? finish(graph, targets, 0) : (frame_release(targets), NULL);
    result = second ? PyTuple_Pack(3, capsule, first, second) : NULL;
    Py_XDECREF(first);
    Py_XDECREF(second);
    Py_DECREF(capsule);
  }
  for (int i = 0; i < 4; i++) frame_release(frames[i]);
  return result || PyErr_Occurred() ? result : PyErr_NoMemory();
}

/* The tuple keeps the edits alive. */
static int read_scenario(PyObject *tuple, Scenario *scenario) {
  PyObject *edits, *cost;
  int is_other;
  if (!PyArg_ParseTuple(tuple, "O!Op", &PyTuple_Type, &edits, &cost, &is_other)) return -1;
  scenario->cost = cost == Py_None ? NO_TIME : PyLong_AsLongLong(cost), scenario->is_other = is_other;
  scenario->count = (size_t)PyTuple_Size(edits);
  if (!(scenario->edits = calloc(scenario->count + 1, sizeof *scenario->edits))) PyErr_NoMemory();
  for (size_t i = 0; i < scenario->count && !PyErr_Occurred(); i++)
    scenario->edits[i] = PyCapsule_GetPointer(PyTuple_GetItem(edits, (Py_ssize_t)i), EDIT_NAME);
  return PyErr_Occurred() ? -1 : 0;
}

static PyObject *replay(Graph *graph, PyObject *tuples, bool moves) {
  size_t count = (size_t)PyTuple_Size(tuples);
  Scenario *scenarios = calloc(count + 1, sizeof *scenarios);
  Frame *result = frame_new();
  int status = !scenarios || !result ? ENOMEM : graph->is_linked ? 0 : ENOENT;
  for (size_t i = 0; !status && i < count; i++)
    status = read_scenario(PyTuple_GetItem(tuples, (Py_ssize_t)i), &scenarios[i]);
  BEGIN_REPLAY(graph)
  if (!status) status = moves ? graph_move(graph, scenarios, result) : graph_run(graph, scenarios, count, result);
  END_REPLAY(graph)
  for (size_t i = 0; scenarios && i < count; i++) free(scenarios[i].edits);
  free(scenarios);
  return status < 0 ? (frame_release(result), NULL) : finish(graph, result, status);
}

static PyObject *run(PyObject *self, PyObject *args) { return replay(graph_of(self), args, false); }
static PyObject *move(PyObject *self, PyObject *args) { return replay(graph_of(self), args, true); }

static PyObject *bytes_of(Buffer *buffer, int status) {
  PyObject *result = status < 0 ? NULL
                     : status   ? py_raise(status)
                                : PyBytes_FromStringAndSize((const char *)buffer->data, (Py_ssize_t)buffer->size);
  buffer_free(buffer);
  return result;
}

static PyObject *outline(PyObject *self, PyObject *args) {
  PyObject *tuple, *seats;
  Scenario scenario = {0};
  Buffer result = {0};
  if (!PyArg_ParseTuple(args, "O!S", &PyTuple_Type, &tuple, &seats)) return NULL;
  const Seat *first = (const Seat *)(const void *)PyBytes_AsString(seats);
  int32_t count = (int32_t)((size_t)PyBytes_Size(seats) / sizeof(Seat));
  int status = graph_of(self)->is_linked ? read_scenario(tuple, &scenario) : ENOENT;
  BEGIN_REPLAY(graph_of(self))
  if (!status) status = graph_outline(graph_of(self), &scenario, first, count, &result);
  END_REPLAY(graph_of(self))
  free(scenario.edits);
  return bytes_of(&result, status);
}

static Numbers numbers_of(PyObject *bytes) {
  return (Numbers){(const void *)PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes) / sizeof(int64_t)};
}

static PyObject *sketch(PyObject *self, PyObject *args) {
  PyObject *tuple, *stages, *moments, *ends;
  int step;
  Scenario scenario = {0};
  Times times = {0};
  if (!PyArg_ParseTuple(args, "O!iSSS", &PyTuple_Type, &tuple, &step, &stages, &moments, &ends)) return NULL;
  Sketch asked = {step, numbers_of(stages), numbers_of(moments), numbers_of(ends)};
  int status = graph_of(self)->is_linked ? read_scenario(tuple, &scenario) : ENOENT;
  BEGIN_REPLAY(graph_of(self))
  if (!status) status = graph_sketch(graph_of(self), &scenario, &asked, &times);
  END_REPLAY(graph_of(self))
  free(scenario.edits);
  return bytes_of(&times.buffer, status);
}

/* An outline, and the seats that it was made for. */
static int read_member(PyObject *pair, Member *member) {
  PyObject *outline, *seats;
  if (!PyArg_ParseTuple(pair, "SS", &outline, &seats)) return -1;
  const OutlineHead *head = (const void *)PyBytes_AsString(outline);
  size_t size = (size_t)PyBytes_Size(outline);
  *member = (Member){head, (const void *)PyBytes_AsString(seats)};
  bool is_whole = size >= sizeof *head && size == sizeof *head + (size_t)head->arcs * sizeof(Arc);
  return is_whole && (size_t)PyBytes_Size(seats) == (size_t)head->seats * sizeof(Seat) ? 0 : EINVAL;
}

PyObject *py_run_job(PyObject *module, PyObject *args) {
  PyObject *pairs, *excused;
  int keeps_missing, gives_ends = 0;
  Times lengths = {0};
  (void)module;
  if (!PyArg_ParseTuple(args, "O!Sp|p", &PyTuple_Type, &pairs, &excused, &keeps_missing, &gives_ends)) return NULL;
  Member *members = calloc((size_t)PyTuple_Size(pairs) + 1, sizeof *members);
  Job job = {members, (int32_t)PyTuple_Size(pairs), (const void *)PyBytes_AsString(excused),
             (int32_t)((size_t)PyBytes_Size(excused) / sizeof(int64_t)), keeps_missing, gives_ends};
  int status = members ? 0 : ENOMEM;
  for (int32_t i = 0; !status && i < job.count; i++) status = read_member(PyTuple_GetItem(pairs, i), &members[i]);
  Py_BEGIN_ALLOW_THREADS
  if (!status) status = job_run(&job, &lengths);
  Py_END_ALLOW_THREADS
  free(members);
  return bytes_of(&lengths.buffer, status);
}

static PyMethodDef methods[] = {
    {"link", link_steps, METH_O, NULL},
    {"table", table, METH_O, NULL},
    {"path", path, METH_O, NULL},
    {"chain", chain, METH_O, NULL},
    {"edit", edit, METH_VARARGS, NULL},
    {"run", run, METH_VARARGS, NULL},
    {"move", move, METH_VARARGS, NULL},
    {"load", load, METH_O, NULL},
    {"sketch", sketch, METH_VARARGS, NULL},
    {"outline", outline, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot slots[] = {{Py_tp_dealloc, (void *)dealloc}, {Py_tp_methods, methods}, {0, NULL}};

static PyType_Spec spec = {"tpext.decode._native.Graph", sizeof(GraphObject), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};

int py_graph_init(PyObject *module) {
  graph_type = (PyTypeObject *)PyType_FromSpec(&spec);
  return graph_type ? PyModule_AddObjectRef(module, "Graph", (PyObject *)graph_type) : -1;
}
