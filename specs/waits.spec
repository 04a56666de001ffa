# The one wait for a row that docs/changes.md names, and that a heap does not have.

setup
{
    CREATE TABLE jobs AS SELECT 1 AS id, 0 AS tries;
    CREATE TABLE twin AS TABLE jobs;
    DO $$BEGIN PERFORM zoned_archive('jobs'); END$$;
}
teardown { DROP TABLE jobs, twin; }

session a
step a_lock      { BEGIN; SELECT id FROM jobs FOR UPDATE; }
step a_end       { UPDATE jobs SET tries = 1; DELETE FROM jobs; COMMIT; }
step a_lock_twin { BEGIN; SELECT id FROM twin FOR UPDATE; }
step a_end_twin  { UPDATE twin SET tries = 1; DELETE FROM twin; COMMIT; }

session b
step b_lock      { BEGIN; SELECT id FROM jobs FOR UPDATE; }
step b_lock_twin { BEGIN; SELECT id FROM twin FOR UPDATE; }
step b_commit    { COMMIT; }

session c
step c_lock      { SELECT id FROM jobs FOR UPDATE; }
step c_lock_twin { SELECT id FROM twin FOR UPDATE; }

permutation a_lock b_lock c_lock(b_lock) a_end b_commit
permutation a_lock_twin b_lock_twin c_lock_twin(b_lock_twin) a_end_twin b_commit
