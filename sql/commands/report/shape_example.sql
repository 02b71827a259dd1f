-- The longest stage of each operator and shape, to which a row of `efficiency` leads. `sizes` are the shape's numbers.
SELECT
  op, array_to_string(regexp_extract_all(shapes, '\d+'), ' ') AS sizes, arg_max(kernel.ts, (kernel.dur, kernel.id)) AS ts,
  arg_max(kernel.ts + kernel.dur, (kernel.dur, kernel.id)) AS end_ts
FROM _kernel AS kernel
JOIN _shape USING (shape_id)
WHERE shapes IS NOT NULL
GROUP BY ALL;
