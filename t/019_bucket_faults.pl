# A bucket that fails: retries, errors, cancelling, and secrets.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedBucket qw(start_bucket declare_server s3 objects_under set_proxy wait_for_fault traffic KEY_ID SECRET);
use ZonedTest qw(start_node fails_like open_session ask start_query finish_query);

my $port = start_bucket();
my ($node, $files) = start_node('bucket_faults', 'zoned_fdw.cache_size = 0', 'log_statement = none');
declare_server($node);

sub sql
{
	my ($sql) = @_;
	return $node->safe_psql('postgres', $sql);
}

sql(q{CREATE TABLE notes AS SELECT id, md5(id::text) || md5((-id)::text) AS note FROM generate_series(1, 400000) id;
	SELECT zoned_write('s3://history/notes/a.zoned', 'SELECT * FROM notes WHERE id <= 50000');
	CREATE FOREIGN TABLE far (id int, note text) SERVER zoned OPTIONS (file 's3://history/notes/')});
my $digest = 'SELECT count(*), sum(hashtext(id || note)) FROM';
my $expected = sql("$digest notes WHERE id <= 50000");
my $impatient = q{SET zoned_fdw.request_timeout = '1s';};

# Faults that pass.
for my $fault (qw(500 503 reset stall short short_by_length stall_body))
{
	for my $request ([ 'a listing', 'list-type' ], [ 'a read', 'Range: bytes=[0-9]{5}' ])
	{
		my $result = traffic($node, "$impatient $digest far", rules => [ { match => $request->[1], fault => $fault, times => 2 } ]);

		is("$result->{faults} $result->{output}", "2 $expected", "$request->[0] gets over: $fault");
	}
}

my %steps = (
	'the marker' => '^PUT \S*writing ',
	'beginning' => '^POST \S*pending[?]uploads',
	'a part' => '^PUT \S*pending[?]partNumber',
	'completing' => '^POST \S*pending[?]uploadId',
	'a copied part' => 'x-amz-copy-source',
	'publishing' => '^POST \S*zoned[?]uploadId');
for my $step (sort keys %steps)
{
	my $url = 's3://history/written/' . ($step =~ tr/ /_/r) . '.zoned';
	my @rules = map { { match => $steps{$step}, fault => $_, times => 1 } } qw(503 reset error_in_200 lose_reply);
	my $result = traffic($node, "SELECT rows FROM zoned_write('$url', 'TABLE notes'); SELECT zoned_verify('$url')", rules => \@rules);

	is("$result->{faults} $result->{output}", "4 400000\n", "a write gets over faults at $step");
}
unlike(objects_under('written'), qr/(?:^|[ ])[.]/x, 'and leaves no temporary object');

# Faults that last.
my %errors = (
	500 => qr/58030:.*the[ ]server[ ]failed[ ]with[ ]status[ ]500.*InternalError.*last[ ]of[ ]\d[ ]attempts/sx,
	503 => qr/58030:.*status[ ]503.*SlowDown/sx,
	reset => qr/08006:.*the[ ]connection[ ]failed/x,
	short => qr/08006:.*the[ ]connection[ ]failed/x,
	short_by_length => qr/08006:.*cut[ ]short/sx,
	stall => qr/08006:.*timed[ ]out/x,
	no_range => qr/0A000:.*ignores[ ]the[ ]Range[ ]header/x,
	redirect => qr/redirect,[ ]which[ ]is[ ]never[ ]followed/x,
	denied => qr/42501:.*access[ ]was[ ]denied/x);
for my $fault (sort keys %errors)
{
	set_proxy(rules => [ { match => 'Range:', fault => $fault } ]);
	fails_like($node, "SET zoned_fdw.request_timeout = '300ms'; SET zoned_fdw.retry_time = '400ms'; $digest far",
		qr{(?=.*could[ ]not[ ]read[ ]"s3://history/notes/a.zoned").*$errors{$fault}}sx, "a lasting fault is an error: $fault");
	is(scalar(grep { $_->{line} =~ /elsewhere/x } @{ set_proxy() }), 0, 'nothing goes where it points') if $fault eq 'redirect';
}

set_proxy(rules => [ { fault => '503' } ]);
fails_like($node, q{SET zoned_fdw.retry_time = '2s'; SELECT zoned_maps('s3://history/notes/a.zoned')}, qr/SlowDown/x, 'retries end');
my @times = map { $_->{time} } @{ set_proxy(rules => [ { fault => 'not_s3' } ]) };
ok(@times >= 3 && @times <= 7, 'after a few, since the pauses grow');
fails_like($node, "$digest far", qr/08P01:.*could[ ]not[ ]list.*not[ ]what[ ]S3[ ]would[ ]send/x, 'a web page is no empty listing');
set_proxy(rules => [ { match => 'Range: bytes=[0-9]{5}', fault => 'flip' } ]);
fails_like($node, "$digest far", qr/XX001:.*corrupt/x, 'a changed byte is noticed');
set_proxy();

# Mistakes in the declaration.
sql(qq{CREATE SERVER other FOREIGN DATA WRAPPER zoned_fdw OPTIONS (scope 's3://', endpoint 'http://127.0.0.1:$port');
	CREATE USER MAPPING FOR PUBLIC SERVER other OPTIONS (access_key_id '${\KEY_ID}', secret_access_key '${\SECRET}')});
fails_like($node, $_, qr/58P01:.*bucket[ ]"absent"[ ]does[ ]not[ ]exist/x, "a missing bucket: $_")
  for q{SELECT zoned_maps('s3://absent/a.zoned')}, q{SELECT zoned_write('s3://absent/a.zoned', 'SELECT 1')}, q{SELECT zoned_cleanup('s3://absent')};
for my $option (qw(access_key_id secret_access_key))
{
	fails_like($node, "BEGIN; ALTER USER MAPPING FOR CURRENT_USER SERVER cold OPTIONS (SET $option 'mistyped');\nTABLE far",
		qr/28000:.*the[ ]credentials[ ]were[ ]refused(?!.*mistyped)/sx, "a wrong $option");
}

# No secret gets out, even if the server repeats it.
set_proxy(rules => [ { fault => 'denied' } ]);
fails_like($node, "BEGIN; ALTER USER MAPPING FOR CURRENT_USER SERVER cold OPTIONS (session_token 'hush-hush');\nTABLE far",
	qr/x-amz-security-token:[ ][.][.][.]/x, 'a token is taken out of a message');
set_proxy();
my (undef, undef, $error) = $node->psql('postgres', q{SELECT zoned_maps('s3://me:hush-hush@history/a.zoned')});
like($error, qr/must[ ]not[ ]hold[ ]credentials(?!.*hush)/sx, 'and out of a URL');
sql(q{CREATE TABLE kept USING zoned AS TABLE far; SELECT zoned_offload('kept', 's3://history/kept')});
my $shown = sql(q{EXPLAIN (ANALYZE, VERBOSE, SETTINGS) TABLE far UNION ALL TABLE kept; TABLE zoned_tables;
	SELECT encode(data, 'escape') FROM _zoned.objects;
	SELECT format('SELECT encode(chunk_data, ''escape'') FROM %s', reltoastrelid::regclass) FROM pg_class WHERE relname = 'kept' \gexec}) . slurp_file($node->logfile);
is(index($shown, SECRET) + index($shown, KEY_ID), -2, 'EXPLAIN, the view, the storage and the log have no key');

# A query is cancelled while the bucket keeps it waiting.  It could not end by itself.
my $patient = q{SET zoned_fdw.request_timeout = '1h'; SET zoned_fdw.retry_time = '1h';};
my $write = q{SELECT zoned_write('s3://history/cancelled/a.zoned', 'TABLE notes')};
for my $case (
	[ 'a listing', "$digest far", 'list-type', 'stall' ],
	[ 'a body', "$digest far", 'Range: bytes=[0-9]{5}', 'stall_body' ],
	[ 'a pause', "$digest far", q{}, '503' ],
	[ 'an upload', $write, 'partNumber|^DELETE', 'stall' ],
	[ 'a commit', $write, '^POST \S*zoned[?]uploadId', 'hold_reply' ],
	[ 'an offload', q{SELECT zoned_offload('kept', 's3://history/cancelled')}, '^PUT', 'stall' ],
	[ 'a recall', q{SELECT zoned_recall('kept')}, q{}, 'stall' ])
{
	my ($what, $sql, $match, $fault) = @{$case};

	set_proxy(rules => [ { match => $match, fault => $fault } ]);
	my $query = start_query($node, 'waiting', "$patient $sql");
	wait_for_fault();
	sql(q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'waiting'});
	like(finish_query($query), qr/canceling[ ]statement/x, "$what is cancelled");
}
set_proxy();
unlike(objects_under('cancelled'), qr/(?:^|[ ])a[.]zoned/x, 'no cancelled write has appeared');
sql(q{SELECT zoned_cleanup('s3://history/cancelled/')});
is(objects_under('cancelled'), q{}, 'cleanup finds what they have left');
unlike(s3('history?uploads='), qr/cancelled/x, 'with the parts of their uploads');

# A write is cancelled within a savepoint, and its transaction goes on to read.
my $session = open_session($node);
for my $match ('partNumber', '^POST \S*uploadId')
{
	ask($session, 'SELECT pg_advisory_lock(1)');
	set_proxy(rules => [ { match => $match, fault => '503' } ]);
	my $query = start_query($node, 'saved', "$patient DO \$\$ BEGIN BEGIN PERFORM FROM ($write) w; EXCEPTION WHEN query_canceled THEN END;"
		  . " PERFORM pg_advisory_lock(1); END \$\$; $digest far");
	wait_for_fault();
	sql(q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'saved'});
	$node->poll_query_until('postgres', q{SELECT count(*) = 1 FROM pg_locks WHERE NOT granted});
	set_proxy(delay => 0.2);
	ask($session, 'SELECT pg_advisory_unlock(1)');
	is(finish_query($query), $expected, 'a transaction reads after a cancelled write');
	is(scalar(grep { $_->{line} !~ /^(?:GET|HEAD|DELETE)/x } @{ set_proxy() }), 0, 'and does not try that again');
}

# A session goes on after errors, and keeps no more descriptors for them.
my $descriptors = q{SELECT count(*) FROM pg_ls_dir('/proc/self/fd')};
ask($session, "SET zoned_fdw.retry_time = 0; $digest far");
my $before = ask($session, $descriptors);
set_proxy(rules => [ { match => 'Range: bytes=[0-9]{5}', fault => 'reset' } ]);
ask($session, "DO \$\$ BEGIN FOR i IN 1 .. 50 LOOP BEGIN PERFORM count(note) FROM far WHERE note > ''; RAISE 'no fault';"
	  . ' EXCEPTION WHEN connection_failure THEN END; END LOOP; END $$');
set_proxy();
is(ask($session, "$digest far"), $expected, 'a session reads again after 50 failures');
cmp_ok(ask($session, $descriptors), '<=', $before + 10, 'without having leaked descriptors');
is(ask($session, q{SELECT count(*) FROM pg_ls_dir('/proc/self/task')}), 1, 'it has started no thread');
$session->quit;

done_testing();
