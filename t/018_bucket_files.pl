# Files in a bucket: writing them, tables over them, and who may reach them.
use strict;
use warnings;
use utf8;

use Encode qw(encode_utf8);
use FindBin;
use lib $FindBin::RealBin;
use List::Util qw(max);
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedBucket qw(start_bucket start_proxy declare_server s3 objects_under set_proxy wait_for_fault traffic KEY_ID SECRET);
use ZonedTest qw(start_node fails_like open_session ask start_query finish_query);

my $port = start_bucket();
my ($node, $files) = start_node('bucket_files');
declare_server($node);

sub sql
{
	my ($sql) = @_;
	return $node->safe_psql('postgres', $sql);
}

# Declares a table anew, and gives a digest of its rows.
sub digest_at
{
	my ($url) = @_;
	return sql(
		qq{SET client_min_messages = warning; DROP FOREIGN TABLE IF EXISTS far;
		CREATE FOREIGN TABLE far (id int, note text) SERVER zoned OPTIONS (file '$url');
		SELECT count(*), sum(hashtext(id || note)) FROM far});
}

sub digest_where
{
	my ($condition) = @_;
	return sql("SELECT count(*), sum(hashtext(id || note)) FROM notes WHERE $condition");
}

sub write_where
{
	my ($url, $condition, $overwrite) = @_;
	return "SELECT rows FROM zoned_write('$url', 'SELECT * FROM notes WHERE $condition', overwrite => ${\($overwrite // 'false')})";
}

sql(q{CREATE TABLE notes AS SELECT id, md5(id::text) || md5((-id)::text) AS note FROM generate_series(1, 600000) id});

# One object, small and in parts.
is(sql(write_where('s3://history/one/small.zoned', 'id <= 1000')), 1000, 'a small file is written');
is(digest_at('s3://history/one/small.zoned'), digest_where('id <= 1000'), 'and read');
set_proxy();
sql(write_where('s3://history/one/large.zoned', 'true'));
cmp_ok(scalar(grep { $_->{line} =~ /^PUT.*pending[?]partNumber/x } @{ set_proxy() }), '>=', 3, 'a large one goes in parts');
is(digest_at('s3://history/one/large.zoned'), digest_where('true'), 'and is read');
is(objects_under('one'), 'large.zoned small.zoned', 'nothing else is left');
is(digest_at(' S3://history/one/small.zoned '), digest_where('id <= 1000'), 'the scheme has any case, and spaces do not count');
is( sql(q{SELECT zoned_verify(url), (SELECT count(*) > 0 FROM zoned_maps(url)), (SELECT count(*) > 3 FROM zoned_layout(url)),
			(SELECT max(max::int) FROM zoned_zones(url, 'fine', 'id')) FROM (VALUES ('s3://history/one/large.zoned')) v(url)}),
	'|t|t|600000', 'the inspection functions take a URL');
s3('history/one/small.zoned', '-o', "$files/fetched.zoned");
is(digest_at('fetched.zoned'), digest_where('id <= 1000'), 'an object is a whole zoned file');

# Keys.
for my $name ('a b+c', '100%25 & more=?#', 'übung/日本語', q{it''s (not) a [glob]~}, 'no suffix')
{
	my $url = encode_utf8("s3://history/keys/$name") . ($name eq 'no suffix' ? q{} : '.zoned');

	sql(write_where($url, 'id <= 10'));
	is(digest_at($url), digest_where('id <= 10'), encode_utf8("the key $name"));
}
is(digest_at('s3://history/keys/'), sql('SELECT 3 * count(*), 3 * sum(hashtext(id || note)) FROM notes WHERE id <= 10'),
	'a listing finds those keys');
is(digest_at(encode_utf8('s3://history/keys/übung')), digest_where('id <= 10'), 'under a prefix in another script too');
fails_like($node, write_where($_, 'false'), qr/42602:[ ]invalid[ ]URL/x, "$_ is refused")
  for 's3://history/a/../b.zoned', 's3://history//b.zoned', 's3:///b.zoned';
fails_like($node, write_where('s3://history/one/', 'false'), qr/is[ ]a[ ]prefix/x, 'a prefix is no file');
fails_like($node, write_where('gs://history/a.zoned', 'false'), qr/"gs:\/\/"[ ]are[ ]not[ ]supported/x, 'nor is another scheme a path');

# Prefixes and globs.  Other objects fill the first page of the listing.
sql(write_where("s3://history/days/2026-0$_/part.zoned", "id % 100 = $_")) for 1 .. 3;
sql(write_where("s3://history/paged/z$_.zoned", "id % 100 = $_")) for 1 .. 2;
s3('history/paged/other[1-1050].txt', '-X', 'PUT', '-d', 'x');
is(digest_at($_), digest_where('id % 100 IN (1, 2)'), "$_ has its files")
  for 's3://history/paged', 's3://history/paged/', 's3://history/paged/*.zoned', 's3://history/days/*-0[12]/*.zoned',
  's3://history/days/2026-0[!3]/';
fails_like($node, q{ALTER FOREIGN TABLE far OPTIONS (SET file 's3://history/page'); TABLE far},
	qr/has[ ]no[ ]zoned[ ]files/x, 'a prefix ends at a slash');
fails_like($node, q{ALTER FOREIGN TABLE far OPTIONS (SET file 's3://history/none.zoned'); TABLE far},
	qr/58P01:.*none[.]zoned.*no[ ]such[ ]object/x, 'a missing object is an error');
is( sql(q{CREATE SCHEMA imported;
		IMPORT FOREIGN SCHEMA "s3://history/days/" FROM SERVER cold INTO imported;
		IMPORT FOREIGN SCHEMA "s3://history/one" LIMIT TO (small) FROM SERVER zoned INTO imported;
		SELECT count(*) FROM imported."2026-02"; SELECT count(*) FROM imported.small}),
	"6000\n1000", 'IMPORT FOREIGN SCHEMA takes a prefix');

# Transactions.
my $session = open_session($node);
my $url = 's3://history/xact/a.zoned';
sql("ALTER FOREIGN TABLE far OPTIONS (SET file 's3://history/xact/')");
ask($session, 'BEGIN; ' . write_where($url, 'id <= 5'));
is(ask($session, 'SELECT count(*) FROM far'), 5, 'a transaction reads what it has written');
fails_like($node, 'TABLE far', qr/has[ ]no[ ]zoned[ ]files/x, 'others do not');
ask($session, 'SAVEPOINT s; ' . write_where($url, 'id <= 6', 'true'));
is(ask($session, 'SELECT count(*) FROM far; ROLLBACK TO s; SELECT count(*) FROM far'), "6\n5", 'a savepoint undoes a write');
ask($session, 'ROLLBACK');
is(objects_under('xact'), q{}, 'a rollback leaves nothing');
sql(write_where($url, 'id <= 5'));
fails_like($node, write_where($url, 'id <= 5'), qr/58P02:.*already[ ]exists/x, 'a name that is taken is refused');
fails_like($node, write_where('s3://history/paged/other1.txt', 'false', 'true'), qr/not[ ]a[ ]zoned[ ]file/x, 'another object is never overwritten');
ask($session, 'BEGIN; ' . write_where($url, 'id <= 6', 'true'));
sql(write_where($url, 'id <= 7', 'true'));
is(ask($session, 'COMMIT'), '40001', 'of two overwrites, the later commit fails');
is(sql('SELECT count(*) FROM far') . objects_under('xact'), '7a.zoned', 'and leaves the other');

is( sql(q{BEGIN; PREPARE counted AS SELECT count(*) FROM far; EXECUTE counted;}
		  . write_where('s3://history/xact/b.zoned', 'id <= 2') . '; EXECUTE counted; ROLLBACK'),
	"7\n2\n9", 'a plan does not keep its list of files');

# Someone else takes the name between our last look and the request that publishes.
for my $overwrite (qw(false true))
{
	set_proxy(rules => [ { match => '^POST \S*/race.zoned[?]uploadId', fault => 'hold' } ]);
	my $racer = start_query($node, 'racer', write_where('s3://history/race/race.zoned', 'id <= 3', $overwrite));
	wait_for_fault();
	sql("SELECT zoned_write('rival.zoned', 'SELECT 1 AS id, ''$overwrite'' AS note', overwrite => true)");
	s3('history/race/race.zoned', '-T', "$files/rival.zoned");
	set_proxy();
	like(finish_query($racer), qr/already[ ]exists|another[ ]transaction[ ]has/x, "the write is conditional, overwrite => $overwrite");
	is(digest_at('s3://history/race/'), digest_at('rival.zoned'), 'and the other object stays');
}

# The first file is published before the second fails.
sql(write_where('s3://history/undo1/kept.zoned', 'id <= 2'));
ask($session, join '; ', 'BEGIN', write_where('s3://history/undo1/kept.zoned', 'id <= 9', 'true'),
	write_where('s3://history/undo1/new.zoned', 'id <= 9'), write_where('s3://history/undo2/taken.zoned', 'id <= 9'));
sql(write_where('s3://history/undo2/taken.zoned', 'id <= 1'));
is(ask($session, 'COMMIT'), '58P02', 'a commit fails half-way');
is(objects_under('undo1') . digest_at('s3://history/undo1'), 'kept.zoned' . digest_where('id <= 2'), 'and is undone');

# An object that is replaced under a cursor.
digest_at('s3://history/one/large.zoned');
ask($session, 'SET zoned_fdw.enable_read_ahead = off; SELECT zoned_drop_cache(); BEGIN; DECLARE c CURSOR FOR TABLE far; FETCH 1 FROM c');
s3('history/one/large.zoned', '-T', "$files/fetched.zoned");
is(ask($session, 'MOVE ALL IN c'), '40001', 'replacing an object during a read is a serialization failure');
is(ask($session, 'ROLLBACK; RESET ALL; SELECT count(*) FROM far'), 1000, 'the next query reads the new one');

# A writable prefix, and a partition that is archived to an object.
sql(q{CREATE TABLE parent (id int, note text) PARTITION BY RANGE (id);
	CREATE TABLE low PARTITION OF parent FOR VALUES FROM (0) TO (1000);
	CREATE TABLE middle PARTITION OF parent FOR VALUES FROM (1000) TO (2000);
	CREATE FOREIGN TABLE high PARTITION OF parent DEFAULT SERVER zoned OPTIONS (file 's3://history/high', writable 'true');
	INSERT INTO parent SELECT * FROM notes WHERE id < 3000;
	BEGIN; INSERT INTO parent VALUES (5000, 'gone'); ROLLBACK;
	INSERT INTO parent SELECT * FROM notes WHERE id BETWEEN 3000 AND 4000;
	SELECT zoned_archive('low', 's3://history/low.zoned')});
is(sql('SELECT count(*), sum(hashtext(id || note)) FROM parent'), digest_where('id <= 4000'), 'partitions lie in a bucket');
is(sql(q{SELECT count(*) FROM zoned_check('parent')}), 0, 'and are sound');
for my $query (
	'SELECT count(*) FROM parent WHERE id = 1500',
	'SELECT count(*) FROM parent WHERE id = (SELECT 1500)',
	'EXPLAIN ANALYZE SELECT * FROM parent WHERE id = (SELECT 1500)',
	'SET plan_cache_mode = force_generic_plan; PREPARE p(int) AS SELECT * FROM parent WHERE id = $1; EXECUTE p(1500)',
	'EXPLAIN SELECT * FROM parent',
	'SELECT count(*) FROM parent WHERE id = 0')
{
	is(traffic($node, $query)->{requests}, 0, "no request for: $query");
}

# Servers and mappings.
my $small = q{SELECT count(*) FROM zoned_maps('s3://history/one/small.zoned')};
my $maps = sql($small);
my $keys = sprintf q{access_key_id '%s', secret_access_key '%s'}, KEY_ID, SECRET;
sql(q{CREATE ROLE clerk; GRANT USAGE ON FOREIGN DATA WRAPPER zoned_fdw TO clerk; GRANT USAGE ON FOREIGN SERVER cold TO clerk;
	GRANT SELECT ON far, notes TO clerk});
fails_like($node, q{SELECT zoned_maps('s3://history-two/a.zoned')}, qr/42704:[ ]no[ ]server[ ]has/x, 'a URL needs a scope');
fails_like($node, "SET ROLE clerk; $small", qr/42501:[ ]role[ ]"clerk"[ ]has[ ]no[ ]user[ ]mapping/x, "a function uses its caller's mapping");
is(sql('SET ROLE clerk; SELECT count(*) FROM far'), 1000, "a table uses its owner's");
fails_like($node, "SET ROLE clerk; $_", qr/42501:[ ]permission[ ]denied[ ]to[ ]set[ ]option/x, "only a superuser may: $_")
  for q{CREATE SERVER mine FOREIGN DATA WRAPPER zoned_fdw OPTIONS (scope 's3://history/one', endpoint 'http://127.0.0.1:1')},
  qq{CREATE USER MAPPING FOR clerk SERVER cold OPTIONS (credentials_file '$files/keys')};
fails_like($node, "ALTER SERVER cold OPTIONS ($_)", qr/22023|HV00J/x, "invalid: $_")
  for q{SET endpoint 'ftp://localhost'}, q{SET endpoint 'http://localhost/history'}, q{region 'eu west'}, q{url_style 'odd'},
  q{SET scope 'history'}, 'DROP endpoint';
fails_like($node, q{CREATE USER MAPPING FOR clerk SERVER cold OPTIONS (access_key_id 'a')}, qr/needs[ ]both/x, 'half a key is refused');

sql(qq{CREATE SERVER narrow FOREIGN DATA WRAPPER zoned_fdw
		OPTIONS (scope 's3://history/one', endpoint ' http://localhost:$port/ ', region 'US-EAST-1', url_style 'Virtual')});
fails_like($node, $small, qr/no[ ]user[ ]mapping[ ]for[ ]server[ ]"narrow"/x, 'the longest scope wins');
sql("CREATE USER MAPPING FOR PUBLIC SERVER narrow OPTIONS ($keys)");
set_proxy();
is(sql("SET ROLE clerk; " . write_where('s3://history/one/virtual.zoned', 'id <= 4') . "; $small"), "4\n$maps", 'a mapping is all that a role needs');
is(scalar(grep { $_->{line} =~ m{/history/}x } @{ set_proxy() }), 0, 'the bucket can be named in the host');

# The server's own name for itself goes through the resolver.
SKIP:
{
	my ($alias) = slurp_file('/etc/hosts') =~ /^127[.]0[.]0[.]1\s.*?\s?(?!localhost\s)(?<=\s)([\w.-]+)\s*$/mx;
	skip 'the loopback address has no other name', 1 if !defined $alias;
	is(sql("BEGIN; ALTER SERVER narrow OPTIONS (SET endpoint 'http://$alias:$port', DROP url_style); $small; ROLLBACK"), $maps, "$alias is resolved");
}

# Temporary credentials, from a file that changes.  They may read only one prefix.
my $policy = '{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":["s3:GetObject"],"Resource":["arn:aws:s3:::history/days/*"]}]}';
my %temporary = s3(q{}, '--aws-sigv4', 'aws:amz:us-east-1:sts', '-d', 'Action=AssumeRole&Version=2011-06-15', '--data-urlencode', "Policy=$policy")
  =~ m{<(AccessKeyId|SecretAccessKey|SessionToken)>([^<]+)}gx;
my $day = q{SELECT count(*) > 0 FROM zoned_maps('s3://history/days/2026-01/part.zoned')};
my $other = q{SELECT count(*) > 0 FROM zoned_maps('s3://history/low.zoned')};
sql("CREATE USER MAPPING FOR clerk SERVER cold OPTIONS (credentials_file '$files/keys')");
append_to_file("$files/keys", sprintf "\xEF\xBB\xBF[other]\r\naws_access_key_id=no\r\n[default]\r\nAWS_ACCESS_KEY_ID = %s\r\naws_secret_access_key=\"%s\"\r\n", KEY_ID, SECRET);
is(ask($session, "SET ROLE clerk; $other"), 't', 'credentials come from a file');
unlink "$files/keys";
append_to_file("$files/keys", "export AWS_ACCESS_KEY_ID=$temporary{AccessKeyId}\nexport AWS_SECRET_ACCESS_KEY=$temporary{SecretAccessKey}\n"
	  . "export AWS_SESSION_TOKEN=$temporary{SessionToken}\n");
is(ask($session, $day), 't', 'a session token is sent');
is(ask($session, "BEGIN; RESET ROLE; SELECT rows FROM zoned_write('beside.zoned', 'SELECT 1 AS id'); SET ROLE clerk; $day; ROLLBACK"),
	"1\nt", 'reading one object needs no listing, even after a write');
is(ask($session, $other), '42501', 'the file is read again, and what the session has cached is of no use');

# The bucket has the last word on a key, even about bytes that the cache has.
my $cached = q{SET zoned_fdw.cache_recheck_time = 1; SELECT count(note) > 0 FROM far};
digest_at('s3://history/lo?.zoned');
is(ask($session, "RESET ROLE; $cached"), 't', 'a session has filled the cache');
set_proxy(rules => [ { match => 'Range:', fault => 'denied' } ]);
is(sql('SELECT count(note) > 0 FROM far'), 't', 'which serves for a while after the key is revoked');
is(ask($session, "SELECT FROM pg_sleep(2); $cached"), '42501', 'but not for long');
fails_like($node, $cached, qr/42501/x, 'nor in a new session');
set_proxy();
ask($session, 'RESET zoned_fdw.cache_recheck_time');

# TLS.
system_or_bail('openssl', 'req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes', '-subj', '/CN=localhost',
	'-addext', 'subjectAltName=DNS:localhost', '-keyout', "$files/key.pem", '-out', "$files/certificate.pem");
my $tls_port = start_proxy("$files/certificate.pem", "$files/key.pem");
sql("ALTER SERVER narrow OPTIONS (SET endpoint 'localhost:$tls_port', DROP url_style)");
fails_like($node, $small, qr/08001:.*certificate[ ]of[ ]localhost[ ]could[ ]not[ ]be[ ]verified/x, 'an unknown certificate is refused');
sql("ALTER SERVER narrow OPTIONS (ca_file '$files/certificate.pem')");
is(sql($small), $maps, 'one from ca_file is trusted');
sql("ALTER SERVER narrow OPTIONS (SET endpoint 'https://127.0.0.1:$tls_port')");
fails_like($node, $small, qr/certificate[ ]of[ ]127[.]0[.]0[.]1/x, 'but only for its own host');

sql('DROP SERVER narrow CASCADE');

# A session may know the footers of files that the cache has lost.
sql(q{SELECT count(*) FROM generate_series(1, 80) n, zoned_write(format('s3://history/crowd/%s.zoned', n), 'SELECT generate_series(1, 3000) AS id, random() AS x');
	CREATE FOREIGN TABLE crowd (id int, x float8) SERVER zoned OPTIONS (file 's3://history/crowd/')});
my $crowd = 'SELECT count(*) FROM crowd WHERE x + id > 0';
ask($session, "RESET ROLE; SET max_parallel_workers_per_gather = 0; $crowd");
sql(q{SET zoned_fdw.cache_size = '8MB'; SELECT zoned_drop_cache()});
ask($session, "SET zoned_fdw.cache_size = '8MB'; $crowd");
set_proxy(delay => 0.1);
is(ask($session, "$crowd; RESET ALL"), 240_000, 'many files are read again');
cmp_ok(max(map { $_->{depth} } @{ set_proxy() }), '<=', 12, 'several at a time');

# Without a cache, scans that take turns must not keep fetching what the others push out.
sql(q{SELECT count(*) FROM generate_series(1, 4) n, zoned_write(format('s3://history/turns/%s.zoned', n),
	'SELECT hashint8extended(n, 1) a, hashint8extended(n, 2) b, hashint8extended(n, 3) c, hashint8extended(n, 4) d FROM generate_series(1, 700000) n', maps => '[]');
	CREATE SCHEMA turns; IMPORT FOREIGN SCHEMA "s3://history/turns" FROM SERVER zoned INTO turns});
my $turns = traffic($node, join q{;}, 'SET zoned_fdw.cache_size = 0; BEGIN', (map { qq{DECLARE c$_ CURSOR FOR TABLE turns."$_"} } 1 .. 4),
	(map { 'MOVE 10000 c' . (1 + $_ % 4) } 0 .. 279), 'COMMIT');
note("$turns->{requests} requests, $turns->{bytes} bytes");
cmp_ok($turns->{bytes}, '<', 5 * 4 * 700_000 * 32, 'four cursors fetch less than five times their bytes');

sql(q{CREATE DATABASE western ENCODING 'LATIN1' TEMPLATE template0});
s3('history/mixed/%E6%97%A5.txt', '-X', 'PUT', '-d', 'x');
is($node->safe_psql('western', qq{CREATE EXTENSION zoned_fdw;
	CREATE SERVER cold FOREIGN DATA WRAPPER zoned_fdw OPTIONS (scope 's3://', endpoint 'http://127.0.0.1:$port');
	CREATE USER MAPPING FOR PUBLIC SERVER cold OPTIONS ($keys);
	SELECT rows FROM zoned_write('s3://history/mixed/' || chr(233) || '.zoned', 'SELECT generate_series(1, 10) AS id');
	CREATE FOREIGN TABLE mixed (id int) SERVER zoned OPTIONS (file 's3://history/mixed/'); SELECT count(*) FROM mixed}),
	"10\n10", 'a LATIN1 database writes a key, and passes over one that it cannot spell');

is(sql(q{SELECT bytes > 256 * 1024 * 1024 FROM zoned_write('s3://history/large.zoned',
	$$SELECT sha512(int4send(n)) || sha512(int4send(-n)) AS noise FROM generate_series(1, 2150000) n$$, maps => '[]')}), 't', 'a large object is published');

# The manual's page runs as written, but for where it leads.
my $page = join q{}, slurp_file("$FindBin::RealBin/../docs/object-storage.md") =~ /^```sql\n(.*?)^```/gmsx;
$page =~ s/endpoint[ ]'[^']*'/endpoint 'http:\/\/127.0.0.1:$port'/x or BAIL_OUT('the page has no endpoint');
$page =~ s/access_key_id[^)]*/$keys/x;
sql('CREATE DATABASE manual');
is(($node->psql('manual', "SET client_min_messages = warning; CREATE EXTENSION zoned_fdw; $page"))[2], q{}, 'the manual runs');

$session->quit;
done_testing();
