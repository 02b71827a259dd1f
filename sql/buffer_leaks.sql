-- question: Which buffers were never freed, and do they pile up?
-- row: the buffers with one label or operator, usage and fate; those that pile up first, then by bytes
-- needs: buffers
-- column made_by (name): their label or allocating operator
-- column usage: WebGPU's usage flags, or else the kind of allocation
-- column role: as in `memory`
-- column fate: alive at the end, garbage collected, or gone with their page or worker
-- column buffers (count): how many
-- column bytes (bytes): their total
-- column runs (count): the number of runs, steps or frames that added to them
-- column piles_up: most runs added to them, and at least three
-- column last_ts (ns): when the last was allocated
-- limit: what a program still needs when the trace ends is listed too; `piles_up` marks the likely leaks
SELECT made_by, usage, role, fate, buffers, bytes, runs, piles_up, last_ts
FROM _buffer_leak
ORDER BY piles_up DESC, bytes DESC, made_by, usage, role, fate;
