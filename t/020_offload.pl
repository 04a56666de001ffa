# Offloaded tables: their rows, their changes, and what their queries ask of the bucket.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedBucket qw(start_bucket declare_server s3 objects_under set_proxy wait_for_fault traffic);
use ZonedTest qw(start_node make_directory names_in fails_like open_session ask start_query finish_query);

start_bucket();
my ($node, $files) = start_node('offload', 'autovacuum = off', 'max_prepared_transactions = 1', 'jit = off', 'timezone = UTC');
declare_server($node);

sub sql
{
	my ($sql) = @_;
	return $node->safe_psql('postgres', $sql);
}

my $digest = 'SELECT count(*), sum(hashtext(t::text)) FROM';

sub agrees
{
	my ($name) = @_;
	return is(sql("$digest events t"), sql("$digest twin t"), $name);
}

# Runs a statement on the table and on its twin.
sub change
{
	my ($sql) = @_;
	return sql(join q{;}, map { $sql =~ s/TABLE_NAME/$_/gxr } qw(events twin));
}

sub cold
{
	my ($sql, %settings) = @_;
	return traffic($node, "SET max_parallel_workers_per_gather = 0; DO 'BEGIN PERFORM zoned_drop_cache(); END'; $sql", %settings);
}

sql(q{CREATE TABLE twin AS
	SELECT id, timestamptz '2026-01-01' + id * interval '1 second' AS ts, md5((id / 4)::text)::uuid AS trace, hashint4(id) % 50 AS amount,
		md5(id::text) || md5((-id)::text) AS note, jsonb_build_object('kind', 'k' || id % 7, 'n', id % 1000, 'text', md5(id::text)) AS doc
	FROM generate_series(1, 600000) id;
	CREATE TABLE events (id int, ts timestamptz, trace uuid, amount int, note text, doc jsonb) USING zoned;
	INSERT INTO events TABLE twin});
my $sizes = q{SELECT bytes_in_database, bytes_outside, pg_total_relation_size('events') FROM zoned_tables WHERE zoned_table = 'events'::regclass};
my ($bytes) = split /[|]/x, sql($sizes);

# Offloading, beside a snapshot from before and a transaction that is rolled back.
my $session = open_session($node);
sql(q{BEGIN; SELECT zoned_offload('events', 's3://history/app/'); ROLLBACK});
like(sql($sizes), qr/^$bytes[|]0[|]/x, 'a rollback keeps the bytes');
ask($session, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
my $before = sql("$digest twin t");
change('DELETE FROM TABLE_NAME WHERE id = 7');
is(sql(q{SELECT * FROM zoned_offload('events', 's3://history/app/')}), "events|600000|1|$bytes", 'a table is offloaded');
my ($inside, $outside, $on_disk) = split /[|]/x, sql($sizes);
is($outside, $bytes, 'its file lies outside');
cmp_ok($inside + $on_disk, '<', $bytes / 50, 'and its space is free at once');
agrees('its rows are the same');
is(ask($session, "$digest events t; COMMIT"), $before, 'an older snapshot has its own');
is(sql(q{SELECT files FROM zoned_offload('events', 's3://history/app')}), 0, 'a second offload has nothing to do');
is(sql(q{SELECT count(*) FROM zoned_check('events')}), 0, 'it checks out');
is(sql(q{SELECT action FROM zoned_cleanup('s3://history/app', '0')}), 'removed', "cleanup removes the rollback's object");

# What queries cost.  The delay keeps one round trip apart from the next.
my $trace = q{trace = md5('100000')::uuid};
for my $case (
	[ "SELECT * FROM TABLE_NAME WHERE $trace", 3, 1_500_000 ],
	[ q{SELECT * FROM TABLE_NAME WHERE trace = md5('none')::uuid}, 2, 100_000 ],
	[ q{SELECT id FROM TABLE_NAME WHERE trace IN (SELECT md5((n * 9000)::text)::uuid FROM generate_series(1, 15) n) ORDER BY id}, 3, 3_000_000 ],
	[ q{SELECT note FROM TABLE_NAME WHERE ts BETWEEN '2026-01-03' AND '2026-01-03 00:00:09'}, 1, 400_000 ],
	[ 'SELECT amount, count(*) FROM TABLE_NAME GROUP BY 1 ORDER BY 1', 3, 800_000 ],
	[ 'SELECT sum(amount * id) FROM TABLE_NAME', 3, 800_000 ],
	[ q{SELECT doc ->> 'kind', sum((doc ->> 'n')::int) FROM TABLE_NAME GROUP BY 1 ORDER BY 1}, 3, 2_000_000 ],
	[ 'SELECT * FROM TABLE_NAME ORDER BY ts DESC LIMIT 3', 2, 1_000_000 ],
	[ 'SELECT count(*), min(ts), max(id) FROM TABLE_NAME WHERE id > 8192 * 8', 0, 0 ])
{
	my ($query, $round_trips, $most_bytes) = @{$case};
	my $result = cold($query =~ s/TABLE_NAME/events/xr, delay => 0.25);

	note("$result->{requests} requests, $result->{round_trips} in series, $result->{bytes} bytes");
	is($result->{output}, sql($query =~ s/TABLE_NAME/twin/xr), $query);
	cmp_ok($result->{round_trips}, '<=', $round_trips, 'round trips');
	cmp_ok($result->{bytes}, '<=', $most_bytes, 'bytes');
	is(traffic($node, $query =~ s/TABLE_NAME/events/xr)->{requests}, 0, 'another session needs no request');
}
cmp_ok(cold("SET zoned_fdw.enable_read_ahead = off; SELECT * FROM events WHERE $trace", delay => 0.02)->{round_trips},
	'>', 5, 'it is the read-ahead that does it');
is(cold("EXPLAIN SELECT * FROM events WHERE $trace")->{requests}, 0, 'planning makes no request');

my $parallel = 'SET max_parallel_workers_per_gather = 2; SET parallel_setup_cost = 0;';
for my $query ("SELECT * FROM events WHERE $trace", 'SELECT max(length(note)) FROM events')
{
	my $result = cold("$parallel EXPLAIN ANALYZE $query");

	like($result->{output}, qr/Requests:[ ]$result->{requests}\s+Bytes[ ]Fetched:[ ]$result->{bytes}\s/x, "EXPLAIN counts as the proxy does: $query");
	like(ask($session, "$parallel EXPLAIN ANALYZE $query"), qr/Requests:[ ]0\s+Bytes[ ]Fetched:[ ]0\s+Cache[ ]Hits:[ ][1-9]/x, 'and then counts hits') for 1 .. 2;
}

sql(q{CREATE TABLE many (id int, trace uuid, note text) USING zoned;
	DO 'BEGIN FOR k IN 0 .. 7 LOOP INSERT INTO many SELECT id, trace, note FROM twin WHERE id / 70000 = k; END LOOP; END';
	SELECT zoned_offload('many', 's3://history/many')});
my $lookup = cold("SELECT count(note) FROM many WHERE $trace", delay => 0.25);
is($lookup->{output}, 4, 'an id is found in eight files');
cmp_ok($lookup->{round_trips}, '<=', 3, 'in as few round trips as in one');
sql(q{CREATE FOREIGN TABLE over_many (id int, trace uuid, note text) SERVER zoned OPTIONS (file 's3://history/many')});
$lookup = cold("SELECT count(note) FROM over_many WHERE $trace", delay => 0.25);
is($lookup->{output}, 4, 'a file table reads the same objects');
cmp_ok($lookup->{round_trips}, '<=', 5, 'with two more, for the listing and the footers');

sql(q{CREATE TABLE indexed (id int, trace uuid, note text) USING zoned;
	DO 'BEGIN FOR k IN 0 .. 3 LOOP INSERT INTO indexed SELECT id, trace, note FROM twin WHERE id / 140000 = k; END LOOP; END';
	CREATE INDEX ON indexed (trace);
	SELECT zoned_offload('indexed', 's3://history/indexed')});
$lookup = cold("SELECT count(note) FROM indexed WHERE $trace", delay => 0.25);
is("$lookup->{output} $lookup->{round_trips}", '4 2', 'the locators of four files take one round trip, and the rows another');
$lookup = cold(q{SELECT count(note) FROM indexed WHERE trace = md5('none')::uuid}, delay => 0.25);
is("$lookup->{output} $lookup->{round_trips}", '0 1', 'an absent key takes only the first');
cmp_ok($lookup->{bytes}, '<=', 200_000, 'and little of them');

sql(q{CREATE TABLE parted (id int, trace uuid, note text) PARTITION BY RANGE (id)});
for my $k (0 .. 7)
{
	sql("CREATE TABLE parted_$k PARTITION OF parted FOR VALUES FROM ($k * 70000) TO (($k + 1) * 70000) USING zoned");
}
sql(q{INSERT INTO parted TABLE many; SELECT zoned_offload('parted', 's3://history/parted')});
for my $query ("SELECT id, note FROM TABLE_NAME WHERE $trace ORDER BY 2", "SELECT count(note) FROM TABLE_NAME WHERE $trace")
{
	$lookup = cold($query =~ s/TABLE_NAME/parted/xr, delay => 0.25);
	is($lookup->{output}, sql($query =~ s/TABLE_NAME/twin/xr), 'an id is found in eight partitions');
	cmp_ok($lookup->{round_trips}, '<=', 3, 'in as few round trips as in one');
}
my $pruned_late = "SELECT count(note) FROM parted WHERE $trace AND id BETWEEN (SELECT 350000) AND (SELECT 419999)";
is(cold($pruned_late)->{requests}, cold($pruned_late =~ s/parted/parted_5/xr)->{requests}, 'partitions that are pruned as it runs cost none');
for my $query ('SELECT note FROM parted WHERE id % 7 = 3 LIMIT 1', 'SELECT EXISTS (SELECT FROM parted WHERE id % 7 = 3)',
	'WITH found AS MATERIALIZED (SELECT note FROM parted WHERE id % 7 = 3) SELECT * FROM found LIMIT 1')
{
	is(cold($query)->{requests}, cold($query =~ s/parted/parted_0/xr)->{requests}, 'nor do those that a query stops short of');
}

sql(q{CREATE TABLE sieve (id int, noise int) USING zoned; INSERT INTO sieve SELECT id, hashint4(id) FROM twin;
	SELECT zoned_offload('sieve', 's3://history/sieve'); DELETE FROM sieve WHERE id % 1000 = 0});
$lookup = cold('SELECT sum(noise) FROM sieve', delay => 0.1);
is($lookup->{output}, sql('SELECT sum(hashint4(id)) FROM twin WHERE id % 1000 <> 0'), 'a sum over scattered deletions');
cmp_ok($lookup->{round_trips}, '<=', 10, 'is read ahead too');

# With the bucket down.
set_proxy(rules => [ { fault => 'reset' } ]);
is(sql(q{SELECT zoned_drop_cache(); SELECT count(note) FROM events WHERE ts > '2027-01-01'; SELECT rows FROM zoned_tables WHERE zoned_table = 'events'::regclass}),
	"\n0\n599999", 'a query that the maps keep away from it works');
change(q{INSERT INTO TABLE_NAME (id, ts, note) VALUES (-1, '2027-06-01', 'late')}) for 1 .. 20;
is(sql(q{SELECT count(note) FROM events WHERE ts > '2027-01-01'}), 20, 'so do late rows');
is(scalar @{ set_proxy() }, 0, 'they have asked for nothing');

# Changes.
change("DELETE FROM TABLE_NAME WHERE $trace; UPDATE TABLE_NAME SET note = 'changed' WHERE id % 100000 = 5");
agrees('it takes DELETE and UPDATE');
change(q{ALTER TABLE TABLE_NAME RENAME note TO remark; ALTER TABLE TABLE_NAME ADD region text DEFAULT 'north', DROP doc});
agrees('and migrations');
is(sql(q{SELECT rows_removed FROM zoned_compact('events')}), 11, 'and compaction');
agrees('which keeps the rows');
change('ALTER TABLE TABLE_NAME ALTER amount TYPE text');
agrees('as does a migration that rewrites');
cmp_ok((split /[|]/x, sql($sizes))[2], '<', $bytes / 20, 'the new files have never been in the database');
is(objects_under('app'), 'offload.zoned offload.zoned offload.zoned', 'the old objects stay');
like(sql(q{SELECT action FROM zoned_cleanup('s3://history/app')}), qr/\A(?:kept:[ ]until[ ].*\n?){2}\z/x, 'for 35 days');
is(sql(q{SELECT action FROM zoned_cleanup('s3://history/app', keep => '0')}), "removed\nremoved", 'or as long as asked');
sql('SELECT zoned_drop_cache()');
agrees('the table does not miss them');

# Recalling, while a snapshot still wants the object.
ask($session, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
is(sql(q{SELECT files FROM zoned_recall('events')}), 1, 'a table is recalled');
is(cold("$digest events t")->{requests}, 0, 'and needs the bucket no more');
agrees('its rows are the same');
like(sql(q{SELECT action FROM zoned_cleanup('s3://history/app', '0')}), qr/^kept:[ ]a[ ]running/x, 'cleanup keeps what a snapshot may read');
is(ask($session, "$digest events t"), sql("$digest twin t"), 'as this one does');

# That session now holds the table, so its archive cannot be rewritten.
make_directory("$files/cold");
my (undef, undef, $notice) = $node->psql('postgres', q{SELECT zoned_offload('events', 'cold')});
like($notice, qr/not[ ]free[ ]yet/x, 'an offload does not wait for a reader');
agrees('a table is read from a directory');
is(ask($session, "$digest events t; COMMIT"), sql("$digest twin t"), 'the reader goes on');
like(names_in("$files/cold"), qr/^offload-\S+$/x, 'the directory has its file');
is(sql(q{SELECT files FROM zoned_offload('events', 's3://history/again')}), 1, 'which can move on');
is(sql(q{SELECT action FROM zoned_cleanup('cold', '0')}) . names_in("$files/cold"), 'removed', 'and the directory is cleaned up');
agrees('the rows are still the same');

# Changes that commit while the files are being uploaded.
sql(q{CREATE TABLE busy (id int) USING zoned; INSERT INTO busy SELECT generate_series(1, 50000); INSERT INTO busy SELECT generate_series(-50000, -1)});
set_proxy(rules => [ { match => '^PUT', fault => 'hold' } ]);
my $offload = start_query($node, 'offload', q{SELECT files FROM zoned_offload('busy', 's3://history/busy')});
wait_for_fault();
sql('DELETE FROM busy WHERE id < 0 OR id = 5; INSERT INTO busy VALUES (0)');
set_proxy();
is(finish_query($offload) . q{|} . sql('SELECT count(*), sum(id) FROM busy'), '2|50000|1250024995', 'writers go on during an upload');
sql(q{SELECT zoned_archive('busy'); BEGIN; SELECT zoned_offload('busy', 's3://history/busy'); PREPARE TRANSACTION 'p'});
is(sql(q{COMMIT PREPARED 'p'; SELECT count(*) FROM busy}), 50000, 'an offload can be prepared');
is(sql(q{SELECT rows FROM zoned_restore('busy')}), 50000, 'an offloaded table is restored to a heap');
is(sql(q{SELECT action FROM zoned_cleanup('s3://history/busy', '0')}), "removed\nremoved\nremoved", 'which releases its objects');

# Nothing is given up unless the upload reads back.
sql(q{CREATE TABLE careful (id int, note text) USING zoned; INSERT INTO careful SELECT id, remark FROM twin WHERE id <= 100000});
set_proxy(rules => [ { match => 'Range: bytes=10[0-9]{5}-', fault => 'flip' } ]);
fails_like($node, q{SELECT zoned_offload('careful', 's3://history/careful')}, qr/XX001:.*does[ ]not[ ]read[ ]back/x, 'an upload is verified');
set_proxy();
sql(q{SELECT zoned_offload('careful', 's3://history/careful'); SELECT zoned_cleanup('s3://history/careful', '0')});
set_proxy(rules => [ { match => 'Range: bytes=10[0-9]{5}-', fault => 'flip' } ]);
fails_like($node, q{SELECT zoned_recall('careful')}, qr/XX001:.*corrupt/x, 'so is a recall');
set_proxy();
like(sql(q{BEGIN; DROP TABLE careful; SELECT action FROM zoned_cleanup('s3://history/careful', '0'); ROLLBACK}),
	qr/^kept/x, 'cleanup does not trust a DROP that may be rolled back');
my ($object) = s3('history?list-type=2&prefix=careful') =~ /<Key>([^<]+)/x;
s3("history/$object", '-X', 'PUT', '-d', 'something else');
fails_like($node, 'SELECT max(length(note)) FROM careful', qr/40001/x, 'an object that has been replaced is noticed');
s3("history/$object", '-X', 'DELETE');
fails_like($node, 'SELECT max(length(note)) FROM careful', qr/58P01:.*no[ ]such[ ]object/x, 'as is one that is gone');
is(sql('TRUNCATE many; SELECT count(*) FROM over_many'), 559998, 'TRUNCATE deletes nothing outside');
is(sql(q{SELECT count(*) FROM zoned_cleanup('s3://history/many', '0') WHERE action = 'removed'}), 8, 'but releases it');

# Rights and mistakes.
sql(q{CREATE ROLE clerk; CREATE TABLE theirs (id int) USING zoned; INSERT INTO theirs VALUES (1); SELECT zoned_archive('theirs'); ALTER TABLE theirs OWNER TO clerk});
for my $case (
	[ q{SELECT zoned_offload('theirs', 's3://history/x')}, qr/role[ ]"clerk"[ ]has[ ]no[ ]user[ ]mapping/x ],
	[ q{SET ROLE clerk; SELECT zoned_offload('theirs', 'cold')}, qr/permission[ ]denied[ ]to[ ]offload/x ],
	[ q{SET ROLE clerk; SELECT zoned_recall('events')}, qr/must[ ]be[ ]owner/x ],
	[ q{SET ROLE clerk; SELECT zoned_drop_cache()}, qr/permission[ ]denied/x ],
	[ q{GRANT ALL ON _zoned.objects TO clerk; SET ROLE clerk; INSERT INTO _zoned.objects VALUES ('c', 1, 1, '')}, qr/row-level/x ],
	[ q{SELECT zoned_offload('twin', 's3://history/x')}, qr/not[ ]a[ ]stored[ ]table/x ],
	[ q{SELECT zoned_offload('theirs', 'absent')}, qr/is[ ]not[ ]a[ ]directory/x ],
	[ q{SELECT zoned_cleanup('cold', '1 day ago')}, qr/must[ ]not[ ]be[ ]negative/x ])
{
	fails_like($node, $case->[0], $case->[1], $case->[0]);
}

# zoned_maintain().
sql(q{CREATE TABLE log (day date, n int) PARTITION BY RANGE (day);
	DO $$ BEGIN FOR age IN 1 .. 3 LOOP
		EXECUTE format('CREATE TABLE log_%s PARTITION OF log FOR VALUES FROM (%L) TO (%L)', age, current_date - 100 * age, current_date - 100 * age + 50);
	END LOOP; END $$;
	INSERT INTO log SELECT current_date - 100 * (1 + n % 3) + n % 50, n FROM generate_series(1, 3000) n});
my $maintain = q{CALL zoned_maintain('log', archive_after => '100 days', offload_after => '200 days', location => 's3://history/log/'};
my $offloaded = q{SELECT string_agg(zoned_table || ':' || files, ' ' ORDER BY zoned_table::text) FROM zoned_tables WHERE bytes_outside > 0 AND zoned_table::text LIKE '%log%'};
sql(q{CALL zoned_maintain('log', archive_after => '100 days')});
like(($node->psql('postgres', "$maintain, dry_run => true)"))[2], qr/\A[^\n]*would[ ]offload[ ]log_3\z/x, 'a dry run tells of an offload');
is(sql("$maintain); $offloaded"), 'log_3:1', 'zoned_maintain() offloads what is old enough');
is(sql("INSERT INTO log VALUES (current_date - 300, 0); $maintain); $offloaded; SELECT count(*) FROM log"), "log_3:1\n3001", 'and late rows after it');
is(($node->psql('postgres', "$maintain)"))[2], q{}, 'then it has nothing to do');
fails_like($node, q{CALL zoned_maintain('log', offload_after => '1 day')}, qr/must[ ]be[ ]given[ ]together/x, 'it needs a location');
is(sql(q{SELECT member, files FROM zoned_recall('log') ORDER BY member::text}), "log_2|0\nlog_3|1", 'a parent stands for its stored partitions');
sql(q{CREATE TABLE old_log (day date, n int) USING zoned; INSERT INTO old_log VALUES (current_date - 150, 1); SELECT zoned_archive('old_log')});
is(sql("$maintain, target => 'old_log'); $offloaded"), 'log_3:1', "a target's file stays while it has younger rows");
is(sql(($maintain =~ s/200/149/xr) . ", target => 'old_log'); $offloaded"), 'log_2:1 log_3:1 old_log:1', 'and no longer');

$session->quit;
done_testing();
