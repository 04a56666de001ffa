# zoned_compact(), the merging of small files and zoned_maintain(), beside other sessions.

setup
{
    CREATE TABLE events (day date, id int) PARTITION BY RANGE (day);
    CREATE FOREIGN TABLE old PARTITION OF events FOR VALUES FROM ('2001-01-01') TO ('2002-01-01') SERVER zoned;
    CREATE TABLE due PARTITION OF events FOR VALUES FROM ('2002-01-01') TO ('2003-01-01');
    INSERT INTO due VALUES ('2002-01-01', 0);

    -- One file short of what a commit would merge.
    DO $$BEGIN FOR n IN 1..7 LOOP INSERT INTO old VALUES ('2001-01-01', n); END LOOP; END$$;
}
teardown { DROP TABLE events; }

session keeper
step k_begin    { BEGIN; }
step k_compact  { SELECT files_before, files_after FROM zoned_compact('old'); }
step k_insert   { INSERT INTO old VALUES ('2001-01-01', 8); }
step k_maintain { CALL zoned_maintain('events', archive_after => '1 year'); }
step k_commit   { COMMIT; }
step k_rollback { ROLLBACK; }

session user
step u_begin      { BEGIN; }
step u_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT sum(id) FROM old; }
step u_sum        { SELECT sum(id) FROM old; }
step u_delete     { DELETE FROM old WHERE id = 1; }
step u_lock       { SELECT id FROM old WHERE id = 1 FOR UPDATE; }
step u_insert     { INSERT INTO old VALUES ('2001-01-01', 9); }
step u_compact    { SELECT files_before, files_after FROM zoned_compact('old'); }
step u_maintain   { CALL zoned_maintain('events', archive_after => '1 year'); }
step u_commit     { COMMIT; }

session reader
step hold    { BEGIN; LOCK due IN ROW EXCLUSIVE MODE; }
step release { COMMIT; }
step vacuum  { VACUUM old_zoned; }
step read    { SELECT string_agg(id::text, ' ' ORDER BY id) AS rows, (SELECT count(*) FROM zoned_files('old')) AS files FROM old; }

# Reads and inserts go on beside a compaction.
permutation k_begin k_compact read u_insert k_commit read

# A change waits for it, and fails if the row has moved.
permutation k_begin k_compact u_delete k_commit read
permutation k_begin k_compact u_delete k_rollback read

# It waits for a change or a lock, and a deleted row does not come back.
permutation u_begin u_delete k_compact read u_commit read
permutation u_begin u_lock k_compact u_delete u_commit read

# An old snapshot keeps its files through a VACUUM.
permutation u_repeatable k_insert k_compact vacuum u_sum u_delete u_commit read

# Two compactions take turns.
permutation k_begin k_compact u_compact k_commit read

# A commit merges small files, but neither waits for one that is being changed nor moves it.
permutation k_insert read
permutation u_begin u_delete k_insert u_commit read
permutation u_begin u_lock k_insert read u_delete u_commit read

# Of two runs of zoned_maintain(), one takes each step.
permutation u_compact hold k_maintain u_maintain(k_maintain) release u_sum read
