SELECT * FROM correlation_edge WHERE stage_id IN (SELECT id FROM whole_stage);
