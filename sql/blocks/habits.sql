-- The kernels and calls that make up a pattern. sql/advice/ prices them.

-- Attention written by hand: a batched product, a softmax among pointwise kernels, and another product. Its backward
-- pass has two products on each side. Where operators have no names, nothing else may lie between the products. The
-- copies before and after are listed too, but are not `is_core`.
-- when: _pattern.softmax
CREATE TABLE _attention_kernel AS
WITH kernel AS (
  -- A `stretch` is a dense kernel with all that follows it on its queue until the next.
  SELECT
    stage.*, op, class, name,
    count(CASE stage.work WHEN 'dense' THEN 1 END) OVER (PARTITION BY queue_id ORDER BY ts, stage.id) AS stretch
  FROM _kernel AS stage
  JOIN _kernel_site USING (site_id)
),
stretch AS (
  SELECT
    queue_id, stretch, bool_or(work = 'dense' AND op IN ('aten::bmm', 'aten::baddbmm')) AS is_batched,
    bool_or(work = 'dense' AND class = 'matrix product' AND coalesce(NOT prefix(op, 'aten::'), true)) AS is_unnamed,
    bool_or(work = 'softmax' AND NOT contains(lower(name), 'backward')) AS is_forward,
    bool_or(work = 'softmax' AND contains(lower(name), 'backward')) AS is_backward,
    bool_or(work IS NULL AND class <> 'matrix product'
      OR regexp_matches(concat(op, name), '(?i)log_?softmax')) AS is_mixed
  FROM kernel
  GROUP BY queue_id, stretch
),
core AS (
  SELECT queue_id, stretch, is_backward
  FROM stretch
  WINDOW in_order AS (PARTITION BY queue_id ORDER BY stretch)
  QUALIFY is_forward <> is_backward AND (is_batched AND lead(is_batched) OVER in_order
    OR is_unnamed AND lead(is_unnamed) OVER in_order AND NOT is_mixed)
),
reach AS (
  SELECT
    queue_id, stretch + shift AS stretch, bool_or(shift = 0) AS is_core, bool_or(is_backward) AS is_backward,
    bool_or(shift >= -is_backward::INTEGER) AS has_product
  FROM (SELECT *, unnest(CASE WHEN is_backward THEN [-2, -1, 0, 1, 2] ELSE [-1, 0, 1] END) AS shift FROM core)
  GROUP BY ALL
)
SELECT id, operator_id, shape_id, work, is_core, is_backward
FROM kernel
JOIN reach USING (queue_id, stretch)
WHERE CASE work
  WHEN 'dense' THEN has_product AND coalesce(op NOT IN ('aten::mm', 'aten::addmm'), true)
  ELSE work = 'cast' OR is_core AND work IS NOT NULL
END;

CREATE VIEW _attention_kernel AS
SELECT id, operator_id, id AS shape_id, '' AS work, false AS is_core, false AS is_backward FROM _sited_stage WHERE false;

-- The kernels of an optimizer. A closure runs the whole model inside the optimizer's step, so only the pointwise
-- kernels at that step's end count.
-- when: _pattern.optimizer_marks
CREATE TABLE _optimizer_kernel AS
WITH mark AS MATERIALIZED (
  SELECT id, utid, ts, end_ts, optimizer
  FROM _sited_span
  JOIN (SELECT site_id, _optimizer_name(name) AS optimizer FROM _site WHERE prefix(name, 'Optimizer.step#')) AS named
    USING (site_id)
),
kernel AS (
  SELECT
    stage.id, launch_ts, mark.id AS mark_id, op, work, optimizer,
    max(CASE WHEN work IS NULL AND class <> 'copy' OR work IN ('dense', 'softmax', 'batch_norm') THEN launch_ts END)
      OVER (PARTITION BY mark.id) AS closure_ts
  FROM _sited_stage AS stage
  ASOF JOIN mark ON mark.utid = stage.utid AND mark.ts <= launch_ts
  JOIN _kernel_site USING (site_id)
  WHERE launch_ts < end_ts
)
SELECT * EXCLUDE (closure_ts), closure_ts IS NOT NULL AS has_closure
FROM kernel
WHERE coalesce(launch_ts > closure_ts, true);

CREATE VIEW _optimizer_kernel AS
SELECT id, launch_ts, id AS mark_id, '' AS op, '' AS work, '' AS optimizer, false AS has_closure
FROM _sited_stage
WHERE false;

-- Forward operators inside a node of the backward pass. Checkpointing runs them when the node begins, so all is
-- recomputed that the node launches up to the last of them. One alone may be a part of a custom gradient.
CREATE TABLE _recomputed AS
WITH span AS MATERIALIZED (
  SELECT id, utid, ts, end_ts, name, prefix(name, 'autograd::') AS is_node
  FROM _sited_span
  JOIN _site USING (site_id)
  WHERE prefix(name, 'autograd::engine::evaluate_function') OR regexp_matches(name,
    '^aten::(linear|conv[123]d|(layer|batch|group|rms)_norm|scaled_dot_product_attention|softmax|gelu|silu|relu_?)$')
)
SELECT node.id, node.utid, node.ts, max(op.end_ts) AS end_ts
FROM (SELECT * FROM span WHERE NOT is_node) AS op
ASOF JOIN (SELECT * FROM span WHERE is_node) AS node ON node.utid = op.utid AND node.ts <= op.ts
WHERE op.end_ts <= node.end_ts
GROUP BY node.id, node.utid, node.ts
HAVING count(*) >= 2;

-- The turns of a loop whose shapes or branches depend on the GPU's values: the time between two such waits of one step.
-- It takes eight turns, each with no large kernel, which could not be batched with the others for free.
-- when: _pattern.loop
CREATE TABLE _loop_turn AS
WITH turn AS (
  SELECT number, caller, wait.ts, lead(wait.ts) OVER (PARTITION BY number ORDER BY wait.ts) AS end_ts
  FROM _held_wait AS wait
  ASOF JOIN _iteration AS step ON step.ts <= wait.ts
  WHERE is_midway AND _is_data_dependent(caller)
)
SELECT number, caller, turn.ts, end_ts, count(*) OVER (PARTITION BY number) AS turns
FROM _sited_stage AS stage
ASOF JOIN turn ON turn.ts <= launch_ts
WHERE launch_ts < end_ts
GROUP BY number, caller, turn.ts, end_ts
HAVING max(dur) < 20_000
QUALIFY turns >= 7;

CREATE VIEW _loop_turn AS
SELECT number, name AS caller, ts, end_ts, number AS turns FROM _iteration WHERE false;

-- After a graph break, compiled code goes on in a region inside the one that broke.
-- when: _pattern.regions
CREATE TABLE _resumed_region AS
SELECT number, site_id, region.ts, region.end_ts
FROM (
  SELECT site_id, ts, end_ts
  FROM _sited_span
  SEMI JOIN (SELECT site_id FROM _site WHERE prefix(name, 'Torch-Compiled Region')) AS compiled USING (site_id)
  QUALIFY end_ts <= max(end_ts) OVER (PARTITION BY utid ORDER BY ts, id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
) AS region
ASOF JOIN _iteration AS step ON step.ts <= region.ts;

CREATE VIEW _resumed_region AS
SELECT number, number AS site_id, ts, end_ts FROM _iteration WHERE false;
