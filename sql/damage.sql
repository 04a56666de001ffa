-- However a file is damaged, a query either gives the right answer or reports the damage.
-- This one has all that version 2 adds: a field, an address and an array.
CREATE TABLE fragile AS
SELECT k,
       (ARRAY['red', 'green', NULL])[1 + k % 3] AS colour,
       k * 1.5 AS n,
       jsonb_build_object('k', k / 9) AS doc,
       inet '10.0.0.0' + k AS host,
       ARRAY[k % 2] AS list
FROM generate_series(1, 24) k;
CALL twin('fragile', $$[{"zone_len": 10, "aggregates": ["min", "max", "sum"], "columns": ["k", "doc->>'k'"]},
                        {"aggregates": ["bloom", "set", "tokens"], "columns": ["doc"]}]$$,
          chunk_by => 'k > 9');

-- The bytes of the sound file.
CREATE TABLE original AS
SELECT pg_read_binary_file(current_setting('zoned_fdw.directory') || '/fragile.zoned') AS bytes;

-- The queries to run on each damaged copy, and their right answers.
CREATE TABLE checks (query text, answer text);
INSERT INTO checks VALUES
    ($$TABLE fragile$$),
    ($$SELECT sum(k), min(k) FROM fragile WHERE k > 3$$),
    ($$SELECT k FROM fragile WHERE doc = '{"k": 2}' OR doc @> '{"k": 0}'$$);
UPDATE checks SET answer = on_heap(query);

-- Replaces the file's contents, and reports what zoned_verify() and each query make of them.
CREATE FUNCTION outcomes_with(contents bytea) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    object oid := lo_from_bytea(0, contents);
    one checks;
    verdict text;
BEGIN
    PERFORM lo_export(object, current_setting('zoned_fdw.directory') || '/fragile.zoned');
    PERFORM lo_unlink(object);
    -- Verifying comes first, because it also drops the footer that this backend has cached.
    verdict := attempt($q$SELECT zoned_verify('fragile.zoned')$q$);
    RETURN NEXT 'verify: ' || CASE WHEN verdict LIKE 'XX001 file "fragile.zoned" %' THEN 'damaged'
                                   ELSE verdict END;
    FOR one IN TABLE checks LOOP
        BEGIN
            RETURN NEXT CASE on_zoned(one.query) WHEN one.answer THEN 'query: right'
                                                 ELSE 'query: WRONG' END;
        EXCEPTION WHEN data_corrupted THEN
            RETURN NEXT CASE WHEN SQLERRM LIKE '%fragile.zoned%' THEN 'query: damaged'
                             ELSE SQLERRM END;
        END;
    END LOOP;
END $$;

-- The sound file passes.
SELECT length(bytes) > 1500 AS substantial, array_agg(DISTINCT outcome)
FROM original, outcomes_with(bytes) outcome
GROUP BY 1;

-- Flip one bit of each byte in turn.  Verifying always notices.  A query is still right if it does
-- not read that byte.
SELECT array_agg(DISTINCT outcome) AS flipped
FROM original,
     generate_series(0, length(bytes) - 1) i,
     outcomes_with(set_byte(bytes, i, get_byte(bytes, i) # (1 << i % 8))) outcome;

-- Cut the file short, at every length.
SELECT array_agg(DISTINCT outcome) AS truncated
FROM original, generate_series(0, length(bytes) - 1) i, outcomes_with(substr(bytes, 1, i)) outcome;

-- Append a second copy of the file.
SELECT array_agg(DISTINCT outcome) AS extended FROM original, outcomes_with(bytes || bytes) outcome;
