-- What a PyTorch trace holds, and how to capture the rest.

-- Events on a device's stream, of categories that tpext does not know.
CREATE TABLE unread_category AS
SELECT DISTINCT cat
FROM span
WHERE stream IS NOT NULL AND correlation IS NOT NULL AND cat NOT IN ('overhead', 'gpu_user_annotation', 'cpu_op')
  AND NOT prefix(cat, 'cuda_') AND cat NOT IN (SELECT cat FROM category);

CREATE VIEW stats__unread AS
SELECT 'tpext_gpu_work_unread' AS name, count(*) AS value FROM unread_category;

CREATE VIEW capability AS
WITH found AS (
  SELECT
    count(*) FILTER (kind IN ('compute', 'copy', 'fill')) > 0 AS has_work,
    count(*) FILTER (kind = 'call') > 0 AS has_calls,
    count(*) FILTER (kind = 'sync') > 0 AS has_syncs,
    count(*) FILTER (name = 'Stream Wait Event') > 0 AND count(*) FILTER (record_correlation > 0) = 0 AS lacks_signals,
    EXISTS (SELECT 1 FROM record WHERE _is_step_mark(name)) AS has_steps,
    (SELECT string_agg(cat, ', ' ORDER BY cat) FROM unread_category) AS unread
  FROM activity
)
SELECT unnest([
  {name: 'stages', recorded: has_work, note: CASE
    WHEN unread IS NOT NULL THEN 'tpext does not read the device events of the categories ' || unread
    WHEN NOT has_work THEN
      'this PyTorch trace has no GPU events; profile with ProfilerActivity.CUDA, '
      || 'and check that CUPTI or roctracer loads'
  END},
  {name: 'launches', recorded: has_calls, note: CASE WHEN NOT has_calls THEN
    'this PyTorch trace has no runtime calls; profile with ProfilerActivity.CPU and ProfilerActivity.CUDA' END},
  {name: 'submits', recorded: false, note: 'CUDA and HIP have no separate submit; the end of the launch stands for it'},
  {name: 'gpu_waits', recorded: has_syncs, note: CASE
    WHEN NOT has_syncs THEN 'only long waits between streams are guessed, and the rest count as residual; '
      || 'on CUDA, profile with tpext.capture'
    WHEN lacks_signals THEN 'event waits do not name their signals, so their time counts as residual; '
      || 'profile with tpext.capture'
  END},
  {name: 'host_waits', recorded: has_calls, note: CASE WHEN NOT has_syncs THEN
    'told by the names of calls, with their streams guessed; on CUDA, tpext.capture records them' END},
  {name: 'phases', recorded: has_steps, note: CASE WHEN NOT has_steps THEN
    'profile with tpext.capture, and call its step() after each iteration' END}
], recursive := true)
FROM found;
