-- A query over the events' attributes kept as jsonb.

-- jsonb/field
SELECT count(*) FROM documents WHERE attributes ->> 'service' = 'billing';
