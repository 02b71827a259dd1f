-- DuckDB macros for SQLite's conversions between types.
--
-- A value whose type is not known beforehand is a struct that sorts as SQLite sorts: numbers, then text.
--   is_text, t   the text, else ''
--   r, i         a number as a real and as an integer; the integer tells apart what the real rounds
--   is_real      which of the two it is
-- A macro pastes its argument in wherever it is named. `list_transform([x], ...)[1]` computes it once.

CREATE MACRO _int_to_any(x) AS list_transform([x], lambda v: if(
  v IS NULL, NULL, {is_text: false, t: '', r: v::DOUBLE, i: v::BIGINT, is_real: false}
))[1];

CREATE MACRO _real_to_any(x) AS list_transform([x], lambda v: if(
  v IS NULL, NULL, {is_text: false, t: '', r: v::DOUBLE, i: perfetto_sql._real_to_int(v), is_real: true}
))[1];

CREATE MACRO _text_to_any(x) AS list_transform([x], lambda v: if(
  v IS NULL, NULL, {is_text: true, t: v::VARCHAR, r: 0::DOUBLE, i: 0::BIGINT, is_real: false}
))[1];

CREATE MACRO _any_to_int(x) AS list_transform([x], lambda v: if(v.is_text, perfetto_sql._text_to_int(v.t), v.i))[1];

CREATE MACRO _any_to_real(x) AS list_transform([x], lambda v: if(v.is_text, perfetto_sql._text_to_real(v.t), v.r))[1];

CREATE MACRO _any_to_text(x) AS list_transform([x], lambda v:
  CASE WHEN v.is_text THEN v.t WHEN v.is_real THEN perfetto_sql._real_to_text(v.r) ELSE v.i::VARCHAR END
)[1];

-- Towards zero, and no further than 64 bits reach.
CREATE MACRO _real_to_int(x) AS
coalesce(TRY_CAST(trunc(x) AS BIGINT),
  CASE sign(x) WHEN 1 THEN 9223372036854775807 WHEN -1 THEN -9223372036854775808 END)::BIGINT;

-- 15 digits, as in Perfetto's SQLite 3.50. There is always a point, and an exponent from 1e15 on.
CREATE MACRO _real_to_text(x) AS list_transform([x], lambda v: CASE
  WHEN isinf(v) THEN if(v > 0, 'Inf', '-Inf')
  WHEN v = trunc(v) AND abs(v) < 1e15 THEN v::BIGINT::VARCHAR || '.0'
  ELSE regexp_replace(printf('%.15g', v), '^(-?\d)e', '\1.0e')
END)[1];

-- Text counts for the number that it starts with, or 0.
CREATE MACRO _text_to_int(x) AS list_transform([regexp_extract(x, '^\s*([+-]?\d+)', 1)], lambda digits:
  if(digits = '', 0, coalesce(TRY_CAST(digits AS BIGINT), perfetto_sql._real_to_int(TRY_CAST(digits AS DOUBLE))))
)[1];

CREATE MACRO _leading_number(x) AS regexp_extract(x, '^\s*([+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)', 1);

CREATE MACRO _text_to_real(x) AS TRY_CAST(regexp_replace(perfetto_sql._leading_number(x), '^$', '0') AS DOUBLE);

CREATE MACRO _text_to_blob(x) AS encode(x);

CREATE MACRO _blob_to_text(x) AS decode(x);

CREATE MACRO _number(x) AS list_transform([x], lambda a: CASE
  WHEN NOT a.is_text THEN a
  WHEN regexp_full_match(perfetto_sql._leading_number(a.t), '[+-]?\d*')
    AND abs(perfetto_sql._text_to_real(a.t)) <= 2 ** 63
    THEN perfetto_sql._int_to_any(perfetto_sql._text_to_int(a.t))
  ELSE perfetto_sql._real_to_any(perfetto_sql._text_to_real(a.t))
END)[1];

-- What a numeric column does to a value that it is compared with.
CREATE MACRO _number_if_whole(x) AS list_transform([x], lambda b:
  if(b.t <> '' AND perfetto_sql._leading_number(b.t) = nullif(trim(b.t), ''), perfetto_sql._number(b), b)
)[1];

-- CAST(x AS NUMERIC): text like '3.0' becomes an integer.
CREATE MACRO _cast_numeric(x) AS list_transform([x], lambda c: list_transform([perfetto_sql._number(c)], lambda n:
  if(c.is_text AND n.r = n.i AND abs(n.r) < 2 ** 51, perfetto_sql._int_to_any(n.i), n)
)[1])[1];

CREATE MACRO _identity(x, ignores_case) AS list_transform([x], lambda v: if(
  v IS NULL, NULL, create_sort_key(
    v.is_text, 'ASC NULLS FIRST', if(ignores_case, perfetto_sql._lower(v.t), v.t), 'ASC NULLS FIRST',
    v.r, 'ASC NULLS FIRST', v.i, 'ASC NULLS FIRST'
  )
))[1];
