-- question: What does each advice of the plan assume, and what can a reader tick?
-- row: one advice, told by its evidence; or the one about the whole plan, with `choices`
SELECT evidence, assumes, choices FROM _plan;
