-- What dashboards and analysts ask of the events.  Valid in PostgreSQL and DuckDB, in the time zone UTC.

-- distinct/users
SELECT count(DISTINCT user_id) FROM events;
-- distinct/by_service
SELECT service, count(*), count(DISTINCT user_id), avg(duration_ms) FROM events GROUP BY 1;
-- distinct/daily
SELECT date_trunc('day', ts), count(DISTINCT trace_id) FROM events WHERE level = 'ERROR' GROUP BY 1;
-- distinct/latest_per_tenant
SELECT DISTINCT ON (tenant_id) tenant_id, ts, id FROM events WHERE ts < '2026-01-15 00:00:00+00' ORDER BY tenant_id, ts DESC, id DESC;

-- stats/percentile
SELECT service, percentile_cont(0.99) WITHIN GROUP (ORDER BY duration_ms) FROM events GROUP BY 1;
-- stats/spread
SELECT service, stddev_samp(duration_ms), corr(duration_ms, status) FROM events GROUP BY 1;
-- stats/rollup
SELECT service, level, count(*), sum(amount) FROM events GROUP BY ROLLUP (service, level);

-- expr/error_rate
SELECT service, sum(CASE WHEN status >= 500 THEN 1 ELSE 0 END), avg(CASE WHEN level = 'WARN' THEN duration_ms END) FROM events GROUP BY 1;
-- expr/histogram
SELECT floor(duration_ms / 50) * 50, count(*) FROM events GROUP BY 1;
-- expr/hour_of_day
SELECT extract(dow FROM ts), extract(hour FROM ts), count(*) FROM events GROUP BY 1, 2;
-- expr/epoch_bucket
SELECT floor(extract(epoch FROM ts) / 300) * 300, avg(duration_ms) FROM events WHERE ts >= '2026-01-08 00:00:00+00' AND ts < '2026-01-15 00:00:00+00' GROUP BY 1;
-- expr/route
SELECT split_part(url, '/', 4), count(*), avg(length(message)) FROM events GROUP BY 1;
-- expr/coalesce
SELECT tenant_id % 10, sum(coalesce(amount, 0) * 1.2) FROM events WHERE duration_ms * 2 > status GROUP BY 1;
-- expr/ilike
SELECT count(*) FROM events WHERE message ILIKE '%Cache Miss%';
-- expr/one_day
SELECT count(*) FROM events WHERE date_trunc('day', ts) = '2026-01-17 00:00:00+00' AND lower(service) = 'auth';

-- groups/urls
SELECT url, count(*) FROM events GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;
-- groups/traces
SELECT trace_id, count(*), sum(status) FROM events GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;
-- groups/pairs
SELECT user_id, service, count(*) FROM events GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 10;

-- join/plan
SELECT t.plan, count(*), sum(e.amount) FROM events e JOIN tenants t USING (tenant_id) GROUP BY 1;
-- join/star
SELECT t.country, s.team, avg(e.duration_ms) FROM events e JOIN tenants t USING (tenant_id) JOIN services s USING (service) WHERE t.plan = 'enterprise' GROUP BY 1, 2;
-- join/in_subquery
SELECT count(*) FROM events WHERE tenant_id IN (SELECT tenant_id FROM tenants WHERE country = 'C7');
-- join/context
SELECT count(*) FROM events WHERE trace_id IN (SELECT trace_id FROM events WHERE status = 500 AND duration_ms > 1500);
