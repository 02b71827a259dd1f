-- question: What would a fix save?
-- row: the fix that was asked for; without one, each likely fix, largest saving first
-- needs: stages
-- column fix: what is changed
-- column target (name): where; NULL is wherever it can be
-- column scale: what lengths are multiplied by
-- column step_dur (ns): the median steady run, step or frame, until the work that it launched is done
-- column predicted_dur (ns): the same after the fix
-- column saving_dur (ns): their difference
-- column saving_min (ns): the least saving, over the steps and the assumptions
-- column saving_max (ns): the greatest
-- column assumes (text): what the prediction takes for granted
-- minor: scale, step_dur
-- limit: the trace cannot say whether a fix keeps the program correct
-- limit: a phase or a time range chooses the steps, and the fix applies only within it
-- limit: savings do not add up; join fixes with + to see what they save together
-- if $fix or $target or $scale
WITH fixes AS (SELECT * FROM _asked_fix),
edits AS (SELECT * FROM _asked_edit),
replayed AS (SELECT * FROM _asked_replay),
-- else
WITH fixes AS (SELECT * FROM _likely_fix),
edits AS (SELECT * FROM _likely_edit),
replayed AS (SELECT * FROM _ranged_replay),
-- end
steps AS (SELECT * FROM _chosen_step),
costs AS (SELECT * FROM _event_cost),
savings AS (SELECT * FROM _savings_of('fixes', 'replayed', 'steps', 'costs'))
SELECT * FROM _predictions_of('fixes', 'edits', 'savings', 'costs') ORDER BY saving_dur DESC, fix, target;
