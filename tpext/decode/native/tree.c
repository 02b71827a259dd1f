/* Numbers the rows of a forest so that "is an ancestor of" becomes a comparison. */
#include "routines.h"

enum { NO_PARENT = -1 };

typedef struct {
  int32_t parent, children, size;
  int32_t depth, next; /* `next` is the first position in its subtree that is not yet given out */
} Node;

typedef struct {
  Pool ids;
  Buffer row_of_id, order; /* int32_t */
  Buffer nodes;            /* Node */
} Forest;

static int link_rows(Forest *forest, const Frame *frame) {
  const Column *id = frame_find(frame, "id"), *parent_id = frame_find(frame, "parent_id");
  for (int32_t row = 0; row < frame->rows; row++) {
    int64_t key = column_int(id, row), known = forest->ids.count, code;
    TRY(pool_intern(&forest->ids, &key, sizeof key, &code));
    if (code == known) TRY(buffer_append(&forest->row_of_id, &row, sizeof row));
  }
  Node *nodes = BUFFER_ITEMS(forest->nodes, Node);
  int64_t ids = forest->ids.count;
  for (int32_t row = 0; row < frame->rows; row++) {
    int64_t key = column_int(parent_id, row), code = ids;
    if (column_has(parent_id, row)) TRY(pool_intern(&forest->ids, &key, sizeof key, &code));
    nodes[row].parent = code < ids ? BUFFER_ITEMS(forest->row_of_id, int32_t)[code] : NO_PARENT;
    nodes[row].size = 1;
    if (code < ids) nodes[nodes[row].parent].children++;
  }
  return 0;
}

/* Lists each row after its children. The rows that never come up lie on cycles, and become roots. */
static void order_from_leaves(Node *nodes, int32_t *order, int32_t rows) {
  int32_t count = 0;
  for (int32_t row = 0; row < rows; row++)
    if (!nodes[row].children) order[count++] = row;
  for (int32_t done = 0; done < count; done++) {
    const Node *node = &nodes[order[done]];
    if (node->parent == NO_PARENT) continue;
    nodes[node->parent].size += node->size;
    if (!--nodes[node->parent].children) order[count++] = node->parent;
  }
  for (int32_t row = 0; row < rows; row++)
    if (nodes[row].children) nodes[order[count++] = row].parent = NO_PARENT;
}

static int number_rows(Forest *forest, Frame *frame) {
  int32_t rows = (int32_t)frame->rows;
  Column *depth, *position, *last_position;
  TRY(frame_add_column(frame, "depth", COLUMN_INT, &depth));
  TRY(frame_add_column(frame, "position", COLUMN_INT, &position));
  TRY(frame_add_column(frame, "last_position", COLUMN_INT, &last_position));
  TRY(buffer_resize(&forest->nodes, (size_t)rows * sizeof(Node)));
  TRY(buffer_resize(&forest->order, (size_t)rows * sizeof(int32_t)));
  TRY(link_rows(forest, frame));
  Node *nodes = BUFFER_ITEMS(forest->nodes, Node), above_roots = {.depth = -1};
  int32_t *order = BUFFER_ITEMS(forest->order, int32_t);
  order_from_leaves(nodes, order, rows);
  while (rows--) {
    int32_t row = order[rows];
    Node *node = &nodes[row], *parent = node->parent == NO_PARENT ? &above_roots : &nodes[node->parent];
    node->depth = parent->depth + 1;
    node->next = parent->next + 1;
    TRY(column_set_int(depth, row, node->depth));
    TRY(column_set_int(position, row, parent->next));
    parent->next += node->size;
    TRY(column_set_int(last_position, row, parent->next - 1));
  }
  return 0;
}

int tree(Frame *frame) {
  Forest forest = {0};
  int status = number_rows(&forest, frame);
  pool_free(&forest.ids);
  buffer_free(&forest.row_of_id);
  buffer_free(&forest.order);
  buffer_free(&forest.nodes);
  return status ? status : frame_finish(frame);
}
