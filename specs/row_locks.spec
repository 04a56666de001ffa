# SELECT ... FOR UPDATE on a stored table.

setup
{
    CREATE FOREIGN TABLE jobs (id int, state text) SERVER zoned;
    INSERT INTO jobs VALUES (1, 'new'), (2, 'new'), (3, 'new');
}
teardown { DROP FOREIGN TABLE jobs; }

session a
setup            { BEGIN; }
step a_lock      { SELECT id FROM jobs ORDER BY id LIMIT 1 FOR UPDATE; }
step a_update    { UPDATE jobs SET state = 'a' WHERE id = 1; }
step a_savepoint { SAVEPOINT s; }
step a_undo      { ROLLBACK TO s; }
step a_commit    { COMMIT; }

session b
setup             { BEGIN; }
step b_lock       { SELECT * FROM jobs WHERE id = 1 FOR SHARE; }
step b_nowait     { SELECT * FROM jobs WHERE id = 1 FOR UPDATE NOWAIT; }
step b_skip       { SELECT id FROM jobs ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED; }
step b_update     { UPDATE jobs SET state = 'b' WHERE id = 1; }
step b_delete_2   { DELETE FROM jobs WHERE id = 2; }
step b_delete_all { DELETE FROM jobs; }
step b_commit     { COMMIT; }

session reader
step read { SELECT string_agg(id || '=' || state, ' ' ORDER BY id) AS rows FROM jobs; }

# A lock delays changes and locks on its row, and nothing else.
permutation a_lock read b_delete_2 b_update a_commit b_commit read
permutation a_lock b_delete_all a_commit b_commit read
permutation a_lock b_lock a_commit b_commit
permutation a_savepoint a_lock b_lock a_undo b_commit a_commit

# Whoever has it is the one who can change the row.
permutation a_lock b_update a_update a_commit b_commit read
permutation a_update b_lock a_commit b_commit

# Without waiting.
permutation a_lock b_skip b_nowait a_commit b_commit
permutation a_update b_skip b_nowait a_commit b_commit
