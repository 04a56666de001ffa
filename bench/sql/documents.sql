-- An audit log whose payloads have shared keys, keys by kind, rare keys, and a key whose type varies.
CREATE FUNCTION make_documents(n bigint, seed bigint DEFAULT 0) RETURNS TABLE (id bigint, ts timestamptz, doc jsonb)
LANGUAGE sql STABLE AS $$
SELECT id, ts,
       jsonb_build_object(
           'kind', CASE WHEN amount IS NOT NULL THEN 'payment' WHEN id % 3 = 0 THEN 'login' ELSE 'request' END,
           'request_id', trace_id, 'service', service,
           'region', (ARRAY['us-1', 'us-2', 'eu-1', 'eu-2', 'ap-1'])[1 + tenant_id % 5],
           'actor', jsonb_build_object('tenant', tenant_id, 'user', CASE WHEN id % 997 = 0 THEN '"anonymous"' ELSE to_jsonb(user_id) END),
           'http', jsonb_build_object('method', (ARRAY['GET', 'GET', 'POST', 'PUT'])[1 + draw(id, seed + 8) % 4], 'url', url,
                                      'status', status, 'bytes', draw(id, seed + 9) % 65536, 'ms', duration_ms),
           'tags', CASE level WHEN 'INFO' THEN '["ok"]' ELSE jsonb_build_array('flagged', lower(level)) END)
       || CASE WHEN amount IS NOT NULL THEN jsonb_build_object('payment', jsonb_build_object('amount', amount, 'currency', 'EUR')) ELSE '{}' END
       || CASE WHEN id % 50 = 0 THEN jsonb_build_object('x_' || draw(id, seed + 10) % 5000, message) ELSE '{}' END
FROM make_events(n, seed)
$$;
