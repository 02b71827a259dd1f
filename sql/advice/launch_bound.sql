-- fix: graph
-- kind: concrete
-- effort: rework
-- needs: launches
-- yields: keep_cache, skip_gc, vectorize, fused_optimizer, mixed_precision, fused_attention, fuse_kernels, channels_last,
--   skip_recompute
-- after if loops: vectorize
-- after if frees: keep_cache
-- after if reads_midway: remove_syncs
-- after if uploads: pinned_copies
-- assume launch_dur = 20000 (20000 to 40000): what it takes to launch a graph
-- assume stage_dur = 1000 (1000 to 2000): what a profiler adds to that for each stage
-- assume gap_dur = 1000 (1000 to 2000): the gap between two of its stages
-- summary if is_onnxruntime: The GPU waits for the host's launches. Turn on graph capture (enableGraphCapture, or
--   enable_cuda_graph), which needs static shapes.
-- summary if is_pytorch: The GPU waits for the host's launches. Capture them as a graph, with torch.cuda.graph or
--   torch.compile(mode="reduce-overhead").
-- summary: The GPU waits for the host's launches. Capture them as a graph, with {api}StreamBeginCapture.
-- evidence: the median of {kernels} {stage_noun} runs for {median_dur}; with a graph, {effect}
-- assumes: the work can be captured; a graph launches in {launch_dur} (under a profiler, {stage_dur} more a stage), with
--   gaps of {gap_dur}
-- unchanged if runs_graph: the program runs a graph already
-- unchanged if not has_graphs: this API has no graphs
-- risk: shapes, addresses and control flow must stay the same each time
-- next: operators
SELECT
  unnest(['merge_calls', 'hurry']) AS edit, site_id, $launch_dur AS cost, $stage_dur AS stage_cost, $gap_dur AS max_dur
FROM _site
CROSS JOIN _terms
WHERE kind = 'launch' AND has_graphs AND NOT runs_graph;

-- A graph cannot hold a wait of the host, so one that more launches follow in its step must go first.
SELECT
  *, $step_ts AS ts, $step_end_ts AS end_ts, EXISTS (SELECT 1 FROM _loop_turn) AS loops,
  (SELECT releases FROM _pattern) AS frees
FROM _kernel_lengths
CROSS JOIN (
  SELECT bool_or(NOT is_upload) AS reads_midway, bool_or(is_upload) AS uploads
  FROM _held_wait
  WHERE is_midway AND NOT is_profilers
);
