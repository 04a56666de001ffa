# Our functions beside an application: no one fails, and no change is lost.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node make_directory names_in open_session ask);

my ($node, $files) = start_node('upkeep', 'autovacuum = off', 'deadlock_timeout = 200ms');
make_directory("$files/cold");

sub sql
{
	my ($sql) = @_;
	return $node->safe_psql('postgres', "SET client_min_messages = warning; $sql");
}

sql(<<'SQL');
CREATE TABLE accounts (id int PRIMARY KEY, balance int, note text) PARTITION BY HASH (id);
SELECT format('CREATE TABLE accounts_%s PARTITION OF accounts FOR VALUES WITH (MODULUS 3, REMAINDER %1$s)', n) FROM generate_series(0, 2) n \gexec
INSERT INTO accounts SELECT id, 0, 'of ' || md5(id::text) FROM generate_series(1, 6000) id;
CREATE TABLE twin AS SELECT * FROM accounts;
ALTER TABLE twin ADD PRIMARY KEY (id);
SQL

# Each client has rows of its own, which it takes in any order of partitions.
append_to_file("$files/transfer.sql", <<'SQL');
\set a random(0, 1999) * 3 + :client_id + 1
\set b random(0, 1999) * 3 + :client_id + 1
BEGIN;
UPDATE accounts SET balance = balance + 1 WHERE id = :a;
SELECT id FROM accounts WHERE id = :b FOR UPDATE \gset
UPDATE accounts SET balance = balance - 2 WHERE id = :b;
UPDATE twin SET balance = balance + 1 WHERE id = :a;
UPDATE twin SET balance = balance - 2 WHERE id = :b;
COMMIT;
\sleep 5 ms
SQL

my $log = q{};
my $application = IPC::Run::start(
	[ 'pgbench', '--no-vacuum', '--client=3', '--transactions=1000000', '--random-seed=1', "--file=$files/transfer.sql",
		$node->connstr('postgres') . ' application_name=pgbench' ],
	'>&', \$log);
my $progress = 'SELECT -sum(balance) FROM twin';
for my $round (1 .. 2)
{
	for my $step (
		q{SELECT zoned_archive('accounts')}, q{SELECT zoned_compact('accounts')},
		'CREATE INDEX CONCURRENTLY by_note ON accounts_1 (note)', q{SELECT zoned_offload('accounts', 'cold')},
		q{SELECT zoned_archive('accounts')}, q{SELECT zoned_compact('accounts')},
		q{SELECT zoned_cleanup('cold', '0')}, q{SELECT zoned_recall('accounts')},
		'DROP INDEX CONCURRENTLY by_note', q{SELECT zoned_restore('accounts')})
	{
		$node->poll_query_until('postgres', "SELECT ($progress) > 5 + " . sql($progress)) or BAIL_OUT('the application has stopped');
		is(sql("$step; SELECT count(*), (SELECT count(*) FROM accounts) FROM (TABLE accounts INTERSECT TABLE twin) same") =~ s/.*\n//sxr,
			'6000|6000', $step);
	}
}
is(sql(q{SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'}), 3, 'no client has had an error');
$application->kill_kill;
note($log);
sql(q{SELECT zoned_cleanup('cold', '0')});
is(names_in("$files/cold"), q{}, 'no offloaded file is left');

# The source of a move is gone for old snapshots too, so the target must not look short to them.
sql(q{CREATE TABLE history (id int) USING zoned; CREATE TABLE recent AS SELECT 1 AS id});
my $old = open_session($node);
ask($old, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
sql(q{SELECT zoned_archive('recent', target => 'history')});
is(ask($old, 'TABLE history'), '40001', "a snapshot from before a move cannot read its target");
is(ask($old, 'ROLLBACK; TABLE history'), 1, 'a later one can');
$old->quit;

# A restore builds its indexes last.  Each adds its maps to the files.
sql(<<'SQL');
CREATE DATABASE original;
CREATE DATABASE restored;
\c original
CREATE EXTENSION zoned_fdw;
CREATE TABLE posts USING zoned AS
SELECT id, 'a ' || md5(id || 'a') AS a, 'b ' || md5(id || 'b') AS b, 'c ' || md5(id || 'c') AS c FROM generate_series(1, 30000) id;
ALTER TABLE posts ADD PRIMARY KEY (id), ADD UNIQUE (a);
CREATE INDEX ON posts (b);
CREATE INDEX ON posts (c);
CREATE TABLE recent AS SELECT 1 AS id;
SELECT zoned_archive('recent', target => 'history');
SQL
$node->command_ok([ 'pg_dump', '--format=custom', "--file=$files/dump", 'original' ], 'a table with indexes is dumped');
$node->command_ok([ 'pg_restore', '--exit-on-error', '--dbname=restored', "$files/dump" ], 'and restored');
is($node->safe_psql('restored', q{SELECT array_agg(columns[1] ORDER BY columns[1]) FROM zoned_files('posts'), zoned_maps(file) WHERE name ~ '^(rows|near)'}),
	'{a,b,c}', 'its indexes have added their maps');
cmp_ok($node->safe_psql('restored', q{SELECT pg_total_relation_size('posts')::float / sum(bytes) FROM zoned_files('posts')}),
	'<', 1.2, 'and have left no second copy of them');

done_testing();
