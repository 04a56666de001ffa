-- Whatever is flipped or cut off, a query gives the right answer or says that this file is damaged.
CREATE TABLE fragile AS
SELECT k, (ARRAY['red', 'green', NULL])[1 + k % 3] AS colour, k * 1.5 AS n, jsonb_build_object('k', k / 9) AS doc FROM generate_series(1, 24) k;
CALL twin('fragile', '[{"zone_len": 10, "aggregates": ["min", "max", "sum"], "columns": ["k"]},
                       {"aggregates": ["bloom", "set", "tokens"], "columns": ["doc"]}]', chunk_by => 'k > 9');
CREATE TABLE original AS SELECT pg_read_binary_file(current_setting('zoned_fdw.directory') || '/fragile.zoned') AS bytes;
CREATE TABLE checks AS SELECT query, on_heap(query) AS answer
FROM unnest(ARRAY['TABLE fragile', $$SELECT sum(k), min(k) FROM fragile WHERE k > 3$$, $$SELECT k FROM fragile WHERE doc = '{"k": 2}' OR doc @> '{"k": 0}'$$]) query;

CREATE FUNCTION outcomes_with(contents bytea) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    object oid := lo_from_bytea(0, contents);
    one checks;
BEGIN
    PERFORM lo_export(object, current_setting('zoned_fdw.directory') || '/fragile.zoned'), lo_unlink(object);
    -- First, since it also makes this backend forget the footer.
    RETURN NEXT 'verify: ' || (SELECT CASE WHEN a LIKE 'XX001 file "fragile.zoned" %' THEN 'damaged' ELSE a END FROM attempt($q$SELECT zoned_verify('fragile.zoned')$q$) a);
    FOR one IN TABLE checks LOOP
        BEGIN
            RETURN NEXT CASE on_zoned(one.query) WHEN one.answer THEN 'query: right' ELSE 'query: WRONG' END;
        EXCEPTION WHEN data_corrupted THEN
            RETURN NEXT CASE WHEN SQLERRM LIKE '%fragile.zoned%' THEN 'query: damaged' ELSE SQLERRM END;
        END;
    END LOOP;
END $$;

SELECT length(bytes) > 1500 AS substantial, array_agg(DISTINCT outcome) FROM original, outcomes_with(bytes) outcome GROUP BY 1;
SELECT array_agg(DISTINCT outcome) AS flipped
FROM original, generate_series(0, length(bytes) - 1) i, outcomes_with(set_byte(bytes, i, get_byte(bytes, i) # (1 << i % 8))) outcome;
SELECT array_agg(DISTINCT outcome) AS truncated FROM original, generate_series(0, length(bytes) - 1) i, outcomes_with(substr(bytes, 1, i)) outcome;
SELECT array_agg(DISTINCT outcome) AS extended FROM original, outcomes_with(bytes || bytes) outcome;
