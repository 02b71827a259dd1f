SELECT id, ts::BIGINT AS ts, dur::BIGINT AS dur FROM moved WHERE is_phase = 0
