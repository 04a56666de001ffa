# What version 1.2 has put in a TOAST relation: see test/fixtures/README.md.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node fails_like);

my $fixtures = "$FindBin::RealBin/../test/fixtures";
my ($node, $files) = start_node('archive_fixture');

sub sql
{
	my ($sql) = @_;
	return $node->safe_psql('postgres', "\\i $fixtures/storage-1/rows.sql\n$sql");
}

sub differences
{
	my ($condition) = @_;
	my ($actual, $expected) = map { "SELECT * FROM $_ WHERE $condition" } qw(events expected_events);

	return sql("SELECT count(*) FROM (($actual EXCEPT ALL $expected) UNION ALL ($expected EXCEPT ALL $actual)) d");
}

# SQL cannot change a TOAST relation.  So the command fills a table like it, and the two swap files.
sub replace_items
{
	my ($command) = @_;

	return sql(<<"SQL");
SELECT reltoastrelid::regclass AS toast FROM pg_class WHERE oid = 'events'::regclass \\gset
CREATE TABLE items (chunk_id oid, chunk_seq int, chunk_data bytea);
ALTER TABLE items ALTER chunk_data SET STORAGE PLAIN;
$command;
VACUUM FREEZE items;
UPDATE pg_class c SET relfilenode = other.relfilenode FROM pg_class other
WHERE (c.oid, other.oid) IN ((:'toast'::regclass, 'items'::regclass), ('items'::regclass, :'toast'::regclass));
DROP TABLE items;
REINDEX TABLE :toast;
SQL
}

# The entries name the transactions that made their files, which must lie in the past.
sql('DO $$ BEGIN WHILE txid_current() < 1000 LOOP COMMIT; END LOOP; END $$');
system_or_bail('cp', '-r', "$fixtures/archive-2/cold", $files);
sql(<<'SQL');
CREATE TABLE events (id int PRIMARY KEY, ts timestamptz, remark text, address inet, tags int[], doc jsonb, gone int, region text) USING zoned;
ALTER TABLE events DROP gone;
INSERT INTO events SELECT * FROM expected_events WHERE id = 11001;
SQL
replace_items("COPY items FROM '$fixtures/archive-2/items.tsv'");

is(sql(q{SELECT rows, hot_rows, files, bytes_outside > 0 FROM zoned_tables}), '8998|1|2|t', 'the archive has its files');
for my $condition ('true', 'id = 5000', q{ts < '2026-01-02'}, q{doc ->> 'kind' = 'k1'}, q{address << '10.0.1.0/24'}, q{tags @> '{6}'})
{
	is(differences($condition), 0, "and its rows, where $condition");
}
like(sql('EXPLAIN ANALYZE SELECT * FROM events WHERE id = 9500'), qr/Rows[ ]Pruned:[ ][1-9]/x, 'its maps prune');
is(sql(q{SELECT count(*) FROM zoned_check('events')}), 0, 'it checks out');
fails_like($node, 'INSERT INTO events (id) VALUES (1)', qr/duplicate[ ]key/x, 'its key holds');

sql(q{UPDATE events SET id = id WHERE id IN (1, 17, 11002); SELECT zoned_archive('events')});
is(differences('true'), 0, 'it takes changes, and a new file');
sql(q{SELECT zoned_recall('events'); SELECT zoned_compact('events')});
is(differences('true'), 0, 'and can be rewritten');

# The version is the number of the item whose chunk_id is 2.
replace_items('INSERT INTO items SELECT chunk_id, chunk_seq + (chunk_id = 2)::int, chunk_data FROM :toast');
fails_like($node, $_, qr/needs[ ]a[ ]newer[ ]release/x, "a later version is refused: $_")
  for 'TABLE events', 'COPY events TO STDOUT', 'INSERT INTO events (id) VALUES (1)', 'VACUUM FULL events', q{SELECT zoned_restore('events')};

done_testing();
