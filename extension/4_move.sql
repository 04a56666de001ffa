
-- Moving rows: the steps in their order.

-- ATTACH runs the code of the parent's key, and wants one owner for both tables.  If the partition has
-- another, it is lent to the parent's, without the checks that its own owner wrote.
CREATE FUNCTION _zoned.attach(parent regclass, new regclass, bound text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    owner regrole := (SELECT relowner FROM pg_class WHERE oid = new);
    without_checks text;
    with_checks text;
BEGIN
    SELECT string_agg(format('DROP CONSTRAINT %I', conname), ', '),
           string_agg(format('ADD CONSTRAINT %I %s', conname, pg_get_constraintdef(oid)), ', ')
    INTO without_checks, with_checks
    FROM pg_constraint
    WHERE conrelid = new AND contype = 'c' AND owner <> (SELECT relowner FROM pg_class WHERE oid = parent)
      AND conname NOT IN (SELECT conname FROM pg_constraint WHERE conrelid = parent UNION ALL SELECT '_zoned_bound');

    PERFORM _zoned.as_owner(new, format('ALTER TABLE %s ', new) || without_checks);
    PERFORM _zoned.copy_owner(parent, new);
    PERFORM _zoned.as_owner(parent, format('ALTER TABLE %s ATTACH PARTITION %s %s', parent, new, bound));
    EXECUTE format('ALTER TABLE %s OWNER TO %s', new, owner);
    PERFORM _zoned.as_owner(new, format('ALTER TABLE %s ', new) || with_checks);
END
$$;

-- The step that locks out readers.  Returns false after so many milliseconds of waiting for a
-- lock.  The SET clause keeps that local.
CREATE FUNCTION _zoned.swap(old regclass, new regclass, how text, patience int) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
DECLARE
    class pg_class := (SELECT c FROM pg_class c WHERE oid = old);
    parent regclass := (SELECT inhparent FROM pg_inherits WHERE inhrelid = old AND class.relispartition);
    bound text := pg_get_expr(class.relpartbound, old);
BEGIN
    PERFORM set_config('lock_timeout', patience::text, true);
    IF parent IS NOT NULL THEN
        PERFORM _zoned.as_owner(parent, format('ALTER TABLE %s DETACH PARTITION %s', parent, old));
    END IF;

    IF how = 'target' THEN
        EXECUTE format('DROP TABLE %s', old);
    ELSE
        IF parent IS NOT NULL THEN
            PERFORM _zoned.attach(parent, new, bound);
        END IF;
        PERFORM _zoned.replace(old, new, how = 'file');
        IF EXISTS (SELECT FROM pg_constraint WHERE conrelid = new AND conname = '_zoned_bound') THEN
            EXECUTE format('ALTER TABLE %s DROP CONSTRAINT _zoned_bound', new);
        END IF;
    END IF;

    IF how <> 'heap' THEN
        PERFORM _zoned.raise_barrier(new);
    END IF;
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END
$$;

-- Is a session that waits for us holding a lock that the swap needs?
CREATE FUNCTION _zoned.swap_would_deadlock(old regclass, new regclass) RETURNS boolean
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE waiting AS (
        SELECT pg_backend_pid() AS pid
        UNION
        SELECT l.pid FROM pg_locks l, waiting w WHERE NOT l.granted AND w.pid = ANY (pg_blocking_pids(l.pid)))
    SELECT EXISTS (
        SELECT FROM pg_locks JOIN waiting USING (pid)
        WHERE granted AND pid <> pg_backend_pid()
          AND (relation IN (old, new) OR relation IN (SELECT inhparent FROM pg_inherits WHERE inhrelid = old)))
$$;

CREATE FUNCTION _zoned.compare(old regclass, new regclass, file text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    digest CONSTANT text := 'SELECT count(*), sum(hashtextextended(ROW(t.*)::text COLLATE "C", 0)) FROM ONLY %s t';
BEGIN
    PERFORM _zoned.verify_table(new);
    IF _zoned.as_owner(old, format(digest, old) || ' EXCEPT ' || format(digest, new)) > 0 THEN
        RAISE data_corrupted USING MESSAGE = format('file "%s" does not read back as the rows of %s', file, old);
    END IF;
END
$$;

-- _zoned.copy() for a file.
CREATE FUNCTION _zoned.copy_to_file(
    old regclass, file text, maps jsonb, order_by text, is_rehearsal boolean,
    OUT rows bigint, OUT bytes bigint, OUT map_bytes bigint, OUT new regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    query text := concat('TABLE ONLY ', old, ' ORDER BY ' || _zoned.order_by(order_by, old));
BEGIN
    maps := coalesce(maps, _zoned.index_maps(old));

    -- This comes first, since the rehearsal's table would read a file that is there already.
    IF is_rehearsal THEN
        BEGIN
            PERFORM _zoned.write_heap(file, query || ' LIMIT 0', maps, NULL, NULL, false, old);
            RAISE SQLSTATE 'ZD001';
        EXCEPTION
            WHEN SQLSTATE 'ZD001' THEN
            WHEN duplicate_file THEN
                RAISE duplicate_file USING MESSAGE = SQLERRM, HINT = 'Choose another name, or remove that file.';
        END;
    END IF;

    -- With the claim, the file that is then written for the table is recorded.
    new := _zoned.create_copy(old, file);
    PERFORM _zoned.claim(new);
    IF NOT is_rehearsal THEN
        SELECT w.* INTO rows, bytes, map_bytes FROM _zoned.write_heap(file, query, maps, NULL, NULL, false, old) w;
        PERFORM _zoned.compare(old, new, file);
        PERFORM _zoned.advise(old, new);
    END IF;
    PERFORM _zoned.copy_constraints(old, new, false);
END
$$;

-- The long step, during which only the old table's writers wait.  A rehearsal copies no rows.
CREATE FUNCTION _zoned.copy(
    old regclass, how text, place text, maps jsonb, order_by text, is_rehearsal boolean,
    OUT rows bigint, OUT bytes bigint, OUT map_bytes bigint, OUT new regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    CASE how
    WHEN 'file' THEN
        SELECT c.* INTO rows, bytes, map_bytes, new FROM _zoned.copy_to_file(old, place, maps, order_by, is_rehearsal) c;
    WHEN 'target' THEN
        new := _zoned.prepare_target(old, place);
        SELECT f.* INTO rows, bytes, map_bytes FROM _zoned.fill_target(old, new, maps, order_by, is_rehearsal) f;
    WHEN 'heap' THEN
        new := _zoned.create_copy(old, NULL);
        IF NOT is_rehearsal THEN
            rows := _zoned.unload(old, new);
            PERFORM _zoned.create_for(new, command, has_own_code) FROM _zoned.index_commands(old, new);
            bytes := pg_total_relation_size(new);
        END IF;
        PERFORM _zoned.copy_constraints(old, new, false);
    END CASE;
END
$$;

-- "place" is the file or the target.  The settings make the text of a bound, and of a row, exact.
CREATE FUNCTION _zoned.move(
    old regclass, how text, place text, maps jsonb, order_by text, dry_run boolean,
    OUT rows bigint, OUT bytes bigint, OUT map_bytes bigint, OUT new regclass)
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 1 SET row_security = off
AS $$
DECLARE
    own_timeout CONSTANT int := (SELECT setting FROM pg_settings WHERE name = 'lock_timeout');
    patience int := (SELECT greatest(setting::int / 2, 1) FROM pg_settings WHERE name = 'deadlock_timeout');
    parent_mode text;
    ancestor regclass;
BEGIN
    IF how = 'file' AND NOT (pg_has_role('pg_write_server_files', 'USAGE') AND pg_has_role('pg_read_server_files', 'USAGE')) THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied to archive a partition',
            DETAIL = 'Only roles with privileges of both "pg_write_server_files" and "pg_read_server_files" may do this.';
    END IF;
    IF current_setting('transaction_isolation') NOT IN ('read committed', 'read uncommitted') THEN
        RAISE invalid_transaction_state USING
            MESSAGE = format('cannot %s a partition at isolation level %s', CASE how WHEN 'heap' THEN 'restore' ELSE 'archive' END,
                             current_setting('transaction_isolation')),
            DETAIL = 'The transaction''s snapshot could lack rows that have been committed since.',
            HINT = 'Use READ COMMITTED.';
    END IF;

    -- A rehearsal finds every other obstacle, such as a missing right, before the long part.
    PERFORM _zoned.check_move(old, how, place);
    BEGIN
        PERFORM _zoned.swap(old, c.new, how, patience)
        FROM _zoned.copy(old, how, place, maps, order_by, true) c;
        RAISE SQLSTATE 'ZD000';
    EXCEPTION WHEN SQLSTATE 'ZD000' THEN
    END;
    IF dry_run THEN
        RETURN;
    END IF;

    -- At first only this partition's writers wait.  If one of them holds the parent, which the swap
    -- needs, we step back rather than have it fail, and start again with the parent locked too.
    FOREACH parent_mode IN ARRAY ARRAY[NULL, 'SHARE ROW EXCLUSIVE', 'ACCESS EXCLUSIVE'] LOOP
        BEGIN
            FOR ancestor IN SELECT relid FROM pg_partition_ancestors(old) WITH ORDINALITY a(relid, n)
                            WHERE n > 1 AND parent_mode IS NOT NULL ORDER BY n DESC
            LOOP
                EXECUTE format('LOCK TABLE ONLY %s IN %s MODE', ancestor, parent_mode);
            END LOOP;
            IF how <> 'heap' THEN
                EXECUTE format('LOCK TABLE ONLY %s IN %s MODE', old, coalesce(parent_mode, 'SHARE ROW EXCLUSIVE'));
            END IF;
            PERFORM _zoned.check_move(old, how, place);

            SELECT c.* INTO rows, bytes, map_bytes, new FROM _zoned.copy(old, how, place, maps, order_by, false) c;

            -- Short waits, since new readers queue behind us.
            LOOP
                IF _zoned.swap_would_deadlock(old, new) THEN
                    RAISE deadlock_detected;
                END IF;
                PERFORM _zoned.check_move(old, how, place);
                EXIT WHEN _zoned.swap(old, new, how, coalesce(nullif(own_timeout, 0), patience));
                IF own_timeout > 0 THEN
                    RAISE lock_not_available USING MESSAGE = 'canceling statement due to lock timeout';
                END IF;
                patience := patience + patience / 4;
            END LOOP;
            RETURN;
        EXCEPTION WHEN deadlock_detected THEN
            IF parent_mode = 'ACCESS EXCLUSIVE' THEN
                RAISE;
            END IF;
        END;
    END LOOP;
END
$$;

-- The moves that keep the table: see src/commands/moves.c.

CREATE FUNCTION _zoned.archive_in_place(
    regclass, maps jsonb, order_by text, dry_run boolean,
    condition text DEFAULT NULL, search_path text DEFAULT NULL, is_routine boolean DEFAULT false,
    OUT rows bigint, OUT bytes bigint, OUT map_bytes bigint)
AS 'MODULE_PATHNAME', 'zoned_archive_in_place' LANGUAGE C;

CREATE FUNCTION _zoned.restore_in_place(regclass, OUT rows bigint, OUT bytes bigint)
AS 'MODULE_PATHNAME', 'zoned_restore_in_place' LANGUAGE C;

CREATE FUNCTION _zoned.set(regclass, maps jsonb, order_by text) RETURNS void
AS 'MODULE_PATHNAME', 'zoned_set' LANGUAGE C;

CREATE FUNCTION _zoned.check_destination(partition regclass, file text, target text, condition text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF partition IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'partition must not be null';
    ELSIF file IS NOT NULL AND target IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'file and target cannot be used together';
    ELSIF condition IS NOT NULL AND coalesce(file, target) IS NOT NULL THEN
        RAISE invalid_parameter_value USING MESSAGE = 'condition cannot be used with file or target',
            DETAIL = 'Those take a whole table.', HINT = 'Leave them out, to archive the rows in place.';
    END IF;
END
$$;

-- "target" has its schema by now.  The names in the condition are found along "path".
CREATE FUNCTION _zoned.archive(
    partition regclass, file text, maps jsonb, order_by text, target text, dry_run boolean,
    condition text DEFAULT NULL, path text DEFAULT NULL,
    OUT rows bigint, OUT bytes bigint, OUT map_bytes bigint, OUT heap regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM _zoned.check_destination(partition, file, target, condition);
    IF file IS NULL AND target IS NULL THEN
        SELECT a.* INTO rows, bytes, map_bytes
        FROM _zoned.archive_in_place(partition, maps, order_by, dry_run, condition, path) a;
    ELSE
        SELECT m.rows, m.bytes, m.map_bytes, CASE WHEN file IS NOT NULL AND NOT dry_run THEN partition END
        INTO rows, bytes, map_bytes, heap
        FROM _zoned.move(partition, CASE WHEN file IS NULL THEN 'target' ELSE 'file' END, coalesce(file, target),
                         maps, order_by, dry_run) m;
    END IF;
END
$$;

-- It has no search_path of its own, since the target and the names in the condition are to be found along
-- the caller's.  The names in its body are bound when it is created.
CREATE FUNCTION @extschema@.zoned_archive(
    partition regclass, file text DEFAULT NULL, maps jsonb DEFAULT NULL, order_by text DEFAULT NULL,
    target text DEFAULT NULL, dry_run boolean DEFAULT false, condition text DEFAULT NULL,
    OUT rows bigint, OUT bytes bigint, OUT map_bytes bigint, OUT heap regclass)
LANGUAGE sql
BEGIN ATOMIC
    SELECT * FROM _zoned.archive(partition, file, maps, order_by, _zoned.qualify(target), dry_run IS NOT FALSE,
                                 condition, current_setting('search_path'));
END;

CREATE OR REPLACE FUNCTION @extschema@.zoned_restore(partition regclass, OUT rows bigint, OUT bytes bigint, OUT heap regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF _zoned.kind(partition) = 'file' THEN
        SELECT m.rows, m.bytes, m.new INTO rows, bytes, heap FROM _zoned.move(partition, 'heap', NULL, NULL, NULL, false) m;
    ELSE
        SELECT r.*, partition INTO rows, bytes, heap FROM _zoned.restore_in_place(partition) r;
    END IF;
END
$$;
