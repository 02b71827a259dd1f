/* Finds the steps of a program that marks none, from the repetition of its calls.
 *
 * A pair of calls that comes once in each step is followed by the same stretch of calls each time. The longest such
 * stretch that fills half of the trace is the step. */
#include "graph.h"

/* One of the main process's calls. A launch is known by the name of its work. `total` sums hashes of the names so far,
 * so that two stretches are compared by two subtractions. */
typedef struct {
  uint64_t total;
  int32_t call, name, breaks; /* `breaks` counts the waits and submits so far */
  int32_t length;             /* until the same pair of calls comes again, or 0 */
} Token;
typedef LIST(Token) Tokens;

static uint64_t hash_of(int32_t name) { return hash_word(hash_word((uint64_t)name + 1) >> 7); }
static Text name_after(const Tokens *tokens, int32_t at) {
  return at + 1 < COUNT(*tokens) ? tokens->at[at + 1].name : NONE;
}
static uint64_t checksum_of(const Token *token) { return token[token->length].total - token->total; }
static bool has_break(const Token *token) { return token[token->length].breaks > token->breaks; }

static bool are_alike(const Token *a, const Token *b) {
  return a->length == b->length && a->name == b->name && a[1].name == b[1].name && checksum_of(a) == checksum_of(b) &&
         has_break(a) == has_break(b);
}

static int list_tokens(Graph *graph, Tokens *tokens, int32_t *launches) {
  SCRATCH(Ints, names);
  SCRATCH(Ints, last_of_pair);
  TRY(SIZE(*names, COUNT(graph->calls)));
  EACH(Stage, stage, graph->stages) {
    if (stage->launch != NONE)
      names->at[stage->launch] = (Text)most(names->at[stage->launch], site_at(graph, stage->site)->name);
  }
  Token token = {0};
  for (int32_t i = 0; i < COUNT(graph->calls); i++) {
    const Call *call = &graph->calls.at[i];
    if (graph->threads.at[call->thread].process != graph->threads.at[graph->main_thread].process) continue;
    token.call = i, token.name = names->at[i] ? names->at[i] : site_at(graph, call->site)->name;
    token.total += hash_of(token.name), token.breaks += call->is_wait || call->is_submit;
    *launches += !call->is_wait;
    TRY(PUSH(*tokens, token));
  }
  Keys pairs = {0};
  int status = 0;
  for (int32_t at = 0, pair; !status && at < COUNT(*tokens); at++) {
    if ((status = keys_number(&pairs, (int32_t[]){tokens->at[at].name, name_after(tokens, at)}, 2, &pair))) break;
    if (pair == COUNT(*last_of_pair)) status = PUSH(*last_of_pair, at);
    else tokens->at[last_of_pair->at[pair]].length = at - last_of_pair->at[pair], last_of_pair->at[pair] = at;
  }
  buffer_free(&pairs.keys.buffer), buffer_free(&pairs.slots.buffer);
  return status;
}

/* Layers repeat too, so a stretch with no wait or submit must be long, and fill nearly all. */
static bool can_be_step(const Token *token, int64_t count, int32_t calls, int32_t launches) {
  int64_t filled = (count + 1) * token->length;
  if (count < 2) return false;
  return has_break(token) ? 2 * filled >= calls
                          : token->length >= 20 && 100 * most(filled - launches, launches - filled) <= launches;
}

/* Only a length that comes twice in a row somewhere can be a step's, which spares counting most stretches. */
static int find_best_stretch(Graph *graph, const Tokens *tokens, int32_t launches, const Token **best) {
  SCRATCH(Ints, slots);
  SCRATCH(Ints, counts);
  SCRATCH(Ints, is_period);
  int32_t size = 2, calls = COUNT(*tokens), best_count = 0;
  while (size < 2 * calls) size *= 2;
  TRY(SIZE(*slots, size));
  TRY(SIZE(*counts, calls));
  TRY(SIZE(*is_period, calls));
  EACH(Token, token, *tokens)
    if (token->length > 1 && token[token->length].length == token->length) is_period->at[token->length] = true;
  for (int32_t at = 0; at < calls; at++) {
    const Token *token = &tokens->at[at];
    if (!is_period->at[token->length]) continue;
    uint64_t slot = hash_word(checksum_of(token) + hash_of(token->name) * 3 + hash_of(token[1].name) * 5) >> 32;
    while (slots->at[slot &= (uint64_t)size - 1] && !are_alike(&tokens->at[slots->at[slot] - 1], token)) slot++;
    if (!slots->at[slot]) slots->at[slot] = at + 1;
    counts->at[slots->at[slot] - 1]++;
  }
  for (int32_t at = 0; at < calls; at++) {
    const Token *token = &tokens->at[at];
    if (!can_be_step(token, counts->at[at], calls, launches)) continue;
    if (!*best || token->length > (*best)->length || (token->length == (*best)->length && counts->at[at] > best_count))
      *best = token, best_count = counts->at[at];
  }
  return 0;
}

/* A step begins after the stretch's longest wait, or else with its longest gap between calls. Gives how many calls
 * before an anchor that is. */
static int find_beginning(Graph *graph, const Tokens *tokens, const Ints *anchors, int32_t length, int32_t *shift) {
  SCRATCH(Samples, waits);
  SCRATCH(Samples, gaps);
  SCRATCH(Times, usual_wait);
  SCRATCH(Times, usual_gap);
  for (int32_t at = 1, next = 0; at < COUNT(*tokens); at++) {
    while (next < COUNT(*anchors) && anchors->at[next] < at) next++;
    const Call *call = &graph->calls.at[tokens->at[at].call], *before = &graph->calls.at[tokens->at[at - 1].call];
    if (next == COUNT(*anchors) || anchors->at[next] - at >= length || call->is_wait) continue;
    if (before->is_wait) TRY(add_sample(waits, anchors->at[next] - at, before->end - before->ts));
    TRY(add_sample(gaps, anchors->at[next] - at, call->ts - before->end));
  }
  TRY(quantiles(waits, length, 0.5, usual_wait));
  TRY(quantiles(gaps, length, 0.5, usual_gap));
  for (int32_t i = *shift = 0; i < length; i++) {
    int order = compared(usual_wait->at[i], usual_wait->at[*shift]);
    if (order > 0 || (!order && usual_gap->at[i] > usual_gap->at[*shift])) *shift = i;
  }
  return 0;
}

static int write_steps(Graph *graph, const Tokens *tokens, const Token *best, Frame *table) {
  SCRATCH(Ints, anchors);
  SCRATCH(Times, bounds);
  int32_t length = best->length, shift;
  for (int32_t at = 0; at < COUNT(*tokens); at++) {
    if (tokens->at[at].length != length || !are_alike(&tokens->at[at], best)) continue;
    int32_t end = at + length;
    if (!COUNT(*anchors) || anchors->at[COUNT(*anchors) - 1] != at) TRY(PUSH(*anchors, at));
    TRY(PUSH(*anchors, end));
  }
  TRY(find_beginning(graph, tokens, anchors, length, &shift));
  EACH(int32_t, anchor, *anchors) {
    int32_t first = *anchor - shift, last = first + length - 1;
    if (first < 0 || last >= COUNT(*tokens)) continue;
    if (tokens->at[last].total - tokens->at[first].total + hash_of(tokens->at[first].name) != checksum_of(best))
      continue;
    int64_t ts = graph->calls.at[tokens->at[first].call].ts;
    if (first) ts = least(ts, graph->calls.at[tokens->at[first - 1].call].end);
    TRY(PUSH(*bounds, ts));
    TRY(PUSH(*bounds, graph->calls.at[tokens->at[last].call].end));
  }
  for (int32_t i = 0, count = COUNT(*bounds); count >= 4 && i < count; i += 2) {
    int64_t end = i + 2 < count ? least(bounds->at[i + 1], bounds->at[i + 2]) : bounds->at[i + 1];
    if (end > bounds->at[i]) TRY(PUT_ROW(table, bounds->at[i], end, false));
  }
  return 0;
}

/* With no repetition all of the GPU's work is one step. A wait that nothing held up, as a profiler's last may be, does
 * not extend it. */
static int write_window(Graph *graph, Frame *table) {
  int64_t ts = INT64_MAX, end = NO_TIME;
  bool has_launches = false;
  EACH(Call, call, graph->calls) {
    bool counts = call->is_launch || call->is_submit;
    for (int32_t at = call->is_wait ? graph->waits.at[call->wait].last_sync : NONE; at != NONE;
         at = graph->syncs.at[at].next)
      counts |= graph->syncs.at[at].stall > 0;
    if (counts) ts = least(ts, call->ts), end = most(end, call->end);
    has_launches |= call->is_launch;
  }
  if (!has_launches && COUNT(graph->stages))
    ts = least(ts, graph->stages.at[0].ts), end = most(end, graph->stages.at[0].ts);
  return end == NO_TIME ? 0 : PUT_ROW(table, ts, end, true);
}

int guess_steps(Graph *graph, Frame *table) {
  SCRATCH(Tokens, tokens);
  int32_t launches = 0;
  const Token *best = NULL;
  TRY(start_table(table, "ts end_ts is_window"));
  TRY(list_tokens(graph, tokens, &launches));
  TRY(find_best_stretch(graph, tokens, launches, &best));
  if (best) TRY(write_steps(graph, tokens, best, table));
  return table->rows ? 0 : write_window(graph, table);
}
