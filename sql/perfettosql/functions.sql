-- DuckDB macros for those of SQLite's and Perfetto's functions that DuckDB has in another form or not at all.

CREATE MACRO _typeof(x) AS list_transform([x], lambda v:
  CASE WHEN v IS NULL THEN 'null' WHEN v.is_text THEN 'text' WHEN v.is_real THEN 'real' ELSE 'integer' END
)[1];

CREATE MACRO _sign(x) AS
  list_transform([perfetto_sql._number_if_whole(x)], lambda n: if(n.is_text, NULL, sign(n.r)::BIGINT))[1];

-- Only ASCII letters change case.
CREATE MACRO _lower(x) AS translate(x, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz');

CREATE MACRO _upper(x) AS translate(x, 'abcdefghijklmnopqrstuvwxyz', 'ABCDEFGHIJKLMNOPQRSTUVWXYZ');

-- The real's exact decimal expansion is rounded, so 1.15 gives 1.1. printf does that, but rounds a true tie to even.
CREATE MACRO _round(x, digits) AS
  list_transform([{x: x, n: if(digits < 0, 0, if(digits > 30, 30, digits))}], lambda v: CASE
  WHEN v.x * 2 ** (v.n + 1) = trunc(v.x * 2 ** (v.n + 1))
    THEN if(v.x * 2 ** v.n = trunc(v.x * 2 ** v.n), v.x, round(v.x, v.n::INTEGER))
  ELSE printf('%.' || v.n || 'f', v.x)::DOUBLE
END)[1];

-- A negative start counts from the end, and a negative length backwards. What falls outside the text is cut off.
CREATE MACRO _substr(x, start, count) AS list_transform([{x: x, start: start, count: count}], lambda v:
  list_transform([if(v.start < 0, length(v.x) + v.start + 1, v.start)], lambda first: if(
    v.count IS NULL OR first IS NULL, NULL,
    v.x[greatest(least(first, first + v.count), 1) : greatest(first - 1, first + v.count - 1, 0)]
  ))[1]
)[1];

-- SQLite negates a set with ^ and has no escape; DuckDB uses ! and a backslash.
CREATE MACRO _glob(pattern, x) AS x GLOB replace(replace(replace(pattern, '\', '\\'), '[!', '[\!'), '[^', '[!');

-- Shifts left by `bits`, or right if that is negative. Bits that pass the top are lost.
CREATE MACRO _shift(x, bits) AS list_transform([{x: x, bits: bits}], lambda v: CASE
  WHEN v.bits < 0 THEN v.x >> least(-v.bits, 63)
  WHEN v.bits >= 64 THEN v.x * 0
  ELSE perfetto_sql._signed(v.x::HUGEINT * (1::HUGEINT << v.bits))
END)[1];

CREATE MACRO _signed(x) AS (((x::HUGEINT + 9223372036854775808) & 18446744073709551615) - 9223372036854775808)::BIGINT;

CREATE MACRO _unhex(x) AS perfetto_sql._signed(('0x' || regexp_replace(trim(x), '^0[xX]', ''))::UBIGINT);

-- The first group, or the whole match where there is none.
CREATE MACRO _regexp_extract(x, pattern) AS
if(regexp_matches(x, pattern),
  coalesce(nullif(regexp_extract(x, '(' || pattern || ')()', 2), ''), regexp_extract(x, pattern)), NULL);

CREATE MACRO _json_extract(x, path) AS list_transform([json_extract(x, path)], lambda j: CASE json_type(j)
  WHEN 'NULL' THEN NULL
  WHEN 'BOOLEAN' THEN perfetto_sql._int_to_any(j::BOOLEAN::BIGINT)
  WHEN 'BIGINT' THEN perfetto_sql._int_to_any(j::BIGINT)
  WHEN 'UBIGINT' THEN perfetto_sql._number(perfetto_sql._text_to_any(j::VARCHAR))
  WHEN 'DOUBLE' THEN perfetto_sql._real_to_any(j::DOUBLE)
  ELSE perfetto_sql._text_to_any(j ->> '$')
END)[1];

-- group_concat(DISTINCT x) keeps each text where it first came.
CREATE MACRO _join_distinct(texts, separator) AS list_aggregate(
  list_filter(texts, lambda text, position: list_position(texts, text) = position), 'string_agg', separator
);

CREATE MACRO _row_count(x) AS CASE WHEN x >= 0 THEN x END;
