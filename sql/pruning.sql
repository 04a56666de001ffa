-- How the maps of a file work together, and what EXPLAIN says about them.  The file has 10,000
-- rows.  The map "fine" has bounds for 100 zones of 100 rows, and "ids" has Bloom filters for 9
-- zones of 1,234.
CREATE TABLE logs AS
SELECT timestamp '2026-01-01' + k * interval '1 minute' AS ts,
       md5(k::text)::uuid AS trace,
       k * 2 AS even,
       k % 7 AS other
FROM generate_series(0, 9999) k;
CALL twin('logs', '[
    {"name": "fine", "zone_len": 100, "aggregates": ["min", "max"], "columns": ["ts", "even"]},
    {"name": "ids", "zone_len": 1234, "aggregates": [{"fn": "bloom", "fpp": 0.0001}],
     "columns": ["trace"]}]', chunk_rows => 777);

-- The trace id that the tests look for is in row 1,300, which is in the second zone of "ids".
SELECT quote_literal(md5('1300')::uuid) AS trace \gset
SELECT even / 2 AS row FROM logs WHERE trace = :trace;

-- A map is loaded only if it can test a condition.
SELECT * FROM maps_of($$SELECT * FROM logs WHERE ts = '2026-01-02'$$);
SELECT * FROM maps_of(format('SELECT * FROM logs WHERE trace = %L', :trace));

-- Under AND, a row is pruned if either map rules it out.  "fine" leaves the first 2,900 rows.
-- They lie in three zones of "ids", which prunes two and gets no credit for the other six.
SELECT format($$ts < '2026-01-03' AND trace = %L$$, :trace) AS both \gset
SELECT * FROM count_where('logs', :'both');
SELECT * FROM maps_of('SELECT * FROM logs WHERE ' || :'both');

-- Under OR, neither map can prune alone.  Together they leave one zone of "ids" and two of "fine".
SELECT format($$ts > '2026-01-07 20:00' OR trace = %L$$, :trace) AS either \gset
SELECT * FROM count_where('logs', :'either');
SELECT * FROM maps_of('SELECT * FROM logs WHERE ' || :'either');

-- If the first map leaves no rows, the second is not read.  199 lies between two zones of "even".
\set nothing 'SELECT * FROM logs WHERE even = 199'
\set nothing_and_id :nothing ' AND trace = ' :trace
SELECT * FROM maps_of(:'nothing_and_id');
SELECT counter('Bytes Read', :'nothing_and_id') = counter('Bytes Read', :'nothing') AS same_bytes,
       counter('Maps Loaded', :'nothing_and_id') AS loaded;

-- The footer's bounds rule out a whole file before any map.
SELECT s -> 'Files Read' AS read,
       s -> 'Files Pruned' AS pruned,
       s -> 'Rows Pruned' AS rows,
       s -> 'Bytes Read' AS bytes
FROM scans('SELECT * FROM logs WHERE even < 0') s;

-- A rescan reads no map again: 50 scans read as many bytes of each map as one scan does.
CREATE FUNCTION map_bytes(trace uuid, scans int) RETURNS text LANGUAGE sql AS $$
    SELECT jsonb_path_query_array(s, '$."Zone Maps"[*]."Bytes Read"')
    FROM scans(format('SELECT (SELECT max(other) FROM logs WHERE even >= x * 0 AND trace = %L)
                       FROM generate_series(1, %s) x', trace, scans)) s
$$;
SELECT map_bytes(:trace, 1) = map_bytes(:trace, 50) AS cached;

-- Only the columns that a query needs are read.
SELECT counter('Bytes Read', 'SELECT other FROM logs') * 20 <
       counter('Bytes Read', 'SELECT * FROM logs') AS by_column;

-- A column that no condition uses is read only for the rows that pass.
SELECT counter('Bytes Read', 'SELECT trace FROM logs WHERE even % 5000 = 0 AND other = 0') <
       counter('Bytes Read', 'SELECT trace FROM logs') AS by_row;

-- EXPLAIN says which conditions and maps will be used.  With ANALYZE it says what each map did.
SELECT explain_text('SELECT * FROM logs WHERE other = 3 AND ' || :'both', 'ANALYZE OFF');
SELECT explain_text('SELECT * FROM logs WHERE other = 5 AND ' || :'both');

-- It says why a map was not loaded.
SELECT explain_text(:'nothing_and_id');

-- VERBOSE draws which parts of the file are left after each map.
SELECT line
FROM explain_text('SELECT * FROM logs WHERE ' || :'either', 'ANALYZE, VERBOSE') line
WHERE line ~ 'Map |Live';

-- The same keys in JSON.  Counts of bytes that depend on the encoding are masked.
SELECT jsonb_pretty(jsonb_object_agg(key,
           CASE WHEN key ~ 'Bytes' THEN to_jsonb(jsonb_typeof(value))
                WHEN key = 'Zone Maps' THEN value #- '{0,Bytes Read}'
                ELSE value END))
FROM scans($$SELECT * FROM logs WHERE ts < '2026-01-02'$$) s, jsonb_each(s)
WHERE key ~ 'Map|Zone|Prun|Files|Bytes';

-- With pruning off, no map is loaded.
SET zoned_fdw.enable_pruning = off;
SELECT explain_text('SELECT * FROM logs WHERE ' || :'both');
RESET zoned_fdw.enable_pruning;

-- The planner reads no Bloom filter.  With the filter damaged, EXPLAIN works and the query fails.
SELECT rows
FROM zoned_write(
    'filters.zoned',
    'SELECT k * 2 AS k FROM generate_series(1, 3000) k',
    '[{"zone_len": 3000, "aggregates": [{"fn": "bloom", "fpp": 0.00001}]}]');
SELECT format('dd if=/dev/zero of=filters.zoned bs=1 seek=100 count=%s conv=notrunc status=none',
              bytes - 200) AS command
FROM zoned_maps('filters.zoned') \gset
CALL shell(:'command');
CREATE FOREIGN TABLE filters (k int) SERVER zoned OPTIONS (file 'filters.zoned');
SELECT left(attempt($$EXPLAIN SELECT * FROM filters WHERE k = 7$$), 50);
SELECT left(attempt($$SELECT * FROM filters WHERE k = 7$$), 50);

-- Bounds prune the equalities of an enum, and an IN list that is cast to float8.
CREATE TYPE stage AS ENUM ('new', 'paid', 'sent', 'done');
CREATE TABLE stages AS SELECT n, (enum_range(NULL::stage))[n / 1000 + 1] AS stage FROM generate_series(0, 3999) n;
CALL twin('stages', one_map(100, 'min', 'max'));
ALTER TYPE stage ADD VALUE 'lost' BEFORE 'new';
SELECT * FROM count_where('stages',
    $$stage = 'paid'$$, $$stage IN ('new', 'done')$$, $$stage = 'lost'$$, $$stage < 'sent'$$,
    'n::float8 IN (5, 3000.0, 7.5)', 'n::float8 NOT IN (5, 3000)', $$n::float8 = ANY ('{NaN,Infinity,150}')$$);
