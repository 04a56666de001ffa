-- With "maps" left out, the writer chooses.
CREATE TABLE auto AS
SELECT k AS id, timestamp '2026-01-01' + k * interval '1 second' AS ts, md5((k / 4)::text)::uuid AS trace_id, hashint4(k / 50) AS user_id,
       k % 1000 AS tenant_id, CASE WHEN k = 200000 THEN 'FATAL' WHEN k % 9 = 0 THEN 'WARN' ELSE 'INFO' END AS level,
       'took ' || hashint4(k) || ' cycles' AS message, jsonb_build_object('k', k % 3) AS details
FROM generate_series(1, 300000) k;
CALL twin('auto');
SELECT position, name, zone_len, columns, aggregates FROM zoned_maps('auto.zoned');
SELECT * FROM count_where('auto', $$ts = '2026-01-02'$$, $$trace_id = md5('7')::uuid$$, 'user_id = hashint4(7)', $$level = 'FATAL'$$);

-- The choice can be pasted back, from either form.
SELECT map_bytes = (SELECT sum(bytes) FROM zoned_maps('auto.zoned')) AS same, map_bytes < bytes / 10 AS within_a_tenth
FROM (SELECT jsonb_agg(spec) FROM zoned_maps('auto.zoned')
      UNION SELECT jsonb_agg(to_jsonb(m) - '{position,zones,bytes,spec}'::text[]) FROM zoned_maps('auto.zoned') m) s(maps),
     zoned_write('pasted.zoned', 'TABLE auto', maps);

-- Filters that would outweigh the data are left out, also where the first rows mislead.
SELECT map_bytes < bytes / 10 AS within_a_tenth FROM (VALUES
    ('SELECT hashint4(k) & 16777215 AS a_id, hashint4(-k) & 16777215 AS b_id FROM generate_series(1, 300000) k'),
    ('SELECT hashint4(CASE WHEN k < 140000 THEN k / 500 ELSE k END) & 1048575 AS a_id, CASE WHEN k < 140000 THEN md5(k::text) END FROM generate_series(1, 3000000) k')
    ) v(query), zoned_write('narrow.zoned', query, overwrite => true);
