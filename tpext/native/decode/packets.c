/* Perfetto's envelope: framing, sequence state, and each packet's clock and raw time. */
#include "shred.h"

enum {
  CLOCK_SNAPSHOT = 6, TIMESTAMP = 8, SEQUENCE_ID = 10, INTERNED_DATA = 12, SEQUENCE_FLAGS = 13,
  STATE_CLEARED = 41, PREVIOUS_DROPPED = 42, DEFLATED = 50, CLOCK_ID = 58, DEFAULTS = 59,
  TRUSTED_PID = 79, FIRST_PACKET = 87, MACHINE_ID = 98, ZSTD = 133
};
enum { FLAG_CLEARED = 1, FLAG_NEEDS_STATE = 2, BOOTTIME = 6, FIRST_SEQUENCE_CLOCK = 64, FIRST_GLOBAL_CLOCK = 128 };

typedef struct {
  uint64_t timestamp;
  uint32_t sequence, machine, clock_id, flags, trusted_pid;
  bool has_timestamp, previous_dropped, is_first;
  int interned_count;
  WireField payload, defaults, interned, compressed; /* number 0 if absent */
  const Rule *rule;                                  /* the payload's */
} Envelope;

typedef struct {
  int64_t generation, defaults_packet;
  int64_t state_plus_one; /* 0 when the state has changed since its last row */
  uint32_t default_clock_id;
  bool is_valid, has_first_packet;
  uint32_t latest_clock_id; /* saves a look-up for each packet */
  int64_t latest_clock;
} Sequence;

typedef struct {
  int64_t unit, value;
  bool is_incremental;
} Clock;

enum { RECENT_SEQUENCES = 64 };

typedef struct {
  uint32_t machine, sequence;
  int64_t index_plus_one;
} Recent;

typedef struct {
  Shredder *shredder;
  Recent recent[RECENT_SEQUENCES]; /* saves hashing for each packet */
  const Message *packet;
  Pool sequence_keys, clock_keys;
  Buffer sequences, clocks;
  int64_t generations;
  uint32_t primary_clock_id;
} Reader;

static int note_message(Reader *reader, Envelope *envelope, const WireField *field) {
  const Rule *rule;
  if (field->number == INTERNED_DATA) {
    envelope->interned = *field;
    envelope->interned_count++;
  } else if (field->number == DEFAULTS) {
    envelope->defaults = *field;
  } else if (field->number == DEFLATED || field->number == ZSTD) {
    envelope->compressed = *field;
  } else if ((rule = find_rule(reader->packet, field->number))) {
    envelope->payload = *field;
    envelope->rule = rule;
  } else if (reader->packet->unread_tag) {
    return count_unread(reader->shredder, reader->packet->unread_tag, field->number);
  }
  return 0;
}

static inline void note_number(Envelope *envelope, const WireField *field) {
  uint32_t low = (uint32_t)field->value;
  switch (field->number) {
    case TIMESTAMP: envelope->timestamp = field->value, envelope->has_timestamp = true; break;
    case SEQUENCE_ID: envelope->sequence = low; break;
    case SEQUENCE_FLAGS: envelope->flags |= low; break;
    case STATE_CLEARED: envelope->flags |= low ? FLAG_CLEARED : 0; break;
    case PREVIOUS_DROPPED: envelope->previous_dropped = low; break;
    case FIRST_PACKET: envelope->is_first = low; break;
    case CLOCK_ID: envelope->clock_id = low; break;
    case TRUSTED_PID: envelope->trusted_pid = low; break;
    case MACHINE_ID: envelope->machine = low; break;
  }
}

static inline int find_sequence(Reader *reader, const Envelope *envelope, Sequence **sequence) {
  uint32_t key[] = {envelope->machine, envelope->sequence};
  Recent *recent = &reader->recent[envelope->sequence % RECENT_SEQUENCES];
  if (recent->index_plus_one && recent->machine == key[0] && recent->sequence == key[1]) {
    *sequence = BUFFER_ITEMS(reader->sequences, Sequence) + recent->index_plus_one - 1;
    return 0;
  }
  int64_t index;
  TRY(pool_intern(&reader->sequence_keys, key, sizeof key, &index));
  *recent = (Recent){key[0], key[1], index + 1};
  bool is_new = (size_t)index == BUFFER_COUNT(reader->sequences, Sequence);
  if (is_new) TRY(buffer_resize(&reader->sequences, reader->sequences.size + sizeof(Sequence)));
  *sequence = BUFFER_ITEMS(reader->sequences, Sequence) + index;
  if (is_new) **sequence = (Sequence){.generation = reader->generations++, .defaults_packet = -1};
  return 0;
}

static int find_clock(Reader *reader, const Envelope *envelope, uint32_t clock_id, int64_t *index) {
  bool is_private = clock_id >= FIRST_SEQUENCE_CLOCK && clock_id < FIRST_GLOBAL_CLOCK;
  int64_t row[] = {reader->clock_keys.count, envelope->machine, is_private ? envelope->sequence : 0, clock_id};
  TRY(pool_intern(&reader->clock_keys, row + 1, 3 * sizeof *row, index));
  if (*index != row[0]) return 0;
  TRY(append_ints(own_table(reader->shredder, TABLE_CLOCK), row));
  return buffer_append(&reader->clocks, &(Clock){.unit = 1}, sizeof(Clock));
}

static bool scale(uint64_t raw, int64_t unit, int64_t *ns) {
  if (unit > 1 && raw > (uint64_t)(INT64_MAX / unit)) return false;
  *ns = (int64_t)(raw * (uint64_t)unit);
  return true;
}

static int read_snapshot_clock(Reader *reader, const Envelope *envelope, Span bytes) {
  uint64_t values[5] = {0}; /* by field: 1 clock_id, 2 timestamp, 3 is_incremental, 4 unit */
  for (WireField field; next_field(&bytes, &field);)
    if (field.wire == WIRE_VARINT && field.number < 5) values[field.number] = field.value;
  int64_t index;
  TRY(find_clock(reader, envelope, (uint32_t)values[1], &index));
  Clock clock = {.unit = (int64_t)values[4] > 0 ? (int64_t)values[4] : 1, .is_incremental = values[3]};
  if (scale(values[2], clock.unit, &clock.value)) BUFFER_ITEMS(reader->clocks, Clock)[index] = clock;
  return 0;
}

static int read_snapshot(Reader *reader, const Envelope *envelope) {
  Span bytes = envelope->payload.bytes;
  for (WireField field; next_field(&bytes, &field);) {
    if (field.number == 1 && field.wire == WIRE_BYTES) TRY(read_snapshot_clock(reader, envelope, field.bytes));
    if (field.number == 2 && field.wire == WIRE_VARINT) reader->primary_clock_id = (uint32_t)field.value;
  }
  return 0;
}

static inline int update_state(Reader *reader, const Envelope *envelope, Sequence *sequence) {
  Shredder *shredder = reader->shredder;
  /* The first packet of every sequence says that one was dropped. Only a later one finds a state. */
  if (envelope->previous_dropped && sequence->state_plus_one) shredder->counts.lost_before++;
  if (envelope->flags & FLAG_CLEARED) {
    *sequence = (Sequence){.generation = reader->generations++, .defaults_packet = -1, .is_valid = true,
                           .has_first_packet = sequence->has_first_packet};
  } else if (envelope->previous_dropped && sequence->is_valid) {
    sequence->is_valid = false;
    sequence->state_plus_one = 0;
  }
  if (envelope->is_first) sequence->has_first_packet = true, sequence->state_plus_one = 0;
  if (envelope->defaults.number) {
    sequence->defaults_packet = shredder->stamp.packet;
    sequence->state_plus_one = sequence->default_clock_id = 0;
    Span bytes = envelope->defaults.bytes;
    for (WireField field; next_field(&bytes, &field);)
      if (field.number == CLOCK_ID && field.wire == WIRE_VARINT) sequence->default_clock_id = (uint32_t)field.value;
  }
  if (!sequence->state_plus_one) {
    Frame *states = own_table(shredder, TABLE_STATE);
    int64_t row[] = {states->rows, envelope->machine, envelope->sequence,
                     sequence->generation, sequence->defaults_packet, sequence->is_valid, sequence->has_first_packet};
    TRY(append_ints(states, row));
    sequence->state_plus_one = states->rows;
  }
  shredder->stamp.state = sequence->state_plus_one - 1;
  shredder->stamp.generation = sequence->generation;
  return 0;
}

static inline int stamp_time(Reader *reader, const Envelope *envelope, Sequence *sequence) {
  Stamp *stamp = &reader->shredder->stamp;
  uint32_t clock_id = envelope->clock_id ? envelope->clock_id
                    : sequence->default_clock_id ? sequence->default_clock_id : reader->primary_clock_id;
  stamp->ts = (int64_t)envelope->timestamp;
  stamp->has_ts = is_time(stamp->ts);
  if (!clock_id && envelope->machine) clock_id = BOOTTIME;
  if (!clock_id) return 0;
  if (clock_id != sequence->latest_clock_id) TRY(find_clock(reader, envelope, clock_id, &sequence->latest_clock));
  sequence->latest_clock_id = clock_id;
  Clock *clock = BUFFER_ITEMS(reader->clocks, Clock) + sequence->latest_clock;
  if (!scale(envelope->timestamp, clock->unit, &stamp->ts)) {
    stamp->has_ts = false;
    return 0;
  }
  if (clock->is_incremental) stamp->ts = clock->value = add_clamped(clock->value, stamp->ts);
  stamp->has_ts = is_time(stamp->ts);
  stamp->clock = sequence->latest_clock;
  stamp->has_clock = true;
  return 0;
}

static int shred_known(Reader *reader, const WireField *field) {
  const Rule *rule = find_rule(reader->packet, field->number);
  return rule ? shred_field(reader->shredder, rule, field, 0, 0) : 0;
}

static int shred_interned(Reader *reader, const Envelope *envelope, Span bytes) {
  if (envelope->interned_count == 1) return shred_known(reader, &envelope->interned);
  for (WireField field; next_field(&bytes, &field);)
    if (field.number == INTERNED_DATA && field.wire == WIRE_BYTES) TRY(shred_known(reader, &field));
  return 0;
}

static int read_body(Reader *reader, const Envelope *envelope, Span bytes) {
  Shredder *shredder = reader->shredder;
  Sequence *sequence;
  TRY(find_sequence(reader, envelope, &sequence));
  TRY(update_state(reader, envelope, sequence));
  if (envelope->defaults.number) TRY(shred_known(reader, &envelope->defaults));
  if (envelope->interned_count && sequence->is_valid) TRY(shred_interned(reader, envelope, bytes));
  if (envelope->payload.number == CLOCK_SNAPSHOT) {
    TRY(read_snapshot(reader, envelope));
  } else if (envelope->flags & FLAG_NEEDS_STATE && !sequence->is_valid) {
    shredder->counts.needs_state++;
    return 0;
  } else if (envelope->has_timestamp) {
    TRY(stamp_time(reader, envelope, sequence));
  }
  return envelope->rule ? shred_field(shredder, envelope->rule, &envelope->payload, 0, 0) : 0;
}

/* `frame_start` is where the packet's framing begins, and `origin` where the trace does. */
static int read_packet(Reader *reader, Span bytes, const uint8_t *frame_start, const uint8_t *origin) {
  Shredder *shredder = reader->shredder;
  Envelope envelope;
  envelope.timestamp = envelope.sequence = envelope.machine = envelope.clock_id = envelope.flags = 0;
  envelope.payload.number = envelope.defaults.number = envelope.compressed.number = envelope.trusted_pid = 0;
  envelope.has_timestamp = envelope.previous_dropped = envelope.is_first = false;
  envelope.interned_count = 0;
  envelope.rule = NULL;
  WireField field;
  for (Span rest = bytes; rest.at < rest.end;) {
    if (read_field(&rest, &field)) {
      shredder->counts.malformed_packets++;
      return 0;
    }
    if (field.wire == WIRE_VARINT) note_number(&envelope, &field);
    else if (field.wire == WIRE_BYTES) TRY(note_message(reader, &envelope, &field));
  }
  if (envelope.compressed.number) {
    Span body = envelope.compressed.bytes;
    int64_t row[] = {frame_start - origin, bytes.end - origin, body.at - origin, body.end - origin,
                     (int64_t)envelope.compressed.number};
    return append_ints(own_table(shredder, TABLE_COMPRESSED), row);
  }
  shredder->stamp = (Stamp){.packet = shredder->counts.packets++, .machine = envelope.machine,
                            .trusted_pid = envelope.trusted_pid};
  return read_body(reader, &envelope, bytes);
}

static int read_trace(Reader *reader, Span trace) {
  Counts *counts = &reader->shredder->counts;
  const uint8_t *origin = trace.at;
  for (WireField field; trace.at < trace.end;) {
    const uint8_t *start = trace.at;
    ReadResult result = read_field(&trace, &field);
    if (result) {
      *(result == READ_CUT ? &counts->cut_bytes : &counts->garbage_bytes) += trace.end - start;
      break;
    }
    if (field.number != 1 || field.wire != WIRE_BYTES) {
      counts->garbage_bytes += trace.at - start;
    } else if (field.value) {
      if ((int64_t)field.value > counts->largest_packet) counts->largest_packet = (int64_t)field.value;
      TRY(read_packet(reader, field.bytes, start, origin));
    }
    if (!(counts->packets & 0xFFF)) *reader->shredder->progress = trace.at - origin;
  }
  return 0;
}

int shred_packets(Shredder *shredder, Span trace) {
  Reader reader = {.shredder = shredder, .packet = BUFFER_ITEMS(shredder->messages, Message)};
  int status = read_trace(&reader, trace);
  pool_free(&reader.sequence_keys);
  pool_free(&reader.clock_keys);
  buffer_free(&reader.sequences);
  buffer_free(&reader.clocks);
  for (size_t i = 0; !status && i < BUFFER_COUNT(shredder->tables, Table); i++)
    status = frame_finish(BUFFER_ITEMS(shredder->tables, Table)[i].frame);
  return status;
}
