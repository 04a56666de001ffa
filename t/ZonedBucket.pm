# A MinIO server on the loopback address, behind the proxy in test/bucket.
package ZonedBucket;

use strict;
use warnings;

use Carp;
use Exporter qw(import);
use HTTP::Tiny;
use IPC::Run;
use JSON::PP;
use List::Util qw(max sum0);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Time::HiRes qw(sleep);

our @EXPORT_OK = qw(start_bucket start_proxy declare_server s3 objects_under set_proxy wait_for_fault
  traffic KEY_ID SECRET);

sub KEY_ID { return 'zonedtestkey' }
sub SECRET { return 'zoned/test+secret' }

my @processes;
my ($store_port, $proxy_port);
my $http = HTTP::Tiny->new(proxy => undef, http_proxy => undef, https_proxy => undef);

END
{
	local $? = $?;
	$_->kill_kill(grace => 1) for @processes;
}

sub wait_until
{
	my ($what, $test) = @_;

	for (1 .. 20 * $PostgreSQL::Test::Utils::timeout_default)
	{
		return if $test->();
		sleep 0.05;
	}
	croak "gave up waiting for $what";
}

# Starts another proxy, with TLS if it is given a certificate and a key.  Returns its port.
sub start_proxy
{
	my (@tls) = @_;
	my $output = q{};

	push @processes,
	  IPC::Run::start([ '/usr/bin/python3', '-B', 'test/bucket/proxy.py', $store_port, @tls ],
		'<', \undef, '>', \$output);
	$processes[-1]->pump until $output =~ /\n/x;
	return 0 + $output;
}

# Starts the store with the bucket "history", and the proxy.  Without MinIO it skips the whole test.
sub start_bucket
{
	my $minio = $ENV{ZONED_MINIO}
	  or Test::More::plan(skip_all => 'no MinIO: set ZONED_MINIO to its program');
	my $home = PostgreSQL::Test::Utils::tempdir;
	local @ENV{qw(MINIO_ROOT_USER MINIO_ROOT_PASSWORD MINIO_DOMAIN MINIO_UPDATE MINIO_BROWSER HOME)} =
	  (KEY_ID, SECRET, 'localhost', 'off', 'off', $home);

	$store_port = PostgreSQL::Test::Cluster::get_free_port();
	push @processes,
	  IPC::Run::start([ $minio, 'server', '--quiet', '--address', "127.0.0.1:$store_port", "$home/data" ],
		'<', \undef, '>&', "$home/log");
	wait_until('MinIO', sub { $http->get("http://127.0.0.1:$store_port/minio/health/cluster")->{success} });
	wait_until('the bucket', sub { s3('history', '-X', 'PUT') eq q{} });
	$proxy_port = start_proxy();
	return $proxy_port;
}

# Gives a database the server "cold" for that bucket, and its superuser a mapping.
sub declare_server
{
	my ($node) = @_;

	$node->safe_psql(
		'postgres', qq{
		CREATE SERVER cold FOREIGN DATA WRAPPER zoned_fdw
			OPTIONS (scope 's3://history/', endpoint 'http://127.0.0.1:$proxy_port');
		CREATE USER MAPPING FOR CURRENT_USER SERVER cold
			OPTIONS (access_key_id '${\KEY_ID}', secret_access_key '${\SECRET}')});
	return;
}

# Sends a request to the store itself, by curl with the given arguments.  Returns the reply's body.
sub s3
{
	my ($path, @arguments) = @_;
	my @signing = (grep { $_ eq '--aws-sigv4' } @arguments) ? ()
	  : ('--aws-sigv4', 'aws:amz:us-east-1:s3', '-H', 'x-amz-content-sha256: UNSIGNED-PAYLOAD');

	IPC::Run::run(
		[
			'curl', '-sS', '--noproxy', q{*}, '-u', KEY_ID . q{:} . SECRET,
			@signing, @arguments, "http://127.0.0.1:$store_port/$path"
		],
		'>', \my $body) or croak "curl failed on $path";
	return $body;
}

# The names under a prefix of the bucket, with what is unique to a name left out.
sub objects_under
{
	my ($prefix) = @_;
	my @keys = s3("history?list-type=2&prefix=$prefix%2F") =~ m{<Key>\Q$prefix\E/([^<]*)</Key>}gx;

	return join q{ }, sort map { s/[.][0-9a-f-]{43}[.]/../xr =~ s/^offload-[0-9a-f-]{50}|(?<=^[.])offload-[0-9a-f-]{50}/offload/xr } @keys;
}

# Sets what the proxy does from now on.  Returns the requests since it was last set.
sub set_proxy
{
	my (%settings) = @_;

	return decode_json(
		$http->post("http://127.0.0.1:$proxy_port/_proxy", { content => encode_json(\%settings) })->{content});
}

# Waits until a request has met one of the proxy's rules.
sub wait_for_fault
{
	return wait_until('a fault', sub { $http->get("http://127.0.0.1:$proxy_port/_proxy")->{content} =~ /"fault":[ ]"/x });
}

# Runs SQL while the proxy has the given settings.  Returns its output, and the requests, the round
# trips in series, the bytes and the faults that it has taken.
sub traffic
{
	my ($node, $sql, %settings) = @_;

	set_proxy(%settings);
	my $output = $node->safe_psql('postgres', $sql);
	my $log = set_proxy();

	return {
		output => $output,
		requests => scalar @{$log},
		round_trips => max(0, map { $_->{depth} } @{$log}),
		bytes => sum0(map { $_->{bytes} } @{$log}),
		faults => scalar grep { $_->{fault} } @{$log}
	};
}

1;
