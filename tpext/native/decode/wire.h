/* Protobuf's wire format. */
#ifndef TPEXT_WIRE_H
#define TPEXT_WIRE_H

#include "buffer.h"

enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

typedef enum { READ_OK, READ_CUT, READ_MALFORMED } ReadResult;

typedef struct {
  const uint8_t *at, *end;
} Span;

typedef struct {
  uint64_t number;
  int wire;
  uint64_t value; /* for WIRE_BYTES, the length */
  Span bytes;
} WireField;

static inline ReadResult read_varint(Span *span, uint64_t *value) {
  if (span->at < span->end && *span->at < 0x80) {
    *value = *span->at++;
    return READ_OK;
  }
  uint64_t result = 0;
  for (int shift = 0; shift < 70; shift += 7) {
    if (span->at == span->end) return READ_CUT;
    uint8_t byte = *span->at++;
    result |= (uint64_t)(byte & 0x7F) << shift;
    if (byte < 0x80) {
      *value = result;
      return READ_OK;
    }
  }
  return READ_MALFORMED;
}

static inline ReadResult read_scalar(Span *span, int wire, uint64_t *value) {
  if (wire == WIRE_VARINT) return read_varint(span, value);
  int size = wire == WIRE_FIXED64 ? 8 : 4;
  if (span->end - span->at < size) return READ_CUT;
  *value = 0;
  for (int i = 0; i < size; i++) *value |= (uint64_t)*span->at++ << 8 * i;
  return READ_OK;
}

static inline ReadResult read_field(Span *span, WireField *field) {
  uint64_t key;
  ReadResult result = read_varint(span, &key);
  if (result) return result;
  *field = (WireField){key >> 3, (int)(key & 7), 0, {span->at, span->at}};
  if (!field->number || key > UINT32_MAX) return READ_MALFORMED;
  if (field->wire == WIRE_VARINT || field->wire == WIRE_FIXED64 || field->wire == WIRE_FIXED32)
    return read_scalar(span, field->wire, &field->value);
  if (field->wire != WIRE_BYTES) return READ_MALFORMED;
  if ((result = read_varint(span, &field->value))) return result;
  if (field->value > (uint64_t)(span->end - span->at)) return READ_CUT;
  field->bytes = (Span){span->at, span->at + field->value};
  span->at = field->bytes.end;
  return READ_OK;
}

/* For `while (next_field(...))` where a malformed rest may simply be left unread. */
static inline bool next_field(Span *span, WireField *field) {
  return span->at < span->end && read_field(span, field) == READ_OK;
}

#endif
