-- Files of format version 1 stay readable, on every major version and with every set of kernels.
-- The files are kept in test/fixtures.  rows.sql creates the heap table v1, with the rows of
-- all.zoned.
\getenv sources PG_ABS_SRCDIR
\set fixtures :sources /test/fixtures
\cd :fixtures
\set ECHO none
\i rows.sql
\i old_forms.sql
\i shared_encoder.sql
\set ECHO all

-- Copy the files in through the client, since the server may be unable to reach the sources.
CREATE FUNCTION copy_in(object oid, name text) RETURNS void LANGUAGE sql AS $$
    SELECT lo_export(object, current_setting('zoned_fdw.directory') || '/' || name || '.zoned');
    SELECT FROM lo_unlink(object);
$$;
\set ECHO none
\o /dev/null
\lo_import all.zoned \\ SELECT copy_in(:LASTOID, 'all');
\lo_import single_map.zoned \\ SELECT copy_in(:LASTOID, 'single_map');
\lo_import other_hash.zoned \\ SELECT copy_in(:LASTOID, 'other_hash');
\lo_import other_statistic.zoned \\ SELECT copy_in(:LASTOID, 'other_statistic');
\lo_import wrong_filter.zoned \\ SELECT copy_in(:LASTOID, 'wrong_filter');
\lo_import wrong_bound.zoned \\ SELECT copy_in(:LASTOID, 'wrong_bound');
\lo_import wrong_text.zoned \\ SELECT copy_in(:LASTOID, 'wrong_text');
\lo_import old_forms.zoned \\ SELECT copy_in(:LASTOID, 'old_forms');
\lo_import shared_encoder.zoned \\ SELECT copy_in(:LASTOID, 'shared_encoder');
\lo_import version_4.zoned \\ SELECT copy_in(:LASTOID, 'version_4');
\o
\set ECHO all

-- all.zoned uses all of these encodings.
SELECT string_agg(DISTINCT encoding[1] COLLATE "C", ' ') AS encodings
FROM zoned_layout('all.zoned') line, regexp_matches(line, 'bytes, \d+ (\S+)$') encoding;
CALL declare_twin('v1', 'all.zoned');

-- Each set of kernels decodes every row as the heap has it, and prunes the same rows.
CREATE FUNCTION under(kernels text)
RETURNS TABLE (condition text, count bigint, pruned bigint) LANGUAGE sql AS $$
    SELECT set_config('zoned_fdw.kernels', kernels, true);
    SELECT * FROM count_where('v1',
        'true',
        'line = 5',
        'packed < 10',
        $q$key = 'key777'$q$,
        'runs = 2',
        $q$dictionary_runs = md5('1')::uuid$q$,
        $q$span = '5 hours'$q$,
        $q$text_form @> '{9}'$q$,
        $q$symbols LIKE '%users/1%'$q$);
$$;
SELECT * FROM under('portable');
SELECT * FROM under('avx2');
SELECT * FROM under('avx512');

-- The stored statistics give the right aggregates, and agree with the data.
SELECT answer, pruned FROM ask($$
    SELECT count(nulls), sum(nulls), sum(wide_numeric), max(decimal) FROM v1 WHERE line > 150
$$);
SET client_min_messages = warning;
SELECT attempt($$SELECT zoned_verify('all.zoned')$$);

-- Looks up each of a file's 500 keys, and shows how many were found and the zones that were pruned.
CREATE TABLE keys AS SELECT key FROM v1 WHERE line <= 500;
CREATE FUNCTION probe_all(file text, OUT hits text, OUT zones_pruned bigint) LANGUAGE plpgsql AS $$
DECLARE
    query text := $q$SELECT sum((SELECT count(*) FROM keys WHERE key = 'key' || k))
                     FROM generate_series(1, 500) k$q$;
BEGIN
    CALL declare_twin('keys', file);
    SELECT on_zoned(query), counter('Zones Pruned', query) INTO hits, zones_pruned;
END $$;

-- Hashes do not depend on the build, so each lookup prunes 9 of the 10 zones.
SELECT * FROM probe_all('single_map.zoned');

-- A hash function or a statistic that this release does not know is skipped, and no key is lost.
SELECT * FROM probe_all('other_hash.zoned');
SELECT * FROM probe_all('other_statistic.zoned');

-- These files have valid checksums but wrong contents, which zoned_verify() finds.
\pset format unaligned
\pset tuples_only on
SELECT attempt($$SELECT zoned_verify('wrong_filter.zoned')$$);
SELECT attempt($$SELECT zoned_verify('wrong_bound.zoned')$$);
SELECT attempt($$SELECT zoned_verify('wrong_text.zoned')$$);

-- Version 1 has addresses and arrays as text, and documents whole.  Its maps of those still prune,
-- alone and in one table with a file of version 2.
SELECT zoned_verify('old_forms.zoned');
SELECT rows FROM zoned_write('old_forms_again.zoned', 'TABLE old_forms',
                             (SELECT jsonb_agg(spec ORDER BY position) FROM zoned_maps('old_forms.zoned')));
SELECT line ~ 'format 2' FROM unnest('{old_forms,old_forms_again}'::text[]) name, zoned_layout(name || '.zoned') line
WHERE line LIKE 'zoned:%';
CREATE TABLE both_forms AS TABLE old_forms UNION ALL TABLE old_forms;
CALL declare_twin('old_forms', 'old_forms.zoned');
CALL declare_twin('both_forms', 'old_forms*.zoned');
SELECT c.*
FROM unnest('{old_forms,both_forms}'::text[]) name,
     count_where(name, $$host = '10.0.25.0'$$, $$host << '10.0.25.0/24'$$, $$net = '2001:db8::100/120'$$, $$tags @> '{t3}'$$,
                 $$grid && '{-5}'$$, $$doc -> 'actor' ->> 'user' = '5'$$) c;

-- Tokens of jsonb prune only on the major that wrote them, so this has just the count.
SELECT count FROM count_where('both_forms', $$doc @> '{"kind": "k3"}'$$);
SELECT answer FROM ask('SELECT net, tags, count(*), max(host) FROM both_forms GROUP BY 1, 2');
SELECT min, max FROM zoned_zones('old_forms.zoned', 'map1', 'host') WHERE zone = 0;

-- Release 1.1 wrote some of this file's sets wrongly, and then did not find v38 to v51.  Zones that
-- may be affected are not pruned, and the others still are.
CALL declare_twin('shared_encoder', 'shared_encoder.zoned');
SELECT name, zone_len, zones, aggregates FROM zoned_maps('shared_encoder.zoned');
SELECT count(*), min(count), max(count), min(pruned), max(pruned)
FROM count_where('shared_encoder', VARIADIC ARRAY(SELECT format('s = %L', 'v' || k) FROM generate_series(0, 74) k));
SELECT answer FROM ask('SELECT count(DISTINCT s), min(s), max(s) FROM shared_encoder WHERE n > 1500');
SELECT attempt($$SELECT zoned_verify('shared_encoder.zoned')$$);

-- Writing it again, with the same maps, mends it.
SELECT rows FROM zoned_write('mended.zoned', 'TABLE zoned.shared_encoder',
                             (SELECT jsonb_agg(spec ORDER BY position) FROM zoned_maps('shared_encoder.zoned')));
SELECT attempt($$SELECT zoned_verify('mended.zoned')$$);
CALL declare_twin('shared_encoder', 'mended.zoned');
SELECT * FROM count_where('shared_encoder', $$s = 'v40'$$);

-- A file of a later format version is refused.
SELECT attempt($$SELECT zoned_verify('version_4.zoned')$$);

-- A scan refuses invalid text too, both as the key of a group and as a plain value.
CREATE FOREIGN TABLE wrong_text (dictionary text) SERVER zoned OPTIONS (file 'wrong_text.zoned');
SELECT attempt($$SELECT DISTINCT dictionary FROM wrong_text$$);
SELECT attempt($$TABLE wrong_text$$);
