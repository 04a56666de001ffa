# Logical replication from stored tables and into them.  A heap twin is published beside each.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node make_directory on_both twins_sql);

my ($publisher, $files) = start_node('publisher', 'wal_level = logical', 'client_min_messages = warning');
my ($subscriber) = start_node('subscriber', 'client_min_messages = warning', 'wal_retrieve_retry_interval = 100ms');

sub sql { my ($sql, $where) = @_; return ($where // $publisher)->safe_psql('postgres', $sql); }

my ($archive, $compact, $restore) = map { "SELECT FROM zoned_$_('stored');" } qw(archive compact restore);
my $offload = q{SELECT FROM zoned_offload('stored', '} . make_directory("$files/cold") . q{');};
my $connection = $publisher->connstr . ' dbname=postgres';
my $contents = q{SELECT count(*), md5(string_agg(t::text, '' ORDER BY t::text)) FROM stored t};

# The number of events since the last call, and a hash of them without the table's OID.
sub events_of
{
	my ($twin) = @_;

	return sql(<<"SQL");
SELECT count(*), md5(string_agg(event, '' ORDER BY event))
FROM (SELECT CASE chr(get_byte(data, 0)) WHEN 'T' THEN 'T' ELSE encode(overlay(data PLACING '' FROM 2 FOR 4), 'hex') END
      FROM pg_logical_slot_get_binary_changes('$twin', NULL, NULL, 'proto_version', '1', 'publication_names', '$twin')
      WHERE chr(get_byte(data, 0)) IN ('I', 'U', 'D', 'T')) e(event)
SQL
}

# Each round adds 10 rows, and changes some keys.  One row in a hundred has a toasted value.
my $round = 0;
my $note = q{(SELECT string_agg(md5((k * n)::text), '') FROM generate_series(1, CASE k % 100 WHEN 52 THEN 150 ELSE 1 END) n)};

sub changes
{
	my $first = 100 * ++$round;

	return on_both(<<"SQL");
INSERT INTO TWIN SELECT k, 0, $note FROM generate_series($round * 10000, $round * 10000 + 49) k;
DELETE FROM TWIN WHERE k BETWEEN $first AND $first + 39;
UPDATE TWIN SET v = v + 1, note = note || 'x' WHERE k BETWEEN $first + 50 AND $first + 54;
UPDATE TWIN SET k = -k WHERE k BETWEEN $first + 60 AND $first + 64
SQL
}

for my $case (
	[ 'a primary key', 'CREATE TABLE TWIN (k int PRIMARY KEY, v int, note text)' ],
	[ 'a unique index', 'CREATE TABLE TWIN (k int NOT NULL, v int, note text); CREATE UNIQUE INDEX TWIN_k ON TWIN (k); ALTER TABLE TWIN REPLICA IDENTITY USING INDEX TWIN_k' ],
	[ 'whole rows', 'CREATE TABLE TWIN (k int, v int, note text); ALTER TABLE TWIN REPLICA IDENTITY FULL' ],
	[ 'a parent', <<'SQL' ])
CREATE TABLE TWIN (k int PRIMARY KEY, v int, note text) PARTITION BY RANGE (k);
CREATE TABLE TWIN_1 PARTITION OF TWIN FOR VALUES FROM (0) TO (5000);
CREATE TABLE TWIN_2 PARTITION OF TWIN DEFAULT
SQL
{
	my ($name, $create) = @{$case};

	$round = 0;
	sql(on_both("DROP TABLE IF EXISTS TWIN; $create"), $_) for $publisher, $subscriber;
	sql(on_both(<<"SQL") . $archive);
INSERT INTO TWIN SELECT k, 0, $note FROM generate_series(1, 1000) k;
CREATE PUBLICATION TWIN FOR TABLE TWIN WITH (publish_via_partition_root);
SELECT FROM pg_create_logical_replication_slot('TWIN', 'pgoutput')
SQL
	sql($archive . "CREATE SUBSCRIPTION twins CONNECTION '$connection' PUBLICATION heap, stored", $subscriber);
	$subscriber->wait_for_subscription_sync($publisher, 'twins');
	is(sql(twins_sql(), $subscriber), 1000, "$name: the first copy has the archived rows");
	is(events_of('stored'), '0|', 'and a first archive sends nothing');

	# The subscriber's rows are archived too, so each change must find its row there.
	for my $move ($archive, $compact, "$offload VACUUM FULL stored;", $restore, $archive)
	{
		sql($archive, $subscriber);
		sql(changes() . $move);
		my $events = events_of('heap');
		is(events_of('stored'), $events, "$name: the events are a heap's, around " . $move =~ s/'\/.*//xr);
		$publisher->wait_for_catchup('twins');
		is(sql(twins_sql() . "; $contents", $subscriber), 1000 + 10 * $round . "\n" . sql($contents), 'and the subscriber follows');
	}

	# Such a load would go straight to files, if no one were listening.
	sql(on_both('TRUNCATE TWIN; INSERT INTO TWIN SELECT generate_series(1, 9000)'));
	is(events_of('stored'), events_of('heap'), "$name: a TRUNCATE and a load are sent");
	$publisher->wait_for_catchup('twins');
	is(sql(twins_sql(), $subscriber), 9000, 'and arrive');

	sql('DROP SUBSCRIPTION twins', $subscriber);
	sql(on_both(q{DROP PUBLICATION TWIN; SELECT FROM pg_drop_replication_slot('TWIN')}));
}

# A publication of all tables also lists the extension's own, so a subscriber needs the extension.
sql('CREATE PUBLICATION everything FOR ALL TABLES');
sql('CREATE DATABASE plain', $subscriber);
$subscriber->safe_psql('plain', 'CREATE EXTENSION zoned_fdw;' . on_both(<<'SQL'));
CREATE TABLE TWIN_1 (k int PRIMARY KEY, v int, note text); CREATE TABLE TWIN_2 (LIKE TWIN_1 INCLUDING ALL);
CREATE VIEW TWIN AS TABLE TWIN_1 UNION ALL TABLE TWIN_2
SQL
$subscriber->safe_psql('plain', "CREATE SUBSCRIPTION everything CONNECTION '$connection' PUBLICATION everything");
$subscriber->wait_for_subscription_sync($publisher, 'everything', 'plain');
sql($archive . $offload . on_both('DELETE FROM TWIN WHERE k > 8000') . $compact);
$publisher->wait_for_catchup('everything');
is($subscriber->safe_psql('plain', twins_sql()), 8000, 'a publication of all tables');

is($subscriber->safe_psql('plain', "SELECT count(*) FROM zoned_cleanup('$files/cold', keep => '0') WHERE action ~ 'removed'") . sql(twins_sql()),
	'08000', "whose subscriber cannot remove the publisher's files");

done_testing();
