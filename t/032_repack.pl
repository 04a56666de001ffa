# pg_repack swaps a copy's files in without asking the access method.  It must lose no row of ours.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node make_directory names_in start_query finish_query on_both twins_sql damage_sql outcome_of);

my ($shared) = run_command([ 'pg_config', '--sharedir' ]);
plan skip_all => 'this build of PostgreSQL lacks pg_repack' if !-e "$shared/extension/pg_repack.control";

my ($node, $files) = start_node('repack', 'client_min_messages = warning', 'autovacuum = off');
my $cold = make_directory("$files/cold");

sub sql { my ($sql) = @_; return $node->safe_psql('postgres', $sql); }

sql('CREATE EXTENSION pg_repack; CREATE EXTENSION amcheck; CREATE TABLE done ()');
my $check = damage_sql('stored') . twins_sql();
my $archive = q{SELECT FROM zoned_archive('stored');};
my $writes = <<"SQL";
DO \$\$
BEGIN
    FOR n IN 1 .. 19000 LOOP
        EXIT WHEN EXISTS (SELECT FROM done);
        @{[ on_both('DELETE FROM TWIN WHERE k = n; INSERT INTO TWIN (k) VALUES (-n); UPDATE TWIN SET v = n WHERE k = 20000 - n % 500') ]}
        COMMIT;
        PERFORM pg_sleep(0.005);
    END LOOP;
END \$\$
SQL

# The copy takes the default access method, and a table of integers has no TOAST relation.
for my $case (
	[ 'a stored table', 'heap', ', note text', $archive ],
	[ 'one of integers', 'heap', q{}, $archive ],
	[ 'one that is offloaded', 'heap', q{}, "$archive SELECT FROM zoned_offload('stored', '$cold')" ],
	[ 'a stored table, with zoned as the default', 'zoned', q{}, $archive ],
	[ 'a heap, with zoned as the default', 'zoned', ', note text', q{} ])
{
	my ($name, $method, $more_columns, $setup) = @{$case};
	local $ENV{PGOPTIONS} = "-c default_table_access_method=$method";

	sql(on_both(<<"SQL") . "TRUNCATE done; $setup");
DROP TABLE IF EXISTS TWIN;
CREATE TABLE TWIN (k int PRIMARY KEY, v int $more_columns) USING heap;
INSERT INTO TWIN (k) SELECT generate_series(1, 20000)
SQL
	my $writer = start_query($node, 'writer', $writes, q{wait_event = 'PgSleep'});
	$node->command_ok([ 'pg_repack', '--table=stored', '--no-kill-backend', 'postgres' ], "pg_repack of $name");
	sql('INSERT INTO done DEFAULT VALUES');
	is(finish_query($writer) . sql($check), 20_000, 'keeps the rows, and the changes beside it');
	is(outcome_of($node, 'INSERT INTO stored VALUES (19999)'), '23505', 'and the key');
	is(sql("VACUUM stored; $archive SELECT rows FROM zoned_tables WHERE zoned_table = 'stored'::regclass; $check"),
		"20000\n20000", 'and the rows can be archived again');
}

isnt(names_in($cold), q{}, 'the offloaded file is still there');
sql("SELECT zoned_cleanup('$cold', keep => '0')") for 1 .. 2;
is(names_in($cold), q{}, 'until it is cleaned up');

done_testing();
