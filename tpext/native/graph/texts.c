/* Texts as numbers, and the writing of result tables. */
#include "graph.h"

int drop_scratch(Graph *graph, int status) {
  while (graph->scratch_used) buffer_free(&graph->scratch[--graph->scratch_used]);
  return status;
}

static int intern(Graph *graph, const void *bytes, size_t size, Text *text) {
  int64_t code;
  TRY(pool_intern(&graph->texts, size ? bytes : "", size, &code));
  *text = (Text)code + 1;
  return 0;
}

int text_of(Graph *graph, const char *bytes, Text *text) { return intern(graph, bytes, strlen(bytes), text); }

int start_texts(Graph *graph) {
#define AS_STRING(word) #word,
  static const char *const words[] = {WORDS(AS_STRING)};
  Text text;
  for (size_t i = 0; i < sizeof words / sizeof *words; i++) TRY(text_of(graph, words[i], &text));
  return 0;
}

int text_column(Graph *graph, const Frame *frame, const char *name, TextColumn *texts) {
  SCRATCH(Ints, known);
  const Column *column = frame_find(frame, name);
  *texts = (TextColumn){column && column->type == COLUMN_TEXT ? column : NULL, known};
  if (!texts->column) return 0;
  TRY(SIZE(*known, column->pool.count));
  for (int64_t code = 0; code < column->pool.count; code++) {
    size_t size;
    const uint8_t *bytes = pool_get(&column->pool, code, &size);
    TRY(intern(graph, bytes, size, &known->at[code]));
  }
  return 0;
}

int start_table(Frame *table, const char *names) {
  while (*names) {
    char name[32] = {0};
    size_t size = strcspn(names, " '");
    Column *column;
    memcpy(name, names, size);
    TRY(frame_add_column(table, name, names[size] == '\'' ? COLUMN_TEXT : COLUMN_INT, &column));
    names += size + strspn(names + size, " '");
  }
  return 0;
}

int put_cells(const Graph *graph, Frame *table, const int64_t *cells) {
  int64_t row, repairs = 0;
  TRY(frame_add_row(table, &row));
  for (size_t i = 0; i < frame_width(table); i++) {
    Column *column = frame_column(table, i);
    if (cells[i] == NO_TIME) continue;
    if (column->type == COLUMN_INT) {
      TRY(column_set_int(column, row, cells[i]));
    } else if (cells[i] != NO_TEXT) {
      size_t size;
      const uint8_t *bytes = pool_get(&graph->texts, cells[i] - 1, &size);
      TRY(column_set_string(column, row, size ? bytes : (const uint8_t *)"", size, &repairs));
    }
  }
  return 0;
}
