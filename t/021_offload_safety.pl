# Offloaded tables through crashes, on standbys and in copies; and the cache that sessions share.
use strict;
use warnings;

use Carp;
use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedBucket qw(start_bucket declare_server s3 objects_under set_proxy wait_for_fault traffic KEY_ID);
use ZonedTest qw(start_node fails_like open_session ask start_query finish_query);

start_bucket();
my ($node, $files) = start_node('offload_safety', 'restart_after_crash = on', 'autovacuum = off', 'wal_keep_size = 1GB', 'max_parallel_workers_per_gather = 0');
declare_server($node);

sub sql
{
	my ($sql, $database) = @_;
	return $node->safe_psql($database // 'postgres', $sql);
}

sql(q{CREATE TABLE notes (id int, note text) USING zoned;
	INSERT INTO notes SELECT id, md5(id::text) || md5((-id)::text) FROM generate_series(1, 300000) id;
	INSERT INTO notes SELECT id, 'second file' FROM generate_series(1, 20000) id});
my $digest = 'SELECT count(*), sum(hashtext(id || note)) FROM notes';
my $expected = sql($digest);
my $offload = q{SELECT sum(files) FROM zoned_offload('notes', 's3://history/app')};
my $recall = q{SELECT sum(files) FROM zoned_recall('notes')};
my $cleanup = q{SELECT count(*) FILTER (WHERE action = 'removed') FROM zoned_cleanup('s3://history/app', '0')};
my $both = 'offload.zoned offload.zoned';

# Kills the backend once the bucket has done what one of its requests asks.
sub crash_at
{
	my ($sql, $match, $skip) = @_;
	my $log_size = -s $node->logfile;

	set_proxy(rules => [ { match => $match, skip => $skip // 0, fault => 'hold_reply' } ]);
	my $query = start_query($node, 'victim', $sql);
	wait_for_fault();
	kill 'KILL', sql(q{SELECT pid FROM pg_stat_activity WHERE application_name = 'victim'});
	finish_query($query);
	set_proxy();
	$node->wait_for_log(qr/ready[ ]to[ ]accept[ ]connections/x, $log_size);
	return;
}

sub leftovers
{
	my ($prefix) = @_;
	return objects_under($prefix) . join q{}, s3('history?uploads=') =~ m{<Key>($prefix/[^<]*)}gx;
}

for my $point ([ 'the marker', '^PUT' ], [ 'the start', 'uploads=' ], [ 'a part', 'partNumber=2' ], [ 'completing', '^POST \S*uploadId' ],
	[ 'reading back', 'Range: bytes=[0-9]{7}' ], [ 'the second file', '^PUT \S*zoned ' ])
{
	crash_at($offload, $point->[1]);
	isnt(leftovers('app'), q{}, "an offload is killed at $point->[0]");
	is(sql("$cleanup; $digest") =~ s/.*\n//xr . leftovers('app'), $expected, 'no row is lost, and cleanup leaves nothing');
}

sql($offload);
crash_at($recall, 'Range:', 8);
is(sql("$cleanup; $digest"), "0\n$expected", 'a recall is killed, and the objects stay');
sql("SET synchronous_commit = off; $recall");
crash_at($cleanup, '^DELETE');
is(sql("SELECT zoned_drop_cache(); $digest; $cleanup") . leftovers('app'), "\n$expected\n1", 'a cleanup is killed, and the next ends the job');

set_proxy(rules => [ { match => '^POST \S*uploadId', fault => 'hold' } ]);
my $running = start_query($node, 'running', "SET zoned_fdw.request_timeout = '1h'; $offload");
wait_for_fault();
is(sql($cleanup), 0, 'cleanup leaves a running upload alone');
set_proxy();
is(finish_query($running) . q{ } . objects_under('app'), "2 $both", 'which then ends well');

# An overwrite of a recorded file is killed after the new version has its name.
sql(q{CREATE TABLE parent (id int) PARTITION BY RANGE (id); CREATE TABLE part PARTITION OF parent DEFAULT;
	INSERT INTO parent SELECT generate_series(1, 100); SELECT zoned_archive('part', 's3://history/parts/part.zoned')});
crash_at(q{SELECT zoned_write('s3://history/parts/part.zoned', 'SELECT 1 AS id', overwrite => true)}, '^POST \S*/part.zoned[?]uploadId');
is(sql('SELECT count(*) FROM parent'), 100, 'the table reads the version that was put aside');
like(sql(q{SELECT action FROM zoned_cleanup('s3://history/parts')}), qr/put[ ]back/x, 'cleanup puts it back');
is(sql('SELECT count(*) FROM parent') . leftovers('parts'), '100part.zoned', 'and leaves nothing else');

# The cache.
my $cache = $node->data_dir . '/base/pgsql_tmp_zoned_cache';
sql("SELECT zoned_drop_cache(); $digest");
$node->restart;
my $session = open_session($node);
is(traffic($node, $digest)->{requests}, 0, 'the cache outlasts a restart');
is(index(slurp_file($cache), KEY_ID), -1, 'and holds no key');

my $lookup = 'SELECT note FROM notes WHERE id = 250000';
my $note = ask($session, $lookup);
for my $case ([ 'is deleted', sub { unlink $cache } ], [ 'is dropped', sub { sql('SELECT zoned_drop_cache()') } ])
{
	$case->[1]->();
	set_proxy();
	is(ask($session, $lookup), $note, "a session goes on when it $case->[0]");
	cmp_ok(scalar @{ set_proxy() }, '>', 0, 'and does not use the pages that it had');
}

sub scribble
{
	my ($path, $step, $first) = @_;

	open my $file, '+<', $path or croak "could not open $path: $!";
	for my $offset (map { $_ * $step } $first .. (-s $path) / $step - 1)
	{
		sysseek $file, $offset, 0;
		syswrite $file, 'scribble';
	}
	return close $file;
}

my $small = q{SET zoned_fdw.cache_size = '32MB';};

# Returns whether a scan after the damage is right, whether it makes requests, and how many the next one makes.
sub read_after
{
	my ($damage) = @_;

	sql("$small $digest");
	$damage->();
	my $first = traffic($node, "$small $digest");
	return join q{ }, 0 + ($first->{output} eq $expected), 0 + ($first->{requests} > 0), traffic($node, "$small $digest")->{requests};
}

is(read_after(sub { scribble($cache, 50_021, 0) }), '1 1 0', 'a cache that is scribbled on only misses, and heals');

# Where an object lies in the cache depends on its random name.  Some of these cuts leave a part of what was cached together.
for my $length (map { 4_300_000 + $_ * 61_003 } 0 .. 11)
{
	is(read_after(sub { truncate $cache, $length }), '1 1 0', "so does one that is cut to $length bytes");
}
is(sql("SET zoned_fdw.cache_size = '5MB'; $digest; $digest"), "$expected\n$expected", 'a cache may be too small');
cmp_ok(-s $cache, '<=', 5 << 20, 'it keeps to its size');
is(sql("SET zoned_fdw.cache_directory = '$files/absent'; $digest"), $expected, 'or be impossible to write');
{
	my @readers = map { start_query($node, "reader$_", "SET zoned_fdw.cache_size = '5MB'; $digest; $digest; $digest") } 1 .. 3;

	sql('SELECT zoned_drop_cache()');
	is(finish_query($_), "$expected\n$expected\n$expected", 'sessions fight over it and read right') for @readers;
}

sql('SELECT zoned_drop_cache()');
set_proxy(rules => [ { match => 'Range: bytes=[0-9]{7}', fault => 'flip', times => 1 } ]);
fails_like($node, $digest, qr/XX001/x, 'a byte that was changed on its way is an error');
is(sql($digest), $expected, 'and does not stay in the cache');

sql(q{CREATE ROLE clerk; CREATE USER MAPPING FOR clerk SERVER cold OPTIONS (access_key_id 'wrong', secret_access_key 'wrong-too')});
is(ask($session, "$lookup; BEGIN; $digest"), "$note\n$expected", 'one role fills every cache');
is(ask($session, "ALTER TABLE notes OWNER TO clerk; $lookup"), '28000', 'another, whose key is wrong, gets nothing from them');
is(ask($session, "ROLLBACK; $lookup"), $note, 'the first goes on');
is(ask($session, "BEGIN; DROP USER MAPPING FOR CURRENT_USER SERVER cold; $lookup"), '42501', 'until it loses its mapping');
$session->quit;

# Copies read the objects, and never delete them.
$node->backup('backup');
ok(!-e $node->backup_dir . '/backup/base/pgsql_tmp_zoned_cache', 'a base backup leaves out the cache');
my $standby = PostgreSQL::Test::Cluster->new('offload_standby');
$standby->init_from_backup($node, 'backup', has_streaming => 1);
$standby->start;
is($standby->safe_psql('postgres', $digest), $expected, 'a standby reads an offloaded table');
sql("$recall; $offload");
$node->wait_for_catchup($standby);
is($standby->safe_psql('postgres', $digest), $expected, 'and follows a recall and an offload');

$node->command_ok([ 'pg_dump', '-f', "$files/dump.sql", 'postgres' ], 'a dump is made');
like(slurp_file("$files/dump.sql"), qr/^250000\t$note$/mx, 'with plain rows');
sql('CREATE DATABASE restored; CREATE DATABASE cloned TEMPLATE postgres', 'template1');
$node->command_ok([ 'psql', '-Xq', '-v', 'ON_ERROR_STOP=1', '-f', "$files/dump.sql", 'restored' ], 'and restored');
is(sql(q{SELECT rows, hot_rows, bytes_outside FROM zoned_tables WHERE kind = 'stored'}, 'restored'), '320000|0|0', 'which archives every row, and offloads none');
my $objects = objects_under('app');
for my $copy (qw(restored cloned))
{
	is(sql($digest, $copy), $expected, "a $copy database reads it");
	is(sql(q{DELETE FROM notes WHERE id = 1; SELECT rows_removed FROM zoned_compact('notes')}, $copy), 2, 'and compacts it');
	is(sql("DROP TABLE notes; $cleanup; $cleanup", $copy) . objects_under('app'), "0\n0$objects", 'but adds and deletes no object');
}

# The offload leaves behind the old file, which the primary takes for dead.
sql(q{CREATE TABLE watched USING zoned AS SELECT generate_series(1, 2000) AS id});
$node->wait_for_catchup($standby);
$standby->safe_psql('postgres', 'ALTER SYSTEM SET max_standby_streaming_delay = 0');
$standby->reload;
my $late = start_query($standby, 'late', 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT; '
	  . q{DO 'BEGIN WHILE to_regclass(''done'') IS NULL LOOP PERFORM pg_sleep(0.05); LOCK pg_class IN ACCESS SHARE MODE; END LOOP; END'; SELECT count(*) FROM watched},
	q{wait_event = 'PgSleep'});
sql(q{DELETE FROM watched WHERE id = 1; SELECT zoned_compact('watched'); SELECT zoned_offload('watched', 's3://history/watched'); CREATE TABLE done ()});
like(finish_query($late), qr/conflict[ ]with[ ]recovery|^2000$/mx, "a standby's old snapshot has its rows after a compaction and an offload, or an error");
sql('DROP TABLE watched');
$node->wait_for_catchup($standby);

$standby->promote;
is($standby->safe_psql('postgres', $cleanup), 0, 'nor does a promoted standby');
is($standby->safe_psql('postgres', "SELECT zoned_claim('notes'); $cleanup; $digest"), "\n2\n$expected", 'until it has claimed the table');
$standby->stop;

is(sql("DROP TABLE notes; $cleanup") . leftovers('app'), 2, 'the original deletes them once it has dropped the table');

sub offloaded_table
{
	my ($name) = @_;
	return sql("CREATE TABLE $name (id int) USING zoned; INSERT INTO $name SELECT hashint4(generate_series(1, 50000));
		SELECT zoned_offload('$name', 's3://history/$name')");
}

offloaded_table('moved');
sql(q{SELECT zoned_offload('moved', 'cold'); DROP TABLE moved}) if mkdir "$files/cold";
system_or_bail('cp', '-r', "$files/cold", "$files/copied");
like(sql(q{SELECT action FROM zoned_cleanup('copied', '0')}), qr/^kept:[ ]a[ ]copy[ ]of[ ]/x, 'a copy of an offloaded file is left alone');
is(sql(q{SELECT action FROM zoned_cleanup('cold/', '0')}), 'removed', 'unlike the file itself');

# This snapshot sees the parts that the offload has deleted, and then those that it has recalled.
offloaded_table('twice');
sql(q{SELECT zoned_recall('twice')});
my $old = open_session($node);
my $sum = ask($old, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT sum(id % 1000) FROM twice');
sql(q{SELECT zoned_offload('twice', 's3://history/twice')});
is(ask($old, q{SELECT files FROM zoned_recall('twice'); SET zoned_fdw.enable_page_cache = off; SELECT sum(id % 1000) FROM twice; COMMIT}),
	"1\n$sum", 'a recall under an old snapshot can be read at once');
is(ask($old, q{BEGIN; DECLARE ids CURSOR FOR TABLE twice; SELECT FROM zoned_offload('twice', 'cold'); ROLLBACK}),
	'55006', 'a cursor on the table stops an offload');
$old->quit;

# Most of the TOAST relation is parts of the file.
my $toast = $node->data_dir . q{/} . sql(q{SELECT pg_relation_filepath(reltoastrelid) FROM pg_class WHERE oid = 'twice'::regclass});
$node->stop;
scribble($toast, 8192 * 5 + 1000, 1);
$node->start;
like(sql(q{SELECT file FROM zoned_check('twice')}), qr{^stored://public[.]twice/1$}mx, 'zoned_check() names a damaged file');

done_testing();
