# A label that is renamed while other sessions use an archive whose files have it.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use Test::More;
use ZonedTest qw(start_node start_query finish_query open_session ask fails_like);

my ($node) = start_node('type_changes');

sub sql { my ($sql) = @_; return $node->safe_psql('postgres', $sql); }

sql(<<'SQL');
CREATE TYPE mood AS ENUM ('calm', 'cross', 'unused');
CREATE TABLE moods (m mood, n int, PRIMARY KEY (m, n));
INSERT INTO moods SELECT (enum_range(NULL::mood))[n % 2 + 1], n FROM generate_series(1, 100) n;
CREATE TABLE raced AS TABLE moods;
SELECT zoned_archive('moods');
SQL

my $session = open_session($node);
ask($session, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1; SAVEPOINT s');
sql(q{ALTER TYPE mood RENAME VALUE 'unused' TO 'spare'});
is(ask($session, 'SELECT count(*) FROM moods; ROLLBACK TO s'), 100, 'a label that no file has disturbs no snapshot');

# The old file stays for that snapshot, with a label that now means another value.
sql(q{ALTER TYPE mood RENAME VALUE 'calm' TO 'still'; ALTER TYPE mood RENAME VALUE 'cross' TO 'calm'});
is(ask($session, 'SELECT count(*) FROM moods'), '40001', 'an older snapshot cannot read files that have been rewritten');
ask($session, 'ROLLBACK TO s');

my $counts = q{SELECT m, count(*), min(n) FROM moods GROUP BY 1 ORDER BY 1};
my $expected = "still|50|2\ncalm|50|1";
fails_like($node, q{INSERT INTO moods VALUES ('still', 2)}, qr/23505/x, 'a key holds under the new label');
is(sql(q{BEGIN; INSERT INTO moods VALUES ('calm', 2) RETURNING n; ROLLBACK}), 2, 'and not under the old one');
for my $upkeep ('CREATE UNIQUE INDEX ON moods (n, m)', 'CREATE INDEX ON moods USING hash (m)', 'REINDEX TABLE moods',
	'VACUUM ANALYZE moods', 'VACUUM FULL moods', 'CLUSTER moods USING moods_pkey')
{
	is(sql("$upkeep; $counts"), $expected, "the old file does not disturb $upkeep");
}
is(ask($session, 'SELECT count(*) FROM moods'), '40001', 'after which that snapshot still gets its error');
ask($session, 'ROLLBACK');

# The rename cannot yet see that this table has files.
ask($session, q{BEGIN; SELECT zoned_archive('raced')});
my $rename = start_query($node, 'rename', q{ALTER TYPE mood RENAME VALUE 'still' TO 'quiet'}, q{wait_event_type = 'Lock'});
ask($session, 'COMMIT');
is(finish_query($rename), q{}, 'a rename waits for a first archive');
is(sql(q{SELECT count(*) FROM raced WHERE m = 'quiet'}), 50, 'and then rewrites its files');

ask($session, q{BEGIN; ALTER TYPE mood RENAME VALUE 'quiet' TO 'mute'});
my $load = start_query($node, 'load', 'CREATE TABLE loaded USING zoned AS SELECT enum_first(NULL::mood) AS m FROM generate_series(1, 50)',
	q{wait_event_type = 'Lock'});
ask($session, 'COMMIT');
is(finish_query($load), q{}, 'a load waits for a rename');
is(sql(q{SELECT count(*) FROM loaded WHERE m = 'mute'}), 50, 'and writes the new label');

ask($session, q{BEGIN; ALTER TYPE mood RENAME VALUE 'mute' TO 'hushed'});
my $reader = start_query($node, 'reader', 'SELECT min(m), count(*) FROM moods', q{wait_event_type = 'Lock'});
ask($session, 'COMMIT');
is(finish_query($reader), 'hushed|100', 'under READ COMMITTED, a reader waits and then gets its rows');
$session->quit;

done_testing();
