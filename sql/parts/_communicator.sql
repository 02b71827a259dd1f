-- question: Which traces have collectives, sends or receives?
-- column trace: the trace
SELECT trace FROM _job SEMI JOIN _own_collective USING (trace)
