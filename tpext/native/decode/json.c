#include "json.h"

static const char ESCAPES[] = "\"\\/bfnrt", ESCAPED[] = "\"\\/\b\f\n\r\t";

/* The value of four hexadecimal digits, or -1. */
static int32_t hex4(const uint8_t *at, const uint8_t *end) {
  int32_t value = 0;
  if (end - at < 4) return -1;
  for (int i = 0; i < 4; i++) {
    uint8_t letter = (uint8_t)((at[i] | 0x20) - 'a');
    if (!json_is_digit(at[i]) && letter >= 6) return -1;
    value = value << 4 | (json_is_digit(at[i]) ? at[i] - '0' : letter + 10);
  }
  return value;
}

/* The rest of a string whose plain start is in the token. */
bool json_finish_string(Scanner *scanner, Token *token) {
  const uint8_t *at = token->start + token->size, *end = scanner->end;
  while (end - at >= 2 && *at == '\\') {
    if (at[1] == 'u' && hex4(at + 2, end) >= 0) at += 6;
    else if (memchr(ESCAPES, at[1], sizeof ESCAPES - 1)) at += 2;
    else break;
    at = json_after_plain(at, end);
  }
  if (at == end || *at != '"') {
    scanner->at = at < end && *at == '\\' && end - at < 6 ? end : at;
    return false;
  }
  *token = (Token){token->start, (size_t)(at - token->start), JSON_ESCAPED};
  scanner->at = at + 1;
  return true;
}

/* Whether a string that ended just before `at` would be followed by more JSON. */
static bool can_follow(const uint8_t *at, const uint8_t *end, uint8_t closer) {
  Scanner ahead = {at, end, 0, true};
  Token key;
  JsonStep step = json_next(&ahead, false, closer);
  if (step != JSON_CLOSED) return step == JSON_ITEM && (closer == ']' || json_key(&ahead, &key));
  int c = json_peek(&ahead);
  return c < 0 || c == ',' || c == '}' || c == ']';
}

bool json_lenient_string(Scanner *scanner, Token *token, uint8_t closer) {
  const uint8_t *start = scanner->at + 1, *end = scanner->end;
  if (json_string(scanner, token) && can_follow(scanner->at, end, closer)) return true;
  for (const uint8_t *at = start; (at = memchr(at, '"', (size_t)(end - at))); at++) {
    if (!can_follow(at + 1, end, closer)) continue;
    *token = (Token){start, (size_t)(at - start), JSON_STRING};
    scanner->at = at + 1;
    return true;
  }
  return false;
}

static const uint8_t *after_digits(const uint8_t *at, const uint8_t *end) {
  while (at < end && json_is_digit(*at)) at++;
  return at;
}

/* The parts of a number: -WHOLE.FRACTIONeEXPONENT. */
typedef struct {
  const uint8_t *whole, *whole_end, *fraction_end, *end;
} Number;

/* Reads as much as is a number. */
static inline bool read_number(const uint8_t *at, const uint8_t *end, Number *number) {
  number->whole = at + (at < end && *at == '-');
  at = number->whole_end = after_digits(number->whole, end);
  if (end - at >= 2 && *at == '.' && json_is_digit(at[1])) at = after_digits(at + 1, end);
  number->end = number->fraction_end = at;
  if (end - at >= 2 && (*at | 0x20) == 'e') {
    at += 1 + (at[1] == '+' || at[1] == '-');
    if (at < end && json_is_digit(*at)) number->end = after_digits(at, end);
  }
  return number->whole_end > number->whole;
}

static bool is_word_byte(uint8_t c) {
  return json_is_digit(c) || (uint8_t)((c | 0x20) - 'a') < 26 || c == '+' || c == '-' || c == '.';
}

static bool is_word(const Token *token, const char *word) {
  return token->size == strlen(word) && !memcmp(token->start, word, token->size);
}

static bool is_not_finite(Token token) {
  if (token.size && *token.start == '-') token.start++, token.size--;
  return is_word(&token, "inf") || is_word(&token, "Infinity") || is_word(&token, "nan") || is_word(&token, "NaN");
}

bool json_word(Scanner *scanner, Token *token) {
  const uint8_t *start = scanner->at, *end = scanner->end;
  Number number;
  bool is_number = read_number(start, end, &number);
  const uint8_t *at = number.end;
  while (at < end && is_word_byte(*at)) at++;
  *token = (Token){start, (size_t)(at - start), JSON_REAL};
  scanner->at = at;
  if (is_number && at == number.end) token->type = at == number.whole_end ? JSON_INTEGER : JSON_REAL;
  else if (is_word(token, "true")) token->type = JSON_TRUE;
  else if (is_word(token, "false")) token->type = JSON_FALSE;
  else if (is_word(token, "null")) token->type = JSON_NULL;
  else return scanner->is_lenient && is_not_finite(*token);
  return true;
}

bool json_skip_container(Scanner *scanner) {
  uint8_t closer = *scanner->at == '{' ? '}' : ']';
  if (!json_open(scanner)) return false;
  Token key;
  JsonStep step;
  for (bool is_first = true; (step = json_next(scanner, is_first, closer)) == JSON_ITEM; is_first = false)
    if ((closer == '}' && !json_key(scanner, &key)) || !json_skip(scanner, closer)) return false;
  return step == JSON_CLOSED;
}

static uint8_t *put_utf8(uint8_t *out, int32_t code) {
  static const uint8_t LEADS[] = {0, 0xC0, 0xE0, 0xF0};
  int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  *out++ = (uint8_t)(LEADS[more] | code >> 6 * more);
  while (more--) *out++ = (uint8_t)(0x80 | (code >> 6 * more & 0x3F));
  return out;
}

/* Reads a \u escape, or a pair of them. Half a pair is U+FFFD. */
static int32_t read_code_point(const uint8_t **at, const uint8_t *end) {
  int32_t high = hex4(*at + 2, end);
  const uint8_t *next = *at += 6;
  if (high >> 11 != 0x1B) return high;
  int32_t low = end - next >= 6 && next[0] == '\\' && next[1] == 'u' ? hex4(next + 2, end) : 0;
  if (high >> 10 != 0x36 || low >> 10 != 0x37) return 0xFFFD;
  *at += 6;
  return 0x10000 + ((high & 0x3FF) << 10 | (low & 0x3FF));
}

int json_unescape(Token *token, Buffer *scratch) {
  TRY(buffer_reserve(scratch, token->size + 1));
  uint8_t *out = scratch->data;
  for (const uint8_t *at = token->start, *end = at + token->size; at < end;) {
    if (*at != '\\') *out++ = *at++;
    else if (at[1] == 'u') out = put_utf8(out, read_code_point(&at, end));
    else *out++ = (uint8_t)ESCAPED[strchr(ESCAPES, at[1]) - ESCAPES], at += 2;
  }
  *token = (Token){scratch->data, (size_t)(out - scratch->data), JSON_STRING};
  return 0;
}

static int64_t exponent_of(const Number *number) {
  int64_t exponent = 0;
  if (number->fraction_end == number->end) return 0;
  for (const uint8_t *at = number->fraction_end; at < number->end && exponent < INT32_MAX; at++)
    if (json_is_digit(*at)) exponent = exponent * 10 + (*at - '0');
  return number->fraction_end[1] == '-' ? -exponent : exponent;
}

static inline void push_digit(Decimal *decimal, unsigned digit) {
  if (decimal->magnitude >= UINT64_MAX / 10)
    decimal->is_too_large |= decimal->magnitude > UINT64_MAX / 10 || digit > UINT64_MAX % 10;
  decimal->magnitude = decimal->magnitude * 10 + digit;
}

/* The usual number: no sign or exponent, too few digits to overflow, and none to round away. */
static inline bool read_short(const Token *token, int scale, Decimal *decimal) {
  const uint8_t *at = token->start, *end = at + token->size;
  uint64_t magnitude = 0;
  for (; at < end && json_is_digit(*at); at++) magnitude = magnitude * 10 + (*at - '0');
  if (at == token->start || at - token->start + scale > 19) return false;
  if (end - at >= 2 && *at == '.')
    for (at++; at < end && json_is_digit(*at) && scale; at++, scale--) magnitude = magnitude * 10 + (*at - '0');
  while (scale--) magnitude *= 10;
  *decimal = (Decimal){magnitude, false, false};
  return at == end;
}

bool json_decimal(const Token *token, int scale, Decimal *result) {
  Number number;
  const uint8_t *end = token->start + token->size;
  if (read_short(token, scale, result)) return true;
  if (!read_number(token->start, end, &number) || number.end != end) return false;
  Decimal decimal = {.is_negative = *token->start == '-'};
  int64_t wanted = number.whole_end - number.whole + exponent_of(&number) + scale; /* digits before the point */
  const uint8_t *at = number.whole;
  for (; at < number.fraction_end && (wanted > 0 || *at == '.'); at++)
    if (*at != '.') push_digit(&decimal, *at - '0'), wanted--;
  if (!wanted && at < number.fraction_end && *at >= '5') decimal.is_too_large |= !++decimal.magnitude;
  for (; wanted > 0 && decimal.magnitude && !decimal.is_too_large; wanted--) push_digit(&decimal, 0);
  *result = decimal;
  return true;
}
