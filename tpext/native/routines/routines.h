/* Row algorithms that SQL does slowly or not at all. Each adds its results to the frame as new
 * columns. A missing input column reads as null. The tests check most against plain Python in tests/oracles/. */
#ifndef TPEXT_ROUTINES_H
#define TPEXT_ROUTINES_H

#include "frame.h"

/* Adds the other columns of the row of `other` whose first column equals `key`. That column must not repeat.
 * Both are integers, or both text. */
int join(Frame *frame, const char *key, Frame *other);

/* Numbers the distinct rows of `keys`, some columns of `frame`, in its new column `shape`.
 * `distinct` gets the first row of each shape. */
int shapes(Frame *frame, const Frame *keys, Frame *distinct);

/* Rows are the values of a repeated field, with those of one `packet` in a run.
 *
 * Added columns:
 *     list: a number for the packet's values up to this `value`, the same for equal lists.
 *     whole_packet: the `packet`, in its last row only. */
int number_lists(Frame *frame);

/* Whether an integer column has a value twice. */
int has_repeats(const Frame *frame, const char *name, bool *answer);

/* Runs one stack for each `track` over events in order of `ts`, `tie` and `id`.
 *
 * A row with no `ts` or no `kind` is passed over. Input columns; a missing one reads as null:
 *     kind: 0 begin, 1 end, 2 complete (with `dur`), 3 a marker that binds to the top of the stack
 *         as it stands, 4 a marker that binds to the next slice to begin.
 *     name, category: an end closes the innermost open slice that agrees with those it gives.
 *     spill: a complete slice that cannot nest moves to an extra lane instead of being dropped.
 *     is_scope: the slices inside this one get its name as `scope_name`.
 *
 * Added columns:
 *     slice_id: the event's own `id` if it starts a slice, else the slice that it closes or binds to.
 *     slice_dur (-1 if never closed), depth, parent_id, scope_name: set only where a slice starts.
 *     lane: from 1, for a spilled slice.
 *     fault: 1 cannot nest, 2 an end with no begin, 3 cut short by its parent, 4 negative `dur`. */
int nest(Frame *frame);

/* Packs the intervals of each `track` in order of `ts`, `dur` and `id`. A negative `dur` never ends.
 *
 * With a column `owner`, an interval goes back to its owner's last lane if that is free and nobody
 * else has had it since. With `hold` too, rows are events rather than intervals: 1 holds the owner's lane,
 * -1 releases one hold, 0 only visits, and a lane is free when it has no holds.
 *
 * Added columns:
 *     lane: from 0.
 *     free_ts, free_id: the latest end among the track's intervals that started earlier, and whose it
 *         is. An empty interval with the same start counts as earlier; one that never ends does not count. */
int lanes(Frame *frame);

/* Adds the column `total`: the sum of `amount` so far on the row's `track`, in order of `ts`, `tie` and `id`. */
int accumulate(Frame *frame);

/* Matches the items of each `track` to its candidates, both in order of `ts`, `tie` and `id`.
 *
 * An item takes the first unused candidate with its key that is no earlier than the one taken before.
 *
 * Input columns:
 *     is_item: otherwise the row is a candidate.
 *     key: from 0, and less than the track's number of rows; any other matches nothing.
 *
 * Added column:
 *     match_id: for an item, its candidate's `id`. */
int follow(Frame *frame);

/* Follows each flow, a `track`, in order of `ts`, `position` and `id`.
 *
 * By its `move`, a mention starts the flow if it is nowhere (1), takes it over if it is somewhere (2), does either
 * (3), or ends it (4). Any other leaves it where it is.
 *
 * Added columns:
 *     origin_id, origin_ts: the `slice_id` and `slice_ts` of the mention that the flow was at, if any. */
int flows(Frame *frame);

/* Rows are fields in the order of the file. One that has no `is_root` names an earlier row's number as `parent`.
 *
 * Added columns:
 *     key: like `a.b[1].c`, from each `name`, with an index where `is_repeated`.
 *     place: how many rows of its `packet` come before it. */
int paths(Frame *frame);

/* Merges `count` pieces into `result`, an empty frame. `frames` has two for each piece.
 *
 * A piece is a table, and one row that all its rows share. That row stands in for a column that the table lacks,
 * and is added to one of integers that it has. Between them they have `set_id`, `position` and `key`.
 *
 * Rows that have a set and a key are sorted by set, position (nulls last), key, piece and row, and numbered from 0.
 * Of those with one set and key, the last is kept. The columns are `id`, `set_id`, `key` and those of `model`.
 *
 * So that threads can share the work, the result is cut between sets into `parts` of about one size, of which this
 * gives the one numbered `part`. */
int sets(const Frame *model, Frame *const *frames, size_t count, size_t part, size_t parts, Frame *result);

/* Converts `ts` wherever a row names a `clock`. It becomes null if that has no route, or if absurd.
 *
 * `hops` has a row (clock, hop, packet, source, offset) for each snapshot on each route, in that order.
 * A hop adds the offset of its last snapshot whose `source` is not after the time (else of its first),
 * among those read before the row's `packet` (else among all). */
int retime(Frame *frame, const Frame *hops);

#endif
