-- The indexes of the system "brin".
CREATE INDEX ON events USING brin (ts timestamptz_minmax_multi_ops);
CREATE INDEX ON events USING brin (trace_id uuid_bloom_ops);
CREATE INDEX ON events USING brin (user_id int8_bloom_ops);
CREATE INDEX ON events USING brin (level text_bloom_ops);
