-- The kernels by which ranks communicate. The first row that fits a name gives its kind:
--   collective  it waits for all ranks of its group
--   send        it waits for a neighbour, unless it is part of an all-to-all
--   either      its name does not say which of those it is
--   one_sided   it moves data, and need not end when another rank's kernel does
CREATE MACRO _kind_by_library(words) AS CASE
  -- Work that stays on the GPU
  WHEN regexp_matches(words, '(?i)dispatch_layout|\bcub[_:]') THEN NULL
  -- NCCL and RCCL
  WHEN regexp_matches(words, '(?i)^[nr]ccl\w*(send|recv)') THEN 'send'
  WHEN regexp_matches(words, '(?i)^[nr]ccl\w*generic') THEN 'either'
  WHEN regexp_matches(words,
    -- DeepEP's low-latency kernels
    '(?i)internode_ll|\b(dispatch|combine)_ll\b'
    -- NVSHMEM and rocSHMEM
    || '|(nv|roc)shmem\w*(rma|put|get|signal|quiet|proxy)'
    -- PyTorch's symmetric memory
    || '|\b(put|wait)_signal_kernel'
    -- Transformer Engine
    || '|userbuffers_(push|pull)') THEN 'one_sided'
  WHEN regexp_matches(words,
    -- NCCL, RCCL, MSCCL and oneCCL
    '(?i)^(_Z\w*?\d)?(nccl|rccl|mscc?l|oneccl)'
    -- NVSHMEM and rocSHMEM
    || '|(nv|roc)shmem|\b(barrier|sync|fcollect|rdxn|reduce|broadcast)_on_stream_kernel'
    -- DeepEP, also under its first name, and MoRI
    || '|(deep_ep|dpsk(::|2)ep|\b(inter|intra)node::)\S*(dispatch|combine|notify|barrier|clean)|\bEp(Dispatch|Combine)'
    -- PyTorch's symmetric memory
    || '|symm(etric)?_mem\S*(barrier|signal)|\bbarrier_kernel|\bmultimem_'
    -- The custom all-reduce of vLLM, SGLang and AITER
    || '|cross_device_reduce|quick_?reduce'
    -- Transformer Engine
    || '|userbuffers_'
    -- Any library that names a kernel after its collective
    || '|all_?reduce|all_?gather|reduce_?scatter|all_?to_?all') THEN 'collective'
END;

-- NULL for a kernel that does not communicate. A name's arguments do not count.
CREATE MACRO _communication_kind(name, family) AS CASE WHEN NOT _is_fused(name) THEN _kind_by_library(
  regexp_replace(replace(name, '(anonymous namespace)::', ''), '^void |[<(].*', '', 'g') || ' ' || family)
END;

-- The host's slices that belong to a backward pass, beside which gradients can be reduced.
CREATE VIEW _backward_name AS
SELECT name FROM _site WHERE kind = 'span' AND regexp_matches(name, '(?i)^autograd::engine|backward\d*$');
