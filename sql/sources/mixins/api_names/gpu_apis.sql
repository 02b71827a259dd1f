-- What the GPU APIs' names tell where a trace does not say it.

CREATE MACRO _stage_kind(category, name) AS CASE
  WHEN category = 2 THEN 'compute'
  WHEN category = 1 THEN 'render'
  WHEN regexp_matches(lower(name), 'copy|cpy|blit|transfer') THEN 'copy'
  WHEN regexp_matches(lower(name), 'memset|fill|clear') THEN 'fill'
  WHEN regexp_matches(lower(name), 'compute|kernel|dispatch') THEN 'compute'
  WHEN regexp_matches(lower(name), 'render|vertex|fragment|binning|draw|surface') THEN 'render'
  ELSE 'other'
END;

CREATE MACRO _host_primitive(name) AS CASE
  WHEN name LIKE '%StreamSynchronize%' OR name IN ('vkQueueWaitIdle', 'clFinish') THEN 'stream_sync'
  WHEN name LIKE '%DeviceSynchronize%' OR name LIKE '%CtxSynchronize%'
    OR name IN ('vkDeviceWaitIdle', 'glFinish') THEN 'device_sync'
  WHEN name LIKE '%EventSynchronize%' OR name = 'clWaitForEvents' THEN 'event'
  WHEN name IN ('vkWaitForFences', 'glClientWaitSync') THEN 'fence'
  WHEN name = 'vkWaitSemaphores' THEN 'semaphore'
END;
