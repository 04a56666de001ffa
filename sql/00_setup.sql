-- What the other tests share.  A table heap.t has a twin zoned.t, and queries name just "t".
CREATE EXTENSION zoned_fdw;
CREATE EXTENSION pg_trgm;
CREATE SCHEMA heap;
CREATE SCHEMA zoned;

\getenv builddir PG_ABS_BUILDDIR
\set directory :builddir /results/files
SELECT format('COPY (SELECT WHERE false) TO PROGRAM %L', 'mkdir ' || quote_literal(:'directory')) AS command \gset
:command;
ALTER DATABASE :"DBNAME" SET zoned_fdw.directory = :'directory';
ALTER DATABASE :"DBNAME" SET search_path = heap, public;
ALTER DATABASE :"DBNAME" SET jit = off;

-- Runs a shell command in the directory of files, as the server.
CREATE PROCEDURE shell(command text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('COPY (SELECT WHERE false) TO PROGRAM %L',
                   format('cd %L && %s', current_setting('zoned_fdw.directory'), command));
END $$;

CREATE FUNCTION ls(directory text) RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(string_agg(name, ' ' ORDER BY name COLLATE "C"), '(empty)')
    FROM pg_ls_dir(current_setting('zoned_fdw.directory') || '/' || directory) name $$;

-- Declares zoned.name with the columns of heap.name.
CREATE PROCEDURE declare_twin(name text, file text) LANGUAGE plpgsql AS $$
BEGIN
    IF to_regclass(format('zoned.%I', name)) IS NOT NULL THEN
        EXECUTE format('DROP FOREIGN TABLE zoned.%I', name);
    END IF;
    EXECUTE format('CREATE FOREIGN TABLE zoned.%I (%s) SERVER zoned OPTIONS (file %L)', name,
        (SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)) ||
                           coalesce(' COLLATE ' || nullif(attcollation, 0)::regcollation, ''), ', ' ORDER BY attnum)
         FROM pg_attribute WHERE attrelid = format('heap.%I', name)::regclass AND attnum > 0 AND NOT attisdropped),
        file);
END $$;

-- Writes heap.name to name.zoned, verifies that, and declares the twin.
CREATE PROCEDURE twin(name text, maps jsonb DEFAULT NULL, chunk_rows int DEFAULT NULL, chunk_by text DEFAULT NULL)
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM zoned_write(name || '.zoned', format('TABLE heap.%I', name), maps, chunk_rows, chunk_by, true);
    PERFORM zoned_verify(name || '.zoned');
    CALL declare_twin(name, name || '.zoned');
END $$;

CREATE FUNCTION one_map(zone_len int, VARIADIC aggregates text[]) RETURNS jsonb LANGUAGE sql
RETURN jsonb_build_array(jsonb_build_object('zone_len', zone_len, 'aggregates', aggregates));

-- A query's rows as text, in their own order if it has ORDER BY.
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

CREATE FUNCTION on_heap(query text) RETURNS text LANGUAGE sql SET search_path = heap, public
AS 'SELECT rows_of(query)';

CREATE FUNCTION on_zoned(query text) RETURNS text LANGUAGE sql SET search_path = zoned, heap, public
AS 'SELECT rows_of(query)';

CREATE FUNCTION on_zoned_plainly(query text) RETURNS text LANGUAGE sql
SET zoned_fdw.enable_pruning = off SET zoned_fdw.enable_vector_filter = off SET zoned_fdw.enable_aggregate = off
AS 'SELECT on_zoned(query)';

CREATE FUNCTION explain_whole(query text, options text DEFAULT 'ANALYZE') RETURNS jsonb LANGUAGE plpgsql
SET search_path = zoned, heap, public AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE format('EXPLAIN (%s, FORMAT JSON) %s', options, query) INTO plan;
    RETURN plan -> 0;
END $$;

CREATE FUNCTION explain_json(query text, options text DEFAULT 'ANALYZE') RETURNS jsonb LANGUAGE sql
RETURN explain_whole(query, options) -> 'Plan';

CREATE FUNCTION scans(query text, options text DEFAULT 'ANALYZE') RETURNS SETOF jsonb LANGUAGE sql
AS $$ SELECT jsonb_path_query(explain_json(query, options), 'strict $.** ? (exists(@."Zone Maps"))') $$;

-- One of EXPLAIN ANALYZE's counters, summed over a query's zoned scans.
CREATE FUNCTION counter(name text, query text) RETURNS bigint LANGUAGE sql
RETURN (SELECT coalesce(sum((scan ->> name)::bigint), 0) FROM scans(query) scan);

CREATE FUNCTION maps_of(query text, OUT map text, OUT loaded bool, OUT zones int, OUT pruned int, OUT read_any bool)
RETURNS SETOF record LANGUAGE sql AS $$
    SELECT m ->> 'Map Name', (m -> 'Loaded')::bool, (m -> 'Zones')::int, (m -> 'Zones Pruned')::int, (m -> 'Bytes Read')::int > 0
    FROM scans(query) scan, jsonb_array_elements(scan -> 'Zone Maps') m $$;

-- Each query's answer, and the rows that maps ruled out.  Fails unless the heap gives that answer too.
CREATE FUNCTION ask(VARIADIC queries text[]) RETURNS TABLE (query text, answer text, pruned bigint) LANGUAGE plpgsql AS $$
BEGIN
    FOREACH query IN ARRAY queries LOOP
        answer := on_zoned(query);
        IF answer <> on_heap(query) OR answer <> on_zoned_plainly(query) THEN
            RAISE '%: heap "%", zoned "%", switches off "%"', query, left(on_heap(query), 300), left(answer, 300),
                left(on_zoned_plainly(query), 300);
        END IF;
        answer := CASE WHEN length(answer) > 60 THEN left(answer, 57) || '...' ELSE answer END;
        pruned := counter('Rows Pruned', query);
        RETURN NEXT;
    END LOOP;
END $$;

-- The same for conditions on a table, by count and, so that rows are returned too, by their text.
CREATE FUNCTION count_where(name text, VARIADIC conditions text[])
RETURNS TABLE (condition text, count bigint, pruned bigint) LANGUAGE sql AS $$
    SELECT c, counted.answer::bigint, listed.pruned
    FROM unnest(conditions) c,
         ask(format('SELECT count(*) FROM %I WHERE %s', name, c)) counted,
         ask(format('SELECT * FROM %I WHERE %s', name, c)) listed $$;

-- A plan's nodes on one line, which all majors print alike.
CREATE FUNCTION shape(node jsonb) RETURNS text LANGUAGE sql AS $$
    SELECT concat_ws(' ', CASE WHEN (node -> 'Parallel Aware')::bool THEN 'Parallel' END,
                     nullif(node ->> 'Partial Mode', 'Simple'),
                     CASE WHEN node ? 'Partial Aggregates' OR node ? 'Partial Group Key' THEN 'Aggregating'
                          WHEN node ? 'Zone Order' THEN 'Ordered' END, node ->> 'Node Type',
                     (SELECT '(' || string_agg(public.shape(child), ', ') || ')' FROM jsonb_array_elements(node -> 'Plans') child)) $$;

CREATE FUNCTION plans(VARIADIC queries text[]) RETURNS TABLE (query text, plan text) LANGUAGE sql
AS $$ SELECT q, shape(explain_json(q, 'COSTS OFF')) FROM unnest(queries) q $$;

-- EXPLAIN's text without what varies between runs and majors.
CREATE FUNCTION explain_text(query text, options text DEFAULT 'ANALYZE') RETURNS SETOF text LANGUAGE plpgsql
SET search_path = zoned, heap, public AS $$
DECLARE
    line text;
BEGIN
    FOR line IN EXECUTE format('EXPLAIN (%s, COSTS OFF, BUFFERS OFF, SUMMARY OFF) %s', options, query) LOOP
        RETURN NEXT regexp_replace(regexp_replace(line, ' \(actual .*', ''), '(read|Bytes Read:) \d+', '\1 N');
    END LOOP;
END $$;

-- Each command's error, with the directory's path taken out.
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
            RETURN NEXT replace(concat_ws(' | ', SQLSTATE || ' ' || SQLERRM, nullif(detail, ''), nullif(hint, '')),
                                current_setting('zoned_fdw.directory') || '/', '');
        END;
    END LOOP;
END $$;

CREATE FUNCTION memory_used() RETURNS numeric LANGUAGE sql
RETURN (SELECT sum(total_bytes) FROM pg_backend_memory_contexts);

-- Collations that not every build has stand in for each other.  Both put "apple" before "Mango".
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
