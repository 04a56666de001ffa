-- Things work up to each limit, and past it the error is clear.
\pset format unaligned
\pset tuples_only on
CREATE TABLE limited AS SELECT generate_series(1, 100) AS k;

-- A file can have 64 maps, and a map 32 aggregates.
CREATE FUNCTION many_maps(count int) RETURNS jsonb LANGUAGE sql AS $$
    SELECT jsonb_agg(jsonb_build_object('zone_len', i, 'aggregates', '["min", "max"]'::jsonb))
    FROM generate_series(1, count) i
$$;

CALL twin('limited', many_maps(64));
SELECT count, pruned FROM count_where('limited', 'k = 5');
SELECT zoned_write('limited.zoned', 'TABLE limited', many_maps(65), overwrite => true);
\echo :SQLSTATE

-- "auto" counts as the five maps that it may become.
SELECT rows FROM zoned_write('limited.zoned', 'TABLE limited', many_maps(59) || '{"aggregates": "auto"}', overwrite => true);
SELECT rows FROM zoned_write('limited.zoned', 'TABLE limited', many_maps(60) || '{"aggregates": "auto"}', overwrite => true);
SELECT zoned_write('limited.zoned', 'TABLE limited',
                   one_map(1, VARIADIC array_fill('min'::text, '{33}')), overwrite => true);
\echo :SQLSTATE

-- A huge zone_len or chunk_rows is accepted.
CALL twin('limited', '[{"zone_len": 1e30, "aggregates": ["min"]}]', chunk_rows => 2147483647);

-- A file's name can have 180 bytes.
SELECT rows FROM zoned_write(repeat('n', 180), 'TABLE limited');
SELECT left(attempt($$SELECT zoned_write(repeat('n', 181), 'TABLE limited')$$), 20);

-- A chunk ends at 1,048,576 rows, whatever chunk_rows says.  Here each chunk is a zone.
SELECT rows FROM zoned_write('long_chunks.zoned', 'SELECT generate_series(1, 1100000) AS k',
                             one_map(NULL, 'max'), chunk_rows => 2000000);
SELECT string_agg(row_count::text, ' ') FROM zoned_zones('long_chunks.zoned', 'map1', 'k');

-- Conditions can be as wide and as deep as PostgreSQL allows.
CALL twin('limited', one_map(10, 'min', 'max'));

-- 3,000 ranges under OR, of which only those for 5, 3 and 1 match.
SELECT count, pruned
FROM count_where('limited', (SELECT string_agg(format('k BETWEEN %s AND %1$s', 5 - i * 2), ' OR ')
                             FROM generate_series(0, 2999) i));

-- AND and OR, nested 600 deep.
SELECT count, pruned
FROM count_where('limited', repeat('(k > 0 AND (k = 5 OR ', 300) || 'k = 6' || repeat('))', 300));

-- Too deep a condition is an error, not a crash.
SELECT left(attempt('SELECT * FROM zoned.limited WHERE k = 5' || repeat(' IS TRUE', 100000)), 32);

-- A footer that claims two gigabytes.
CALL shell($$printf '\377\377\377\177' |
    dd of=limited.zoned bs=1 seek=$(($(wc -c <limited.zoned) - 24)) conv=notrunc status=none$$);
SELECT attempt($$SELECT zoned_verify('limited.zoned')$$);

-- The writer's memory is bounded, even with Bloom filters for 150 columns.  The column "used"
-- samples memory while the rows are written.
SELECT string_agg(format('k * %1$s AS c%1$s', i), ', ') AS columns
FROM generate_series(1, 150) i \gset
CREATE VIEW heap.broad AS
SELECT :columns, CASE WHEN k % 9000 = 0 THEN memory_used() END AS used
FROM generate_series(1, 70000) k;
SELECT rows FROM zoned_write('broad.zoned', 'TABLE broad', one_map(65536, 'bloom'));
CALL declare_twin('broad', 'broad.zoned');
SELECT max(used) < 150e6 AS bounded FROM zoned.broad;

-- The filters still work: the key is found, and the second zone's 4,464 rows are pruned.
SELECT on_zoned('SELECT c1 FROM broad WHERE c150 = 150');
SELECT counter('Rows Pruned', 'SELECT * FROM broad WHERE c150 = 150');

-- 60 maps of 4 aggregates on all these columns are more statistics than a file can have.
SELECT zoned_write('broad2.zoned', 'TABLE broad',
                   (SELECT jsonb_agg('{"aggregates": ["min", "max", "sum", "set"]}'::jsonb)
                    FROM generate_series(1, 60)));
\echo :SQLSTATE

-- Memory is also bounded when one INSERT feeds 80 partitions, and no row is lost.
CALL shell('mkdir spread && cd spread && mkdir $(seq 0 79)');
CREATE TABLE spread (part int, id uuid, note text, used numeric, uneven text COLLATE "C")
    PARTITION BY LIST (part);
DO $$
BEGIN
    FOR i IN 0..79 LOOP
        EXECUTE format($q$CREATE FOREIGN TABLE spread%s PARTITION OF spread FOR VALUES IN (%1$s)
                          SERVER zoned OPTIONS (file 'spread/%1$s', writable 'true')$q$, i);
    END LOOP;
END $$;
ALTER FOREIGN TABLE spread0
    OPTIONS (maps '[{"zone_len": 250, "aggregates": ["min", "max"], "columns": ["uneven"]}]');
INSERT INTO spread
SELECT k % 80,
       md5(k::text)::uuid,
       repeat(k::text, 60),
       CASE WHEN k % 50000 = 0 THEN memory_used() END,
       CASE WHEN k % 80 = 0
            THEN lpad(((k - 1) / 20000)::text, 2, '0') || repeat('x', k / 80 % 2 * 120) END
FROM generate_series(1, 800000) k;
SELECT count(*), max(used) < 250e6 AS bounded, count(*) FILTER (WHERE id = md5('7')::uuid)
FROM spread;
SELECT count(*), count(zoned_verify(file))
FROM pg_inherits, zoned_files(inhrelid)
WHERE inhparent = 'spread'::regclass;

-- To save that memory, the writer flushed its statistics early.  In "uneven" the minima are short
-- and the maxima long, but both must be flushed at the same zones, or a scan could use only one of
-- them.  All but the last zone of 250 rows are pruned.
SELECT counter('Rows Pruned', $$SELECT * FROM spread0 WHERE uneven >= '39'$$);
