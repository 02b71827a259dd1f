-- GPUs, and their frequency and memory totals. A GPU's position in GpuInfo is its id.

CREATE VIEW described_gpu AS
SELECT *, coalesce(machine, 0) AS machine_id, id - min(id) OVER (PARTITION BY packet) AS gpu FROM gpu_info;

-- Other files add the GPUs that they use as `gpu_seen__*`.
CREATE VIEW gpu_seen AS
SELECT machine_id AS machine, gpu AS gpu_id, packet AS position FROM described_gpu;

-- local: info_id
CREATE TABLE gpu AS
WITH seen_gpu AS (
  SELECT coalesce(machine, 0) AS machine_id, gpu_id AS gpu, min(position) AS position FROM gpu_seen GROUP BY 1, 2
),
latest AS (
  SELECT * FROM described_gpu QUALIFY row_number() OVER (PARTITION BY machine_id, gpu ORDER BY id DESC) = 1
)
SELECT
  row_number() OVER (ORDER BY position, machine_id, gpu) - 1 AS ugpu,
  machine_id, gpu, name, vendor, model, architecture, lower(hex(uuid)) AS uuid, pci_bdf, latest.id AS info_id
FROM seen_gpu
LEFT JOIN latest USING (machine_id, gpu);

-- when: gpu_extra
CREATE VIEW arg__gpu AS
SELECT 'gpu' AS owner, ugpu AS owner_id, extra.id AS position, extra.name AS key, extra.value AS string_value
FROM gpu_extra AS extra
JOIN gpu ON gpu.info_id = extra.parent;

-- Frequencies in kHz, and memory in bytes for the whole GPU (pid 0) or one process.
CREATE VIEW gpu_level AS
SELECT packet AS position, ts, machine, gpu_id, NULL::BIGINT AS pid, frequency_khz::DOUBLE AS value FROM gpu_frequency
UNION ALL
SELECT packet, ts, machine, gpu_id, coalesce(pid, 0), coalesce(size, 0) FROM gpu_memory;

-- when: gpu_frequency, gpu_memory, ftrace_frequency, ftrace_memory
CREATE TABLE level AS
SELECT
  * REPLACE (coalesce(gpu_id, 0) AS gpu_id, coalesce(value, 0) AS value),
  _key(('level', machine, coalesce(gpu_level.gpu_id, 0), pid)) AS key
FROM gpu_level
WHERE _is_time(ts);

-- when: level
CREATE VIEW counter_value__level AS
SELECT ts, key AS track, value, position FROM level;

-- when: level
CREATE VIEW track_def__level AS
SELECT
  key, gpu_id, machine AS machine_id, process.upid, true AS is_counter, min(position) AS position,
  CASE WHEN level.pid IS NULL THEN 'gpufreq' ELSE 'GPU Memory' END AS name,
  CASE
    WHEN level.pid IS NULL THEN 'gpu_frequency'
    WHEN level.pid = 0 THEN 'gpu_memory'
    ELSE 'process_gpu_memory'
  END AS type,
  CASE WHEN level.pid IS NULL THEN 'kHz' ELSE 'bytes' END AS unit
FROM level
LEFT JOIN process_by_pid AS process ON process.pid = _on_machine(machine, nullif(level.pid, 0))
GROUP BY ALL;

-- when: level
CREATE VIEW gpu_seen__level AS
SELECT machine, gpu_id, position FROM level;

-- when: gpu_memory
CREATE VIEW seen__memory AS
SELECT packet AS position, machine, pid FROM gpu_memory;
