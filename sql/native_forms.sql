-- Addresses, arrays and enums, which need not be read from text.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' | '
CALL drop_twins();
SET jit = off;
SET max_parallel_workers_per_gather = 0;

-- Addresses of both families and of every netmask, in PostgreSQL's order.
CREATE TABLE hosts AS
SELECT row_number() OVER (ORDER BY host) AS id, host, network(host) AS net
FROM (SELECT set_masklen(inet '10.0.0.0' + n * 37, CASE WHEN n % 5 = 0 THEN n / 5 % 33 ELSE 32 END) FROM generate_series(1, 3000) n
      UNION ALL
      SELECT set_masklen(inet '2001:db8::' + n * 1000003::int8, CASE WHEN n % 2 = 0 THEN n / 2 % 129 ELSE 128 END) FROM generate_series(1, 990) n
      UNION ALL
      SELECT unnest('{0.0.0.0/0,255.255.255.255,::/0,::ffff:10.0.0.37,10.0.1.0/24,10.0.1.0/25,10.0.1.0,NULL,NULL,NULL}'::inet[])) all_hosts(host)
ORDER BY 1;
CALL twin('hosts', one_map(100, 'min', 'max', 'null_count'));
SELECT * FROM count_where('hosts',
    $$host = '10.0.0.37'$$, $$host IN ('10.0.1.0', '10.0.1.0/24', '::/0')$$, $$host > '2001:db8::'$$,
    $$host << '10.0.1.0/24'$$, $$host <<= '10.0.1.0/24'$$, $$'10.0.1.77/24' >>= host$$, $$host << '2001:db8::/100'$$,
    $$host << '0.0.0.0/0'$$, $$net <<= '10.1.0.0/17'$$, $$host << (SELECT inet '10.0.1.0/24')$$, $$host << NULL$$,
    $$NOT host <<= '10.0.0.0/8'$$, $$net >> '10.0.1.77'$$, $$host && '10.0.1.0/25'$$, $$host <<= net$$);
SELECT answer, counter('Evaluated Singly', query)
FROM ask('SELECT id FROM hosts ORDER BY host DESC NULLS LAST, id LIMIT 3', 'SELECT min(host), max(net), count(DISTINCT net) FROM hosts',
         $$SELECT count(*) FROM hosts WHERE net >>= '10.0.1.77' OR host << '2001:db8::/100'$$);

-- Scattered ones get a filter.
CREATE TABLE clients AS SELECT inet '10.0.0.0' + n * 7919::int8 % 1000003 AS host, md5(n::text) AS padding FROM generate_series(1, 140000) n;
CALL twin('clients');
SELECT * FROM count_where('clients', $$host = '10.0.30.239'$$);

-- Arrays of every native type, with nulls, bounds and several dimensions.
CREATE TABLE lists AS
SELECT '{t,f,NULL}'::bool[] AS a, '[-3:-1]={-32768,0,32767}'::int2[] AS b, '{{127,128},{-128,-129}}'::int4[] AS c,
       '{-9223372036854775808,9223372036854775807}'::int8[] AS d, '{4294967295}'::oid[] AS e, '{infinity,0001-01-01 BC}'::date[] AS f,
       '{24:00}'::time[] AS g, '{-infinity}'::timestamp[] AS h, '{2026-01-01 00:00+05}'::timestamptz[] AS i,
       '{-0,NaN,1e-45}'::float4[] AS j, '{-Infinity,0.1}'::float8[] AS k, '{1.50,NaN,1e100}'::numeric[] AS l,
       ARRAY[md5('')::uuid] AS m, '{1 mon -2 days}'::interval[] AS n, '{12:00-03}'::timetz[] AS o,
       ARRAY['', 'NULL', NULL, repeat('long', 9000)] AS p, '{ab}'::varchar(2)[] AS q, '{a}'::char(3)[] AS r,
       ARRAY['\x00'::bytea] AS s, ARRAY['{"a": [1]}', 'null']::jsonb[] AS t, '{::1,10.1.2.3/8}'::inet[] AS u,
       '{10.0.0.0/8}'::cidr[] AS v, '{}'::int[] AS w, NULL::text[] AS x, '[2147483645:2147483646]={1,2}'::int[] AS y;
CALL twin('lists', one_map(1, 'min', 'max', 'set', 'bloom'));
SELECT count(answer) FROM ask('TABLE lists');
SELECT sum(pruned) FROM unnest('{a,b,c,d,f,j,l,m,n,r,t,u,y}'::text[]) name,
     count_where('lists', format('%1$s = (SELECT %1$s FROM heap.lists)', name), format($$%s = '{}'$$, name));

-- An enum is a key like any other.
CREATE TYPE heap.tier AS ENUM ('free', 'paid', 'basic');
CREATE TABLE members AS SELECT n, (enum_range(NULL::tier))[n % 4] AS tier, ARRAY[n % 3] AS list FROM generate_series(1, 20000) n;
CALL twin('members');
SELECT answer, plan LIKE '%Zoned Aggregate%'
FROM ask('SELECT tier, count(DISTINCT n % 7), count(DISTINCT list) FROM members GROUP BY ROLLUP (1) ORDER BY 1, 2',
         $$SELECT count(DISTINCT CASE WHEN n % 2 = 0 THEN tier ELSE 'free' END), max(tier) FROM members$$) a, plans(a.query);

-- Labels are compared in the type's order, once for each entry of a dictionary.
SELECT answer, counter('Evaluated Singly', query) < 50
FROM ask($$SELECT count(*) FROM members WHERE tier > 'free'$$,
         $$SELECT count(*) FILTER (WHERE tier <= 'paid' OR n = 2) FROM members$$);

-- More labels than a scan remembers, of which some begin alike.
DO $$ BEGIN
    EXECUTE format('CREATE TYPE heap.many AS ENUM (%s)',
                   (SELECT string_agg(quote_literal(repeat('x', n % 60) || n / 60), ', ') || ', ''''' FROM generate_series(1, 500) n));
END $$;
CREATE TABLE labelled AS SELECT n, (enum_range(NULL::many))[n % 503] AS label FROM generate_series(1, 5000) n;
CALL twin('labelled');
SELECT count(*) FROM heap.labelled h JOIN zoned.labelled z USING (n) WHERE h.label IS NOT DISTINCT FROM z.label;
CALL drop_twins();
