#include "shred.h"

#include <string.h>

static inline const Rule *lookup(const Message *message, uint64_t number) {
  const Rule *rules = BUFFER_ITEMS(message->rules, Rule);
  if (number < DIRECT_FIELDS) return message->direct[number] ? &rules[message->direct[number] - 1] : NULL;
  size_t start = 0, end = BUFFER_COUNT(message->rules, Rule);
  while (start < end) {
    size_t middle = (start + end) / 2;
    if (rules[middle].number == number) return &rules[middle];
    if (rules[middle].number < number) start = middle + 1;
    else end = middle;
  }
  return NULL;
}

const Rule *find_rule(const Message *message, uint64_t number) { return lookup(message, number); }

int append_ints(Frame *frame, const int64_t *values) {
  int64_t row;
  TRY(frame_add_row(frame, &row));
  for (size_t i = 0; i < frame_width(frame); i++) TRY(column_set_int(frame_column(frame, i), row, values[i]));
  return 0;
}

int count_unread(Shredder *shredder, int64_t tag, uint64_t number) {
  Frame *frame = own_table(shredder, TABLE_UNREAD);
  int64_t values[] = {tag, (int64_t)number, 0}, row;
  TRY(pool_intern(&shredder->unread, values, 2 * sizeof *values, &row));
  if (row == frame->rows) TRY(append_ints(frame, values));
  Column *count = frame_column(frame, 2);
  return column_set_int(count, row, column_int(count, row) + 1);
}

static inline int start_row(const Stamp *stamp, const Rule *rule, int64_t *row) {
  const Table *table = rule->table;
  int64_t parent = *row;
  TRY(frame_add_row(table->frame, row));
  TRY(column_set_int(table->id, *row, *row));
  TRY(column_set_int(table->parent, *row, parent));
  TRY(column_set_int(table->tag, *row, rule->tag));
  TRY(column_set_int(table->packet, *row, stamp->packet));
  if (!table->state) return 0;
  TRY(column_set_int(table->state, *row, stamp->state));
  TRY(column_set_int(table->generation, *row, stamp->generation));
  if (stamp->has_ts) TRY(column_set_int(table->ts, *row, stamp->ts));
  if (stamp->has_clock) TRY(column_set_int(table->clock, *row, stamp->clock));
  if (stamp->machine) TRY(column_set_int(table->machine, *row, stamp->machine));
  return stamp->trusted_pid ? column_set_int(table->trusted_pid, *row, stamp->trusted_pid) : 0;
}

/* Finds the cell that takes a value, starting a row if the rule says so. */
static inline int place(const Stamp *stamp, const Rule *rule, Column **column, int64_t *row) {
  bool is_first = rule->first && !column_has(rule->first, *row);
  *column = is_first ? rule->first : rule->column;
  return rule->table && !is_first ? start_row(stamp, rule, row) : 0;
}

static inline int wire_of(Kind kind) {
  return kind >= KIND_FIXED32 ? WIRE_FIXED32 : kind >= KIND_FIXED64 ? WIRE_FIXED64
       : kind >= KIND_INT64   ? WIRE_VARINT  : WIRE_BYTES;
}

static inline int store_scalar(Shredder *shredder, const Rule *rule, int64_t row, uint64_t value) {
  Column *column;
  TRY(place(&shredder->stamp, rule, &column, &row));
  uint32_t low = (uint32_t)value;
  float real;
  switch (rule->kind) {
    case KIND_INT32:
    case KIND_SFIXED32: return column_set_int(column, row, (int32_t)low);
    case KIND_UINT32: return column_set_int(column, row, low);
    case KIND_SINT: return column_set_int(column, row, (int64_t)(value >> 1 ^ (0 - (value & 1))));
    case KIND_FLOAT: memcpy(&real, &low, sizeof real); return column_set_real(column, row, real);
    default: return column_set_int(column, row, (int64_t)value); /* a double keeps its bits */
  }
}

static int store_packed(Shredder *shredder, const Rule *rule, int64_t row, Span bytes) {
  for (uint64_t value; bytes.at < bytes.end;) {
    if (read_scalar(&bytes, wire_of(rule->kind), &value)) {
      shredder->counts.malformed_fields++;
      break;
    }
    TRY(store_scalar(shredder, rule, row, value));
  }
  return 0;
}

static int shred_message(Shredder *shredder, const Message *message, Span bytes, int64_t row, int64_t depth) {
  for (WireField field; bytes.at < bytes.end;) {
    if (read_field(&bytes, &field)) {
      shredder->counts.malformed_fields++;
      break;
    }
    const Rule *rule = lookup(message, field.number);
    if (!rule) {
      if (message->unread_tag) TRY(count_unread(shredder, message->unread_tag, field.number));
    } else if (rule->kind >= KIND_INT64 && field.wire == wire_of(rule->kind)) {
      TRY(store_scalar(shredder, rule, row, field.value));
    } else if (rule->kind != KIND_SKIP) {
      TRY(shred_field(shredder, rule, &field, row, depth));
    }
  }
  return 0;
}

int shred_field(Shredder *shredder, const Rule *rule, const WireField *field, int64_t row, int64_t depth) {
  if (rule->kind == KIND_SKIP) return 0;
  if (field->wire != WIRE_BYTES || (rule->kind >= KIND_INT64 && !rule->table)) {
    shredder->counts.malformed_fields++;
    return 0;
  }
  if (rule->kind >= KIND_INT64) return store_packed(shredder, rule, row, field->bytes);
  if (rule->kind == KIND_MESSAGE && depth >= shredder->max_depth) {
    shredder->counts.too_deep++;
    return 0;
  }
  Column *column;
  TRY(place(&shredder->stamp, rule, &column, &row));
  if (rule->kind == KIND_STRING)
    return column_set_string(column, row, field->bytes.at, (size_t)field->value, &shredder->counts.bad_text);
  TRY(column_set_int(column, row, 1));
  return shred_message(shredder, rule->message, field->bytes, row, depth + 1);
}
