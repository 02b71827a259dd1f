-- What the names of kernels, operators and calls say about a CUDA or HIP program, and which advice is worth a look.

-- The narrowest type that a kernel's name mentions. A wider one there is only the type of its accumulators.
CREATE MACRO _type_by_name(name) AS CASE
  WHEN regexp_matches(name, '(?i)e[45]m[23]|fp?8|float8|int8|i8i8|nvjet_(sm\d+_)?[qro]') THEN 'fp8'
  WHEN regexp_matches(name, '(?i)fp?16|float16|half|hgemm|h\d{3,5}(gemm|cudnn)|nvjet_(sm\d+_)?[th]|^Cijk_\w{9}_[BH]')
    THEN 'fp16'
  WHEN regexp_matches(name, '(?i)dgemm|fp?64|<double|^Cijk_\w{9}_D') THEN 'fp64'
  WHEN regexp_matches(name, '(?i)tf32|tensorop_s\d|s1688(gemm|cudnn)|nvjet_(sm\d+_)?s') THEN 'tf32'
  WHEN regexp_matches(name, '(?i)sgemm|scudnn|fp?32|\bfloat\b|^Cijk_\w{9}_S') THEN 'fp32'
END;

-- What a site's kernels do. `dense` ones multiply matrices, also for a convolution or attention. `arithmetic` ones are
-- PyTorch's pointwise kernels and sums, and `cast` ones only copy, convert or fill. `spare_dur` is their time beyond
-- the few microseconds that any kernel takes.
CREATE TABLE _kernel_site AS
SELECT
  site_id, name, op, api, family, class, direction, count, dur, narrow_dur,
  greatest(dur - 5000 * count, 0) AS spare_dur,
  CASE
    WHEN class IN ('copy', 'fill') THEN CASE WHEN coalesce(direction = 'device_to_device', true) THEN 'cast' END
    WHEN regexp_matches(family, '(?i)nchwToNhwc|nhwcToNchw|^batched_transpose|^transpose_(NCHW|CNHW)') THEN 'layout'
    WHEN class IN ('matrix product', 'convolution', 'attention') AND NOT contains(lower(family), 'splitkreduce')
      OR class = 'other' AND regexp_matches(op, 'convolution|^aten::(add|badd|b)?b?mm$') THEN 'dense'
    WHEN contains(lower(family), 'softmax') THEN 'softmax'
    WHEN regexp_matches(family, '(?i)batch_?norm|^bn_') THEN 'batch_norm'
    WHEN _is_fused(name) THEN 'compiled'
    WHEN contains(family, 'multi_tensor') THEN 'foreach'
    WHEN class = 'elementwise' AND regexp_matches(name, 'copy_kernel|FillFunctor') OR prefix(family, 'CatArray')
      THEN 'cast'
    WHEN class = 'elementwise' OR family = 'reduce_kernel' THEN 'arithmetic'
  END AS work,
  CASE work WHEN 'dense' THEN _type_by_name(name) END AS named_type
FROM _stage_site
WHERE api IN ('cuda', 'hip', 'onnxruntime') OR contains(name, '(Managed, ');

CREATE MACRO _is_collection(name) AS name IN ('<built-in function collect>', 'Python GC');

CREATE MACRO _is_allocation(name) AS
regexp_matches(name, '^((cuda|hip)Malloc|cuMem(Alloc|Create|Map|SetAccess))(_v\d+)?$');

CREATE MACRO _is_release(name) AS regexp_matches(name, '^((cuda|hip)Free|cuMem(Free|Unmap|Release))(_v\d+)?$');

CREATE MACRO _is_recompile(name) AS name IN ('dynamo', 'entire_frame_compile', 'backward._backward_impl (dynamo_timed)')
  OR prefix(name, '_compile.compile_inner') OR prefix(name, '_compile.<locals>.compile_inner');

-- An operator whose result's shape, or a branch after it, depends on values on the GPU.
CREATE MACRO _is_data_dependent(name) AS regexp_matches(name,
  '^aten::(index|index_put_|nonzero|nonzero_numpy|where|masked_select|is_nonzero|equal|_unique2?)$');

CREATE MACRO _optimizer_name(name) AS nullif(regexp_extract(name,
  '^Optimizer\.step#(AdamW?|SGD|Adagrad|RMSprop|Adamax|NAdam|RAdam|Adadelta)\.step$', 1), '');

-- One row, which advice names in `-- when: _pattern.COLUMN`. A column is NULL where the trace cannot have that pattern,
-- or where it takes under 2% of the steps' time. Only then are single kernels read.
-- native: gather
CREATE TABLE _pattern AS
WITH step AS (
  SELECT count(*) AS steps, 0.02 * sum(dur) AS least_dur, sum(busy_dur) >= 0.7 * sum(dur) AS is_busy FROM _step
),
gpu_side AS (
  SELECT
    sum(CASE WHEN work = 'dense' AND coalesce(named_type IN ('fp32', 'tf32'), true) THEN spare_dur END) AS wide_dur,
    sum(CASE WHEN work = 'softmax' THEN spare_dur END) AS softmax_dur,
    sum(CASE WHEN work = 'arithmetic' THEN spare_dur END) AS arithmetic_dur,
    sum(CASE WHEN work = 'foreach' AND NOT contains(name, 'Fused') THEN spare_dur END) AS foreach_dur,
    sum(CASE WHEN work = 'layout' THEN count END) AS transposes,
    sum(CASE WHEN work = 'dense' AND class = 'convolution' THEN count END) AS convolutions,
    sum(CASE WHEN dur >= 100_000 * count AND class <> 'collective' THEN narrow_dur END) AS narrow_dur,
    bool_or(prefix(op, 'aten::_fused_') AND work = 'foreach' OR prefix(name, 'triton_for_')) AS is_optimizer_fused,
    bool_or(prefix(op, 'aten::')) AS is_pytorch, bool_or(suffix(name, 'page fault)')) AS has_faults
  FROM _kernel_site
  WHERE api IS DISTINCT FROM 'onnxruntime'  -- which picks its own kernels, on CUDA or WebGPU
),
host_side AS (
  SELECT
    sum(CASE WHEN _optimizer_name(name) IS NOT NULL THEN dur END) AS optimizer_dur,
    count(CASE WHEN prefix(name, 'Optimizer.step#') THEN 1 END) AS optimizer_sites,
    sum(CASE WHEN name IN ('aten::linear', 'aten::conv1d', 'aten::conv2d', 'aten::conv3d') THEN count END) AS forwards,
    sum(CASE WHEN regexp_matches(name, '^(Addmm|Mm|Convolution)Backward0$') THEN count END) AS backwards,
    sum(CASE WHEN _is_allocation(name) THEN count END) AS allocations,
    sum(CASE WHEN _is_release(name) THEN count END) AS releases,
    count(CASE WHEN prefix(name, 'Torch-Compiled Region') THEN 1 END) AS regions,
    bool_or(name = 'CheckpointFunctionBackward') AS has_checkpoints, bool_or(_is_recompile(name)) AS compiles,
    bool_or(_is_collection(name)) AS collects, bool_or(role = 'python') AS has_frames
  FROM _site
  WHERE kind = 'span'
)
SELECT
  CASE WHEN wide_dur >= least_dur THEN 1 END AS wide_products,
  CASE WHEN softmax_dur >= least_dur / 4 THEN 1 END AS softmax,  -- most of attention's time is beside its softmax
  CASE WHEN arithmetic_dur >= least_dur THEN 1 END AS arithmetic,
  CASE WHEN transposes >= convolutions / 2 THEN 1 END AS transposes,
  CASE
    WHEN is_optimizer_fused THEN NULL
    WHEN foreach_dur >= least_dur OR optimizer_dur > 0 AND arithmetic_dur >= least_dur THEN 1
    WHEN optimizer_dur >= 5 * least_dur THEN 1  -- much of the host's time in it stays
  END AS optimizer,
  nullif(optimizer_sites, 0) AS optimizer_marks,
  CASE WHEN forwards > backwards OR has_checkpoints THEN 1 END AS recompute,
  CASE
    WHEN collects THEN 1
    WHEN is_pytorch AND has_frames IS NOT true AND EXISTS (SELECT 1 FROM _pause WHERE is_own AND end_ts - ts >= 20e6)
      THEN 1
  END AS collection,
  CASE WHEN least(coalesce(allocations, 0), coalesce(releases, 0)) >= greatest(steps - 1, 2) THEN 1 END AS releases,
  CASE WHEN (SELECT count(*) FROM _held_wait WHERE is_midway AND _is_data_dependent(caller)) >= 8 * steps THEN 1 END
    AS loop,
  CASE WHEN compiles THEN 1 END AS compiles,
  CASE WHEN regions > 1 THEN 1 END AS regions,
  CASE WHEN has_faults THEN 1 END AS page_faults,
  CASE WHEN narrow_dur >= least_dur THEN 1 END AS narrow_grids,
  CASE WHEN is_busy THEN 1 END AS busy
FROM step
CROSS JOIN gpu_side
CROSS JOIN host_side;
