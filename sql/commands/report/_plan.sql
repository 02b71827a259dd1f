-- question: What is the plan, and what do its steps save in each combination that a reader can tick?
-- row: as in parts/_plan.sql, which this replaces, but with `assumes` and `choices`
-- param most_drawn = 1500: about how many stages of a step a predicted timeline draws one by one
-- native: plan
SELECT *, 'remove' AS profiler, $most_drawn::BIGINT AS most_drawn FROM _setting
