-- What "make demo" shows.  The variable "file" is where to write.
CREATE EXTENSION zoned_fdw;

\echo '\n-- An ordinary table, with a primary key.'
CREATE TABLE events (
  id bigint PRIMARY KEY, ts timestamptz, tenant_id int, user_id bigint, trace_id uuid, service text,
  level text, status smallint, duration_ms float8, amount numeric(12,2), url text, message text
);
INSERT INTO events SELECT * FROM make_events(1000000);
SELECT pg_size_pretty(pg_total_relation_size('events')) AS heap_size;

\echo '\n-- One call archives it in place.  Its rows stay in the database, and its key still holds.'
SELECT rows, pg_size_pretty(bytes) AS size, pg_size_pretty(map_bytes) AS maps
FROM zoned_archive('events', maps => '[
  {"name": "fine", "zone_len": 8192, "aggregates": ["min", "max", "null_count", "sum"]},
  {"name": "ids", "zone_len": 65536, "aggregates": [{"fn": "bloom", "fpp": 0.001}],
   "columns": ["trace_id", "user_id"]}
]');

\echo '\n-- A time range: the small min/max zones find it.'
SELECT ts, service, level, message FROM events
WHERE ts BETWEEN '2026-01-02 12:00:00' AND '2026-01-02 12:00:01';

EXPLAIN (ANALYZE, COSTS OFF) SELECT ts, service, level, message FROM events
WHERE ts BETWEEN '2026-01-02 12:00:00' AND '2026-01-02 12:00:01';

\echo '\n-- One id: min/max cannot help, and the large Bloom zones do.'
\set ECHO none
SELECT trace(123456) AS id \gset
\set ECHO queries
SELECT ts, service, level, message FROM events WHERE trace_id = :'id';

EXPLAIN (ANALYZE, COSTS OFF) SELECT ts, service, level, message FROM events
WHERE trace_id = :'id';

\echo '\n-- To share the rows, write them to a file outside the database, and declare a table over it.'
SELECT rows, pg_size_pretty(bytes) AS size FROM zoned_write(:'file', 'TABLE events');

CREATE FOREIGN TABLE shared (ts timestamptz, trace_id uuid, message text) SERVER zoned OPTIONS (file :'file');
SELECT ts, message FROM shared WHERE trace_id = :'id';
