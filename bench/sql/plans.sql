-- Joins and top-N queries on a parent of 24 monthly zoned partitions.  See accounts.sql.

-- join/one_account
SELECT e.id, e.ts, e.url FROM accounts a JOIN events e ON e.user_id = a.id WHERE a.name = 'account 4242';

-- join/one_tenant
SELECT count(*), max(e.duration_ms) FROM tenants t JOIN events e ON e.tenant_id = t.id WHERE t.name = 'tenant 700';

-- join/ten_tenants
SELECT t.name, count(*) FROM tenants t JOIN events e ON e.tenant_id = t.id WHERE t.id > 990 GROUP BY 1;

-- join/city_accounts
SELECT count(*), sum(e.amount) FROM accounts a JOIN events e ON e.user_id = a.id WHERE a.city = 7;

-- join/all_accounts
SELECT a.plan, count(*) FROM accounts a JOIN events e ON e.user_id = a.id GROUP BY 1;

-- join/20_traces
SELECT m.n, e.id, e.message FROM marks m JOIN events e USING (trace_id) WHERE m.n <= 20;

-- join/300_traces
SELECT m.n, e.id, e.message FROM marks m JOIN events e USING (trace_id) WHERE m.n <= 300;

-- join/5000_traces
SELECT count(*), max(e.status) FROM marks m JOIN events e USING (trace_id) WHERE m.n <= 5000;

-- join/500_ids
SELECT e.ts, e.url FROM marks m JOIN events e ON e.id = m.event_id WHERE m.n <= 500;

-- join/50000_ids
SELECT count(*), sum(e.amount) FROM marks m JOIN events e ON e.id = m.event_id;

-- join/time_windows
SELECT o.n, count(*) FROM outages o JOIN events e ON e.ts >= o.starts AND e.ts < o.ends GROUP BY 1;

-- join/one_day
SELECT t.region, count(*) FROM events e JOIN tenants t ON t.id = e.tenant_id
WHERE e.ts >= '2025-06-03' AND e.ts < '2025-06-04' GROUP BY 1;

-- join/rare_events
SELECT e.id, a.name FROM events e JOIN accounts a ON a.id = e.user_id WHERE e.level = 'FATAL';

-- join/self
SELECT b.id FROM events a JOIN events b USING (trace_id) WHERE a.level = 'FATAL';

-- join/semi
SELECT a.id FROM accounts a WHERE a.id <= 40 AND EXISTS (SELECT FROM events e WHERE e.user_id = a.id AND e.status = 500);

-- join/anti
SELECT count(*) FROM accounts a WHERE NOT EXISTS (SELECT FROM events e WHERE e.user_id = a.id);

-- top/latest
SELECT id, ts, message FROM events ORDER BY ts DESC, id LIMIT 20;

-- top/slowest
SELECT id, url, duration_ms FROM events ORDER BY duration_ms DESC, id LIMIT 20;

-- top/deep_page
SELECT id, url FROM events ORDER BY duration_ms DESC, id LIMIT 20 OFFSET 20000;

-- top/ties
SELECT id FROM events ORDER BY status DESC, id LIMIT 20;

-- top/expression
SELECT id FROM events ORDER BY status DESC, -id LIMIT 20;

-- top/account_latest
SELECT id, ts FROM events WHERE user_id = 4242 ORDER BY ts DESC, id LIMIT 10;

-- top/joined_latest
SELECT e.id, a.name FROM events e JOIN accounts a ON a.id = e.user_id WHERE a.plan = 'team' ORDER BY e.ts DESC, e.id LIMIT 20;

-- top/joined_slowest
SELECT e.id, t.name FROM events e JOIN tenants t ON t.id = e.tenant_id WHERE t.region = 3
ORDER BY e.duration_ms DESC, e.id LIMIT 20;

-- top/joined_ties
SELECT e.id FROM events e JOIN marks m ON m.event_id = e.id WHERE m.n <= 5000 ORDER BY e.level, e.id LIMIT 1;

-- top/lateral
SELECT a.id, e.ts FROM accounts a, LATERAL (SELECT ts FROM events WHERE user_id = a.id ORDER BY ts DESC LIMIT 3) e
WHERE a.id <= 30 ORDER BY 1, 2;

-- top/busiest
SELECT user_id, count(*) FROM events GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- top/orphans
SELECT e.id FROM events e WHERE NOT EXISTS (SELECT FROM accounts a WHERE a.id = e.user_id) ORDER BY e.duration_ms, e.id LIMIT 10;

-- top/as_of
SELECT m.n, e.ts FROM marks m, LATERAL (SELECT ts FROM events WHERE ts <= timestamptz '2025-01-02 00:00+00' + m.n * interval '2 days' ORDER BY ts DESC LIMIT 1) e
WHERE m.n <= 300 ORDER BY 1;
