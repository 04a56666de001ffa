-- Files of format version 1 stay readable, by every major and every set of kernels.
\getenv sources PG_ABS_SRCDIR
\set fixtures :sources /test/fixtures
\cd :fixtures
\set ECHO none
\i rows.sql
\set ECHO all

-- Through the client, since the server may be unable to reach the sources.
CREATE FUNCTION copy_in(object oid, name text) RETURNS void LANGUAGE sql
AS $$ SELECT lo_export(object, current_setting('zoned_fdw.directory') || '/' || name || '.zoned'); SELECT FROM lo_unlink(object) $$;
\set ECHO none
\o /dev/null
\lo_import all.zoned \\ SELECT copy_in(:LASTOID, 'all');
\lo_import single_map.zoned \\ SELECT copy_in(:LASTOID, 'single_map');
\lo_import other_hash.zoned \\ SELECT copy_in(:LASTOID, 'other_hash');
\lo_import other_statistic.zoned \\ SELECT copy_in(:LASTOID, 'other_statistic');
\lo_import wrong_filter.zoned \\ SELECT copy_in(:LASTOID, 'wrong_filter');
\lo_import wrong_bound.zoned \\ SELECT copy_in(:LASTOID, 'wrong_bound');
\lo_import wrong_text.zoned \\ SELECT copy_in(:LASTOID, 'wrong_text');
\lo_import version_2.zoned \\ SELECT copy_in(:LASTOID, 'version_2');
\o
\set ECHO all

SELECT string_agg(DISTINCT encoding[1] COLLATE "C", ' ') AS encodings FROM zoned_layout('all.zoned') line, regexp_matches(line, 'bytes, \d+ (\S+)$') encoding;
CALL declare_twin('v1', 'all.zoned');
CREATE FUNCTION under(kernels text) RETURNS text LANGUAGE sql AS $$
    SELECT set_config('zoned_fdw.kernels', kernels, true);
    SELECT string_agg(count || '/' || pruned, ' ') FROM count_where('v1', 'true', 'line = 5', 'packed < 10', $q$key = 'key777'$q$, 'runs = 2',
        $q$dictionary_runs = md5('1')::uuid$q$, $q$span = '5 hours'$q$, $q$text_form @> '{9}'$q$, $q$symbols LIKE '%users/1%'$q$) $$;
SELECT kernels, under(kernels) FROM unnest('{portable,avx2,avx512}'::text[]) kernels;
SELECT * FROM ask('SELECT count(nulls), sum(nulls), sum(wide_numeric), max(decimal) FROM v1 WHERE line > 150');
SET client_min_messages = warning;
SELECT attempt($$SELECT zoned_verify('all.zoned')$$);

-- Hashes do not depend on the build.  A hash or a statistic that is not known is only skipped.
CREATE TABLE keys AS SELECT key FROM v1 WHERE line <= 500;
CREATE FUNCTION probe_all(file text, OUT hits text, OUT zones_pruned bigint) LANGUAGE plpgsql AS $$
DECLARE
    query text := 'SELECT sum((SELECT count(*) FROM keys WHERE key = ''key'' || k)) FROM generate_series(1, 500) k';
BEGIN
    CALL declare_twin('keys', file || '.zoned');
    SELECT on_zoned(query), counter('Zones Pruned', query) INTO hits, zones_pruned;
END $$;
SELECT file, p.* FROM unnest('{single_map,other_hash,other_statistic}'::text[]) file, probe_all(file) p;

-- Sound checksums around wrong contents.
\pset format unaligned
\pset tuples_only on
SELECT attempt(format('SELECT zoned_verify(%L)', file || '.zoned')) FROM unnest('{wrong_filter,wrong_bound,wrong_text,version_2}'::text[]) file;
CREATE FOREIGN TABLE wrong_text (dictionary text) SERVER zoned OPTIONS (file 'wrong_text.zoned');
SELECT attempt('SELECT DISTINCT dictionary FROM wrong_text', 'TABLE wrong_text');
