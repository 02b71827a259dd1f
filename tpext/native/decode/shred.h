/* Protobuf messages to parent and child tables, by a plan. plan.py explains plans. */
#ifndef TPEXT_SHRED_H
#define TPEXT_SHRED_H

#include "frame.h"
#include "wire.h"

/* The values are those of `Kind` in plan.py. */
typedef enum {
  KIND_SKIP, KIND_MESSAGE, KIND_STRING, KIND_INT64, KIND_INT32, KIND_UINT32, KIND_SINT,
  KIND_FIXED64, KIND_DOUBLE, KIND_FIXED32, KIND_SFIXED32, KIND_FLOAT, KIND_COUNT
} Kind;

/* The columns that a new row gets without a rule, if its table has them. */
typedef struct {
  Frame *frame;
  Column *id, *parent, *tag, *packet, *ts, *clock, *state, *generation, *machine, *trusted_pid;
} Table;

typedef struct Message Message;

typedef struct {
  uint64_t number;
  Kind kind;
  Table *table;     /* the table that gets a new row, or NULL to stay in the current row */
  Column *column;   /* may be NULL */
  Message *message; /* for KIND_MESSAGE */
  int64_t tag;
  Column *first; /* takes the first value, in the current row; may be NULL */
} Rule;

enum { DIRECT_FIELDS = 64 };

struct Message {
  Buffer rules;                  /* Rule, sorted by number */
  uint8_t direct[DIRECT_FIELDS]; /* for small field numbers: the rule's index plus one */
  int64_t unread_tag;            /* if not 0, fields with no rule are counted under it */
};

/* What the current packet's envelope says. */
typedef struct {
  int64_t packet, ts, clock, state, generation, machine, trusted_pid;
  bool has_ts, has_clock;
} Stamp;

/* The order is that of `COUNTS` in plan.py. */
typedef struct {
  int64_t packets, largest_packet, cut_bytes, garbage_bytes, malformed_packets, malformed_fields,
      too_deep, bad_text, needs_state, lost_before;
} Counts;

typedef struct {
  Buffer tables;   /* Table; the first ones are those of `OwnTable` */
  Buffer messages; /* Message; the first is the packet */
  int64_t max_depth;
  volatile int64_t *progress; /* bytes read, for another thread to show */
  Stamp stamp;
  Counts counts;
  Pool unread;
} Shredder;

/* Tables that the shredder fills by itself, as `OWN_TABLES` in plan.py lists them. */
typedef enum { TABLE_STATE, TABLE_CLOCK, TABLE_UNREAD, TABLE_COMPRESSED, OWN_TABLE_COUNT } OwnTable;

static inline Frame *own_table(const Shredder *shredder, OwnTable table) {
  return BUFFER_ITEMS(shredder->tables, Table)[table].frame;
}

const Rule *find_rule(const Message *message, uint64_t number);
/* Applies `rule` to one field of the message that fills `row`. */
int shred_field(Shredder *shredder, const Rule *rule, const WireField *field, int64_t row, int64_t depth);
int count_unread(Shredder *shredder, int64_t tag, uint64_t number);
int append_ints(Frame *frame, const int64_t *values);

/* Reads a Perfetto trace by a plan (see plan.py), into the shredder's tables and counts.
 *
 * Compressed packets are only listed. Times are in nanoseconds, still on the packet's own clock. */
int shred_packets(Shredder *shredder, Span trace);

#endif
