# Under READ COMMITTED, nobody gets an error from a move, and no change is lost to one.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node open_session ask start_query finish_query outcome_of on_both twins_sql);

my ($node) = start_node('beside', 'client_min_messages = warning', 'deadlock_timeout = 300ms');
my ($one, $two) = map { open_session($node) } 1 .. 2;

sub sql { my ($sql) = @_; return $node->safe_psql('postgres', $sql); }

my ($archive, $compact, $restore) = map { "SELECT FROM zoned_$_('stored');" } qw(archive compact restore);
my $is_aside = q{wait_event = 'Extension'};
my $same = twins_sql();

sub make_twins
{
	my ($then) = @_;

	sql(on_both(<<'SQL') . $then);
DROP TABLE IF EXISTS TWIN CASCADE;
CREATE TABLE TWIN (k int PRIMARY KEY, v int) PARTITION BY HASH (k);
SELECT format('CREATE TABLE TWIN_%s PARTITION OF TWIN FOR VALUES WITH (MODULUS 4, REMAINDER %1$s)', n)
FROM generate_series(0, 3) n \gexec
INSERT INTO TWIN SELECT generate_series(1, 400), 0
SQL
	return;
}

# All but the first of these take their snapshot before they wait for the partitions.  Each is given
# rows that the move's own transaction has changed, and rows that it has only moved.
my %waiters = (
	plain => 'UPDATE stored SET v = v + 1 WHERE k % 10 = 1',
	prepared => 'EXECUTE bump',
	explained => 'EXPLAIN (ANALYZE, COSTS OFF) UPDATE stored SET v = v + 1 WHERE k % 10 = 3',
	copied => 'COPY (DELETE FROM stored WHERE k % 10 = 4 RETURNING k) TO STDOUT',
	cursor => 'BEGIN; DECLARE c CURSOR FOR SELECT FROM stored WHERE k % 10 = 5 FOR UPDATE; MOVE ALL c; COMMIT');
my %sessions = map { $_ => open_session($node) } keys %waiters;

for my $case (
	[ 'a first archive', q{}, $archive ],
	[ 'a later archive', $archive, $archive ],
	[ 'a compaction', $archive, $compact ],
	[ 'a restore', $archive, $restore ])
{
	my ($name, $setup, $move) = @{$case};

	make_twins($setup);
	ask($sessions{prepared}, 'DEALLOCATE ALL; PREPARE bump AS UPDATE stored SET v = v + 1 WHERE k % 10 = 2');
	ask($one, 'BEGIN;' . on_both('UPDATE TWIN SET v = 10 WHERE k <= 200') . $move);
	$sessions{$_}->query_until(qr/sent/x, "\\echo sent\n$waiters{$_};\n") for keys %waiters;
	$node->poll_query_until('postgres', q{SELECT count(*) = 5 FROM pg_stat_activity WHERE wait_event = 'relation'})
	  or BAIL_OUT('the statements do not wait');
	ask($one, 'COMMIT');
	is(join(q{ }, grep { ask($sessions{$_}, 'ROLLBACK') =~ /^\w{5}$/x } sort keys %waiters), q{}, "no statement fails behind $name");
	is(sql("UPDATE heap SET v = v + 1 WHERE k % 10 IN (1, 2, 3); DELETE FROM heap WHERE k % 10 = 4; $same"), 360, 'or misses a row');
}
$_->quit for values %sessions;

# While a move waits for a long transaction, it is in nobody's way.
for my $case ([ q{}, $archive ], [ $archive, $compact ], [ $archive, $restore ])
{
	my ($setup, $move) = @{$case};

	make_twins($setup . on_both('DELETE FROM TWIN WHERE k > 300'));
	ask($one, 'BEGIN;' . on_both('UPDATE TWIN_3 SET v = 1 WHERE k < 100'));
	my $mover = start_query($node, 'mover', $move, $is_aside);
	is(outcome_of($node, 'SET lock_timeout = 1;' . on_both('UPDATE TWIN SET v = 2 WHERE k > 200') . $same), 300, "others work during $move");
	is(ask($one, on_both('UPDATE TWIN SET v = 3 WHERE k BETWEEN 50 AND 250') . 'COMMIT'), q{}, 'and that transaction goes on');
	is(finish_query($mover) . sql($same), 300, 'and the move keeps all their changes');
}

make_twins(q{});
ask($one, 'BEGIN; TABLE stored');
is(outcome_of($node, "SET lock_timeout = 400; $archive"), '55P03', 'lock_timeout limits the wait');

# Each needs the other's lock, and it is the move that gives way.
my $mover = start_query($node, 'mover', $archive, $is_aside);
is(ask($one, 'ALTER TABLE stored ADD w int; ROLLBACK'), q{}, 'a migration is not the victim of a deadlock');
like(finish_query($mover), qr/could[ ]not[ ]lock[ ]table/x, 'but the move is');

for my $table (qw(stored stored_1))
{
	make_twins(q{});
	ask($one, 'BEGIN; TABLE stored');
	my @movers = map { start_query($node, "mover$_", "SELECT FROM zoned_archive('$table')", $_ == 1 ? $is_aside : q{wait_event = 'relation'}) } 1 .. 2;
	ask($one, 'COMMIT');
	is(join(q{}, map { finish_query($_) } @movers) . sql($same), 400, "two moves of $table take turns");
}
$_->quit for $one, $two;

# An application, whose transactions take their rows in order and so cannot deadlock on a heap.  It
# goes through the parent, and runs until the moves are over.
make_twins('CREATE TABLE done (); CREATE SEQUENCE keys START 1000; CREATE TABLE child (k int REFERENCES stored)');
my $work = <<"SQL";
DO \$\$
DECLARE a int; b int; n int;
BEGIN
    PERFORM setseed(SEED / 10.0);
    WHILE NOT EXISTS (SELECT FROM done) LOOP
        a := 1 + random() * 199; b := 201 + random() * 199; n := nextval('keys');
        @{[ on_both('UPDATE TWIN SET v = v + 1 WHERE k = a') ]}
        @{[ on_both('INSERT INTO TWIN VALUES (b, 0) ON CONFLICT (k) DO UPDATE SET v = TWIN.v + 1') ]}
        @{[ on_both('INSERT INTO TWIN VALUES (n, 0)') ]}
        INSERT INTO child VALUES (a);
        COMMIT;
        ASSERT (SELECT (count(*), sum(v))::text FROM heap) = (SELECT (count(*), sum(v))::text FROM stored);
        @{[ on_both('DELETE FROM TWIN WHERE k = n AND n % 2 = 0') ]}
        COMMIT;
    END LOOP;
END \$\$
SQL
my @clients = map { start_query($node, "client$_", $work =~ s/SEED/$_/xr) } 1 .. 3;
my @errors;
for my $move (($archive, $archive, $compact, 'VACUUM stored', $archive, 'VACUUM FULL stored_2', $compact, $restore) x 4)
{
	sql('SELECT pg_sleep(0.1)');
	push @errors, outcome_of($node, $move);
}
sql('INSERT INTO done DEFAULT VALUES');
is(join(q{}, @errors), q{}, 'every move succeeds beside an application');
is(finish_query($_), q{}, 'which meets no error, and no difference from the heap') for @clients;
cmp_ok(sql('SELECT count(*) FROM child'), '>', 32, 'in its many transactions');
like(sql($same), qr/^\d+$/x, 'and the twins end alike');

done_testing();
