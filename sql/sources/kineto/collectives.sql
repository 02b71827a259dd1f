-- What PyTorch writes on the kernel of a collective.

-- when: record.collective_name
CREATE VIEW collective AS
SELECT
  id, collective_name AS name, process_group, group_size, nullif(group_ranks, '[]') AS group_ranks,
  CASE WHEN collective_seq >= 0 THEN collective_seq END AS seq, comms_id, peer_rank,
  try(greatest(elements_in, elements_out) * CASE
    WHEN element_type IN ('Byte', 'Char', 'Bool') OR prefix(element_type, 'Float8') THEN 1
    WHEN element_type IN ('Short', 'Half', 'BFloat16') THEN 2
    WHEN element_type IN ('Int', 'Float') THEN 4
    WHEN element_type IN ('Long', 'Double', 'ComplexFloat') THEN 8
    WHEN element_type = 'ComplexDouble' THEN 16
  END) AS bytes
FROM (SELECT * REPLACE (elements_in::BIGINT AS elements_in) FROM record)
WHERE collective_name IS NOT NULL AND id IN (SELECT id FROM work WHERE kind = 'compute');
