-- Migrations of tables that are USING zoned.  Each statement runs on a heap twin too, and must end as it does there.
-- The columns shown are the statement, its outcome, the files that it wrote, and the rows.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
SET client_min_messages = error;
SET DateStyle = ISO;
SET TimeZone = 'UTC';

-- A statement for on_both(), which archives the zoned twin's hot rows.
CREATE FUNCTION pg_temp.archive(name text) RETURNS text LANGUAGE sql
RETURN format($$SELECT zoned_archive(%L) WHERE current_schema = 'zoned'$$, name);

-- A parent with a stored partition of two files, whose columns are in another order, and a heap one.
CREATE TABLE heap.orders (id int, qty int, email text) PARTITION BY RANGE (id);
CREATE TABLE heap.orders_old (email text, qty int, id int);
CREATE TABLE zoned.orders (id int, qty int, email text) PARTITION BY RANGE (id);
CREATE TABLE zoned.orders_old (email text, qty int, id int) USING zoned;
SELECT * FROM on_both('orders',
    'ALTER TABLE orders ATTACH PARTITION orders_old FOR VALUES FROM (0) TO (10)',
    'CREATE TABLE orders_new PARTITION OF orders FOR VALUES FROM (10) TO (20)',
    $$INSERT INTO orders VALUES (1, -1, 'a@x')$$, pg_temp.archive('orders_old'),
    $$INSERT INTO orders VALUES (2, 300, NULL)$$, pg_temp.archive('orders_old'));

-- Adding, renaming and dropping a column rewrite nothing.  A dropped column never comes back.
SELECT * FROM on_both('orders',
    'ALTER TABLE orders ADD plain text',
    $$ALTER TABLE orders ADD region text NOT NULL DEFAULT 'north'$$,
    $$ALTER TABLE orders ALTER region SET DEFAULT 'south'$$,
    'INSERT INTO orders VALUES (3, 3)',
    'ALTER TABLE orders RENAME email TO mail',
    'ALTER TABLE orders RENAME region TO email',
    'ALTER TABLE orders DROP mail, DROP plain',
    'ALTER TABLE orders ADD mail text',
    'ALTER TABLE orders DROP email, ADD email text',
    'ALTER TABLE orders ADD IF NOT EXISTS qty int DEFAULT 9',
    'ALTER TABLE orders ADD a int DEFAULT 1, ALTER a SET DEFAULT 2, ADD b int, ALTER b SET DEFAULT 3',
    'ALTER TABLE orders DROP a, DROP b, DROP mail, ADD "qty#1" int DEFAULT 5',
    'ALTER TABLE orders ADD required int NOT NULL');

-- A default keeps the value that it had when the column was added, whatever the settings.
SET TimeZone = 'Asia/Tokyo';
SET DateStyle = 'SQL, DMY';
SELECT statement, outcome, new_files FROM on_both('orders',
    $$ALTER TABLE orders ADD at timestamptz DEFAULT '01/02/2026', ADD days date[] DEFAULT '{01/02/2026}'$$,
    'ALTER TABLE orders ADD added timestamptz DEFAULT now(), ADD third float8 DEFAULT 1 / 3::float8');
SET TimeZone = 'UTC';
SET DateStyle = ISO;
SELECT * FROM ask('SELECT DISTINCT at, days, third, added < clock_timestamp() FROM orders');
SELECT * FROM on_both('orders', 'ALTER TABLE orders DROP at, DROP days, DROP added, DROP third, DROP email, DROP "qty#1"');

-- A new type rewrites the files only where it would rewrite a heap.
SELECT * FROM on_both('orders',
    'ALTER TABLE orders ALTER qty TYPE bigint',
    'ALTER TABLE orders ALTER qty TYPE numeric(4,2)',
    'ALTER TABLE orders ALTER qty TYPE numeric(12,2)',
    'ALTER TABLE orders ALTER qty TYPE numeric(5,3)',
    'ALTER TABLE orders ALTER qty TYPE numeric(13,3)',
    'ALTER TABLE orders ALTER qty TYPE numeric',
    'ALTER TABLE orders ALTER qty TYPE numeric(2)',
    'ALTER TABLE orders ALTER qty TYPE float8',
    'ALTER TABLE orders ALTER qty TYPE varchar(5)',
    'ALTER TABLE orders ALTER qty TYPE varchar(2)',
    'ALTER TABLE orders ALTER qty TYPE text COLLATE "C"',
    'ALTER TABLE orders ALTER qty TYPE char(4)',
    'ALTER TABLE orders ALTER qty TYPE char(6)',
    'ALTER TABLE orders ALTER qty TYPE int',
    'ALTER TABLE orders DROP qty, ADD qty numeric DEFAULT 1.26',
    'ALTER TABLE orders ALTER qty TYPE numeric(3,1)',
    'ALTER TABLE orders ALTER qty TYPE text',
    'ALTER TABLE orders DROP qty, ADD qty int DEFAULT -1');

-- A volatile default and a generated column rewrite them all.
SELECT * FROM on_both('orders',
    'CREATE SEQUENCE tickets',
    $$ALTER TABLE orders ADD ticket int DEFAULT nextval('tickets'), ADD also int DEFAULT 4$$,
    'ALTER TABLE orders ADD sum int GENERATED ALWAYS AS (id + also) STORED',
    'ALTER TABLE orders ADD broken int GENERATED ALWAYS AS (1 / (id - 2)) STORED',
    'ALTER TABLE orders ADD empty int NOT NULL GENERATED ALWAYS AS (nullif(id, 2)) STORED',
    'INSERT INTO orders (id) VALUES (4)',
    'ALTER TABLE orders ALTER sum DROP EXPRESSION',
    'ALTER TABLE orders DROP ticket, DROP also, DROP sum');

-- CHECK and NOT NULL are validated, and so can be relied on.
SELECT * FROM on_both('orders',
    'ALTER TABLE orders ADD CHECK (qty >= 0)',
    'ALTER TABLE orders ADD CONSTRAINT positive CHECK (qty >= 0) NOT VALID',
    'ALTER TABLE orders VALIDATE CONSTRAINT positive',
    'ALTER TABLE orders DROP CONSTRAINT positive, ADD CONSTRAINT small CHECK (qty < id AND tableoid <> 0)',
    'ALTER TABLE orders_old ADD CHECK (id <> 3)',
    'ALTER TABLE orders ADD late int DEFAULT 0 CHECK (late > 0)',
    'INSERT INTO orders VALUES (5, NULL)',
    'ALTER TABLE orders ALTER qty SET NOT NULL',
    'ALTER TABLE orders ALTER id SET NOT NULL');
SELECT attempt('ALTER TABLE zoned.orders ADD CHECK (qty >= 0)', 'ALTER TABLE zoned.orders ALTER qty SET NOT NULL');

-- So is a partition's bound, and that of a default partition when it gets a sibling.
SELECT statement, outcome FROM on_both('orders',
    'ALTER TABLE orders DETACH PARTITION orders_old',
    'ALTER TABLE orders ATTACH PARTITION orders_old FOR VALUES FROM (2) TO (10)',
    'ALTER TABLE orders ATTACH PARTITION orders_old DEFAULT',
    'CREATE TABLE orders_five PARTITION OF orders FOR VALUES FROM (5) TO (6)',
    'CREATE TABLE orders_six PARTITION OF orders FOR VALUES FROM (6) TO (7)',
    'CREATE TABLE orders_four (LIKE orders INCLUDING ALL)',
    'ALTER TABLE orders ATTACH PARTITION orders_four FOR VALUES FROM (4) TO (5)');

-- Migration tools may set this, which turns ordinary triggers off.
SET session_replication_role = replica;
SELECT * FROM on_both('orders', 'ALTER TABLE orders ADD replica int DEFAULT 1', 'ALTER TABLE orders ADD CHECK (id > 1)');
RESET session_replication_role;

-- A rollback undoes a rewrite.
BEGIN;
SELECT * FROM on_both('orders', 'ALTER TABLE orders ALTER qty TYPE text', 'ALTER TABLE orders ADD r int DEFAULT random() * 0');
ROLLBACK;
SELECT * FROM ask('TABLE orders');
DROP TABLE heap.orders, zoned.orders, heap.orders_four, zoned.orders_four;
DROP SEQUENCE heap.tickets, zoned.tickets;

-- Enums.  Each schema has its own types, so that a statement can run in both.
CREATE TYPE heap.action AS ENUM ('read', 'export');
CREATE TYPE zoned.action AS ENUM ('read', 'export');
CALL stored_twin('audit', 'a action');
SELECT * FROM on_both('audit',
    $$INSERT INTO audit VALUES ('read')$$, pg_temp.archive('audit'),
    $$INSERT INTO audit VALUES ('export')$$, pg_temp.archive('audit'),
    $$ALTER TABLE audit ADD list action[] DEFAULT '{export,read}'$$,
    $$ALTER TYPE action RENAME VALUE 'export' TO 'export_v1'$$,
    $$ALTER TYPE action RENAME TO deed$$,
    $$ALTER TYPE deed RENAME VALUE 'read' TO 'a "b", c'$$);
SELECT outcome FROM on_both('audit', $$ALTER TYPE deed ADD VALUE 'export' BEFORE 'export_v1'$$);
SELECT * FROM count_where('audit', $$a = 'export'$$, $$a = 'export_v1'$$, $$a > 'export'$$);

-- With so many labels, the footer does not list them.
DO $$
DECLARE
    labels text := (SELECT string_agg(quote_literal('c' || n), ', ') FROM generate_series(0, 99) n);
BEGIN
    EXECUTE format('CREATE TYPE heap.code AS ENUM (%1$s); CREATE TYPE zoned.code AS ENUM (%1$s)', labels);
END $$;
CALL stored_twin('coded', 'c code');
SELECT statement, outcome, new_files FROM on_both('coded',
    $$INSERT INTO coded SELECT ('c' || n % 100)::code FROM generate_series(1, 1000) n$$, pg_temp.archive('coded'),
    $$DELETE FROM coded WHERE c = 'c8'$$,
    $$ALTER TYPE code RENAME VALUE 'c7' TO 'new name'$$);
SELECT * FROM count_where('coded', $$c = 'new name'$$);

-- A key still holds after its label has been renamed, in the same transaction too.  A rollback undoes it all.
CALL stored_twin('keyed', 'c code PRIMARY KEY, n int');
SELECT outcome FROM on_both('keyed', $$INSERT INTO keyed VALUES ('c1', 1), ('c2', 2)$$, pg_temp.archive('keyed'));
BEGIN;
SELECT * FROM on_both('keyed',
    $$ALTER TYPE code RENAME VALUE 'c1' TO 'first'$$,
    $$INSERT INTO keyed VALUES ('first', 3)$$,
    $$ALTER TYPE code RENAME VALUE 'c2' TO 'c1'$$,
    $$INSERT INTO keyed VALUES ('c1', 4) ON CONFLICT (c) DO UPDATE SET n = excluded.n$$,
    $$ALTER TYPE code RENAME VALUE 'c3' TO 'c2'$$,
    $$INSERT INTO keyed VALUES ('c2', 5)$$);
ROLLBACK;
SELECT * FROM ask('TABLE keyed');

-- A transaction that keeps its snapshot cannot rewrite files.
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT attempt($$ALTER TYPE zoned.code RENAME VALUE 'c1' TO 'first'$$);
ROLLBACK;

-- A materialized view follows too.
CREATE MATERIALIZED VIEW zoned.kept USING zoned AS TABLE zoned.keyed;
SELECT rows FROM zoned_tables WHERE zoned_table = 'zoned.kept'::regclass;
ALTER TYPE zoned.code RENAME VALUE 'c1' TO 'first';
SELECT n FROM zoned.kept WHERE c = 'first';

-- Composites, also inside arrays and other composites, and a table's row type.
SELECT run_in(schema, 'CREATE TYPE pair AS (x int, y int); CREATE TYPE outer_pair AS (p pair, d deed);
                       CREATE TABLE shape (w int); CREATE DOMAIN doomed AS int')
FROM unnest('{heap,zoned}'::text[]) schema;
CALL stored_twin('pairs', 'p pair, o outer_pair[], s shape');
SELECT * FROM on_both('pairs',
    $$INSERT INTO pairs VALUES ((1, 2), ARRAY[((3, 4), 'export')::outer_pair], ROW(5))$$, pg_temp.archive('pairs'),
    'ALTER TYPE pair ADD ATTRIBUTE w int',
    'ALTER TYPE pair DROP ATTRIBUTE x',
    'ALTER TYPE pair RENAME ATTRIBUTE y TO x',
    'ALTER TYPE pair ALTER ATTRIBUTE x TYPE text',
    'ALTER TYPE pair DROP ATTRIBUTE w, ADD ATTRIBUTE d doomed, ADD ATTRIBUTE e int',
    $$ALTER TYPE deed RENAME VALUE 'export' TO 'out'$$,
    'ALTER TABLE shape ADD h int',
    $$ALTER TABLE pairs DROP o, DROP s, ADD q pair DEFAULT (7, 8, 9)$$,
    'DROP DOMAIN doomed CASCADE',
    'DROP TYPE pair CASCADE');

-- Domains.
SELECT run_in(schema, 'CREATE DOMAIN amount AS int; CREATE DOMAIN price AS amount; CREATE DOMAIN vital AS int NOT NULL')
FROM unnest('{heap,zoned}'::text[]) schema;
CALL stored_twin('priced', 'k int, p price');
SELECT * FROM on_both('priced',
    'INSERT INTO priced VALUES (1, -1), (NULL, NULL)', pg_temp.archive('priced'),
    'ALTER DOMAIN amount ADD CHECK (VALUE > 0)',
    'ALTER DOMAIN amount ADD CONSTRAINT positive CHECK (VALUE > 0) NOT VALID',
    'ALTER DOMAIN amount VALIDATE CONSTRAINT positive',
    'ALTER DOMAIN amount DROP CONSTRAINT positive',
    'ALTER DOMAIN price ADD CHECK (VALUE < 5)',
    'ALTER DOMAIN amount SET NOT NULL',
    'ALTER DOMAIN price SET DEFAULT 4',
    'ALTER TABLE priced ADD q price',
    'ALTER TABLE priced ADD r price DEFAULT 5',
    'ALTER TABLE priced ADD v vital',
    'ALTER TABLE priced ALTER k TYPE vital',
    'ALTER TABLE priced ALTER k TYPE price, ALTER p TYPE bigint',
    'ALTER DOMAIN price RENAME TO fee',
    'ALTER TABLE priced ADD list amount[]',
    'ALTER DOMAIN amount ADD CHECK (VALUE < 9)');

-- A constraint that old values need not satisfy does not keep them from being read or rewritten.
SELECT run_in(schema, 'CREATE DOMAIN size AS int; CREATE TYPE sized AS (s size)') FROM unnest('{heap,zoned}'::text[]) schema;
CALL stored_twin('sizes', 's size, list size[], c sized');
SELECT * FROM on_both('sizes',
    $$INSERT INTO sizes VALUES (-1, '{-2}', ROW(-3))$$, pg_temp.archive('sizes'),
    'ALTER DOMAIN size ADD CHECK (VALUE > 0) NOT VALID',
    'ALTER TYPE sized ADD ATTRIBUTE t int');

-- A type with the same datums needs no rewrite.  But files must not depend on one that can be dropped.
CREATE EXTENSION citext SCHEMA public;
CALL stored_twin('relabelled', 'n int, t varchar(5), net cidr, ts timestamp, word citext');
SELECT * FROM on_both('relabelled',
    $$INSERT INTO relabelled VALUES (-1, 'a ', '10.0.0.0/8', '2026-01-01', 'Word')$$, pg_temp.archive('relabelled'),
    'ALTER TABLE relabelled ALTER n TYPE oid, ALTER t TYPE bpchar, ALTER net TYPE inet, ALTER ts TYPE timestamptz',
    'ALTER TABLE relabelled ALTER word TYPE text',
    'ALTER TABLE relabelled ALTER word TYPE citext');
SELECT * FROM count_where('relabelled', 'n > 1', $$t = 'a'$$, $$net = '10.0.0.0/8'$$, $$ts = '2026-01-01'$$, $$word = 'word'$$);
SELECT * FROM on_both('relabelled', 'ALTER TABLE relabelled ALTER word TYPE text');
DROP EXTENSION citext;
SELECT * FROM count_where('relabelled', $$word = 'word'$$, $$word = 'Word'$$);

-- Keys, maps and statistics of the old type must not answer for the new one, whose order may differ.
CALL stored_twin('reordered', 'n int PRIMARY KEY, t text COLLATE "C" UNIQUE, ts timestamp');
SELECT outcome, new_files FROM on_both('reordered',
    $$INSERT INTO reordered SELECT n, chr(66 + (n + 2000) % 2 * 31) || n || ' ', timestamp '2026-01-01' + n * interval '1 hour'
      FROM generate_series(-2000, 2000) n$$, pg_temp.archive('reordered'),
    'ALTER TABLE reordered ALTER n TYPE oid, ALTER t TYPE bpchar COLLATE icu, ALTER ts TYPE timestamptz',
    'INSERT INTO reordered VALUES (4294967295)',
    $$INSERT INTO reordered VALUES (5000, 'a1')$$,
    'UPDATE reordered SET ts = NULL WHERE n = 4294967294');
SELECT * FROM ask('SELECT min(n), max(n), max(ts) FROM reordered', 'SELECT n FROM reordered ORDER BY n DESC LIMIT 2',
                  'SELECT count(*) FROM reordered WHERE n > 3000', $$SELECT count(*) FROM reordered WHERE t < 'b'$$,
                  $$SELECT n FROM reordered WHERE ts = '2026-01-01 01:00+00'$$);
SELECT files_after FROM zoned_compact('zoned.reordered');
SELECT * FROM count_where('reordered', 'n = 4294967295', $$t = 'a1'$$);

-- No column of a table with files can get a type that they cannot hold.
SELECT attempt('ALTER TABLE zoned.relabelled ALTER n TYPE regclass', 'ALTER TYPE zoned.sized ADD ATTRIBUTE r regclass');

-- Inheritance reaches a stored child as partitioning does.
CREATE TABLE heap.base (k int);
CREATE TABLE heap.child (own text) INHERITS (heap.base);
CREATE TABLE zoned.base (k int);
CREATE TABLE zoned.child (own text) INHERITS (zoned.base) USING zoned;
SELECT * FROM on_both('child',
    $$INSERT INTO child VALUES (1, 'mine')$$, pg_temp.archive('child'),
    $$ALTER TABLE base ADD own text DEFAULT 'merged', ADD n serial$$,
    'ALTER TABLE child ADD m serial, ALTER m SET DEFAULT 0',
    'ALTER TABLE base ALTER k TYPE text',
    $$ALTER TABLE base ADD CHECK (k <> '1')$$,
    'ALTER TABLE ONLY base DROP k',
    'ALTER TABLE child NO INHERIT base');

-- What only newer majors have.  On older ones, both twins fail alike, so only a count is shown.
CREATE TABLE heap.newer (k int, v int, g int GENERATED ALWAYS AS (k * 2) STORED) PARTITION BY RANGE (k);
CREATE TABLE zoned.newer (k int, v int, g int GENERATED ALWAYS AS (k * 2) STORED) PARTITION BY RANGE (k);
SELECT count(*) FROM on_both('newer',
    'CREATE TABLE newer_all PARTITION OF newer DEFAULT',
    'INSERT INTO newer VALUES (1, NULL), (2, 5)',
    pg_temp.archive('newer_all'),
    'ALTER TABLE newer ALTER g SET EXPRESSION AS (k * 3)',
    'ALTER TABLE newer ALTER g SET EXPRESSION AS (k * 100), ALTER g TYPE bigint',
    'ALTER TABLE newer ADD u int GENERATED ALWAYS AS (k) VIRTUAL NOT NULL',
    'ALTER TABLE newer ALTER u SET EXPRESSION AS (v)',
    'ALTER TABLE newer ADD n int GENERATED ALWAYS AS IDENTITY',
    'ALTER TABLE newer ADD w int GENERATED ALWAYS AS (v + 1) VIRTUAL',
    'ALTER TABLE newer ALTER w SET NOT NULL',
    'ALTER TABLE newer ADD CHECK (w < 6)',
    'ALTER TABLE newer ADD CHECK (w < 7)',
    'ALTER TABLE newer ALTER w SET EXPRESSION AS (v + 2)',
    'ALTER TABLE newer ADD CHECK (k < 0) NOT ENFORCED',
    'ALTER TABLE newer ADD CONSTRAINT given NOT NULL v NOT VALID',
    'ALTER TABLE newer VALIDATE CONSTRAINT given',
    'ALTER TABLE newer ALTER v SET NOT NULL',
    $$SELECT zoned_restore('newer_all') WHERE current_schema = 'zoned'$$,
    pg_temp.archive('newer_all'),
    'INSERT INTO newer (k, v) VALUES (3, 3)',
    'ALTER DOMAIN amount ADD NOT NULL');

-- The label follows the columns that it names, and so do the inspection functions.
CREATE TABLE zoned.mapped (a int, b int, c text) USING zoned;
SELECT zoned_set('zoned.mapped', order_by => 'a DESC, b', maps => '[
  {"name": "sums", "aggregates": "sum", "columns": ["a", "b"]},
  {"name": "ids", "zone_len": 10, "aggregates": {"fn": "bloom", "fpp": 0.5}, "columns": "c"}]');
INSERT INTO zoned.mapped SELECT 1, 2, 'secret' FROM generate_series(1, 40);
SELECT count(*) FROM zoned_archive('zoned.mapped');
CREATE VIEW label AS SELECT label FROM pg_seclabel WHERE objoid = to_regclass('zoned.mapped');
ALTER TABLE zoned.mapped RENAME a TO "A a";
TABLE label;
ALTER TABLE zoned.mapped DROP c;
SELECT name, columns FROM zoned_files('zoned.mapped'), zoned_maps(file);
SELECT attempt($$SELECT zoned_zones(file, 'ids', '(dropped)') FROM zoned_files('zoned.mapped')$$);
ALTER TABLE zoned.mapped ALTER b TYPE text, DROP "A a";
TABLE label;
INSERT INTO zoned.mapped VALUES ('3');
SELECT rows FROM zoned_archive('zoned.mapped');

-- It goes with the access method, and so do those that a target's columns get.
CREATE TABLE zoned.source AS SELECT text '4' AS b;
SELECT rows FROM zoned_archive('zoned.source', target => 'zoned.mapped');
SELECT count(*) FROM label;
ALTER TABLE zoned.mapped SET ACCESS METHOD heap;
SELECT count(*) FROM label;
SELECT b, count(*) FROM zoned.mapped GROUP BY 1 ORDER BY 1;

-- A label that was renamed while the triggers were off is noticed by a scan.
BEGIN;
ALTER EVENT TRIGGER zoned_ddl_end DISABLE;
ALTER TYPE zoned.deed RENAME VALUE 'export_v1' TO 'missed';
SELECT split_part(attempt('TABLE zoned.audit'), ': ', -1);
ROLLBACK;

-- A stored table is no longer a foreign table.
SELECT attempt('CREATE FOREIGN TABLE zoned.old (k int) SERVER zoned',
               $$CREATE FOREIGN TABLE zoned.old (k int) SERVER zoned OPTIONS (unique_key 'k')$$);
CALL drop_twins();
