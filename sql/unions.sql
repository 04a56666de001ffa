-- Aggregates and ORDER BY ... LIMIT reach a stored table through UNION ALL and inheritance.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
CALL stored_twin('history', 'id int, kind text, amount numeric', $$maps => '{"zone_len": 1000, "aggregates": ["min", "max", "sum"]}'$$);
CREATE TABLE heap.live (amount numeric, id int, kind text) PARTITION BY RANGE (id);
CREATE TABLE heap.live_1 PARTITION OF heap.live FOR VALUES FROM (50000) TO (50100);
CREATE TABLE heap.live_2 PARTITION OF heap.live FOR VALUES FROM (50100) TO (50200);
CREATE INDEX ON heap.live (id);
INSERT INTO heap.live SELECT n, n, 'k' || n % 4 FROM generate_series(50000, 50199) n;
ANALYZE heap.live;
SELECT outcome FROM on_both('history',
    $$INSERT INTO history SELECT n, 'k' || n % 3, n / 4.0 FROM generate_series(0, 49999) n$$,
    $$CREATE VIEW everything AS SELECT id, kind, amount, 'live' AS source FROM heap.live
                      UNION ALL SELECT id, kind, amount, 'history' FROM history$$,
    'CREATE TABLE family (id int, kind text)',
    $$INSERT INTO family VALUES (-1, 'k1')$$);

CREATE TABLE asked AS SELECT * FROM unnest(ARRAY[
    'SELECT count(*), sum(amount), max(id) FROM everything',
    'SELECT kind, count(*) FROM everything WHERE id > 40000 GROUP BY 1',
    'SELECT id % 2, avg(amount) FROM everything GROUP BY 1 HAVING count(*) > 1',
    'SELECT source, min(id) FROM everything GROUP BY 1',
    $$SELECT count(*) FROM everything WHERE source = 'history'$$,
    'SELECT id, source FROM everything ORDER BY id LIMIT 2',
    'SELECT id FROM everything WHERE id < 50001 ORDER BY id DESC LIMIT 2',
    'SELECT id FROM heap.live UNION ALL SELECT id FROM history ORDER BY 1 LIMIT 2']) query;
SELECT a.*, plan FROM asked, ask(query) a, plans(asked.query);

SELECT a.*, plan ~ 'Aggregating' FROM ask('SELECT DISTINCT kind FROM everything') a, plans(a.query);

-- The zoned arm is answered from its statistics, or reads one zone.
SELECT counter('Zones Answered', 'SELECT count(*), sum(id) FROM everything'),
       counter('Zones Skipped', 'SELECT * FROM everything ORDER BY id LIMIT 2');

SELECT outcome FROM on_both('history', 'ALTER TABLE history INHERIT family');
SELECT a.*, plan
FROM unnest(ARRAY['SELECT count(*), sum(id) FROM family',
                  'SELECT upper(kind), count(*) FROM family GROUP BY 1',
                  'SELECT id FROM family ORDER BY id LIMIT 2']) q, ask(q) a, plans(q);

-- Under an arm's own collation "a" and "A" are equal, but not under the union's.  The block is
-- skipped on a build without ICU.
SET client_min_messages = warning;
DO $$
DECLARE
    q text := 'SELECT kind, count(*)
               FROM (SELECT kind FROM letters UNION ALL SELECT kind COLLATE "C" FROM history) u
               GROUP BY 1';
BEGIN
    CREATE COLLATION heap.caseless
        (provider = icu, locale = 'und@colStrength=secondary', deterministic = false);
    CREATE TABLE heap.letters AS SELECT unnest('{a,A}'::text[]) COLLATE heap.caseless AS kind;
    ASSERT (SELECT answer LIKE '%A,1%' AND plan ~ 'Aggregating' FROM ask(q), plans(q));
EXCEPTION WHEN feature_not_supported THEN
END $$;
