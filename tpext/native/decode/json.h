/* JSON's grammar, for `tokenize` and `flatten`.
 *
 * A lenient scan accepts what profilers that paste text together write: stray commas, `inf` and `nan`, and strings
 * with nothing escaped. Those are taken as they stand, up to the first quote that JSON could follow. */
#ifndef TPEXT_JSON_H
#define TPEXT_JSON_H

#include <string.h>

#include "buffer.h"

#if defined(__SSE2__) && defined(__GNUC__)
#include <emmintrin.h>
#define JSON_SSE2
#endif

/* Whatever limit the caller sets, the stack must hold. */
enum { JSON_MAX_DEPTH = 2000 };

/* After a failure `at` is where it happened, which is `end` if the text ran out. */
typedef struct {
  const uint8_t *at, *end;
  int64_t depth_left; /* negative once the limit is passed */
  bool is_lenient;
} Scanner;

typedef enum { JSON_NULL, JSON_FALSE, JSON_TRUE, JSON_INTEGER, JSON_REAL, JSON_STRING, JSON_ESCAPED } JsonType;

/* A string is without its quotes. One of type JSON_ESCAPED needs `json_unescape`. */
typedef struct {
  const uint8_t *start;
  size_t size;
  JsonType type;
} Token;

typedef enum { JSON_BAD, JSON_ITEM, JSON_CLOSED } JsonStep;

bool json_finish_string(Scanner *scanner, Token *token);
bool json_lenient_string(Scanner *scanner, Token *token, uint8_t closer);
bool json_word(Scanner *scanner, Token *token);
bool json_skip_container(Scanner *scanner);
/* Makes the token a plain string, whose bytes are in `scratch`. */
int json_unescape(Token *token, Buffer *scratch);

/* A number, or a string that holds one, times 10^scale and rounded half away from zero. */
typedef struct {
  uint64_t magnitude;
  bool is_negative, is_too_large;
} Decimal;
bool json_decimal(const Token *token, int scale, Decimal *decimal);

static inline bool json_is_space(uint8_t c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }
static inline bool json_is_digit(uint8_t c) { return (uint8_t)(c - '0') < 10; }

static inline const uint8_t *json_after_space(const uint8_t *at, const uint8_t *end) {
  if (end - at > 2) {
    if (at[0] > ' ') return at;
    if (at[0] == ' ' && at[1] > ' ') return at + 1;
  }
#ifdef JSON_SSE2
  if (end - at >= 16) {
    __m128i chunk = _mm_loadu_si128((const __m128i *)at);
    __m128i blank = _mm_or_si128(_mm_cmpeq_epi8(chunk, _mm_set1_epi8(' ')), _mm_cmpeq_epi8(chunk, _mm_set1_epi8('\n')));
    at += __builtin_ctz(~(unsigned)_mm_movemask_epi8(blank));
  }
#endif
  while (at < end && json_is_space(*at)) at++;
  return at;
}

/* The next byte that is not white space, or -1. */
static inline int json_peek(Scanner *scanner) {
  const uint8_t *at = scanner->at = json_after_space(scanner->at, scanner->end);
  return at < scanner->end ? *at : -1;
}

/* The first quote, backslash or control character. */
static inline const uint8_t *json_after_plain(const uint8_t *at, const uint8_t *end) {
#ifdef JSON_SSE2
  for (; end - at >= 16; at += 16) {
    __m128i chunk = _mm_loadu_si128((const __m128i *)at);
    __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(chunk, _mm_set1_epi8('"')), _mm_cmpeq_epi8(chunk, _mm_set1_epi8('\\')));
    __m128i controls = _mm_cmpeq_epi8(_mm_min_epu8(chunk, _mm_set1_epi8(' ' - 1)), chunk);
    int found = _mm_movemask_epi8(_mm_or_si128(marks, controls));
    if (found) return at + __builtin_ctz((unsigned)found);
  }
#endif
  while (at < end && *at != '"' && *at != '\\' && *at >= ' ') at++;
  return at;
}

/* A well-formed string, from its opening quote. */
static inline bool json_string(Scanner *scanner, Token *token) {
  const uint8_t *start = scanner->at + 1, *at = json_after_plain(start, scanner->end);
  *token = (Token){start, (size_t)(at - start), JSON_STRING};
  if (at == scanner->end || *at != '"') return json_finish_string(scanner, token);
  scanner->at = at + 1;
  return true;
}

/* Any value but a container, from its first byte. `closer` ends the container that it is in. */
static inline bool json_scalar(Scanner *scanner, Token *token, uint8_t closer) {
  const uint8_t *start = scanner->at, *at = start, *end = scanner->end;
  if (*at == '"')
    return scanner->is_lenient ? json_lenient_string(scanner, token, closer) : json_string(scanner, token);
  while (at < end && json_is_digit(*at)) at++;
  if (at == start || at == end || (*at != ',' && *at != ']' && *at != '\n')) return json_word(scanner, token);
  *token = (Token){start, (size_t)(at - start), JSON_INTEGER};
  scanner->at = at;
  return true;
}

static inline bool json_is_opener(uint8_t c) { return c == '{' || c == '['; }

/* Steps over an opening bracket. */
static inline bool json_open(Scanner *scanner) {
  scanner->at++;
  return --scanner->depth_left >= 0;
}

/* Moves to the first byte of a container's next item, or past its `closer`. */
static inline JsonStep json_next(Scanner *scanner, bool is_first, uint8_t closer) {
  int c = json_peek(scanner), commas = 0;
  for (; c == ',' && (scanner->is_lenient || (!commas && !is_first)); c = json_peek(scanner)) scanner->at++, commas = 1;
  if (c != closer) return c >= 0 && (is_first || commas) ? JSON_ITEM : JSON_BAD;
  if (commas && !scanner->is_lenient) return JSON_BAD;
  scanner->at++, scanner->depth_left++;
  return JSON_CLOSED;
}

/* Reads a member's key, and moves to the first byte of its value. */
static inline bool json_key(Scanner *scanner, Token *key) {
  if (*scanner->at != '"' || !json_string(scanner, key) || json_peek(scanner) != ':') return false;
  scanner->at++;
  return json_peek(scanner) >= 0;
}

static inline bool json_skip(Scanner *scanner, uint8_t closer) {
  Token token;
  return json_is_opener(*scanner->at) ? json_skip_container(scanner) : json_scalar(scanner, &token, closer);
}

#endif
