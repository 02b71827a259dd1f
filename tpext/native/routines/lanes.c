/* First-fit packing of the intervals of each track, and when the track fell free before each. */
#include "routines.h"
#include "order.h"

typedef struct {
  int64_t end, id;
} Latest;

typedef struct {
  const Column *id, *ts, *dur, *owner, *hold;
  Column *lane, *free_ts, *free_id;
  /* A binary tree in an array, root at 1: each node holds the earliest end of the lanes below it. */
  Buffer tree;
  size_t leaves;
  Pool owners;
  Buffer lane_of_owner, owner_of_lane; /* int64_t, plus one */
  Buffer holds;                        /* int64_t, by lane */
} Lanes;

static inline void set_end(Lanes *lanes, size_t lane, int64_t end) {
  int64_t *tree = BUFFER_ITEMS(lanes->tree, int64_t);
  size_t node = lanes->leaves + lane;
  for (tree[node] = end; node /= 2;)
    tree[node] = tree[2 * node] < tree[2 * node + 1] ? tree[2 * node] : tree[2 * node + 1];
}

static int double_lanes(Lanes *lanes) {
  size_t old = lanes->leaves, leaves = old ? 2 * old : 1;
  TRY(buffer_resize(&lanes->tree, 2 * leaves * sizeof(int64_t)));
  TRY(buffer_resize(&lanes->holds, leaves * sizeof(int64_t)));
  TRY(buffer_resize(&lanes->owner_of_lane, leaves * sizeof(int64_t)));
  int64_t *tree = BUFFER_ITEMS(lanes->tree, int64_t);
  for (size_t lane = 0; lane < leaves; lane++) tree[leaves + lane] = lane < old ? tree[old + lane] : INT64_MIN;
  for (size_t node = leaves - 1; node; node--)
    tree[node] = tree[2 * node] < tree[2 * node + 1] ? tree[2 * node] : tree[2 * node + 1];
  lanes->leaves = leaves;
  return 0;
}

static inline int first_free(Lanes *lanes, int64_t ts, size_t *lane) {
  if (!lanes->leaves || BUFFER_ITEMS(lanes->tree, int64_t)[1] > ts) TRY(double_lanes(lanes));
  const int64_t *tree = BUFFER_ITEMS(lanes->tree, int64_t);
  size_t node = 1;
  while (node < lanes->leaves) node = tree[2 * node] <= ts ? 2 * node : 2 * node + 1;
  *lane = node - lanes->leaves;
  return 0;
}

/* An owner goes back to its lane, unless another has taken that since or it is still busy. */
static int prefer_own_lane(Lanes *lanes, int64_t row, int64_t ts, size_t *lane) {
  int64_t key = column_int(lanes->owner, row), owner;
  TRY(pool_intern(&lanes->owners, &key, sizeof key, &owner));
  TRY(buffer_resize(&lanes->lane_of_owner, (size_t)lanes->owners.count * sizeof(int64_t)));
  int64_t *held = BUFFER_ITEMS(lanes->lane_of_owner, int64_t) + owner;
  int64_t *owner_of_lane = BUFFER_ITEMS(lanes->owner_of_lane, int64_t);
  if (*held && owner_of_lane[*held - 1] == owner + 1 &&
      (lanes->hold || BUFFER_ITEMS(lanes->tree, int64_t)[lanes->leaves + (size_t)*held - 1] <= ts))
    *lane = (size_t)*held - 1;
  *held = (int64_t)*lane + 1;
  owner_of_lane[*lane] = owner + 1;
  return 0;
}

/* A lane is busy while its owner has more holds than releases. */
static int64_t end_of_hold(Lanes *lanes, int64_t row, size_t lane) {
  int64_t *holds = BUFFER_ITEMS(lanes->holds, int64_t) + lane, change = column_int(lanes->hold, row);
  *holds += change > 0 ? 1 : change < 0 && *holds ? -1 : 0;
  return *holds ? INT64_MAX : INT64_MIN;
}

static int pack_track(void *context, const uint32_t *rows, size_t count) {
  Lanes *lanes = context;
  lanes->leaves = lanes->tree.size = lanes->lane_of_owner.size = lanes->owner_of_lane.size = lanes->holds.size = 0;
  pool_free(&lanes->owners);
  /* `earlier` leaves out intervals that start with this one, unless they are over at once. */
  Latest all = {INT64_MIN, 0}, earlier = all;
  for (size_t i = 0; i < count; i++) {
    int64_t row = rows[i], ts = column_int(lanes->ts, row), dur = column_int(lanes->dur, row);
    int64_t end = dur < 0 ? INT64_MAX : add_clamped(ts, dur);
    size_t lane;
    TRY(first_free(lanes, ts, &lane));
    if (lanes->owner) TRY(prefer_own_lane(lanes, row, ts, &lane));
    set_end(lanes, lane, lanes->hold ? end_of_hold(lanes, row, lane) : end);
    TRY(column_set_int(lanes->lane, row, (int64_t)lane));
    if (i && ts != column_int(lanes->ts, rows[i - 1])) earlier = all;
    if (earlier.end != INT64_MIN) {
      TRY(column_set_int(lanes->free_ts, row, earlier.end));
      TRY(column_set_int(lanes->free_id, row, earlier.id));
    }
    if (dur >= 0 && end >= all.end) all = (Latest){end, column_int(lanes->id, row)};
    if (!dur) earlier = all;
  }
  return 0;
}

int lanes(Frame *frame) {
  Lanes lanes = {.id = frame_find(frame, "id"), .ts = frame_find(frame, "ts"),
                 .dur = frame_find(frame, "dur"), .owner = frame_find(frame, "owner"),
                 .hold = frame_find(frame, "hold")};
  TRY(frame_add_column(frame, "lane", COLUMN_INT, &lanes.lane));
  TRY(frame_add_column(frame, "free_ts", COLUMN_INT, &lanes.free_ts));
  TRY(frame_add_column(frame, "free_id", COLUMN_INT, &lanes.free_id));
  int status = visit_tracks(frame, "dur", pack_track, &lanes);
  buffer_free(&lanes.tree);
  buffer_free(&lanes.holds);
  pool_free(&lanes.owners);
  buffer_free(&lanes.lane_of_owner);
  buffer_free(&lanes.owner_of_lane);
  return status ? status : frame_finish(frame);
}
