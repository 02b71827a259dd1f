-- question: Which of onnxruntime's storage buffer cache modes would serve this model best?
-- row: one mode in one run, replayed from a `lazyRelease` recording; the mode to choose comes last
-- needs: buffers
-- param onnxruntime = NULL: the version that was recorded, if the page does not show it; `bucket` reuses buffers sooner before 1.31
-- column mode: the value of `storageBufferCacheMode`; where the version is unknown and matters, `bucket before 1.31` too
-- column run (name): the run
-- column peak_bytes (bytes): the most storage buffers alive at once in it, weights included
-- column new_bytes (bytes): storage buffers allocated in it
-- column new_buffers (count): their number
-- column churn: the sizes that were destroyed and are now allocated again, as count x bytes, largest three
-- column advice: `choose` for the mode to choose, or what rules a mode out
-- limit: staging and uniform buffers are left out, as the mode does not change them
WITH rule AS (
  SELECT CASE
    WHEN $onnxruntime IS NULL THEN waits
    WHEN regexp_matches($onnxruntime::VARCHAR, '^\d') THEN _waits_for_submit($onnxruntime::VARCHAR)
    ELSE error('the parameter onnxruntime takes a version, like 1.29')
  END AS waits
  FROM _stated_cache_rule
),
refusal AS (
  SELECT (SELECT min(str_value) FROM metadata WHERE name = 'tpext_file') || CASE
    WHEN NOT EXISTS (SELECT 1 FROM _memory_run)
      THEN ' marks no runs. Call performance.measure(''run'', {start}) after each session.run'
    WHEN mode IS NULL THEN ' shows no buffers of onnxruntime-web in its runs. Use its WebGPU provider'
    WHEN mode = 'jsep' THEN ' behaves like the default bundle, whose cache is fixed. Import onnxruntime-web/webgpu'
    WHEN mode = 'bucket' THEN ' behaves like bucket, which hides the requests. Use onnxruntime-web 1.29 or later (1.26 and 1.27 silently ignore the option)'
    ELSE ' behaves like ' || mode || ', which cannot be replayed. Keep the page as it is'
  END || ', set executionProviders: [{name: ''webgpu'', storageBufferCacheMode: ''lazyRelease''}], and run `tpext record` again' AS reason
  FROM _cache_behaviour
  WHERE mode IS DISTINCT FROM 'lazyRelease'
),
answer AS (
  SELECT * FROM _cache_answer((SELECT waits FROM rule))
  UNION ALL BY NAME
  SELECT error(reason)::BIGINT AS rank FROM refusal
)
SELECT
  mode, run, peak_bytes, new_bytes, new_buffers,
  array_to_string(churn[:3], ', ') || CASE WHEN len(churn) > 3 THEN ', ...' ELSE '' END AS churn,
  CASE
    WHEN rank = 1 AND (old_rank = 1 OR bool_or(mode = 'bucket before 1.31' AND old_rank = 1) OVER () AND mode = 'bucket')
      THEN 'choose'
    WHEN rank = 1 THEN 'choose from 1.31 on'
    WHEN old_rank = 1 THEN 'choose before 1.31'
    WHEN keeps_growing THEN 'grows with each new shape'
  END AS advice
FROM answer
ORDER BY rank DESC NULLS FIRST, number;
