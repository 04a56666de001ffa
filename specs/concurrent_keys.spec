# The option unique_key between sessions.

setup
{
    CREATE FOREIGN TABLE orders (id int, who text) SERVER zoned OPTIONS (unique_key 'id');
    INSERT INTO orders VALUES (1, 'first'), (5, 'first');

    -- It has the statement's rows written out in a subtransaction, rolls that back, and waits.
    CREATE FUNCTION peek() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        PERFORM 1 / (count(*) * 0) FROM orders;
    EXCEPTION WHEN division_by_zero THEN
        PERFORM pg_advisory_xact_lock(1);
        RETURN NULL;
    END $$;
    CREATE TRIGGER peek AFTER INSERT ON orders FOR EACH ROW WHEN (NEW.who = 'slow') EXECUTE FUNCTION peek();
}
teardown { DROP FUNCTION peek CASCADE; DROP FOREIGN TABLE orders; }

session a
setup           { BEGIN; }
step a_insert_2 { INSERT INTO orders VALUES (2, 'a'); }
step a_slowly_2 { INSERT INTO orders VALUES (2, 'slow'); }
step a_delete_1 { DELETE FROM orders WHERE id = 1; }
step a_move_1   { UPDATE orders SET id = 2 WHERE id = 1; }
step a_update_1 { UPDATE orders SET who = 'a' WHERE id = 1; }
step a_compact  { DELETE FROM orders WHERE id = 5; SELECT rows_removed FROM zoned_compact('orders'); }
step a_commit   { COMMIT; }
step a_rollback { ROLLBACK; }

session b
setup             { BEGIN; }
step b_repeatable { SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM orders; }
step b_insert_1   { INSERT INTO orders VALUES (1, 'b'); }
step b_insert_2   { INSERT INTO orders VALUES (2, 'b'); }
step b_insert_3   { INSERT INTO orders VALUES (3, 'b'); }
step b_offer      { INSERT INTO orders VALUES (2, 'b'), (4, 'b') ON CONFLICT DO NOTHING; }
step b_hold       { SELECT FROM pg_advisory_xact_lock(1); }
step b_commit     { COMMIT; }

session reader
step read { SELECT string_agg(id || '=' || who, ' ' ORDER BY id) AS rows FROM orders; }

# The second insert of a key waits for the first, and one of another key does not.
permutation a_insert_2 b_insert_2 a_commit b_commit read
permutation a_insert_2 b_insert_2 a_rollback b_commit read
permutation a_insert_2 b_insert_3 b_commit a_commit read

# ON CONFLICT DO NOTHING.
permutation a_insert_2 b_offer a_commit b_commit read
permutation a_insert_2 b_offer a_rollback b_commit read

# A key is free once its row's deletion has been committed.
permutation a_delete_1 b_insert_1 a_commit b_commit read
permutation a_delete_1 b_insert_1 a_rollback b_commit read
permutation a_move_1 b_insert_1 a_commit b_insert_2 b_commit read

# It is not free because its row has been updated, or has moved to another file.
permutation a_update_1 b_insert_1 a_commit b_commit read
permutation a_compact b_insert_1 a_commit b_commit read

# A row that the snapshot cannot see still has its key.
permutation b_repeatable a_insert_2 a_commit b_insert_2 b_commit read
permutation b_repeatable a_insert_2 a_commit b_offer b_commit read

# A key that was lost with a trigger's subtransaction is checked again.
permutation b_hold a_slowly_2 b_insert_2 b_commit a_commit read
