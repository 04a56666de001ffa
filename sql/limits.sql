-- Up to each limit things work, and past it the refusal is clear.
\pset format unaligned
\pset tuples_only on
CREATE TABLE limited AS SELECT generate_series(1, 100) AS k;
CREATE FUNCTION many_maps(count int) RETURNS jsonb LANGUAGE sql
RETURN (SELECT jsonb_agg(jsonb_build_object('zone_len', i, 'aggregates', '["min", "max"]'::jsonb)) FROM generate_series(1, count) i);

CALL twin('limited', many_maps(64));
SELECT count, pruned FROM count_where('limited', 'k = 5');
SELECT attempt($$CALL twin('limited', many_maps(65))$$,
               $$CALL twin('limited', one_map(1, VARIADIC array_fill('min'::text, '{33}')))$$,
               $$CALL twin('limited', '[{"zone_len": 1e30, "aggregates": ["min"]}]', chunk_rows => 2147483647)$$,
               $$SELECT zoned_write(repeat('n', 180), 'TABLE limited')$$);
SELECT left(attempt($$SELECT zoned_write(repeat('n', 181), 'TABLE limited')$$), 20);

-- The longest chunk.
SELECT rows FROM zoned_write('long_chunks.zoned', 'SELECT generate_series(1, 1100000) AS k', one_map(NULL, 'max'), 2000000);
SELECT string_agg(row_count::text, ' ') FROM zoned_zones('long_chunks.zoned', 'map1', 'k');

-- Wide and deep predicates, until PostgreSQL itself refuses.
CALL twin('limited', one_map(10, 'min', 'max'));
SELECT count, pruned FROM count_where('limited', (SELECT string_agg(format('k BETWEEN %s AND %s', 5 - i * 2, 5 - i * 2), ' OR ') FROM generate_series(0, 2999) i),
                                      repeat('(k > 0 AND (k = 5 OR ', 300) || 'k = 6' || repeat('))', 300));
SELECT left(attempt('SELECT * FROM zoned.limited WHERE k = 5' || repeat(' IS TRUE', 100000)), 32);

-- A footer that claims two gigabytes.
CALL shell($$printf '\377\377\377\177' | dd of=limited.zoned bs=1 seek=$(($(wc -c <limited.zoned) - 24)) conv=notrunc status=none$$);
SELECT attempt($$SELECT zoned_verify('limited.zoned')$$);

-- The writer's memory is bounded however many filters or partitions it feeds, and no key is lost for that.
SELECT format('CREATE VIEW heap.broad AS SELECT %s, CASE WHEN k %% 9000 = 0 THEN memory_used() END AS used FROM generate_series(1, 70000) k',
              string_agg(format('k * %1$s AS c%1$s', i), ', ')) AS command FROM generate_series(1, 150) i \gset
:command;
SELECT rows FROM zoned_write('broad.zoned', 'TABLE broad', one_map(65536, 'bloom'));
CALL declare_twin('broad', 'broad.zoned');
SELECT max(used) < 150e6, counter('Rows Pruned', 'SELECT * FROM broad WHERE c150 = 150'), on_zoned('SELECT c1 FROM broad WHERE c150 = 150') FROM zoned.broad;
SELECT attempt($$SELECT zoned_write('broad2.zoned', 'TABLE broad', (SELECT jsonb_agg('{"aggregates": ["min", "max", "sum", "set"]}'::jsonb) FROM generate_series(1, 60)))$$);

CALL shell('mkdir spread && cd spread && mkdir $(seq 0 79)');
CREATE TABLE spread (part int, id uuid, note text, used numeric, uneven text COLLATE "C") PARTITION BY LIST (part);
SELECT string_agg(format($$CREATE FOREIGN TABLE spread%s PARTITION OF spread FOR VALUES IN (%1$s) SERVER zoned OPTIONS (file 'spread/%1$s', writable 'true')$$, i), ';') AS command
FROM generate_series(0, 79) i \gset
:command;
ALTER FOREIGN TABLE spread0 OPTIONS (maps '[{"zone_len": 250, "aggregates": ["min", "max"], "columns": ["uneven"]}]');
INSERT INTO spread
SELECT k % 80, md5(k::text)::uuid, repeat(k::text, 60), CASE WHEN k % 50000 = 0 THEN memory_used() END,
       CASE WHEN k % 80 = 0 THEN lpad(((k - 1) / 20000)::text, 2, '0') || repeat('x', k / 80 % 2 * 120) END
FROM generate_series(1, 800000) k;
SELECT count(*), max(used) < 250e6, count(*) FILTER (WHERE id = md5('7')::uuid) FROM spread;
SELECT count(*), count(zoned_verify(file)) FROM pg_inherits, zoned_files(inhrelid) WHERE inhparent = 'spread'::regclass;

-- Saving that memory writes runs early.  Those of short minima and of long maxima must still end at the
-- same zones, or a scan could use only one of the two.  All but the last zone should be pruned.
SELECT counter('Rows Pruned', $$SELECT * FROM spread0 WHERE uneven >= '39'$$);
