-- question: Which advice saves time?
SELECT * FROM _plan WHERE finding IS NOT NULL
