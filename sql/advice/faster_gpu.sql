-- scale: 0.5
-- assumes: the stages take {scale} times as long
SELECT 'resize' AS edit, site_id, $scale AS scale FROM _site WHERE kind = 'stage'
