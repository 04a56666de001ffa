-- The indexes of the system "indexed".
CREATE INDEX ON events (ts);
CREATE INDEX ON events (trace_id);
CREATE INDEX ON events (user_id, ts);
CREATE INDEX ON events (level);
CREATE INDEX ON events USING gin (message gin_trgm_ops);
