-- Files of format version 3, which have locators, stay readable.  The file is kept in
-- test/fixtures.  locators.sql creates a heap table with its rows.
CALL drop_twins();
\getenv sources PG_ABS_SRCDIR
\set fixtures :sources /test/fixtures
\cd :fixtures
\i locators.sql

-- Copy the file in through the client, since the server may be unable to reach the sources.
\lo_import locators.zoned
SELECT lo_export(:LASTOID, current_setting('zoned_fdw.directory') || '/locators.zoned'), lo_unlink(:LASTOID);
CALL declare_twin('locators', 'locators.zoned');
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '

SELECT line ~ 'format 3' FROM zoned_layout('locators.zoned') line WHERE line LIKE 'zoned:%';
SELECT spec FROM zoned_maps('locators.zoned');

-- This makes each locator again from the data, and would give a notice if it could not.
SELECT zoned_verify('locators.zoned');

-- This copy has valid checksums, but lists one value under the wrong row.
\lo_import wrong_locator.zoned
SELECT lo_export(:LASTOID, current_setting('zoned_fdw.directory') || '/wrong_locator.zoned'), lo_unlink(:LASTOID);
SELECT attempt($$SELECT zoned_verify('wrong_locator.zoned')$$);

-- Dense slots, hashed ones, a key with an expression, and a value that is left out for being common.
SELECT * FROM count_where('locators',
    'true', 'dense = -1000', 'dense = 0', 'dense = -995', 'dense = 1999', 'dense <> 7',
    'sparse = 77000000000000', 'sparse = 77', $$login = 'User77'$$,
    $$tenant = 0 AND lower(login) = 'user77'$$, $$state = 'failed'$$, $$state = 'done'$$);

-- Values are found on every page.
SELECT answer FROM ask(
    'SELECT sum((SELECT n FROM locators WHERE dense = h.dense)) FROM heap.locators h WHERE n % 7 = 0',
    'SELECT sum((SELECT n FROM locators WHERE sparse = h.sparse)) FROM heap.locators h WHERE n % 7 = 0');
CALL drop_twins();
