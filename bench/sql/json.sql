-- Queries on the paths of documents.  Valid in PostgreSQL and DuckDB.

-- json/by_kind
SELECT doc ->> 'kind', count(*) FROM documents GROUP BY 1;
-- json/filter_sum
SELECT doc -> 'http' ->> 'method', avg((doc -> 'http' ->> 'bytes')::bigint) FROM documents WHERE doc ->> 'region' = 'eu-2' GROUP BY 1;
-- json/daily
SELECT date_trunc('day', ts), count(*) FROM documents WHERE doc ->> 'kind' = 'payment' AND (doc -> 'payment' ->> 'amount')::numeric > 900 GROUP BY 1;
-- json/needle
SELECT id, ts FROM documents WHERE doc ->> 'request_id' = '03f497e6-76f0-799e-8d30-47eb7bd326b2';
