-- A recording and onnxruntime's profile of the same page load time the same GPU work: one as passes, the other as
-- the kernels in them. This finds each kernel's pass; revise/ then makes one stage of the two.

-- when: files.encoded_pass
CREATE TABLE profiled_kernel AS
SELECT id, raw_ts, dur, row_number() OVER (ORDER BY id) AS nth FROM files.dispatch;

-- Kernels are in order of dispatch. Where onnxruntime times whole passes, it has a kernel only for those that it timed.
-- when: profiled_kernel
CREATE TABLE candidate_twin AS
WITH pass AS (
  SELECT * FROM files.encoded_pass WHERE calls > 0 QUALIFY is_borrowed = bool_or(is_borrowed) OVER ()
),
counted AS (
  SELECT *, sum(calls) OVER (ORDER BY submit_id, launch_id) AS last_nth FROM pass
),
paired AS (
  SELECT kernel.id, kernel.raw_ts AS kernel_ts, kernel.dur AS kernel_dur, counted.* RENAME (id AS pass_id),
    nth = last_nth - calls + 1 AS is_first, nth = last_nth AS is_last
  FROM profiled_kernel AS kernel
  ASOF JOIN counted ON counted.last_nth >= kernel.nth
  WHERE last_nth <= (SELECT count(*) FROM profiled_kernel)
)
SELECT paired.*, stage.raw_ts AS pass_ts, stage.dur AS pass_dur, stage.queue_id, stage.clock_id, stage.submission_id,
  max(kernel_ts + kernel_dur) OVER (PARTITION BY pass_id) - min(kernel_ts) OVER (PARTITION BY pass_id) AS kernels_dur
FROM paired
LEFT JOIN files.stage ON stage.id = paired.pass_id;

-- Order alone would pair any two files, so the durations must agree too; a profile rounds them to microseconds.
-- A kernel that is its whole pass takes that pass's times. Others keep their spacing, and start no sooner than their
-- pass.
-- when: candidate_twin
CREATE TABLE twin AS
SELECT *,
  CASE
    WHEN is_borrowed AND calls = 1 THEN pass_ts
    ELSE kernel_ts + max(pass_ts - kernel_ts) FILTER (is_first) OVER ()
  END AS raw_ts,
  CASE WHEN is_borrowed AND calls = 1 THEN pass_dur ELSE kernel_dur END AS dur
FROM candidate_twin
QUALIFY bool_and(kernels_dur BETWEEN CASE WHEN is_borrowed THEN pass_dur - 1000 ELSE pass_dur // 2 - 1000000 END
  AND pass_dur + 1000) OVER ();

-- when: twin
CREATE TABLE twin_node AS
SELECT
  twin.*, node.id AS node_id, node.ts AS node_ts, node.file AS node_file, encoding.ts AS encoded_ts,
  encoding.file AS page_file, submit.ts AS submit_ts
FROM twin
JOIN linked.link ON link.stage_id = twin.id AND link.is_primary
JOIN files.slice AS node ON node.id = link.launch_id
JOIN files.launch AS encoding ON encoding.id = twin.launch_id
JOIN files.submit ON submit.id = twin.submit_id;

-- A profile does not say when it began. A node starts before its pass is begun, or for a later kernel of the pass
-- before it is submitted; the profile is placed as late as that allows.
-- when: twin_node
CREATE VIEW linked_anchor AS
WITH tightest AS (
  SELECT node_file, page_file, node_ts, CASE WHEN is_first THEN encoded_ts ELSE submit_ts END AS page_ts
  FROM twin_node
  ORDER BY page_ts - node_ts, id
  LIMIT 1
)
SELECT unnest([node_file, page_file]) AS file, 'tightest node' AS key, unnest([node_ts, page_ts]) AS ts FROM tightest;

-- It could be earlier by the least time that a run outlasts its GPU work.
-- when: twin_node
CREATE VIEW stats__placed AS
WITH earliest AS (
  SELECT node_ts, raw_ts + dur + max(submit_ts - raw_ts) OVER () AS end_ts FROM twin_node
),
slack AS (
  SELECT run.dur, run.ts + run.dur - max(end_ts) AS after_gpu
  FROM earliest
  ASOF JOIN files.inference_run AS run ON run.ts <= node_ts
  GROUP BY run.ts, run.dur
)
SELECT 'tpext_profile_placed' AS name, coalesce(min(after_gpu) FILTER (after_gpu > 0), min(dur)) AS value FROM slack;

-- when: profiled_kernel
CREATE VIEW stats__twins AS
SELECT 'tpext_kernel_unpaired' AS name, count(*) AS value FROM profiled_kernel ANTI JOIN twin_or_none USING (id);

-- when: twin
CREATE VIEW twin_or_none AS
SELECT id FROM twin;

CREATE VIEW twin_or_none AS
SELECT NULL::BIGINT AS id WHERE false;
