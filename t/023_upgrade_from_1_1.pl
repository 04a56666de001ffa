# A database that the library of release 1.1 has filled, upgraded in place, from a dump, and after pg_upgrade.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node make_directory open_session ask);

my $library = ($ENV{ZONED_RELEASES} // q{}) . '/1.1/zoned_fdw.so';
plan skip_all => 'the library of release 1.1 has not been built' if !-e $library;

my ($node, $files) = start_node('upgrade_from_1_1', 'allow_in_place_tablespaces = on');
my $database = 'postgres';

sub sql { my ($sql) = @_; return $node->safe_psql($database, $sql); }
sub complaint { my ($sql) = @_; return ($node->psql($database, $sql))[2]; }
sub objects { return join q{ }, sort grep { /zoned$/x } slurp_dir("$files/cold"); }

# Sessions load whichever library the functions name.
sub use_library
{
	my ($path) = @_;

	return sql("UPDATE pg_proc SET probin = '$path' WHERE probin LIKE '%zoned_fdw%'");
}

my $definitions = <<'SQL';
SELECT pg_describe_object(classid, objid, 0), CASE WHEN classid = 'pg_proc'::regclass AND objid NOT IN (SELECT aggfnoid FROM pg_aggregate)
                                                   THEN pg_get_functiondef(objid) END
FROM pg_extension e JOIN pg_depend ON refobjid = e.oid WHERE extname = 'zoned_fdw' AND deptype = 'e' ORDER BY 1
SQL
my $new_installation = sql($definitions);

make_directory("$files/$_") for qw(cold inbox);
sql(q{DROP EXTENSION zoned_fdw; CREATE EXTENSION zoned_fdw VERSION '1.1'});
use_library($library);
sql(<<'SQL');
CREATE ROLE keeper;
CREATE ROLE reader;
CREATE SCHEMA heap;
CREATE TYPE mood AS ENUM ('calm', 'cross');

-- Maps that this release gets wrong.
CREATE TABLE heap.mapped AS SELECT n, 'v' || n / 500 AS s FROM generate_series(0, 16383) n;
CREATE FOREIGN TABLE mapped (n int, s text)
    SERVER zoned OPTIONS (maps '[{"zone_len": 8, "aggregates": ["max"]}, {"zone_len": 16, "aggregates": ["set"]}]');
INSERT INTO mapped TABLE heap.mapped;

-- A parent with indexes and a trigger.  One partition is offloaded, one is empty and lies deeper, and one is a heap.
CREATE TABLE events (id int, gone int, note text, amount int, m mood, CHECK (id >= 0)) PARTITION BY RANGE (id);
CREATE TABLE heap.events (LIKE events);
CREATE INDEX ON events (note);
CREATE INDEX ON events ((id % 10)) WHERE amount > 0;
CREATE TABLE events_1 PARTITION OF events (PRIMARY KEY (id)) FOR VALUES FROM (0) TO (50000);
CREATE FOREIGN TABLE events_2 PARTITION OF events FOR VALUES FROM (50000) TO (60000)
    SERVER zoned OPTIONS (order_by 'note DESC', unique_key 'id; "note", amount');
CREATE TABLE events_mid PARTITION OF events FOR VALUES FROM (60000) TO (70000) PARTITION BY LIST (id);
CREATE FOREIGN TABLE events_3 PARTITION OF events_mid DEFAULT SERVER zoned;
CREATE TABLE events_4 PARTITION OF events DEFAULT;
INSERT INTO heap.events
SELECT id, 1, 'note ' || id % 70, id, (enum_range(NULL::mood))[id % 3] FROM generate_series(10001, 52000) id UNION ALL VALUES (80000, 1, 'hot', 1, NULL::mood);
INSERT INTO events TABLE heap.events;
SELECT zoned_archive('events_1');
SELECT zoned_offload('events_1', 'cold');
CREATE FUNCTION greet() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE 'hello'; RETURN NEW; END$$;
CREATE TRIGGER greet BEFORE INSERT ON events FOR EACH ROW WHEN (NEW.note = 'greet') EXECUTE FUNCTION greet();

-- A table that reads its offloaded file through casts.
CREATE TABLE heap.prices (k int, price numeric(8,1), code char(2));
CREATE FOREIGN TABLE prices (k int, price numeric(8,1), code char(2)) SERVER zoned;
INSERT INTO heap.prices SELECT k, k / 10.0, 'a' FROM generate_series(1, 40000) k;
INSERT INTO prices TABLE heap.prices;
SELECT zoned_offload('prices', 'cold');

-- Changes and migrations, on both twins.
DO $$
DECLARE
    schema text;
BEGIN
    FOREACH schema IN ARRAY '{heap,public}'::text[] LOOP
        EXECUTE format($sql$
            DELETE FROM %1$I.events WHERE id %% 3 = 0 AND id < 30000 OR id IN (49999, 50001);
            ALTER TABLE %1$I.events DROP gone, ADD region text DEFAULT 'north', ADD later mood DEFAULT 'calm', ADD nothing int;
            ALTER TABLE %1$I.events RENAME note TO "re mark";
            ALTER TABLE %1$I.events ALTER amount TYPE bigint;
            UPDATE %1$I.events SET region = 'south' WHERE id IN (10001, 50002);
            DELETE FROM %1$I.prices WHERE k %% 1000 = 0;
            ALTER TABLE %1$I.prices ALTER price TYPE numeric(10,3), ALTER code TYPE char(4)$sql$, schema);
    END LOOP;
END $$;

CREATE FOREIGN TABLE inbox (k int) SERVER zoned OPTIONS (file 'inbox', writable 'true');
INSERT INTO inbox VALUES (1), (2);
CREATE TABLE heap.inbox AS TABLE inbox;

ALTER TABLE events_2 OWNER TO keeper;
GRANT SELECT (id) ON events_1 TO reader;
COMMENT ON FOREIGN TABLE events_1 IS 'the oldest';
CREATE VIEW oldest AS SELECT min(id) FROM events_1;
CREATE VIEW overview AS SELECT zoned_table, rows FROM zoned_tables;
REVOKE EXECUTE ON FUNCTION zoned_restore FROM PUBLIC;
SQL

my $wrong_answers = <<'SQL';
SELECT count(*) FROM (SELECT s, count(*) FROM heap.mapped GROUP BY 1) t WHERE count <> (SELECT count(*) FROM mapped WHERE s = t.s)
SQL
cmp_ok(sql($wrong_answers), '>', 0, 'release 1.1 gives wrong answers');

my $dump = PostgreSQL::Test::Utils::tempdir . '/old.dump';
$node->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'postgres' ], 'it is dumped');
my $old_objects = objects();

use_library('$libdir/zoned_fdw');
sql('CREATE DATABASE later TEMPLATE postgres');

# The rows that only one twin has, compared as text so that padding counts.
sub differences
{
	my ($condition, @tables) = @_;
	my @queries;

	for my $table (@tables)
	{
		my ($zoned, $heap) = map { "SELECT t::text FROM $_.$table t WHERE $condition" } qw(public heap);
		push @queries, "($zoned EXCEPT ALL $heap)", "($heap EXCEPT ALL $zoned)";
	}
	return sql('SELECT count(*) FROM (' . join(' UNION ALL ', @queries) . ') d');
}

sub check_upgraded
{
	my ($how) = @_;

	is(differences('true', qw(events prices mapped inbox)), 0, "$how: all rows are there");
	is(differences($_, 'events'), 0, "$how: and those where $_") for 'id = 10003', 'amount > 51000', q{later = 'calm' AND m = 'cross'};
	is(sql($wrong_answers), 0, "$how: the wrong maps are not trusted");
	is( sql(<<'SQL'), 'events p, events_1 zoned, events_2 zoned, events_3 zoned, events_4 heap, events_mid p, inbox f, mapped zoned, prices zoned', "$how: the schema has just the user's tables");
SELECT string_agg(relname || ' ' || coalesce(amname, relkind::text), ', ' ORDER BY relname)
FROM pg_class LEFT JOIN pg_am a ON a.oid = relam WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p', 'f')
SQL
	is( sql(<<'SQL'), "events_1 UNIQUE (id)\nevents_2 UNIQUE (\"re mark\", amount)\nevents_2 UNIQUE (id)", "$how: keys are constraints");
SELECT conrelid::regclass || ' ' || pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'u' AND connamespace = 'public'::regnamespace ORDER BY 1
SQL
	like(complaint('INSERT INTO events (id) VALUES (10003)'), qr/duplicate[ ]key/x, "$how: which hold");
	is( sql(<<'SQL'), "t|4\nt|4", "$how: each partition has its parent's indexes");
SELECT indisvalid, count(*) FROM pg_index JOIN pg_inherits ON inhparent = indexrelid WHERE indrelid = 'events'::regclass GROUP BY indexrelid, indisvalid
SQL
	is( sql(<<'SQL'), '10001|t|f|the oldest|keeper|{"order_by": "\"re mark\" DESC"}', "$how: views, grants, comments, owners and tuning are kept");
SELECT (TABLE oldest), has_column_privilege('reader', 'events_1', 'id', 'SELECT'), has_table_privilege('reader', 'events_1', 'SELECT'),
       obj_description('events_1'::regclass), relowner::regrole, label
FROM pg_class JOIN pg_seclabel ON objoid = oid WHERE relname = 'events_2'
SQL
	like(complaint(q{BEGIN; INSERT INTO events VALUES (60000, 'greet'); ROLLBACK}), qr/\A.*NOTICE:\s+hello\z/x, "$how: as are triggers");
	is( sql(q{SELECT zoned_table FROM zoned_tables WHERE kind = 'stored' AND bytes_outside > 0 ORDER BY zoned_table::text}),
		"events_1\nprices", "$how: offloaded files stay offloaded");
	is(sql(q{SELECT count(*) FROM zoned_check('events'); SELECT count(*) FROM zoned_check('prices')}), "0\n0", "$how: the tables check out");
	return;
}

# In place.

my $asks_for_upgrade = qr/CALL[ ]zoned_upgrade/x;
like(complaint('TABLE events'), $asks_for_upgrade, 'under the new library, a stored table asks for the upgrade');
is(sql('SELECT sum(k) FROM inbox'), 3, 'and a file table is read');
is(complaint('ALTER EXTENSION zoned_fdw UPDATE'), q{}, 'the update has no complaint');
is(sql($definitions), $new_installation, 'it gives what a new installation has');
is(sql(q{SELECT has_function_privilege('public', 'zoned_restore(regclass)', 'EXECUTE')}), 'f', 'and keeps privileges');
is(sql(q{SELECT to_regclass('inbox_zoned') IS NULL; INSERT INTO inbox VALUES (3); INSERT INTO heap.inbox VALUES (3)}),
	't', 'a record has left the schema, with its claim');

like(complaint($_), $asks_for_upgrade, "until the upgrade, this is refused: $_")
  for 'INSERT INTO prices VALUES (1)', 'DELETE FROM events', 'TRUNCATE events', 'ALTER TABLE events ADD c int',
  'ALTER TABLE events ADD CHECK (id > 60000)', q{ALTER TYPE mood RENAME VALUE 'calm' TO 'still'}, q{SELECT zoned_compact('prices')};
sql(q{ANALYZE; SELECT zoned_cleanup('cold', '0')});
is(objects(), $old_objects, 'ANALYZE goes on, and a cleanup spares their objects');

sql('BEGIN; CALL zoned_upgrade(); ROLLBACK');
is(sql(q{SELECT relkind FROM pg_class WHERE oid = 'prices'::regclass}), 'f', 'the upgrade can be rolled back');
like(complaint('SET ROLE reader; CALL zoned_upgrade()'), qr/skipping[ ]"events_1":[ ]only[ ]its[ ]owner/x, "and skips others' tables");

sql(q{CREATE TABLESPACE slow LOCATION ''});
sql('ALTER TABLE mapped_zoned SET TABLESPACE slow');
my $session = open_session($node);
ask($session, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
is(complaint('CALL zoned_upgrade()'), q{}, 'the upgrade has no complaint');
is(ask($session, 'SELECT count(*) FROM events'), '40001', 'an older snapshot gets an error, and not an empty table');
$session->quit;

$node->stop('immediate');
$node->start;
check_upgraded('in place');
is(sql(q{SELECT rows FROM overview WHERE zoned_table = 'mapped'::regclass}), 16_384, 'what depends on the extension is kept');
is(sql(q{SELECT tablespace FROM pg_tables WHERE schemaname = 'public' AND tablename = 'mapped'}), 'slow', 'and a tablespace');
is(complaint('CALL zoned_upgrade()'), q{}, 'a second call has nothing to do');

my $verify = q{SELECT zoned_verify(file) FROM zoned_files('mapped')};
like(complaint($verify), qr/wrong[ ]map,[ ]from[ ]a[ ]fault[ ]of[ ]release/x, 'zoned_verify() names the fault in the maps');
is(sql(q{SELECT count(*) FROM zoned_check('mapped')}), 1, 'as does zoned_check()');
sql(q{SELECT zoned_compact('mapped')});
is(complaint($verify), q{}, 'zoned_compact() mends the file');
is(sql($wrong_answers), 0, 'whose answers stay right');
like(sql(q{EXPLAIN ANALYZE SELECT * FROM mapped WHERE s = 'v7'}), qr/Rows[ ]Pruned:[ ]15\d{3}\b/x, 'and whose maps prune again');
sql('ALTER TABLE mapped SET TABLESPACE pg_default');
sql('DROP TABLESPACE slow');

# From the dump.

$database = 'restored';
$node->safe_psql('postgres', 'CREATE DATABASE restored');
$node->command_ok([ 'pg_restore', '--exit-on-error', '--jobs=2', '--dbname=restored', $dump ], 'the dump is restored');
like(complaint('TABLE events'), $asks_for_upgrade, 'and asks for the upgrade');
like(complaint('CALL zoned_upgrade()'), qr/NOTICE:.*public[.]prices[ ]is[ ]written[ ]anew/x, 'which says what it could not leave in place');
sql(q{SELECT zoned_offload('prices', 'cold')});
check_upgraded('from a dump');

# By pg_upgrade, before ALTER EXTENSION.

my $old = $node;
$node = PostgreSQL::Test::Cluster->new('upgraded');
$node->init(extra => [ '--encoding=UTF8', '--no-locale' ]);
$node->append_conf('postgresql.conf', "zoned_fdw.directory = '$files'");
$old->stop;
chdir $PostgreSQL::Test::Utils::tmp_check or BAIL_OUT("could not change directory: $!");
my $programs = $old->config_data('--bindir');
command_ok(
	[
		'pg_upgrade', '--no-sync', '-d', $old->data_dir, '-D', $node->data_dir, '-b', $programs, '-B', $programs,
		'-s', $node->host, '-p', $old->port, '-P', $node->port
	],
	'pg_upgrade takes a database of version 1.1');
$node->start;
$database = 'later';
is(complaint(q{ALTER EXTENSION zoned_fdw UPDATE; SELECT zoned_claim('prices'); CALL zoned_upgrade()}), q{}, 'which is claimed and upgraded afterwards');
check_upgraded('after pg_upgrade');
$database = 'postgres';
is(differences('true', qw(events prices mapped inbox)), 0, 'it also takes one that has been upgraded');
$node->stop;

# The first database still owns the objects.  Only that of the table with casts has been replaced.

$node = $old;
$node->start;
sql(q{SELECT zoned_cleanup('cold', '0')});
is(scalar(grep { -e "$files/cold/$_" } split q{ }, $old_objects), 1, 'a cleanup deletes just one of the old objects');
sql($_) for map { ("DELETE FROM $_.events WHERE id % 5 = 0", "UPDATE $_.events SET amount = -amount WHERE id % 1000 = 1") } qw(heap public);
sql(q{VACUUM FULL events; ALTER TYPE mood RENAME VALUE 'calm' TO 'still'; SELECT zoned_compact('events')});
is(differences('true', qw(events prices)), 0, 'the tables take changes and upkeep');
sql(q{SELECT zoned_cleanup('cold', '0')});
is(scalar(grep { -e "$files/cold/$_" } split q{ }, $old_objects), 0, 'after which the other is deleted too');

done_testing();
