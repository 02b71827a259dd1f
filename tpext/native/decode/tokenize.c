#include "tokenize.h"

#include <stdlib.h>

#include "json.h"

/* The slot that holds the member, or the free one where it belongs. */
static inline Key **find(Key *parent, const uint8_t *name, size_t size) {
  size_t at = size ? size * 37 + name[0] * 11u + name[size - 1] : 0;
  for (;; at++) {
    Key **slot = &parent->members[at % KEY_SLOTS];
    if (!*slot) return slot;
    if ((*slot)->size != size) continue;
    size_t same = 0; /* keys are too short for memcmp to pay */
    while (same < size && (*slot)->name[same] == name[same]) same++;
    if (same == size) return slot;
  }
}

Key *key_add(Key *parent, const char *name, size_t size) {
  Key **slot = find(parent, (const uint8_t *)name, size);
  if (*slot || parent->member_count == KEY_SLOTS - 1 || !(*slot = calloc(1, sizeof(Key) + size))) return *slot;
  memcpy((*slot)->name, name, (*slot)->size = size);
  parent->member_count++;
  return *slot;
}

void key_free(Key *key) {
  for (size_t i = 0; key && i < KEY_SLOTS; i++) key_free(key->members[i]);
  free(key);
}

static inline int lift_time(Column *column, int64_t row, const Token *token, int scale) {
  Decimal number;
  if (!column || !json_decimal(token, scale, &number)) return 0;
  int64_t ns = number.is_too_large || number.magnitude > INT64_MAX ? INT64_MAX : (int64_t)number.magnitude;
  return column_set_int(column, row, number.is_negative ? -ns : ns);
}

static inline int lift_any(Tokenizer *tokenizer, const Key *key, const uint8_t *start, size_t size) {
  Column *column = key->columns[LIFT_ANY];
  return column ? column_set_string(column, tokenizer->frame->rows, start, size, &tokenizer->tally.not_utf8) : 0;
}

static inline int lift_scalar(Tokenizer *tokenizer, const Key *key, Token *token) {
  int64_t row = tokenizer->frame->rows;
  Column *const *columns = key->columns;
  Decimal number;
  if (token->type == JSON_ESCAPED) TRY(json_unescape(token, &tokenizer->scratch));
  if (token->type != JSON_NULL) TRY(lift_any(tokenizer, key, token->start, token->size));
  if (token->type == JSON_TRUE) return column_set_int(columns[LIFT_FLAG], row, 1);
  if (token->type == JSON_STRING)
    TRY(column_set_string(columns[LIFT_TEXT], row, token->start, token->size, &tokenizer->tally.not_utf8));
  if (columns[LIFT_INT] && json_decimal(token, 0, &number) && !number.is_too_large)
    TRY(column_set_int(columns[LIFT_INT], row,
        (int64_t)(number.is_negative ? 0 - number.magnitude : number.magnitude)));
  TRY(lift_time(columns[LIFT_MICROS], row, token, 3));
  return lift_time(columns[LIFT_MILLIS], row, token, 6);
}

static int lift_span(Tokenizer *tokenizer, const Key *key, const uint8_t *start, const uint8_t *end) {
  TRY(column_set_int(key->columns[LIFT_START], tokenizer->frame->rows, start - tokenizer->data));
  return column_set_int(key->columns[LIFT_SIZE], tokenizer->frame->rows, end - start);
}

/* The list was read without fault, so it holds only whole numbers if it has no other bytes than theirs. */
static int lift_product(Tokenizer *tokenizer, Column *column, const uint8_t *at, const uint8_t *end) {
  int64_t product = -1, side = -1;
  for (at++; at < end; at++) {
    if (*at >= '0' && *at <= '9') {
      side = (side < 0 ? 0 : side) * 10 + (*at - '0');
      if (side > INT32_MAX) return 0;
      continue;
    }
    if (*at > ' ' && *at != ',' && *at != ']') return 0;
    if (side > 0 && product > INT64_MAX / side) return 0;
    if (side >= 0) product = product < 0 ? side : product * side;
    side = -1;
  }
  return product < 0 ? 0 : column_set_int(column, tokenizer->frame->rows, product);
}

/* Keeps the first error of the machine, as opposed to one in the text. */
static inline bool succeeds(Tokenizer *tokenizer, int status) {
  if (status && !tokenizer->status) tokenizer->status = status;
  return !status;
}

/* Writes into the row after the frame's last. */
static bool read_object(Tokenizer *tokenizer, Scanner *scanner, Key *parent) {
  const uint8_t *start = scanner->at;
  if (!json_open(scanner)) return false;
  JsonStep step;
  for (bool is_first = true; (step = json_next(scanner, is_first, '}')) == JSON_ITEM; is_first = false) {
    Token token;
    if (!json_key(scanner, &token)) return false;
    if (token.type == JSON_ESCAPED && !succeeds(tokenizer, json_unescape(&token, &tokenizer->scratch))) return false;
    Key *key = *find(parent, token.start, token.size);
    bool is_read;
    const uint8_t *value = scanner->at;
    if (key && *value == '[' && key->columns[LIFT_PRODUCT])
      is_read = json_skip(scanner, '}') &&
                succeeds(tokenizer, lift_product(tokenizer, key->columns[LIFT_PRODUCT], value, scanner->at));
    else if (!key || *value == '[') is_read = json_skip(scanner, '}');
    else if (*scanner->at == '{') is_read = read_object(tokenizer, scanner, key);
    else is_read = json_scalar(scanner, &token, '}') && succeeds(tokenizer, lift_scalar(tokenizer, key, &token));
    if (!is_read) return false;
    if (key && json_is_opener(*value) &&
        !succeeds(tokenizer, lift_any(tokenizer, key, value, (size_t)(scanner->at - value))))
      return false;
  }
  return step == JSON_CLOSED && succeeds(tokenizer, lift_span(tokenizer, parent, start, scanner->at));
}

static void clear_row(Frame *frame) {
  for (size_t i = 0; i < frame_width(frame); i++) column_set_null(frame_column(frame, i), frame->rows);
}

static bool read_record(Tokenizer *tokenizer, Scanner *scanner) {
  int64_t not_utf8 = tokenizer->tally.not_utf8;
  if (*scanner->at == '{' && read_object(tokenizer, scanner, tokenizer->root)) return true;
  tokenizer->tally.not_utf8 = not_utf8;
  clear_row(tokenizer->frame);
  return false;
}

/* The next brace after `from` that is no member's value and opens with a key of the plan; else the end. */
static const uint8_t *next_record(const Tokenizer *tokenizer, const uint8_t *from) {
  const uint8_t *end = tokenizer->end;
  for (const uint8_t *at = from + 1; at < end && (at = memchr(at, '{', (size_t)(end - at))); at++) {
    const uint8_t *before = at - 1;
    while (before > from && json_is_space(*before)) before--;
    Scanner ahead = {at + 1, end, 0, false};
    Token key;
    if (*before != ':' && json_peek(&ahead) >= 0 && json_key(&ahead, &key) &&
        *find(tokenizer->root, key.start, key.size))
      return at;
  }
  return end;
}

static const uint8_t *after_separators(const uint8_t *at, const uint8_t *end) {
  while ((at = json_after_space(at, end)) < end && *at == ',') at++;
  return at;
}

static bool ends_list(const uint8_t *at, const uint8_t *end) {
  return *at == ']' && ((at = after_separators(at + 1, end)) == end || !json_is_opener(*at));
}

/* Reads the record that failed in `scanner` again, leniently, or counts its loss. Leaves `scanner` after it. */
static bool repair(Tokenizer *tokenizer, Scanner *scanner, const uint8_t *start) {
  bool ran_out = scanner->at == tokenizer->end;
  const uint8_t *next = next_record(tokenizer, start);
  *scanner = (Scanner){start, next, tokenizer->max_depth, true};
  if (read_record(tokenizer, scanner)) return ++tokenizer->tally.repaired;
  if (scanner->depth_left < 0) tokenizer->tally.is_too_deep = 1;
  else if (ran_out && next == tokenizer->end) tokenizer->tally.cut_bytes = next - start;
  else tokenizer->tally.broken++;
  scanner->at = next;
  return false;
}

static int keep_record(Tokenizer *tokenizer, int64_t size) {
  int64_t row;
  if (size > tokenizer->tally.largest) tokenizer->tally.largest = size;
  TRY(frame_add_row(tokenizer->frame, &row));
  return column_set_int(tokenizer->id, row, row);
}

int tokenize(Tokenizer *tokenizer, size_t start, size_t stop) {
  const uint8_t *at = tokenizer->data + start, *end = tokenizer->end;
  Tally *tally = &tokenizer->tally;
  bool is_lost = false; /* what is read after a broken record may be a piece of it */
  if (tokenizer->max_depth > JSON_MAX_DEPTH) tokenizer->max_depth = JSON_MAX_DEPTH;
  tally->end = (int64_t)start;
  while ((at = after_separators(at, end)) < end && !tally->is_too_deep) {
    if (at >= tokenizer->data + stop && !is_lost) break;
    if (ends_list(at, end)) {
      tally->end = at + 1 - tokenizer->data, tally->is_closed = 1;
      break;
    }
    Scanner scanner = {at, end, tokenizer->max_depth, false};
    if (!read_record(tokenizer, &scanner) && !repair(tokenizer, &scanner, at)) {
      is_lost = true;
    } else if (column_has(tokenizer->required, tokenizer->frame->rows)) {
      TRY(keep_record(tokenizer, scanner.at - at));
      tally->end = scanner.at - tokenizer->data;
      is_lost = false;
    } else {
      clear_row(tokenizer->frame);
      if (is_lost) scanner.at = next_record(tokenizer, scanner.at - 1);
      else tally->unkeyed += *json_after_space(at + 1, end) != '}';
    }
    TRY(tokenizer->status);
    at = scanner.at;
  }
  tally->next = at - tokenizer->data, tally->taken = tokenizer->frame->rows;
  return frame_finish(tokenizer->frame);
}

/* Reads a line that is not blank into the row after the frame's last. */
static void read_line(Tokenizer *tokenizer, const uint8_t *at, const uint8_t *end) {
  Scanner scanner = {at, end, tokenizer->max_depth, false};
  int64_t not_utf8 = tokenizer->tally.not_utf8;
  if (read_record(tokenizer, &scanner) && json_peek(&scanner) < 0) return;
  tokenizer->tally.not_utf8 = not_utf8;
  tokenizer->tally.broken++;
  clear_row(tokenizer->frame);
}

int tokenize_lines(Tokenizer *tokenizer, size_t start, size_t stop) {
  const uint8_t *at = tokenizer->data + start, *end = tokenizer->end, *feed = NULL;
  Tally *tally = &tokenizer->tally;
  if (tokenizer->max_depth > JSON_MAX_DEPTH) tokenizer->max_depth = JSON_MAX_DEPTH;
  for (int64_t row; at < tokenizer->data + stop;) {
    if ((!feed || feed < at) && !(feed = memchr(at, '\n', (size_t)(end - at)))) feed = end;
    const uint8_t *line_end = memchr(at, '\r', (size_t)(feed - at));
    if (!line_end) line_end = feed;
    tally->taken++;
    if ((at = json_after_space(at, line_end)) < line_end) {
      read_line(tokenizer, at, line_end);
      TRY(tokenizer->status);
      if (line_end - at > tally->largest) tally->largest = line_end - at;
      TRY(frame_add_row(tokenizer->frame, &row));
      TRY(column_set_int(tokenizer->id, row, tally->taken));
    }
    if (feed - line_end == 1) line_end = feed;
    at = line_end < end ? line_end + 1 : end;
  }
  tally->next = at - tokenizer->data;
  return frame_finish(tokenizer->frame);
}
