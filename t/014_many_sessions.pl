# Many sessions change, archive, compact and read one stored table, while the server keeps crashing.
#
# Each statement makes the same change to a heap twin.  So at any moment the two must be equal, and
# no two rows may share an id.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node);

my $crashes = 4;
my $changes_between = 600;

my ($node, $directory) = start_node('sessions', 'restart_after_crash = on', q{log_line_prefix = '%e '},
	'log_statement = none', 'deadlock_timeout = 20ms', 'max_connections = 20');

$node->safe_psql('postgres', <<'SQL');
CREATE EXTENSION amcheck;
CREATE TABLE accounts (id int PRIMARY KEY, balance int);
CREATE TABLE twin (id int, balance int);
CREATE INDEX ON twin (id);
INSERT INTO twin SELECT n, 0 FROM generate_series(1, 400) n;
INSERT INTO accounts TABLE twin;
SELECT zoned_archive('accounts');

-- A row for each transaction that has been committed.
CREATE TABLE done (kind text);
CREATE VIEW differences AS
    (TABLE accounts EXCEPT ALL TABLE twin) UNION ALL (TABLE twin EXCEPT ALL TABLE accounts)
    UNION ALL SELECT id, NULL FROM accounts GROUP BY id HAVING count(*) > 1
    UNION ALL SELECT NULL, NULL FROM accounts HAVING count(*) <> (SELECT count(*) FROM twin);
SQL

sub mirrored
{
	my ($change, $condition) = @_;

	return sprintf "WITH z AS ($change WHERE $condition RETURNING id) $change WHERE id IN (TABLE z);", 'accounts', 'twin';
}

my $soundness = <<'SQL';
TABLE differences;
SELECT * FROM zoned_check('accounts');
SELECT problem.* FROM pg_class, verify_heapam(reltoastrelid) problem WHERE oid = 'accounts'::regclass;
SELECT indexrelid FROM pg_index JOIN pg_class ON indrelid IN (oid, reltoastrelid)
WHERE oid = 'accounts'::regclass AND CASE WHEN indrelid IN (oid, reltoastrelid) THEN bt_index_parent_check(indexrelid, true) IS NULL END;
SQL

my $add = 'UPDATE %s SET balance = balance + 1';
my $reopen = <<'SQL';
WITH z AS (INSERT INTO accounts SELECT n, 0 FROM generate_series(:a, :a + :many) n ON CONFLICT DO NOTHING RETURNING *)
INSERT INTO twin TABLE z;
SQL

# Each kind of transaction: how often it is chosen, its isolation level, and its statements.
my %kinds = (
	update => [ 6, 'READ COMMITTED', mirrored($add, 'id IN (:a, :b)') ],
	repeat => [ 2, 'REPEATABLE READ', mirrored($add, 'id = :a'), mirrored($add, 'id = :b') ],
	serial => [ 1, 'SERIALIZABLE', mirrored($add, 'id BETWEEN :a AND :a + :many') ],
	lock => [
		2, 'READ COMMITTED', 'SELECT coalesce(max(id), 0) AS id, coalesce(max(balance), 0) AS balance',
		'FROM (SELECT * FROM accounts WHERE id = :a FOR UPDATE) locked \gset',
		'UPDATE accounts SET balance = :balance + 1 WHERE id = :id;',
		'UPDATE twin SET balance = balance + 1 WHERE id = :id;'
	],
	erase => [ 2, 'READ COMMITTED', mirrored('DELETE FROM %s', 'id BETWEEN :a AND :a + :many') ],
	insert => [ 6, 'READ COMMITTED', $reopen ],
	undo => [ 1, 'READ COMMITTED', 'SAVEPOINT s;', 'DELETE FROM accounts WHERE id > :a;', 'ROLLBACK TO s;' ],
	share => [
		2, 'READ COMMITTED', 'SELECT coalesce(max(id), 0) AS id FROM (SELECT id FROM accounts WHERE id = :a FOR KEY SHARE) locked \gset',
		'\sleep 5 ms', 'SELECT 1 / (:id = 0 OR count(*) = 1)::int FROM accounts WHERE id = :id;'
	],
	archive => [ 2, 'READ COMMITTED', q{SELECT zoned_archive('accounts');} ],
	compact => [ 1, 'READ COMMITTED', q{SELECT zoned_compact('accounts');} ],
	check => [ 3, 'READ COMMITTED', 'SELECT 1 / (count(*) = 0)::int FROM differences;' ]);

my @scripts;
for my $kind (sort keys %kinds)
{
	my ($weight, $level, @statements) = @{ $kinds{$kind} };

	@statements = map { "/* strict */ $_" } @statements if $level ne 'READ COMMITTED';
	append_to_file(
		"$directory/$kind", join "\n",
		'\set a random_zipfian(1, 450, 1.1)', '\set b random(1, 450)', '\set many random(0, 1) * random(0, 40)',
		"BEGIN ISOLATION LEVEL $level;", @statements, "INSERT INTO done VALUES ('$kind');", "COMMIT;\n");
	push @scripts, "--file=$directory/$kind\@$weight";
}
append_to_file("$directory/vacuum", "VACUUM (TRUNCATE false, SKIP_LOCKED) accounts;\n");

for my $round (1 .. $crashes)
{
	my $output = q{};
	my $clients = IPC::Run::start(
		[
			'pgbench', '--no-vacuum', '--client=8', '--time=600', '--max-tries=3', "--random-seed=$round", @scripts,
			"--file=$directory/vacuum", $node->connstr('postgres') . ' application_name=pgbench'
		],
		'>&', \$output);

	$node->poll_query_until('postgres', "SELECT count(*) > $round * $changes_between FROM done")
	  or BAIL_OUT('the sessions are stuck');
	my $log = -s $node->logfile;
	kill 'KILL',
	  $node->safe_psql('postgres', q{SELECT min(pid) FROM pg_stat_activity WHERE application_name = 'pgbench'});
	$clients->finish;
	$node->wait_for_log(qr/ready[ ]to[ ]accept[ ]connections/x, $log);

	is($node->safe_psql('postgres', $soundness),
		q{}, "after crash $round, the table is sound and equals its twin");
}

my $log = slurp_file($node->logfile);
is(join("\n", grep { !/^40(001|P01)/x } $log =~ /^(\w{5}[ ]ERROR:.*)$/gmx),
	q{}, 'no reader saw a difference, and all errors were ones to retry');
is(scalar(() = $log =~ /terminated[ ]by[ ]signal/gx), $crashes, 'the only crashes were ours');
like($log, qr/could[ ]not[ ]serialize[ ]access/x, 'the sessions did meet');
unlike($log, qr/^40001[ ]STATEMENT:(?!.*(?:strict|INTO[ ]done|COMMIT))/mx, 'READ COMMITTED never had to retry for that');
is($node->safe_psql('postgres', 'SELECT count(DISTINCT kind) FROM done'),
	scalar keys %kinds, 'each kind of transaction got through');

done_testing();
