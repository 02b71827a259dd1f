-- question: Which buffers are freed only to be allocated again?
-- row: the buffers of one size and usage, most bytes allocated again first
-- needs: buffers
-- column size (bytes): the size of each
-- column usage: WebGPU's usage flags, or else the kind of allocation
-- column made (count): how many were allocated
-- column most_alive (count): the most alive at once, which is all that a pool would need
-- column remade_bytes (bytes): what was allocated beyond those
-- column median_life (ns): from allocation to freeing
-- column made_by (name): their commonest label or allocating operator
-- limit: PyTorch's blocks come from its own pool, so their churn costs little
SELECT size, usage, made, most_alive, remade_bytes, median_life, made_by
FROM _buffer_churn
ORDER BY remade_bytes DESC, size DESC, usage;
