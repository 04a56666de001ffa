# Archiving and compaction, beside other sessions.  A heap has nothing like them.
# test/specs has what a heap's output can judge.

setup
{
    CREATE TABLE events (day date, id int, PRIMARY KEY (day, id)) PARTITION BY RANGE (day);
    CREATE TABLE old PARTITION OF events FOR VALUES FROM ('2001-01-01') TO ('2002-01-01');
    INSERT INTO old SELECT '2001-01-01', generate_series(1, 4);
    DO $$BEGIN PERFORM zoned_archive('old'); END$$;
    DELETE FROM old WHERE id = 4;
    INSERT INTO old VALUES ('2001-01-01', 5);
}
teardown { DROP TABLE events; }

# It waits in the queue for half of this, and then steps aside, which the tester cannot see.
session keeper
setup           { SET deadlock_timeout = '10min'; }
step k_begin    { BEGIN; }
step k_archive  { SELECT rows FROM zoned_archive('old'); }
step k_compact  { SELECT files_before, files_after FROM zoned_compact('old'); }
step k_commit   { COMMIT; }
step k_rollback { ROLLBACK; }

session user
step u_begin      { BEGIN; }
step u_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT sum(id) FROM old; }
step u_sum        { SELECT sum(id) FROM old; }
step u_delete     { DELETE FROM old WHERE id = 1 RETURNING id; }
step u_update_hot { UPDATE old SET id = 6 WHERE id = 5 RETURNING id; }
step u_lock       { SELECT id FROM old WHERE id = 1 FOR UPDATE; }
step u_insert     { INSERT INTO old VALUES ('2001-01-01', 5); }
step u_cursor     { DECLARE c CURSOR FOR SELECT id FROM old WHERE id = 1; FETCH c; }
step u_current    { DELETE FROM old WHERE CURRENT OF c; }
step u_compact    { SELECT files_before, files_after FROM zoned_compact('old'); }
step u_commit     { COMMIT; }

session reader
step vacuum { VACUUM (TRUNCATE false) old; }
step read   { SELECT string_agg(id::text, ' ' ORDER BY id) AS rows FROM old; }

# Reads go on.  A change waits, and then finds the row in its new place, or in its old one.
permutation k_begin k_compact read u_delete k_commit read
permutation k_begin k_compact u_delete k_rollback read
permutation k_begin k_archive read u_update_hot k_commit read

# A key is not free because its row is on the move.
permutation k_begin k_archive u_insert k_commit read

# A move waits for a change or a lock, and the old row does not come back.
permutation u_begin u_delete k_compact read u_commit read
permutation u_begin u_lock k_compact u_delete u_commit read
permutation u_begin u_update_hot k_archive u_commit read

# An old snapshot keeps its rows through a VACUUM, but cannot change one that has moved.
permutation u_repeatable k_compact vacuum u_sum u_delete u_commit read
permutation u_repeatable k_archive vacuum u_sum u_update_hot u_commit read

# Nor can a cursor that has not locked its row.
permutation u_begin u_cursor k_compact u_current u_commit read

# Two compactions take turns.
permutation k_begin k_compact u_compact k_commit read
