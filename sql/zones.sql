-- How the writer cuts zones, and what the inspection functions show.
CREATE TABLE cut AS
SELECT k, k * 1.50 AS n, nullif(k % 3, 0)::int2 AS m, 'v' || k AS s FROM generate_series(1, 25) k;

-- The zones of the first map, each as "first row+rows:min-max" of k.
CREATE VIEW cut_zones AS
SELECT string_agg(format('%s+%s:%s-%s', row_start, row_count, min, max), ' ' ORDER BY zone) AS zones
FROM zoned_zones('cut.zoned', 'map1', 'k');

-- Zones of a fixed length do not depend on chunks, which here are shorter, longer and not aligned.
CALL twin('cut', one_map(10, 'min', 'max'), chunk_rows => 5);
SELECT * FROM cut_zones, count_where('cut', 'k = 11');
CALL twin('cut', one_map(10, 'min', 'max'), chunk_rows => 20);
SELECT * FROM cut_zones, count_where('cut', 'k = 11');
CALL twin('cut', one_map(10, 'min', 'max'), chunk_rows => 7);
SELECT * FROM cut_zones, count_where('cut',
    'k = 11',
    'k > 20');

-- A file with one unnamed map of fixed length has a simpler footer, the "single-map shape".
SELECT line ~ 'single-map shape$' AS single FROM zoned_layout('cut.zoned') line LIMIT 1;
SELECT position, name, zone_len, zones, columns, aggregates FROM zoned_maps('cut.zoned');

-- Without zone_len, each chunk is a zone.  A chunk ends after chunk_rows rows.
CALL twin('cut', one_map(NULL, 'min', 'max'), chunk_rows => 11);
SELECT * FROM cut_zones, count_where('cut', 'k = 23');

-- It also ends where the value of chunk_by changes.
CALL twin('cut', one_map(NULL, 'min', 'max'), chunk_by => 'floor(sqrt(k))');
SELECT * FROM cut_zones, count_where('cut', 'k = 5');
CALL twin('cut', one_map(NULL, 'min', 'max'), chunk_rows => 6, chunk_by => 'floor(sqrt(k))');
SELECT * FROM cut_zones, count_where('cut', 'k = 15');

-- It also ends at 16 MB.  Each of these rows has 6 MB.
SELECT rows
FROM zoned_write(
    'wide.zoned',
    $$SELECT k, repeat(k::text, 6000000) FROM generate_series(1, 7) k$$,
    one_map(NULL, 'min', 'max'));
SELECT row_start, row_count, min, max FROM zoned_zones('wide.zoned', 'map1', 'k');

-- Each map has its own zones, columns and aggregates.
CALL twin('cut', '[
    {"name": "fine", "zone_len": 10, "aggregates": ["min", "max", "null_count", "sum"]},
    {"name": "by_chunk", "aggregates": ["max", "set"], "columns": ["m"]},
    {"zone_len": 13, "aggregates": [{"fn": "bloom", "fpp": 0.001}], "columns": ["s", "k"]}]',
    chunk_rows => 12);
SELECT regexp_replace(line, '\d+ bytes', 'N bytes') FROM zoned_layout('cut.zoned') line;
SELECT position, name, zone_len, zones, columns, aggregates, bytes > 0 AS sized
FROM zoned_maps('cut.zoned');
SELECT * FROM zoned_zones('cut.zoned', 'fine', 'n');
SELECT * FROM zoned_zones('cut.zoned', 'fine', 'm');
SELECT * FROM zoned_zones('cut.zoned', 'by_chunk', 'm');

-- zoned_zones() ignores case and spaces in a name, and refuses a name that the file lacks.
SELECT * FROM zoned_zones('cut.zoned', 'MAP3', ' S ');
SELECT zoned_zones('cut.zoned', 'coarse', 'k');
\echo :SQLSTATE
SELECT zoned_zones('cut.zoned', 'fine', 'kk');
\echo :SQLSTATE

-- zoned_write() returns the rows, the size of the file and the size of its maps.
SELECT *
FROM zoned_write(
    'cut2.zoned', 'TABLE cut', (SELECT jsonb_agg(spec) FROM zoned_maps('cut.zoned')), 12) \gset
SELECT :rows AS rows,
       :bytes = size AS bytes,
       :map_bytes = (SELECT sum(bytes) FROM zoned_maps('cut.zoned')) AS map_bytes
FROM pg_stat_file(current_setting('zoned_fdw.directory') || '/cut2.zoned');

-- No maps at all.
CALL twin('cut', '[]');
SELECT count(*) FROM zoned_maps('cut.zoned');
SELECT * FROM count_where('cut', 'k = 11');

-- A map's statistics are stored in runs of zones.  These 70,000 zones of one row need many runs.
CREATE TABLE tiny_zones AS SELECT k FROM generate_series(1, 70000) k;
CALL twin('tiny_zones', one_map(1, 'min', 'max', 'sum', 'bloom'));
SELECT * FROM count_where('tiny_zones',
    'true',
    'k = 1025',
    'k BETWEEN 1000 AND 3100');
