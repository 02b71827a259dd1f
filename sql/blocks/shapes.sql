-- The FLOPs and bytes of operators, from their shapes.

-- Each kernel of `_kernel_site`. Those of one operator, shapes and types share a `shape_id`; with no shapes, those of
-- one site do.
CREATE TABLE _kernel AS
SELECT
  stage.*, work, (CASE
    WHEN shapes IS NULL THEN hash(site_id)
    ELSE hash(op, shapes, types, output_shapes, CASE WHEN regexp_matches(op, 'conv|attention') THEN arguments END)
  END >> 1)::BIGINT AS shape_id
FROM _sited_stage AS stage
JOIN _kernel_site USING (site_id)
LEFT JOIN operator_shape AS shape ON shape.id = operator_id;

CREATE MACRO _numbers(text) AS list_transform(regexp_extract_all(text, '\d{1,18}'), lambda n: n::DOUBLE);

CREATE MACRO _tensors(shapes) AS list_transform(regexp_extract_all(shapes, '\[[\d,\s]*\]'), lambda one: _numbers(one));

CREATE MACRO _type_bytes(type) AS CASE
  WHEN regexp_matches(type, '(?i)^double|long|int64') THEN 8
  WHEN regexp_matches(type, '(?i)half|16|short') THEN 2
  WHEN regexp_matches(type, '(?i)bool|char|8') THEN 1
  WHEN regexp_matches(type, '^(float|u?int(32)?)$') THEN 4
END;

-- `flops` and `bytes` are for one call, and NULL where the shapes do not tell them. Bytes are the least that must move:
-- each input read once, and the output written once. `elements` are those of the largest input, and `least_bytes` those
-- of a dense operator's smallest matrix. `type` goes by width alone, so bf16 is fp16.
CREATE TABLE _shape AS
WITH used AS (
  SELECT
    shape_id, min(op) AS op, min(operator_id) AS id, arg_max(class, (stage.dur, class)) AS class,
    arg_max(named_type, (stage.dur, named_type)) FILTER (named_type IS NOT NULL) AS named_type,
    count(DISTINCT coalesce(operator_id, stage.id)) AS calls, sum(stage.dur)::DOUBLE AS dur,
    sum(stage.dur) FILTER (stage.work = 'dense')::DOUBLE AS dense_dur,
    bool_or(direction <> 'device_to_device') AS is_transfer
  FROM _kernel AS stage
  JOIN _kernel_site USING (site_id)
  GROUP BY shape_id
),
parsed AS (
  SELECT
    used.*, shapes, arguments, replace(op, 'aten::', '') AS short, _tensors(shapes) AS dims,
    list_transform(dims, lambda one: coalesce(list_product(one), 0)) AS sizes,
    regexp_extract_all(types, '"([^"]*)"', 1) AS type_names,
    list_transform(type_names, lambda one: _type_bytes(one)) AS widths,
    regexp_extract_all(arguments, '"([^"]*)"', 1) AS given, contains(types, 'TensorList') AS has_lists,
    list_sum(list_transform(_tensors(output_shapes), lambda one: list_product(one))) AS stated_output,
    CASE
      WHEN regexp_matches(short,
        '^(b?mm|_scaled_mm|_int_mm|addmm|baddbmm|_addmm_activation|(Fused)?(MatMul|Gemm)(NBits)?)$')
        THEN 'product'
      WHEN regexp_matches(short, '^((cudnn|miopen)_(depthwise_)?convolution(_transpose|_relu)?|_conv_depthwise2d|'
        || 'convolution_backward|(Nhwc)?(Fused)?Conv)$') THEN 'convolution'
      WHEN regexp_matches(short, '^_(cudnn|efficient|flash)_attention_(for|back)ward$') THEN 'attention'
      WHEN dense_dur > 0 OR is_transfer OR has_lists
        OR regexp_matches(short, '(?i)index|gather|scatter|embedding|nll_|sort|topk|unique|nonzero|slice|conv') THEN NULL
      WHEN class IN ('elementwise', 'normalization', 'reduction', 'copy') OR contains(short, '_norm')
        OR stated_output > 0 THEN 'memory'
    END AS form,
    suffix(short, 'backward') AS is_backward,
    -- Where its two operands stand: after a bias, or after the gradient.
    CASE WHEN regexp_matches(short, 'addb?mm') OR is_backward AND form <> 'memory' THEN 2 ELSE 1 END AS place
  FROM used
  LEFT JOIN operator_shape USING (id)
),
operands AS (
  SELECT
    *, dims[place] AS a, dims[place + 1] AS b, sizes[place] AS a_size, sizes[place + 1] AS b_size,
    list_max(sizes) AS elements,
    type_names[CASE form WHEN 'memory' THEN list_position(sizes, elements) ELSE place END] AS type_name,
    _type_bytes(type_name) AS width,
    list_sum(list_transform(list_zip(sizes, widths), lambda one: one[1] * one[2])) AS input_bytes,
    suffix(short, '_transpose') OR is_backward AND coalesce(given[8] = 'True', false) AS is_transposed,
    _numbers(given[CASE WHEN prefix(short, 'cudnn') AND NOT suffix(short, '_relu') THEN 3
      WHEN prefix(short, '_conv') THEN 6 WHEN suffix(short, '_relu') THEN 5 ELSE 4 END]) AS padding,
    _numbers(given[CASE WHEN short = 'cudnn_convolution' OR suffix(short, '_relu') THEN 4 ELSE 5 END]) AS stride
  FROM parsed
),
sized AS (
  SELECT *, coalesce(stated_output, CASE
    WHEN form = 'product' THEN a_size / nullif(a[-1], 0) * b[-1]
    WHEN form = 'convolution' AND is_backward THEN sizes[1]
    WHEN form = 'convolution' AND is_transposed THEN a_size / nullif(a[2], 0) * b[2] * list_product(stride)
    WHEN form = 'convolution' AND len(stride) = len(a) - 2 THEN a[1] * b[1] * list_product(list_transform(
      list_zip(a[3:], b[3:], padding, stride),
      lambda side: floor((side[1] + 2 * side[3] - side[2]) / nullif(side[4], 0)) + 1))
    WHEN form = 'attention' THEN a_size + is_backward::INTEGER * 2 * b_size
    WHEN form = 'memory' AND NOT regexp_matches(short, '^(copy_|fill_|zero_|triton_)')
      AND (class <> 'reduction' OR is_backward) THEN elements
    WHEN form = 'memory' THEN 0
  END) AS output
  FROM operands
),
counted AS (
  SELECT
    *, CASE form
      WHEN 'product' THEN CASE WHEN suffix(short, 'Gemm') THEN 2 * sqrt(a_size * b_size * output)
        ELSE 2 * output * a[-1] END
      -- The backward pass is one such convolution for the input's gradient, and one for the weights'.
      WHEN 'convolution' THEN 2 * CASE WHEN is_transposed THEN a_size ELSE output END * b_size / nullif(b[1], 0)
        * CASE WHEN is_backward AND NOT coalesce(regexp_matches(given[11], '^\[(\w+, )?False, \w+\]|^\[False'), false)
          THEN 2 ELSE 1 END
      -- Two products forward and five backward. The flag for a causal mask, which halves them, follows the dropout.
      WHEN 'attention' THEN CASE WHEN is_backward THEN 10 ELSE 4 END * a_size
        * b[CASE WHEN contains(short, 'cudnn') THEN 3 ELSE -3 END]
        / CASE WHEN regexp_matches(arguments, '"\d\.\d*"(,\s*"")*,\s*"(True|1)"') THEN 2 ELSE 1 END
    END AS flops,
    input_bytes + width * CASE WHEN form = 'convolution' AND is_backward THEN a_size + b_size ELSE output END AS bytes
  FROM sized
)
SELECT
  shape_id, op, shapes, form, class, calls, dur, dense_dur, elements, width, len(dims[1]) AS rank,
  is_backward, type_name,
  CASE WHEN isfinite(flops) AND flops > 0 THEN flops END AS flops,
  CASE WHEN isfinite(bytes) AND bytes > 0 AND (form = 'memory' OR isfinite(flops)) THEN bytes END AS bytes,
  least(a_size, b_size, output) * width AS least_bytes,
  CASE
    WHEN width IS NULL OR width = 4 AND named_type = 'tf32' THEN named_type
    ELSE 'fp' || 8 * width
  END AS type
FROM counted;

-- Empty where a step cannot be near its floor, as the GPU is often idle or the trace has no shapes.
-- when: _pattern.busy
CREATE VIEW _rated_operator AS
SELECT id FROM operator_shape;

CREATE VIEW _rated_operator AS
SELECT site_id AS id FROM _kernel_site WHERE false;
