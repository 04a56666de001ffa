-- Maps run in order, combine, and show their work.
CREATE TABLE logs AS
SELECT timestamp '2026-01-01' + k * interval '1 minute' AS ts, md5(k::text)::uuid AS trace, k * 2 AS even, k % 7 AS other
FROM generate_series(0, 9999) k;
CALL twin('logs', '[
    {"name": "fine", "zone_len": 100, "aggregates": ["min", "max"], "columns": ["ts", "even"]},
    {"name": "ids", "zone_len": 1234, "aggregates": [{"fn": "bloom", "fpp": 0.0001}], "columns": ["trace"]}]', 777);
SELECT quote_literal(md5('1300')::uuid) AS trace \gset
SELECT even / 2 AS row FROM logs WHERE trace = :trace;

-- Each map alone.
SELECT * FROM maps_of($$SELECT * FROM logs WHERE ts = '2026-01-02'$$);
SELECT * FROM maps_of(format('SELECT * FROM logs WHERE trace = %L', :trace));

-- Under AND their results intersect; a zone is counted only if it was still live.
\set both 'ts < ''2026-01-03'' AND trace = ' :trace
SELECT * FROM count_where('logs', :'both');
SELECT * FROM maps_of('SELECT * FROM logs WHERE ' || :'both');

-- Under OR neither can prune alone, and together they do.
\set either 'ts > ''2026-01-07 20:00'' OR trace = ' :trace
SELECT * FROM count_where('logs', :'either');
SELECT * FROM maps_of('SELECT * FROM logs WHERE ' || :'either');

-- When the first map leaves nothing, the second is not read: not a byte more than without it.
\set nothing 'SELECT * FROM logs WHERE even = 199'
\set nothing_and_id :nothing ' AND trace = ' :trace
SELECT * FROM maps_of(:'nothing_and_id');
SELECT counter('Bytes Read', :'nothing_and_id') = counter('Bytes Read', :'nothing') AS same_bytes,
       counter('Maps Loaded', :'nothing_and_id') AS loaded;

-- The footer's bounds rule out a whole file before any map.
SELECT s -> 'Files Read' AS read, s -> 'Files Pruned' AS pruned, s -> 'Rows Pruned' AS rows, s -> 'Bytes Read' AS bytes
FROM scans('SELECT * FROM logs WHERE even < 0') s;

-- A rescan reads no map again, and redoes only the leaf whose argument changed.
CREATE FUNCTION map_bytes(query text) RETURNS text LANGUAGE sql
AS $$ SELECT jsonb_path_query_array(s, '$."Zone Maps"[*]."Bytes Read"') FROM scans(query) s $$;
\set rescans 'SELECT (SELECT max(other) FROM logs WHERE even >= x * 0 AND trace = ' :trace ') FROM generate_series(1, %s) x'
SELECT map_bytes(format(:'rescans', 1)) = map_bytes(format(:'rescans', 50)) AS cached;

-- Only the needed columns are read, and the others only for rows that pass.
SELECT counter('Bytes Read', 'SELECT other FROM logs') * 20 < counter('Bytes Read', 'SELECT * FROM logs') AS by_column,
       counter('Bytes Read', 'SELECT trace FROM logs WHERE even % 5000 = 0 AND other = 0') <
       counter('Bytes Read', 'SELECT trace FROM logs') AS by_row;

SELECT explain_text('SELECT * FROM logs WHERE other = 3 AND ' || :'both', 'ANALYZE OFF');
SELECT explain_text('SELECT * FROM logs WHERE other = 5 AND ' || :'both');
SELECT explain_text(:'nothing_and_id');
SELECT line FROM explain_text('SELECT * FROM logs WHERE ' || :'either', 'ANALYZE, VERBOSE') line WHERE line ~ 'Map |Live';
SELECT jsonb_pretty(jsonb_object_agg(key, CASE WHEN key ~ 'Bytes' THEN to_jsonb(jsonb_typeof(value))
                                               WHEN key = 'Zone Maps' THEN value #- '{0,Bytes Read}' ELSE value END))
FROM scans($$SELECT * FROM logs WHERE ts < '2026-01-02'$$) s, jsonb_each(s) WHERE key ~ 'Map|Zone|Prun|Files|Bytes';

SET zoned_fdw.enable_pruning = off;
SELECT explain_text('SELECT * FROM logs WHERE ' || :'both');
RESET zoned_fdw.enable_pruning;

-- The planner reads no Bloom filter: with all of them damaged, only running the query fails.
SELECT rows FROM zoned_write('filters.zoned', 'SELECT k * 2 AS k FROM generate_series(1, 3000) k',
                             '[{"zone_len": 3000, "aggregates": [{"fn": "bloom", "fpp": 0.00001}]}]');
SELECT format('dd if=/dev/zero of=filters.zoned bs=1 seek=100 count=%s conv=notrunc status=none', bytes - 200) AS command
FROM zoned_maps('filters.zoned') \gset
CALL shell(:'command');
CREATE FOREIGN TABLE filters (k int) SERVER zoned OPTIONS (file 'filters.zoned');
SELECT left(attempt('EXPLAIN SELECT * FROM filters WHERE k = 7', 'SELECT * FROM filters WHERE k = 7'), 50);
