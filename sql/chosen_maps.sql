-- The maps that the writer chooses when "maps" is left out.
CREATE TABLE auto AS
SELECT k AS id,
       timestamp '2026-01-01' + k * interval '1 second' AS ts,
       md5((k / 4)::text)::uuid AS trace_id,
       hashint4(k / 50) AS user_id,
       k % 1000 AS tenant_id,
       CASE WHEN k = 200000 THEN 'FATAL' WHEN k % 9 = 0 THEN 'WARN' ELSE 'INFO' END AS level,
       'took ' || hashint4(k) || ' cycles' AS message,
       jsonb_build_object('k', k % 3) AS details
FROM generate_series(1, 300000) k;
CALL twin('auto');

-- It picks bounds for what has an order, sets for the rare levels, and Bloom filters for scattered
-- ids.
SELECT position, name, zone_len, columns, aggregates FROM zoned_maps('auto.zoned');

-- Each lookup reads one chunk of the 300,000 rows.  For an id, the coarse filter leaves 65,536 rows,
-- and the fine one 8,192 of those.
SELECT * FROM count_where('auto',
    $$ts = '2026-01-02'$$,
    $$trace_id = md5('7')::uuid$$,
    'user_id = hashint4(7)',
    $$level = 'FATAL'$$);

-- The bounds are not even read for an id that lies within those of every zone.  For one that is
-- near the end of the range they are, and they prune.
SELECT id, (map ->> 'Bytes Read')::int > 0 AS read, map -> 'Zones Pruned' AS pruned
FROM unnest('{80000000-0000-0000-0000-000000000000,00100000-0000-0000-0000-000000000000}'::uuid[]) id,
     scans(format('SELECT id FROM auto WHERE trace_id = %L', id)) scan,
     jsonb_extract_path(scan, 'Zone Maps', '0') map;

-- What zoned_maps() shows can be passed back as "maps", either its column "spec" or its other
-- columns.  The UNION has one row because the two forms are equal.
SELECT map_bytes = (SELECT sum(bytes) FROM zoned_maps('auto.zoned')) AS same,
       map_bytes < bytes / 10 AS within_a_tenth
FROM (SELECT jsonb_agg(spec) FROM zoned_maps('auto.zoned')
      UNION
      SELECT jsonb_agg(to_jsonb(m) - '{position,zones,bytes,spec}'::text[])
      FROM zoned_maps('auto.zoned') m) s(maps),
     zoned_write('pasted.zoned', 'TABLE auto', maps);

-- Bloom filters that would outweigh the data are left out.
SELECT map_bytes < bytes / 10 AS within_a_tenth
FROM zoned_write('narrow.zoned', $$
    SELECT hashint4(k) & 16777215 AS a_id, hashint4(-k) & 16777215 AS b_id
    FROM generate_series(1, 300000) k
$$, overwrite => true);

-- That holds even if the first rows mislead.  Here they are wide and have few distinct ids.
SELECT map_bytes < bytes / 10 AS within_a_tenth
FROM zoned_write('narrow.zoned', $$
    SELECT hashint4(CASE WHEN k < 140000 THEN k / 500 ELSE k END) & 1048575 AS a_id,
           CASE WHEN k < 140000 THEN md5(k::text) END
    FROM generate_series(1, 3000000) k
$$, overwrite => true);
