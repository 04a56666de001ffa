-- The extension, schemas and helpers that the other tests share.  This test must run first.
--
-- Most tests use a heap table as the judge of what is right.  They create an ordinary table heap.t
-- and call twin('t'), which writes its rows to the file t.zoned and declares the foreign table
-- zoned.t over that file.  The two tables are "twins".  A query names just "t", and the helpers run
-- it on both by changing search_path.  Outside the helpers, "t" is the heap table.
--
-- A file has zone maps.  Each map cuts the rows into zones, and keeps statistics such as min and
-- max for each zone.  A scan "prunes" a zone when the statistics prove that no row in it matches.
-- Tests print how much was pruned, since a scan that prunes nothing still gives the right answer.
--
-- Making twins
--   drop_twins()                 empties both schemas of what earlier tests have left
--   twin(name, maps, ...)        writes heap.name to a file, and declares zoned.name over it
--   declare_twin(name, file)     only declares zoned.name, over files that exist
--   stored_twin(name, columns)   creates heap.name, and zoned.name as a stored table
--   one_map(zone_len, ...)       a "maps" argument: one map, with the given statistics
-- Comparing twins.  These raise an error if the twins disagree.
--   ask(query)                   the answer, and the number of rows pruned
--   count_where(name, ...)       for each condition, the rows that match and the rows pruned
--   on_both(name, statement ...) runs each on both, and compares the outcome and all of table "name"
-- Running a query on one twin
--   on_heap(query), on_zoned(query), on_zoned_plainly(query)
-- Looking at how a query runs on the zoned twin
--   plans(query)                 the plan's nodes, on one line
--   counter(name, query)         one figure of EXPLAIN ANALYZE, such as 'Zones Pruned'
--   maps_of(query)               what each zone map did
--   scans(query)                 the zoned scans of the plan, as JSON
--   explain_text(query), explain_json(query), explain_whole(query)
-- Others
--   attempt(command)             'ok', or the command's error without the path of the directory
--   shell(command), ls(path)     change and list the directory of files
--   memory_used()                the bytes that this backend has allocated
--
-- An answer is printed on one line, with "," between columns and "; " between rows.  A null prints
-- as nothing.  A statement that must fail is followed by "\echo :SQLSTATE", to check its code too.
-- Some tests set SHOW_CONTEXT to never, since the context of an error can hold a path.
CREATE EXTENSION zoned_fdw;
CREATE EXTENSION pg_trgm;
CREATE SCHEMA heap;
CREATE SCHEMA zoned;

-- The server keeps every test's files in one directory, where relative paths start.
\getenv builddir PG_ABS_BUILDDIR
\set directory :builddir /results/files
SELECT 'mkdir ' || quote_literal(:'directory') AS command \gset
COPY (SELECT WHERE false) TO PROGRAM :'command';
ALTER DATABASE :"DBNAME" SET zoned_fdw.directory = :'directory';
ALTER DATABASE :"DBNAME" SET search_path = heap, public;
ALTER DATABASE :"DBNAME" SET jit = off;

-- Runs a shell command in the directory of files, as the server.
CREATE PROCEDURE shell(command text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('COPY (SELECT WHERE false) TO PROGRAM %L',
                   format('cd %L && %s', current_setting('zoned_fdw.directory'), command));
END $$;

-- The names in a subdirectory of that directory, sorted.
CREATE FUNCTION ls(directory text) RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(string_agg(name, ' ' ORDER BY name COLLATE "C"), '(empty)')
    FROM pg_ls_dir(current_setting('zoned_fdw.directory') || '/' || directory) name $$;

CREATE PROCEDURE drop_twins() LANGUAGE sql SET client_min_messages = warning AS $$
    DROP SCHEMA heap, zoned CASCADE;
    CREATE SCHEMA heap;
    CREATE SCHEMA zoned;
$$;

-- Declares zoned.name with the columns of heap.name.
CREATE PROCEDURE declare_twin(name text, file text) LANGUAGE plpgsql AS $$
BEGIN
    IF to_regclass(format('zoned.%I', name)) IS NOT NULL THEN
        EXECUTE format('DROP FOREIGN TABLE zoned.%I', name);
    END IF;
    EXECUTE format('CREATE FOREIGN TABLE zoned.%I (%s) SERVER zoned OPTIONS (file %L)', name,
        (SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)) ||
                           coalesce(' COLLATE ' || nullif(attcollation, 0)::regcollation, ''),
                           ', ' ORDER BY attnum)
         FROM pg_attribute
         WHERE attrelid = format('heap.%I', name)::regclass AND attnum > 0 AND NOT attisdropped),
        file);
END $$;

-- Writes heap.name to name.zoned, verifies the file, and declares zoned.name over it.  The other
-- arguments are those of zoned_write().
CREATE PROCEDURE twin(name text, maps jsonb DEFAULT NULL,
                      chunk_rows int DEFAULT NULL, chunk_by text DEFAULT NULL)
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM zoned_write(name || '.zoned', format('TABLE heap.%I', name),
                        maps, chunk_rows, chunk_by, overwrite => true);
    PERFORM zoned_verify(name || '.zoned');
    CALL declare_twin(name, name || '.zoned');
END $$;

-- One map over all the columns that suit it.  With a null zone_len, each chunk is a zone.
CREATE FUNCTION one_map(zone_len int, VARIADIC aggregates text[]) RETURNS jsonb LANGUAGE sql
RETURN jsonb_build_array(jsonb_build_object('zone_len', zone_len, 'aggregates', aggregates));

-- A query's rows as one line of text.  They are sorted, unless the query has an ORDER BY.
CREATE FUNCTION rows_of(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    one record;
    result text[] := '{}';
BEGIN
    -- A loop, unlike a cursor or a wrapping query, leaves the plan as it would be for a client.
    FOR one IN EXECUTE query LOOP
        result := result || regexp_replace(one::text, '^\((.*)\)$', '\1');
    END LOOP;
    IF query !~* 'ORDER BY' THEN
        result := ARRAY(SELECT r FROM unnest(result) r ORDER BY r COLLATE "C");
    END IF;
    RETURN array_to_string(result, '; ');
END $$;

-- A query's rows, from the heap twins.
CREATE FUNCTION on_heap(query text) RETURNS text LANGUAGE sql SET search_path = heap, public
AS 'SELECT rows_of(query)';

-- A query's rows, from the zoned twins.  A table that has none is read from the heap.
CREATE FUNCTION on_zoned(query text) RETURNS text LANGUAGE sql SET search_path = zoned, heap, public
AS 'SELECT rows_of(query)';

-- The same, with pruning, vector filters, aggregation and ordering in the scan turned off.
CREATE FUNCTION on_zoned_plainly(query text) RETURNS text LANGUAGE sql
SET zoned_fdw.enable_pruning = off
SET zoned_fdw.enable_vector_filter = off
SET zoned_fdw.enable_aggregate = off
SET zoned_fdw.enable_ordered_scan = off
AS 'SELECT on_zoned(query)';

-- All of EXPLAIN's JSON for a query on the zoned twins.
CREATE FUNCTION explain_whole(query text, options text DEFAULT 'ANALYZE')
RETURNS jsonb LANGUAGE plpgsql
SET search_path = zoned, heap, public AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE format('EXPLAIN (%s, FORMAT JSON) %s', options, query) INTO plan;
    RETURN plan -> 0;
END $$;

-- Only the top node of the plan, with its children.
CREATE FUNCTION explain_json(query text, options text DEFAULT 'ANALYZE')
RETURNS jsonb LANGUAGE sql
RETURN explain_whole(query, options) -> 'Plan';

-- The plan's zoned scans, which are the nodes that have the key "Zone Maps".
CREATE FUNCTION scans(query text, options text DEFAULT 'ANALYZE')
RETURNS SETOF jsonb LANGUAGE sql AS $$
    SELECT jsonb_path_query(explain_json(query, options), 'strict $.** ? (exists(@."Zone Maps"))')
$$;

-- One of EXPLAIN ANALYZE's counters, summed over a query's zoned scans.
CREATE FUNCTION counter(name text, query text) RETURNS bigint LANGUAGE sql
RETURN (SELECT coalesce(sum((scan ->> name)::numeric), 0) FROM scans(query) scan);

-- For each map: was it loaded, how many zones it has and pruned, and were any of its bytes read?
CREATE FUNCTION maps_of(query text)
RETURNS TABLE (map text, loaded bool, zones int, pruned int, read_any bool) LANGUAGE sql AS $$
    SELECT m ->> 'Map Name',
           (m -> 'Loaded')::bool,
           (m -> 'Zones')::int,
           (m -> 'Zones Pruned')::int,
           (m -> 'Bytes Read')::int > 0
    FROM scans(query) scan, jsonb_array_elements(scan -> 'Zone Maps') m
$$;

-- Each query's answer, and the number of rows that were pruned.  It is an error unless on_heap(),
-- on_zoned() and on_zoned_plainly() all agree.  Whole answers are compared, but only 60 characters
-- are shown.
CREATE FUNCTION ask(VARIADIC queries text[])
RETURNS TABLE (query text, answer text, pruned bigint) LANGUAGE plpgsql AS $$
BEGIN
    FOREACH query IN ARRAY queries LOOP
        answer := on_zoned(query);
        IF answer <> on_heap(query) OR answer <> on_zoned_plainly(query) THEN
            RAISE '%: heap "%", zoned "%", switches off "%"', query,
                left(on_heap(query), 300), left(answer, 300),
                left(on_zoned_plainly(query), 300);
        END IF;
        answer := CASE WHEN length(answer) > 60 THEN left(answer, 57) || '...' ELSE answer END;
        pruned := counter('Rows Pruned', query);
        RETURN NEXT;
    END LOOP;
END $$;

-- For each condition on a table, the rows that match and the rows that were pruned.  The twins are
-- compared twice, because count(*) and SELECT * take different paths through the scan.
CREATE FUNCTION count_where(name text, VARIADIC conditions text[])
RETURNS TABLE (condition text, count bigint, pruned bigint) LANGUAGE sql AS $$
    SELECT c, counted.answer::bigint, listed.pruned
    FROM unnest(conditions) c,
         ask(format('SELECT count(*) FROM %I WHERE %s', name, c)) counted,
         ask(format('SELECT * FROM %I WHERE %s', name, c)) listed $$;

-- A plan on one line, as "Parent (Child, Child)", which is the same on every major version.  A
-- zoned scan is marked "Aggregating" if it computes aggregates, and "Ordered" if it sorts its rows.
CREATE FUNCTION shape(node jsonb) RETURNS text LANGUAGE sql AS $$
    SELECT concat_ws(' ',
        CASE WHEN (node -> 'Parallel Aware')::bool THEN 'Parallel' END,
        nullif(node ->> 'Partial Mode', 'Simple'),
        CASE WHEN node ? 'Partial Aggregates' OR node ? 'Partial Group Key' THEN 'Aggregating'
             WHEN node ? 'Zone Order' THEN 'Ordered' END,
        coalesce(node ->> 'Custom Plan Provider', node ->> 'Node Type'),
        (SELECT '(' || string_agg(public.shape(child), ', ') || ')'
         FROM jsonb_array_elements(node -> 'Plans') child))
$$;

-- The shape of a query's plan on the zoned twins.  The query is not run.
CREATE FUNCTION plans(VARIADIC queries text[]) RETURNS TABLE (query text, plan text) LANGUAGE sql
AS $$ SELECT q, shape(explain_json(q, 'COSTS OFF')) FROM unnest(queries) q $$;

-- EXPLAIN's text without what varies between runs and majors.
CREATE FUNCTION explain_text(query text, options text DEFAULT 'ANALYZE')
RETURNS SETOF text LANGUAGE plpgsql
SET search_path = zoned, heap, public AS $$
DECLARE
    line text;
BEGIN
    FOR line IN
        EXECUTE format('EXPLAIN (%s, COSTS OFF, BUFFERS OFF, SUMMARY OFF) %s', options, query)
    LOOP
        line := regexp_replace(line, ' \(actual .*', '');
        RETURN NEXT regexp_replace(line, '(read|Bytes Read:) \d+', '\1 N');
    END LOOP;
END $$;

-- Runs a command, and returns 'ok' or "SQLSTATE message | detail | hint".  The path of the
-- directory of files and the ids of stored files are taken out, since they differ from run to run.
CREATE FUNCTION attempt(VARIADIC commands text[]) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    command text;
    detail text;
    hint text;
BEGIN
    FOREACH command IN ARRAY commands LOOP
        BEGIN
            EXECUTE command;
            RETURN NEXT 'ok';
        EXCEPTION WHEN OTHERS OR query_canceled THEN
            GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
            RETURN NEXT regexp_replace(replace(
                concat_ws(' | ', SQLSTATE || ' ' || SQLERRM, nullif(detail, ''), nullif(hint, '')),
                current_setting('zoned_fdw.directory') || '/', ''), '\d{17,}', 'ID', 'g');
        END;
    END LOOP;
END $$;

-- Creates an empty heap table, and a stored table with the same columns.  "tuning" has arguments for
-- zoned_set(), such as $$order_by => 'id'$$.
CREATE PROCEDURE stored_twin(name text, columns text, tuning text DEFAULT NULL) LANGUAGE plpgsql AS $$
BEGIN
    SET LOCAL search_path = heap, public;
    EXECUTE format('CREATE TABLE %I (%s)', name, columns);
    SET LOCAL search_path = zoned, public;
    EXECUTE format('CREATE TABLE %I (%s) USING zoned', name, columns);
    EXECUTE format('SELECT zoned_set(%L%s)', quote_ident(name), ', ' || tuning);
    SET LOCAL search_path = heap, public;
END $$;

-- Runs a statement in one of the two schemas, and returns 'ok' or its SQLSTATE.  If it may skip
-- rows, 'ok' is followed by the number that it has changed.
CREATE FUNCTION run_in(schema text, statement text) RETURNS text LANGUAGE plpgsql SET search_path = public AS $$
DECLARE
    changed bigint;
BEGIN
    PERFORM set_config('search_path', schema || ', public', true);
    EXECUTE statement;
    GET DIAGNOSTICS changed = ROW_COUNT;
    RETURN CASE WHEN statement ~ '^(UPDATE|DELETE)|DO NOTHING' THEN 'ok ' || changed ELSE 'ok' END;
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE;
END $$;

-- The ids of the files of a stored table, or of those below a parent.
CREATE FUNCTION file_ids(parent regclass) RETURNS text[] LANGUAGE sql AS $$
    WITH RECURSIVE below(member) AS (
        SELECT parent::oid UNION SELECT inhrelid FROM pg_inherits JOIN below ON inhparent = member)
    SELECT ARRAY(SELECT coalesce(pg_relation_filenode(member), member) || '/' || split_part(file, '/', -1)
                 FROM below, zoned_files(CASE WHEN _zoned.kind(member) IS NOT NULL THEN member END))
$$;

-- Runs each statement on the heap twins and on the zoned ones.  It is an error unless both have the
-- same outcome, and table "name" then has the same rows.  "new_files" are those that it wrote.
CREATE FUNCTION on_both(name text, VARIADIC statements text[])
RETURNS TABLE (statement text, outcome text, new_files int, "table" text) LANGUAGE plpgsql AS $$
DECLARE
    files text[];
    on_zoned text;
BEGIN
    FOREACH statement IN ARRAY statements LOOP
        files := file_ids('zoned.' || name);
        outcome := run_in('heap', statement);
        on_zoned := run_in('zoned', statement);
        IF outcome <> on_zoned THEN
            RAISE '%: heap %, zoned %', statement, outcome, on_zoned;
        END IF;
        new_files := (SELECT count(*) FROM unnest(file_ids('zoned.' || name)) id WHERE id <> ALL (files));
        "table" := (SELECT answer FROM ask('SELECT * FROM ' || name));
        RETURN NEXT;
    END LOOP;
END $$;

-- The bytes in all of this backend's memory contexts.
CREATE FUNCTION memory_used() RETURNS numeric LANGUAGE sql
RETURN (SELECT sum(total_bytes) FROM pg_backend_memory_contexts);

-- Two collations, "libc" and "icu", that put "apple" before "Mango", as "C" does not.  If this
-- build lacks one of the providers, the other stands in for it.
DO $$
BEGIN
    BEGIN
        CREATE COLLATION public.libc (locale = 'en_US.UTF-8');
    EXCEPTION WHEN invalid_parameter_value THEN
        CREATE COLLATION public.libc (provider = icu, locale = 'en-US');
    END;
    BEGIN
        CREATE COLLATION public.icu (provider = icu, locale = 'en');
    EXCEPTION WHEN feature_not_supported THEN
        CREATE COLLATION public.icu FROM public.libc;
    END;
END $$;
