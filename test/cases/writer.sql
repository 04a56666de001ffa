-- writer/a statistic fills up in the middle of a chunk
CREATE TABLE t (n int, s text) PARTITION BY RANGE (n); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT n, 'v' || n % 50 FROM generate_series(1, 110000) n
z: SELECT zoned_archive('t1', maps => '[{"zone_len": 100, "aggregates": ["min", "max"]}]')
SELECT count(*) FROM t WHERE s = 'v7'

-- writer/the next map is built from another statistic's dictionary
CREATE TABLE t (n int, s text) PARTITION BY RANGE (n); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT n, 'v' || n / 500 FROM generate_series(0, 16383) n
z: SELECT zoned_archive('t1', maps => '[{"zone_len": 8, "aggregates": ["max"]}, {"zone_len": 16, "aggregates": ["set"]}]')
SELECT k, (SELECT count(*) FROM t WHERE s = 'v' || k) FROM generate_series(0, 32) k

-- writer/a Bloom filter follows a map whose run has ended
CREATE TABLE t (n int, s text, u uuid) PARTITION BY RANGE (n); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT n, 'v' || n / 90, md5((n / 70)::text)::uuid FROM generate_series(0, 19999) n
z: SELECT zoned_archive('t1', maps => '[{"zone_len": 4, "aggregates": ["min", "null_count"]}, {"zone_len": 512, "aggregates": ["bloom"]}]')
z: SELECT zoned_verify(file) FROM zoned_files('t1')
SELECT k, (SELECT count(*) FROM t WHERE s = 'v' || k), (SELECT count(*) FROM t WHERE u = md5(k::text)::uuid) FROM generate_series(0, 290) k

-- writer/sets of long values fill a run by their bytes
CREATE TABLE t (n int, s text) PARTITION BY RANGE (n); CREATE TABLE t1 PARTITION OF t DEFAULT
INSERT INTO t SELECT n, repeat(md5((n / 25)::text), 30) FROM generate_series(0, 59999) n
z: SELECT zoned_archive('t1', maps => '[{"zone_len": 1000, "aggregates": ["set"]}, {"zone_len": 700, "aggregates": ["min", "max"]}]')
z: SELECT zoned_verify(file) FROM zoned_files('t1')
SELECT k, (SELECT count(*) FROM t WHERE s = repeat(md5(k::text), 30)) FROM generate_series(0, 2400, 13) k
