-- question: Which traces have collectives, sends or receives?
-- column trace: the trace
SELECT DISTINCT trace FROM _own_collective
