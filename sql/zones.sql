-- How the writer cuts zones, and what the inspection functions show.
CREATE TABLE cut AS SELECT k, k * 1.50 AS n, nullif(k % 3, 0)::int2 AS m, 'v' || k AS s FROM generate_series(1, 25) k;
CREATE VIEW cut_zones AS
SELECT string_agg(format('%s+%s:%s-%s', row_start, row_count, min, max), ' ' ORDER BY zone) AS zones
FROM zoned_zones('cut.zoned', 'map1', 'k');

-- Fixed zones owe nothing to chunks: smaller, larger, and not aligned.
CALL twin('cut', one_map(10, 'min', 'max'), chunk_rows => 5);
SELECT * FROM cut_zones, count_where('cut', 'k = 11');
CALL twin('cut', one_map(10, 'min', 'max'), chunk_rows => 20);
SELECT * FROM cut_zones, count_where('cut', 'k = 11');
CALL twin('cut', one_map(10, 'min', 'max'), chunk_rows => 7);
SELECT * FROM cut_zones, count_where('cut', 'k = 11', 'k > 20');

-- One unnamed fixed map is stored in the single-map shape, and reads as any other.
SELECT line ~ 'single-map shape$' AS single FROM zoned_layout('cut.zoned') line LIMIT 1;
SELECT position, name, zone_len, zones, columns, aggregates FROM zoned_maps('cut.zoned');

-- Without zone_len, zones are chunks: by chunk_rows, with a last partial one,
CALL twin('cut', one_map(NULL, 'min', 'max'), chunk_rows => 11);
SELECT * FROM cut_zones, count_where('cut', 'k = 23');
-- by chunk_by, alone and together with chunk_rows,
CALL twin('cut', one_map(NULL, 'min', 'max'), chunk_by => 'floor(sqrt(k))');
SELECT * FROM cut_zones, count_where('cut', 'k = 5');
CALL twin('cut', one_map(NULL, 'min', 'max'), chunk_rows => 6, chunk_by => 'floor(sqrt(k))');
SELECT * FROM cut_zones, count_where('cut', 'k = 15');
-- and by the byte budget.
SELECT rows FROM zoned_write('wide.zoned', $$SELECT k, repeat(k::text, 6000000) FROM generate_series(1, 7) k$$,
                             one_map(NULL, 'min', 'max'));
SELECT row_start, row_count, min, max FROM zoned_zones('wide.zoned', 'map1', 'k');

-- Each map has its own partitioning, columns and aggregates.
CALL twin('cut', '[
    {"name": "fine", "zone_len": 10, "aggregates": ["min", "max", "null_count", "sum"]},
    {"name": "by_chunk", "aggregates": ["max", "set"], "columns": ["m"]},
    {"zone_len": 13, "aggregates": [{"fn": "bloom", "fpp": 0.001}], "columns": ["s", "k"]}]', chunk_rows => 12);
SELECT regexp_replace(line, '\d+ bytes', 'N bytes') FROM zoned_layout('cut.zoned') line;
SELECT position, name, zone_len, zones, columns, aggregates, bytes > 0 AS sized FROM zoned_maps('cut.zoned');
SELECT * FROM zoned_zones('cut.zoned', 'fine', 'n');
SELECT * FROM zoned_zones('cut.zoned', 'fine', 'm');
SELECT * FROM zoned_zones('cut.zoned', 'by_chunk', 'm');
SELECT * FROM zoned_zones('cut.zoned', 'MAP3', ' S ');
SELECT attempt($$SELECT zoned_zones('cut.zoned', 'coarse', 'k')$$, $$SELECT zoned_zones('cut.zoned', 'fine', 'kk')$$);

-- The result describes the file.
SELECT * FROM zoned_write('cut2.zoned', 'TABLE cut', (SELECT jsonb_agg(spec) FROM zoned_maps('cut.zoned')), 12) \gset
SELECT :rows AS rows, :bytes = (pg_stat_file(current_setting('zoned_fdw.directory') || '/cut2.zoned')).size AS bytes,
       :map_bytes = (SELECT sum(bytes) FROM zoned_maps('cut.zoned')) AS map_bytes;

-- No maps at all.
CALL twin('cut', '[]');
SELECT count(*) FROM zoned_maps('cut.zoned');
SELECT * FROM count_where('cut', 'k = 11');

-- More zones than one run holds, of one row each.
CREATE TABLE tiny_zones AS SELECT k FROM generate_series(1, 70000) k;
CALL twin('tiny_zones', one_map(1, 'min', 'max', 'sum', 'bloom'));
SELECT * FROM count_where('tiny_zones', 'true', 'k = 1025', 'k BETWEEN 1000 AND 3100');
