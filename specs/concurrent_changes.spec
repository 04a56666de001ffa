# Two sessions that change the rows of one stored table.
#
# A heap goes on to a row's newer version under READ COMMITTED.  A stored table fails with 40001
# instead, at any level.

setup
{
    CREATE TABLE accounts (id int, balance int) PARTITION BY RANGE (id);
    CREATE FOREIGN TABLE old PARTITION OF accounts FOR VALUES FROM (0) TO (100) SERVER zoned;
    CREATE TABLE new PARTITION OF accounts FOR VALUES FROM (100) TO (200);
    INSERT INTO accounts VALUES (1, 10), (2, 20), (3, 30), (101, 0);
}
teardown { DROP TABLE accounts; }

session a
setup               { BEGIN; }
step a_serializable { SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; }
step a_sum          { SELECT sum(balance) FROM old; }
step a_update_1     { UPDATE accounts SET balance = balance + 1 WHERE id = 1; }
step a_delete_1     { DELETE FROM accounts WHERE id = 1; }
step a_delete_all   { DELETE FROM old; }
step a_miss         { DELETE FROM accounts WHERE balance = 0; }
step a_savepoint    { SAVEPOINT s; }
step a_undo         { ROLLBACK TO s; }
step a_truncate     { TRUNCATE old; }
step a_commit       { COMMIT; }
step a_rollback     { ROLLBACK; }

session b
setup               { BEGIN; }
step b_repeatable   { SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; }
step b_serializable { SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; }
step b_sum          { SELECT sum(balance) FROM old; }
step b_update_1     { UPDATE accounts SET balance = balance + 100 WHERE id = 1; }
step b_update_2     { UPDATE accounts SET balance = balance + 100 WHERE id = 2; }
step b_delete_1     { DELETE FROM accounts WHERE id = 1; }
step b_delete_rest  { DELETE FROM old WHERE id > 1; }
step b_delete_all   { DELETE FROM old; }
step b_compact      { SELECT rows_removed FROM zoned_compact('old'); }
step b_commit       { COMMIT; }

session reader
step read { SELECT string_agg(id || '=' || balance, ' ' ORDER BY id) AS rows FROM old; }

# The second change of a row waits for the first, and a reader for neither.
permutation a_update_1 b_update_1 read a_commit b_commit read
permutation a_update_1 b_update_1 a_rollback b_commit read
permutation a_delete_1 b_update_1 a_commit b_commit read
permutation a_update_1 b_delete_1 a_commit b_commit read

# A savepoint's rollback lets it go on.
permutation a_savepoint a_delete_1 b_update_1 a_undo b_commit a_commit read

# Changes to other rows of the file do not wait, even if together they empty it.
permutation a_update_1 b_update_2 b_commit a_commit read
permutation a_delete_1 b_delete_rest b_commit a_commit read

# A DELETE that takes a whole file off the list, first and second.
permutation a_delete_all b_update_2 read a_commit b_commit read
permutation a_delete_all b_update_2 a_rollback b_commit read
permutation a_update_1 b_delete_all a_commit b_commit read

# A statement that matches no row here delays no one.
permutation a_miss b_update_1 b_compact b_commit a_commit read

# An old snapshot keeps its rows, and may change those that no one else has.
permutation b_repeatable b_sum a_update_1 a_commit b_sum b_update_2 b_update_1 b_commit read

# As on a heap, TRUNCATE empties the table for older snapshots too.
permutation b_repeatable a_truncate b_sum a_commit b_commit read

# Write skew.
permutation a_serializable b_serializable a_sum b_sum a_update_1 b_update_2 a_commit b_commit read
