# Release 1.0's manual, and a database that its library has filled, under this release.
use strict;
use warnings;

use File::Basename qw(basename);
use File::Temp qw(tempdir);
use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;
use ZonedTest qw(start_node make_directory);

my ($node, $files) = start_node('upgrade_files');
my $manual = "$FindBin::RealBin/../test/fixtures/manual-1.0";

sub sql { my ($database, $sql) = @_; return $node->safe_psql($database, $sql); }

for my $page (glob "$manual/*.sql")
{
	my $database = basename($page, '.sql');
	my $directory = tempdir(TMPDIR => 1, CLEANUP => 1);
	my $sql = slurp_file($page) =~ s{/srv/archive|/tmp}{$directory}gxr;

	make_directory("$directory/daily");
	$sql = "CREATE EXTENSION zoned_fdw; $sql" if $sql !~ /CREATE[ ]EXTENSION[ ]zoned_fdw/x;
	sql('postgres', qq{CREATE DATABASE "$database"});
	is(($node->psql($database, $sql))[2], q{}, "the page $database of release 1.0 still runs");
}
is(sql('archiving', 'SELECT region, body, count(*) FROM events GROUP BY 1, 2 ORDER BY 3'),
	"north|day two|1440\nnorth|hello|43201", 'and leaves the rows that it did');

my $library = ($ENV{ZONED_RELEASES} // q{}) . '/1.0/zoned_fdw.so';
if (!-e $library)
{
	pass('a database of release 1.0 # SKIP its library has not been built');
	done_testing();
	exit;
}

# Sessions of the database "old" load whichever library its functions name.
sub use_library
{
	my ($path) = @_;

	return sql('old', "UPDATE pg_proc SET probin = '$path' WHERE probin LIKE '%zoned_fdw%'");
}

sql('postgres', 'CREATE DATABASE old');
sql('old', q{CREATE EXTENSION zoned_fdw VERSION '1.0'});
use_library($library);
make_directory("$files/$_") for qw(days inbox);
sql('old', <<'SQL');
CREATE ROLE keeper;
CREATE TABLE events (k int, note text) PARTITION BY RANGE (k);
CREATE TABLE events_1 PARTITION OF events FOR VALUES FROM (0) TO (100);
CREATE FOREIGN TABLE events_2 PARTITION OF events FOR VALUES FROM (100) TO (200) SERVER zoned OPTIONS (file 'days', writable 'yes');
CREATE FOREIGN TABLE inbox (k int) SERVER zoned OPTIONS (file 'inbox', writable 'true');
CREATE FOREIGN TABLE declared (k int) SERVER zoned OPTIONS (file 'days/theirs.zoned');
INSERT INTO events SELECT n, md5(n::text) FROM generate_series(0, 149) n;
INSERT INTO events VALUES (150, 'late');
SELECT zoned_write('days/theirs.zoned', $$SELECT 199 AS k, 'theirs' AS note$$);
SELECT zoned_archive('events_1', 'events_1.zoned');
DROP TABLE events_1_heap;
ALTER TABLE events_2 OWNER TO keeper;

-- A migration with its follow-up, and one of which the files still have a column.
ALTER TABLE events ADD region text DEFAULT 'north';
ALTER TABLE events_1 ALTER region OPTIONS (missing_value 'north');
ALTER TABLE events_2 ALTER region OPTIONS (missing_value 'north');
ALTER TABLE events DROP note;
CREATE TABLE twin AS TABLE events;
SQL
like(($node->psql('old', 'DELETE FROM events WHERE k < 0 OR k IS NULL OR k + 0 < 0'))[2],
	qr/never[ ]change/x, 'it is release 1.0 that has filled the database');

use_library('$libdir/zoned_fdw');
is(($node->psql('old', 'ALTER EXTENSION zoned_fdw UPDATE'))[2], q{}, 'the update has no complaint');

my $same = <<'SQL';
SELECT count(*), count(*) FILTER (WHERE e IS NULL OR t IS NULL) FROM events e FULL JOIN twin t ON e::text = t::text
SQL
is(sql('old', $same), '152|0', 'it keeps all rows');
is( sql('old', <<'SQL'), "events_1 _zoned\nevents_2 _zoned keeper\ninbox _zoned", 'the tables that the database wrote get a record');
SELECT concat_ws(' ', refobjid::regclass, relnamespace::regnamespace, nullif(relowner, current_user::regrole)::regrole)
FROM pg_class JOIN pg_depend ON objid = oid JOIN pg_foreign_table ON ftrelid = refobjid
WHERE relkind = 'r' AND oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e') ORDER BY 1
SQL
my $record = sql('old', q{SELECT option_value FROM pg_foreign_table, pg_options_to_table(ftoptions)
                          WHERE ftrelid = 'events_2'::regclass AND option_name = 'storage'});
is(sql('old', "SELECT count(*) FROM $record WHERE kind = 'n'"), 2, 'with the files that it has written');

rename "$files/events_1.zoned", "$files/aside" or BAIL_OUT("could not rename: $!");
like(($node->psql('old', 'TABLE events'))[2], qr/events_1[.]zoned"[ ]is[ ]missing/x, 'which are missed now');
rename "$files/aside", "$files/events_1.zoned" or BAIL_OUT("could not rename: $!");

sql('old', "ALTER TABLE $_ ADD note text; INSERT INTO $_ VALUES (160, 'south', 'new')") for qw(events twin);
is(sql('old', $same), '153|0', 'inserts and migrations go on, and a dropped column stays dropped');

# Its reader passes over what this release adds to a footer.
sql('postgres', 'DROP DATABASE old');
sql('postgres', 'CREATE DATABASE old');
sql('old', q{CREATE EXTENSION zoned_fdw VERSION '1.0'});
use_library($library);
is(sql('old', q{CREATE FOREIGN TABLE days (k int) SERVER zoned OPTIONS (file 'days'); SELECT count(*) FROM days}),
	53, 'release 1.0 reads the files of this one');

done_testing();
