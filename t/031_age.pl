# A stored table outlasts the wraparound of transaction and multixact ids, as its heap twin does.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node open_session ask on_both twins_sql damage_sql outcome_of);

# With these limits, autovacuum does not step in between our jumps.
my ($node) = start_node('age', 'autovacuum = off', 'autovacuum_freeze_max_age = 2000000000',
	'autovacuum_multixact_freeze_max_age = 2000000000', 'client_min_messages = warning');

sub sql { my ($sql) = @_; return $node->safe_psql('postgres', $sql); }

sub zeros
{
	my ($folder, $segment) = @_;

	return append_to_file(sprintf('%s/%s/%04X', $node->data_dir, $folder, $segment), "\0" x (32 * 8192));
}

# Moves both counters on by a billion, to the start of a segment of their logs.
my $jumps = 0;

sub jump
{
	my $next = (++$jumps * 0x3C000000) % 2**32;
	my $oldest = sql('SELECT datminmxid FROM pg_database ORDER BY mxid_age(datminmxid) DESC LIMIT 1');
	my $oldest_xid = sql('SELECT datfrozenxid FROM pg_database ORDER BY age(datfrozenxid) DESC LIMIT 1');

	$node->stop;
	zeros('pg_xact', $next / 2**20);
	zeros('pg_multixact/offsets', $next / 2**16);
	$next += 8;
	system_or_bail('pg_resetwal', '-e', int($jumps * 0x3C000000 / 2**32), '-x', $next, '-u', $oldest_xid, '-m', "$next,$oldest", $node->data_dir);
	$node->start;
	return;
}

sql(<<'SQL' . on_both(<<'TWINS'));
CREATE EXTENSION amcheck;
UPDATE pg_database SET datallowconn = true;
SQL
CREATE TABLE TWIN (k int PRIMARY KEY, v int, note text);
INSERT INTO TWIN SELECT k, 0, (SELECT string_agg(md5((k * n)::text), '') FROM generate_series(1, CASE k % 100 WHEN 52 THEN 150 ELSE 1 END) n)
FROM generate_series(1, 2000) k
TWINS

# Leaves every kind of item behind: marks for one row and for many, some rolled back, and anchors
# that a multixact has locked.  Each round takes 30 rows away.
my $round = 0;

sub change
{
	my ($move) = @_;
	my $first = 100 * ++$round;
	my ($one, $two) = map { open_session($node) } 1 .. 2;
	my $locked = "k BETWEEN $first + 70 AND $first + 79";

	ask($_, 'BEGIN;' . on_both("SELECT FROM TWIN WHERE $locked FOR KEY SHARE")) for $one, $two;
	ask($one, on_both(<<"SQL") . 'COMMIT');
INSERT INTO TWIN SELECT generate_series($round * 10000, $round * 10000 + 9), 0;
DELETE FROM TWIN WHERE k BETWEEN $first AND $first + 39;
UPDATE TWIN SET v = v + 1 WHERE k BETWEEN $first + 50 AND $first + 74
SQL
	ask($two, on_both("DELETE FROM TWIN WHERE k > $first + 80") . 'ROLLBACK');
	$_->quit for $one, $two;
	sql($move);
	return;
}

my ($archive, $compact, $restore) = map { "SELECT FROM zoned_$_('stored');" } qw(archive compact restore);
my $check = damage_sql('stored') . 'SELECT * FROM zoned_tables, zoned_check(zoned_table);' . twins_sql();
my $is_young = <<'SQL';
SELECT bool_and(age(c.relfrozenxid) < 1000 AND mxid_age(c.relminmxid) < 1000)
FROM pg_class s JOIN pg_class c ON c.oid IN (s.oid, s.reltoastrelid) WHERE s.relname = 'stored'
SQL

# What is done before a jump, and what is the first to meet its ids a billion later.
for my $case (
	[ q{}, "$archive VACUUM FREEZE stored" ],
	[ q{}, 'VACUUM FREEZE stored' ],
	[ $archive, 'VACUUM FULL stored' ],
	[ $compact, 'CLUSTER stored USING stored_pkey' ],
	[ q{}, "$compact VACUUM FREEZE stored" ],
	[ q{}, "$restore VACUUM FREEZE stored" ],
	[ $archive, 'VACUUM stored' ])
{
	my ($before, $after) = @{$case};

	change($before);
	jump();
	is(sql($check), 2000 - 30 * $round, "the rows after $jumps billion transactions");
	sql($after);
	is(sql($is_young), 't', "$after leaves no old id");

	# That is all that the table gets.  The others are frozen so that the old logs can go.
	sql(q{SELECT 'VACUUM FREEZE ' || oid::regclass FROM pg_class WHERE relkind IN ('r', 'm') AND relname <> 'stored' \gexec});
	$node->safe_psql($_, 'VACUUM FREEZE') for qw(template0 template1);
	is(sql('SELECT max(age(datfrozenxid)) < 1000 AND max(mxid_age(datminmxid)) < 1000 FROM pg_database'), 't', 'so the cluster is young');
	is(sql($check), 2000 - 30 * $round, 'and has the rows without its old logs');
	is(outcome_of($node, 'BEGIN; SELECT FROM stored FOR UPDATE NOWAIT; INSERT INTO stored VALUES (1)'), '23505', 'which can be locked, and keep their key');
}

done_testing();
