-- question: What does `diagnose` find, and what is the outlook? One query reads both, so a stored trace is opened once.
-- row: one of `diagnose`, with its `place` there; or that of `_outlook`, with none
-- needs: stages
SELECT *, row_number() OVER () AS place FROM diagnose
UNION ALL BY NAME
SELECT * FROM _outlook
