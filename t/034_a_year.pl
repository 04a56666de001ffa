# A year of nightly runs of zoned_maintain(), with late changes: the files stay few, and the size level.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use List::Util qw(max min sum);
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node on_both twins_sql);

my $nights = 365;
my $rows_a_day = 100;
my $hot_days = 7;

# With CHECKS=1 no day's file counts as small, so files are merged in tiers, as those of a large table are.
# In any other build all are small, and become one.
my ($node) = start_node('year', 'autovacuum = off', 'timezone = UTC', 'client_min_messages = warning',
	'log_statement = none', 'zoned_test.small_file_rows = 64', 'zoned_test.least_freed_toast_bytes = 65536');

sub sql { my ($sql) = @_; return $node->safe_psql('postgres', $sql); }

# We cannot move the clock, so the year lies in the past and each night's ages are a day shorter.  No row
# is within an hour of the start of a day, which leaves the test that long to run.
sub age
{
	my ($night, $days) = @_;
	return sprintf q{interval '%d days'}, $nights - $night + $days;
}

# A day's work: new rows, and updates and deletes of rows of any age.
sub day_sql
{
	my ($day, $kept_days) = @_;
	my ($first, $last) = (($day - 1) * $rows_a_day + 1, $day * $rows_a_day);
	my $oldest = max(0, $day - 1 - ($kept_days // $nights)) * $rows_a_day + 1;
	my ($updated, $deleted) = map { join ', ', map { $oldest + int rand($last - $oldest) } 1 .. $_ } 3, 2;

	return on_both(<<"SQL");
INSERT INTO TWIN
SELECT id, md5(id::text)::uuid, id % 97, 0, began - @{[ age($day, 1) ]} + interval '1 h' + (id - $first) * interval '22 h' / $rows_a_day
FROM generate_series($first, $last) id, test_start;
UPDATE TWIN SET amount = amount + $day WHERE id IN ($updated);
DELETE FROM TWIN WHERE id IN ($deleted)
SQL
}

# Returns the state after each night, and checks the rows once a month.
sub live_a_year
{
	my ($kept_days) = @_;
	my $script = on_both(<<'SQL');
DROP TABLE IF EXISTS TWIN;
CREATE TABLE TWIN (id int PRIMARY KEY, token uuid UNIQUE, customer int, amount int, placed timestamptz);
CREATE INDEX ON TWIN (customer)
SQL

	srand 1;
	for my $night (1 .. $nights)
	{
		my $drop_after = defined $kept_days ? age($night, $kept_days) : 'NULL::interval';

		$script .= day_sql($night, $kept_days) . <<"SQL";
CALL zoned_maintain('stored', time_column => 'placed', archive_after => @{[ age($night, $hot_days) ]}, drop_after => $drop_after);
DELETE FROM heap WHERE placed < now() - $drop_after;
SELECT 'night', $night, files, hot_rows, pg_total_relation_size('stored') FROM zoned_tables;
SQL
		$script .= "SELECT 'twins', (" . twins_sql() . ");\n" if $night % 73 == 0;
	}

	my @lines = map { [ split /[|]/x ] } split /\n/x, sql($script);
	my @states = map { { night => $_->[1], files => $_->[2], hot_rows => $_->[3], size => $_->[4] } } grep { $_->[0] eq 'night' } @lines;

	is(scalar @states, $nights - $hot_days, 'the table is stored once its first rows are due');
	like(join(q{ }, map { $_->[1] } grep { $_->[0] eq 'twins' } @lines), qr/^\d+(?:[ ]\d+){4}$/x, 'it has the rows of its twin through the year');
	is(sql(q{SELECT problem FROM zoned_check('stored')}), q{}, 'and is sound');
	cmp_ok(max(map { $_->{hot_rows} } @states), '<=', $hot_days * $rows_a_day, 'no night leaves old rows hot');

	# The tiers are like the digits of a binary counter.  Late updates can add a small file.
	my @crowded = grep { $_->{files} > 2 + log(min($_->{night} - $hot_days, $kept_days // $nights)) / log 2 } @states;
	is(join(q{ }, map { "$_->{night}:$_->{files}" } @crowded), q{}, 'the number of files is logarithmic on every night');
	note('most files: ' . max(map { $_->{files} } @states));
	note('kB every 30 nights: ' . join q{ }, map { $_->{size} / 1024 } grep { $_->{night} % 30 == 0 } @states);
	return @states;
}

sql('CREATE TABLE test_start AS SELECT now() AS began');

subtest 'every row is kept' => sub {
	my @states = live_a_year(undef);
	my $heap = sql(q{SELECT pg_total_relation_size('heap')});

	note(sprintf 'kB at the end: %d, and %d as a heap', $states[-1]{size} / 1024, $heap / 1024);
	cmp_ok($states[-1]{size}, '<', $heap / 2, 'the table ends at less than half the size of its twin');
};

subtest 'rows are dropped after 90 days' => sub {
	my @states = live_a_year(90);

	# Merges and shrinks make the size rise and fall, so we compare whole windows.
	my ($first, @later) = map {
		my $start = $_;
		[ map { $_->{size} / 1024 } grep { $_->{night} > $start && $_->{night} <= $start + 90 } @states ]
	} 95, 185, 275;

	note(sprintf 'kB in a window: least %d, mean %d, most %d', min(@{$_}), sum(@{$_}) / 90, max(@{$_})) for $first, @later;
	for my $window (@later)
	{
		cmp_ok(sum(@{$window}), '<', 1.15 * sum(@{$first}), 'the mean size stays that of the first full window');
		cmp_ok(max(@{$window}), '<', 1.25 * max(@{$first}), 'and so does the greatest');
	}
};

done_testing();
