-- question: Which links and waits are less than certain?
SELECT 'links' AS subject, 'note' AS status, count(*) AS count, 'links are guessed from names and order' AS detail
FROM _unsorted_link
WHERE evidence = 'guessed'
HAVING count(*) > 0
UNION ALL
SELECT 'waits', 'note', count(*), 'waits do not name their signal, so their time counts as residual or as host work'
FROM sync_edge
WHERE signal_id IS NULL
HAVING count(*) > 0
