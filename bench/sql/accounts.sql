-- The small heap tables that plans.sql joins the events to.  Ids are as make_events() draws them.

CREATE TABLE accounts AS
SELECT id::bigint, 'account ' || id AS name, (ARRAY['free', 'team', 'business'])[1 + id % 3] AS plan, id % 400 AS city
FROM generate_series(1, 200000) id;
ALTER TABLE accounts ADD PRIMARY KEY (id), ADD UNIQUE (name);

-- In place of the one that comes with the generator.
DROP TABLE tenants;
CREATE TABLE tenants AS SELECT id, 'tenant ' || id AS name, id % 10 AS region FROM generate_series(1, 1000) id;
ALTER TABLE tenants ADD PRIMARY KEY (id), ADD UNIQUE (name);

-- Events and traces that someone has marked, spread over the whole log.
CREATE TABLE marks AS
SELECT n, 1 + draw(n, 11) % rows AS event_id, trace(draw(n, 12) % rows / 4) AS trace_id
FROM generate_series(1, 50000) n, CAST(current_setting('bench.rows') AS bigint) rows;
ALTER TABLE marks ADD PRIMARY KEY (n);
CREATE INDEX ON marks (event_id);

CREATE TABLE outages AS
SELECT n, starts, starts + interval '2 hours' AS ends
FROM generate_series(1, 12) n, CAST(timestamptz '2025-01-01 00:00+00' + n * interval '55 days' AS timestamptz) starts;

ANALYZE accounts, tenants, marks, outages;
