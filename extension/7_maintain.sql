
-- zoned_maintain() and its steps.

-- The arguments of one run, with its ages as times.  With a time column it goes by rows, and otherwise by partitions.
CREATE TYPE _zoned.job AS (
    parent regclass, time_column name, archive_before timestamptz, offload_before timestamptz, drop_before timestamptz,
    target text, location text, maps jsonb, order_by text, dry_run boolean,
    period integer  -- in seconds: files whose rows are to be offloaded in different periods are not merged
);

CREATE FUNCTION _zoned.make_job(
    parent regclass, time_column text, archive_after interval, offload_after interval, drop_after interval,
    target text, location text, maps jsonb, order_by text, dry_run boolean)
RETURNS _zoned.job LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    has_ages CONSTANT boolean := num_nonnulls(archive_after, offload_after, drop_after) > 0;
BEGIN
    IF parent IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'parent must not be null';
    ELSIF least(archive_after, offload_after, drop_after) < '0' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'archive_after, offload_after and drop_after must not be negative',
            HINT = 'Write an age without "ago", such as ''3 months''.';
    ELSIF num_nulls(offload_after, location) = 1 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'offload_after and location must be given together';
    ELSIF num_nonnulls(time_column, target) = 2 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'time_column and target cannot be used together',
            DETAIL = 'A target takes whole partitions.';
    ELSIF NOT EXISTS (SELECT FROM pg_class WHERE oid = parent AND relkind IN ('r', 'm', 'p')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not an ordinary or partitioned table', parent);
    ELSIF time_column IS NULL AND NOT EXISTS (SELECT FROM _zoned.time_key(parent))
          AND (has_ages OR NOT EXISTS (SELECT FROM _zoned.leaves(parent) leaf WHERE _zoned.kind(leaf) = 'stored')) THEN
        RAISE wrong_object_type USING MESSAGE = format('%s is not partitioned by a range of time', parent),
            HINT = 'Name the column that tells the age of a row with time_column.';
    ELSIF (SELECT _zoned.time_key(parent)) IS NULL AND target IS NOT NULL AND coalesce(drop_after, offload_after) IS NOT NULL THEN
        RAISE feature_not_supported USING
            MESSAGE = format('cannot tell the age of a target''s rows, since %s is partitioned by an expression', parent),
            HINT = 'Leave out drop_after and offload_after, and use DELETE and zoned_offload().';
    END IF;
    RETURN (parent, _zoned.time_column(parent, time_column), now() - archive_after, now() - offload_after, now() - drop_after,
            target, location, maps, order_by, dry_run IS NOT FALSE,
            CASE WHEN offload_after IS NOT NULL THEN least(extract(epoch FROM offload_after) / 4, 1e9)::integer END);
END
$$;

-- A file is offloaded only whole.  So by rows, those that are to be offloaded now get files of their own first.
CREATE FUNCTION _zoned.phases(job _zoned.job) RETURNS text[]
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE
        WHEN job.time_column IS NULL THEN '{drop, archive, expire, compact, shrink, offload}'::text[]
        WHEN job.offload_before < job.archive_before AND NOT job.dry_run
            THEN '{drop, expire, archive oldest, compact, offload, archive, compact, shrink, vacuum}'
        ELSE '{drop, expire, archive, compact, offload, shrink, vacuum}' END
$$;

-- The tables that a run has to look at in one of its phases, as things are now.
CREATE FUNCTION _zoned.due(phase text, job _zoned.job) RETURNS SETOF regclass
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    by_rows CONSTANT boolean := job.time_column IS NOT NULL;
    dropped CONSTANT regclass[] := ARRAY(
        SELECT _zoned.partitions_before(job.parent, job.drop_before)
        FROM _zoned.time_key(job.parent) key WHERE NOT by_rows OR key = job.time_column);
    target CONSTANT regclass := to_regclass(job.target);
BEGIN
    IF phase = 'drop' THEN
        RETURN QUERY SELECT unnest(dropped);
    ELSIF by_rows THEN
        RETURN QUERY
        SELECT leaf FROM _zoned.leaves(job.parent) leaf
        WHERE leaf NOT IN (SELECT _zoned.leaves(unnest(dropped))) AND CASE phase
            WHEN 'expire' THEN job.drop_before IS NOT NULL
            WHEN 'archive' THEN job.archive_before IS NOT NULL
            WHEN 'archive oldest' THEN true
            WHEN 'offload' THEN job.offload_before IS NOT NULL AND (job.dry_run OR _zoned.kind(leaf) = 'stored')
            ELSE _zoned.kind(leaf) = 'stored' END;
    ELSIF phase = 'archive' THEN
        RETURN QUERY
        SELECT relid
        FROM _zoned.partitions_before(job.parent, job.archive_before) WITH ORDINALITY o(old, n), pg_partition_tree(old)
        JOIN pg_class ON oid = relid
        WHERE job.archive_before IS NOT NULL AND relkind = 'r' AND (job.target IS NULL OR _zoned.kind(oid) IS NULL)
          AND old <> ALL (dropped)
        ORDER BY n;
    ELSIF phase = 'expire' THEN
        RETURN QUERY SELECT target WHERE job.drop_before IS NOT NULL AND _zoned.kind(target) = 'stored';
    ELSIF phase = 'offload' THEN
        RETURN QUERY
        SELECT member
        FROM (SELECT relid FROM _zoned.partitions_before(job.parent, job.offload_before) old, pg_partition_tree(old)
              WHERE old <> ALL (dropped)
              UNION ALL
              SELECT target) m(member)
        WHERE job.offload_before IS NOT NULL
          AND (_zoned.kind(member) = 'stored'
               -- In a dry run, these are still heaps.
               OR job.target IS NULL AND member IN (SELECT _zoned.due('archive', job)));
    ELSE
        RETURN QUERY
        SELECT member FROM (SELECT _zoned.leaves(job.parent) UNION ALL SELECT target) m(member)
        WHERE _zoned.kind(member) = 'stored';
    END IF;
END
$$;

-- The column that tells the age of a member's rows, if it has rows of all ages.
CREATE FUNCTION _zoned.age_column(job _zoned.job, member regclass) RETURNS name
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(job.time_column, (SELECT _zoned.time_key(job.parent) WHERE member = to_regclass(job.target)))
$$;

-- Each of the following takes one step, or in a dry run makes its checks.  It gives what to report, if anything.
-- If more steps are needed it leaves "progress" for the next, and otherwise makes that null.  "name" is the
-- member's, as the caller would write it.

-- A whole partition is archived with less work at once, but then its readers wait in proportion to its size.
CREATE FUNCTION _zoned.begin_archiving(job _zoned.job, member regclass, name text, condition text, OUT report text, OUT progress jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_whole CONSTANT boolean := condition IS NULL AND _zoned.kind(member) IS NULL;
    is_hot CONSTANT text := CASE WHEN _zoned.kind(member) IS NULL THEN 'true' ELSE $c$ctid < '(2147483648,0)'$c$ END;
BEGIN
    IF NOT is_whole AND NOT _zoned.has_rows(member, concat_ws(' AND ', is_hot, condition)) THEN
        RETURN;
    ELSIF job.dry_run THEN
        PERFORM _zoned.archive(member, NULL, job.maps, job.order_by, job.target, true);
        report := format('would archive %s', name);
    ELSIF job.target IS NOT NULL THEN
        SELECT format('archived %s: %s rows', name, rows) INTO report
        FROM _zoned.archive(member, NULL, job.maps, job.order_by, job.target, false);
    ELSIF is_whole AND pg_relation_size(member) < pg_size_bytes('1 GB') THEN
        SELECT format('archived %s: %s rows', name, rows) INTO report
        FROM _zoned.archive_in_place(member, job.maps, job.order_by, false, is_routine => true);
    ELSE
        PERFORM _zoned.archive(member, NULL, job.maps, job.order_by, NULL, true);
        PERFORM _zoned.make_stored(member);
        PERFORM _zoned.set(member, job.maps, job.order_by);
        progress := '{"rows": 0, "unmerged": 0}';
    END IF;
END
$$;

-- Lookups and new keys pay for each file, so a long run merges its files as it goes.
CREATE FUNCTION _zoned.go_on_archiving(
    job _zoned.job, member regclass, name text, condition text, OUT report text, INOUT progress jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    batch record;
    total bigint;
BEGIN
    IF (progress ->> 'unmerged')::integer >= 16 THEN
        PERFORM _zoned.compact_group(member, false, 0, job.time_column, job.period);
        progress := progress || '{"unmerged": 0}';
        RETURN;
    END IF;

    SELECT * INTO batch
    FROM _zoned.archive_batch(member, condition, job.time_column, (progress ->> 'block')::bigint, (progress ->> 'size')::bigint);
    total := (progress ->> 'rows')::bigint + batch.rows;
    IF batch.next_block < 0 THEN
        report := format('archived %s: %s rows', name, total);
        progress := NULL;
    ELSE
        report := format('archiving %s: %s rows so far, from %s%% of its heap', name, total,
                         100 * batch.next_block / greatest(batch.blocks, 1));
        progress := jsonb_build_object('rows', total, 'block', batch.next_block, 'size', batch.next_size,
                                       'unmerged', (progress ->> 'unmerged')::integer + 1);
    END IF;
END
$$;

-- Rows may be deleted all the time, so the files that this run writes are not judged for that again.
CREATE FUNCTION _zoned.compact_step(job _zoned.job, member regclass, name text, OUT report text, INOUT progress jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_thorough CONSTANT boolean := job.time_column IS NULL;
    last_file CONSTANT bigint := progress ->> 'last_file';
    age_column CONSTANT name := _zoned.age_column(job, member);
    done record;
BEGIN
    IF NOT _zoned.compaction_is_due(member, is_thorough, last_file, age_column, job.period) THEN
        report := CASE WHEN progress IS NOT NULL THEN format('compacted %s: %s files to %s, without %s deleted rows', name,
                                                             progress -> 'before', progress -> 'after', progress -> 'removed') END;
        progress := NULL;
    ELSIF job.dry_run THEN
        report := format('would compact %s', name);
    ELSE
        SELECT * INTO done FROM _zoned.compact_group(member, is_thorough, last_file, age_column, job.period);
        progress := jsonb_build_object('before', done.files_before, 'last_file', done.last_file_before) || coalesce(progress, '{}')
                    || jsonb_build_object('after', done.files_after,
                                          'removed', done.rows_removed + coalesce((progress ->> 'removed')::bigint, 0));
    END IF;
END
$$;

-- Transactions that began before our last step still need the old rows.  Most are gone in a moment.
CREATE FUNCTION _zoned.shrink_step(job _zoned.job, member regclass, name text, OUT report text, INOUT progress jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    pauses CONSTANT integer := coalesce(progress::integer, 0);
    heap record;
    freed bigint;
BEGIN
    SELECT * INTO heap FROM _zoned.shrinking_is_due(member);
    progress := NULL;
    IF job.dry_run THEN
        report := CASE WHEN heap.is_due THEN format('would shrink %s', name) END;
    ELSIF heap.is_early AND pauses < 20 THEN
        PERFORM pg_sleep(0.05);
        progress := to_jsonb(pauses + 1);
    ELSIF heap.is_due THEN
        freed := _zoned.shrink(member);
        report := CASE WHEN freed > 0 THEN format('shrank %s by %s', name, pg_size_pretty(freed)) END;
    END IF;
END
$$;

-- Deletes the old rows in batches that take a moment each: first the archived ones, and then those of one stretch of the
-- heap after the other.  Rows that others have locked are left for the next run.
CREATE FUNCTION _zoned.expire_step(job _zoned.job, member regclass, name text, OUT report text, INOUT progress jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    condition CONSTANT text := _zoned.rows_before(_zoned.age_column(job, member), job.drop_before);
    first_archived CONSTANT bigint := 2147483648;
    stretch CONSTANT integer := 4096;
    block bigint := coalesce((progress ->> 'block')::bigint, CASE WHEN _zoned.kind(member) IS NULL THEN 0 ELSE first_archived END);
    size bigint := coalesce((progress ->> 'size')::bigint, 4096);
    total bigint := coalesce((progress ->> 'rows')::bigint, 0);
    conflicts CONSTANT integer := coalesce((progress ->> 'conflicts')::integer, 0);
    began CONSTANT timestamptz := clock_timestamp();
    rows bigint;
BEGIN
    IF progress IS NULL AND NOT _zoned.has_rows(member, condition) THEN
        RETURN;
    ELSIF job.dry_run THEN
        report := format('would delete the old rows of %s', name);
        RETURN;
    END IF;

    BEGIN
        rows := _zoned.delete_batch(
            member, condition,
            format(CASE WHEN block = first_archived THEN $c$(ctid >= '(%s,0)') IS TRUE$c$ ELSE $c$ctid >= '(%s,0)' AND ctid < '(%s,0)'$c$ END,
                   block, block + stretch),
            size, conflicts > 0);
    EXCEPTION WHEN lock_not_available THEN
        IF conflicts >= 30 THEN
            RAISE;
        END IF;
        PERFORM pg_sleep(0.01 * conflicts);
        progress := coalesce(progress, '{}') || jsonb_build_object('conflicts', conflicts + 1, 'size', least(size, 4096));
        RETURN;
    END;

    total := total + rows;
    IF rows = size THEN
        size := greatest(16, least(4 * size, size * 0.2 / greatest(extract(epoch FROM clock_timestamp() - began), 0.001)));
    ELSE
        block := CASE WHEN block = first_archived THEN 0 ELSE block + stretch END;
    END IF;
    IF block = first_archived OR block * current_setting('block_size')::integer < pg_relation_size(member)
       AND (block > 0 OR _zoned.has_rows(member, condition)) THEN
        progress := jsonb_build_object('block', block, 'size', size, 'rows', total);
    ELSE
        report := format('deleted the old rows of %s: %s rows', name, total);
        progress := NULL;
    END IF;
END
$$;

-- To free the disk at once, it would lock everyone out while it copies the files that stay.  By rows, those are many.
CREATE FUNCTION _zoned.offload_step(job _zoned.job, member regclass, name text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    done record;
BEGIN
    PERFORM _zoned.check_location(member, job.location);
    IF _zoned.kind(member) IS NULL THEN
        RETURN CASE WHEN job.dry_run AND (job.time_column IS NULL OR job.archive_before IS NOT NULL
                                          AND _zoned.has_rows(member, _zoned.rows_before(job.time_column, job.offload_before)))
                    THEN format('would offload %s', name) END;
    END IF;
    SELECT * INTO done FROM _zoned.offload_older(
        member, job.location, _zoned.age_column(job, member), job.offload_before, job.dry_run, job.time_column IS NULL);
    RETURN CASE WHEN done.files = 0 THEN NULL
                WHEN job.dry_run THEN format('would offload %s', name)
                ELSE format('offloaded %s: %s files, %s bytes', name, done.files, done.bytes) END;
END
$$;

CREATE FUNCTION _zoned.step(phase text, job _zoned.job, member regclass, name text, OUT report text, INOUT progress jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    condition CONSTANT text := _zoned.rows_before(
        job.time_column, CASE phase WHEN 'archive' THEN job.archive_before ELSE job.offload_before END);
BEGIN
    -- Another move may be about to lock everyone out, so we hold no weaker lock while we queue behind it.
    PERFORM _zoned.lock_for_move(oid) FROM pg_class WHERE oid = member AND phase NOT IN ('drop', 'expire') AND NOT job.dry_run;

    IF member NOT IN (SELECT _zoned.due(phase, job)) THEN
        progress := NULL;
    ELSIF phase = 'drop' THEN
        PERFORM _zoned.drop_partition(job.parent, member, job.dry_run);
        report := format(CASE WHEN job.dry_run THEN 'would drop %s' ELSE 'dropped %s' END, name);
    ELSIF phase = 'expire' THEN
        SELECT s.* INTO report, progress FROM _zoned.expire_step(job, member, name, progress) s;
    ELSIF phase LIKE 'archive%' AND progress IS NULL THEN
        SELECT * INTO report, progress FROM _zoned.begin_archiving(job, member, name, condition);
    ELSIF phase LIKE 'archive%' THEN
        SELECT s.* INTO report, progress FROM _zoned.go_on_archiving(job, member, name, condition, progress) s;
    ELSIF phase = 'compact' THEN
        SELECT s.* INTO report, progress FROM _zoned.compact_step(job, member, name, progress) s;
    ELSIF phase = 'shrink' THEN
        SELECT s.* INTO report, progress FROM _zoned.shrink_step(job, member, name, progress) s;
    ELSIF phase = 'offload' THEN
        report := _zoned.offload_step(job, member, name);
    ELSIF NOT job.dry_run THEN
        PERFORM _zoned.vacuum(member);
    END IF;
END
$$;

-- A procedure that commits can have no search_path of its own, so every name here has its schema.
CREATE PROCEDURE @extschema@.zoned_maintain(
    parent regclass, archive_after interval DEFAULT NULL, drop_after interval DEFAULT NULL, target text DEFAULT NULL,
    maps jsonb DEFAULT NULL, order_by text DEFAULT NULL, dry_run boolean DEFAULT false,
    offload_after interval DEFAULT NULL, location text DEFAULT NULL, time_column text DEFAULT NULL)
LANGUAGE plpgsql AS $$
DECLARE
    job _zoned.job := _zoned.make_job(parent, time_column, archive_after, offload_after, drop_after, _zoned.qualify(target),
                                      location, maps, order_by, dry_run);
    phase pg_catalog.text;
    member pg_catalog.regclass;
    progress pg_catalog.jsonb;
    report pg_catalog.text;
    hint pg_catalog.text;
    failures pg_catalog.text[];
BEGIN
    FOREACH phase IN ARRAY _zoned.phases(job) LOOP
        FOREACH member IN ARRAY ARRAY(SELECT _zoned.due(phase, job)) LOOP
            LOOP
                -- A dry run may be part of a transaction, as long as that is READ COMMITTED.
                IF NOT job.dry_run OR pg_catalog.current_setting('transaction_isolation') OPERATOR(pg_catalog.<>) 'read committed' THEN
                    COMMIT;
                    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
                END IF;

                -- Two runs take turns, and each looks again once its turn has come.
                IF NOT job.dry_run THEN
                    PERFORM pg_catalog.pg_advisory_xact_lock(pg_catalog.hashtext('zoned_maintain'), parent::pg_catalog.oid::integer);
                END IF;
                BEGIN
                    SELECT s.* INTO report, progress FROM _zoned.step(phase, job, member, member::pg_catalog.text, progress) s;
                EXCEPTION WHEN OTHERS THEN
                    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
                    report := pg_catalog.format('could not %s %s: %s', pg_catalog.split_part(phase, ' ', 1), member, SQLERRM);
                    RAISE WARNING '%', pg_catalog.rtrim(pg_catalog.concat_ws(E'\n', report, hint), E'\n');
                    failures := pg_catalog.array_append(failures, report);
                    report := NULL;
                    progress := NULL;
                END;

                -- What is reported has happened, and a slow client keeps nobody waiting for our locks.
                IF NOT job.dry_run THEN
                    COMMIT;
                END IF;
                IF report IS NOT NULL THEN
                    RAISE NOTICE '%', report;
                END IF;
                EXIT WHEN progress IS NULL;
            END LOOP;
        END LOOP;
    END LOOP;

    IF failures IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = pg_catalog.format('maintenance of %s is incomplete', parent),
            DETAIL = pg_catalog.array_to_string(failures, E'\n');
    END IF;
END
$$;
