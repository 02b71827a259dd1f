-- What the name of a kernel says about it, by the habits of C++ and of the GPU libraries.

-- A compiler names a kernel after the operators that it fused, so a word in such a name says little.
CREATE MACRO _is_fused(name) AS regexp_matches(name,
  '^triton_(poi|red|per|tem|for|unk|mm)_|^fused_|(^|_)fusion([._]\d+)*$');

-- A C++ name, mangled or not, without return type, namespaces and arguments. CUTLASS's and CK's wrappers give way to
-- what they wrap.
CREATE MACRO _function_name(name) AS CASE
  WHEN regexp_matches(name, '^_Z.*\d+[A-Za-z]') THEN regexp_replace(
    regexp_extract(name, '^_ZN?(?:\d+[a-z_0-9]*?)??(?:\d+kentryI.*?NS_)?\d+([A-Za-z_]\w*?)(?:I[A-Z]|E[A-Zv]|$)', 1),
    '^.*\D\d+([A-Za-z_]{6})', '\1')
  WHEN regexp_matches(name, '^void |\w<.*>\(|^[\w:]+\(.*\)$|::\w+\(') THEN regexp_extract(
    regexp_replace(regexp_replace(name, '\(anonymous namespace\)::|^std::enable_if<.*?>::type ', '', 'g'),
      '^void (?:cutlass\w*::(?:Kernel2?|device_kernel)|ck_tile::kentry)<', ''),
    '(\w+)[<(>]', 1)
  ELSE name
END;

-- All instantiations of one kernel: its function, less the tile sizes and the number that a generator adds. Where a
-- name has parts joined by &, the last is the program that ran.
CREATE MACRO _kernel_family(name) AS coalesce(nullif(regexp_replace(
  regexp_replace(_function_name(name), '^.*&', ''),
  '^(Cijk)_\w*|^([A-Za-z0-9_]+?)_(?:[a-z]*\d+x\d+|tilesize|knob_|(?:b?f(?:16|32|64)|tf32){2})\w*$'
    || '|^([^ ]*[A-Za-z])[_.]\d+$', '\1\2\3'
), ''), name);

CREATE MACRO _kernel_class(name, family, kind) AS CASE
  WHEN _communication_kind(name, family) IS NOT NULL THEN 'collective'
  WHEN kind IN ('copy', 'fill', 'render') THEN kind
  WHEN regexp_matches(name, '^triton_(poi|for)_') THEN 'elementwise'
  WHEN regexp_matches(name, '^triton_(red|per)_') THEN 'reduction'
  WHEN regexp_matches(family, '(?i)attention|attn|fmha|flash|sdpa') THEN 'attention'
  WHEN regexp_matches(family, '(?i)conv(olv|olution|[123]d|[^e]|$)|fprop|dgrad|wgrad|winograd|^igemm_')
    THEN 'convolution'
  WHEN regexp_matches(family, '(?i)gemm|gemv|matmul|^b?mm_|nvjet|^Cijk|splitk|^triton_tem') THEN 'matrix product'
  WHEN regexp_matches(family, '(?i)norm|^bn_|softmax|rowwisemoments') THEN 'normalization'
  WHEN regexp_matches(family, '(?i)reduc|pool|scan|argm(ax|in)|topk|sort') THEN 'reduction'
  WHEN regexp_matches(family, '(?i)index|gather|scatter|embedding|^cat|concat|transpose|nchw|nhwc|copy')
    THEN 'data movement'
  WHEN regexp_matches(family,
    '(?i)element_?wise|pointwise|multi_tensor|dropout|[gr]elu|silu|^(add|mul|sub|div|tanh|cast)$') THEN 'elementwise'
  ELSE 'other'
END;

CREATE TABLE _kernel_name AS
WITH named AS (
  SELECT stage.name, kind, count(stated.id) > 0 AS is_stated
  FROM _unsorted_stage AS stage
  LEFT JOIN gpu_collective AS stated USING (id)
  GROUP BY stage.name, kind
)
SELECT name, kind, family, CASE WHEN is_stated THEN 'collective' ELSE _kernel_class(name, family, kind) END AS class
FROM (SELECT *, _kernel_family(name) AS family FROM named);
