# A coordinator whose partitions are zoned tables on two other servers, behind postgres_fdw.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node fails_like);

my ($coordinator) = start_node('coordinator', 'enable_partitionwise_aggregate = on');

# The shards log their plans, which show how much of a query reached the zoned scans.
my @log_plans = (
	'session_preload_libraries = auto_explain',
	'auto_explain.log_min_duration = 0',
	'auto_explain.log_analyze = on');
my @shards = map { (start_node("shard$_", @log_plans))[0] } 0 .. 1;

# Each shard has the 10,000 rows of one tenant.
$coordinator->safe_psql('postgres', <<'SQL');
CREATE EXTENSION postgres_fdw;
CREATE TABLE events (tenant int, k int) PARTITION BY LIST (tenant);
SQL
for my $tenant (0 .. 1)
{
	my ($host, $port) = ($shards[$tenant]->host, $shards[$tenant]->port);

	$shards[$tenant]->safe_psql('postgres', <<"SQL");
SELECT zoned_write('events.zoned', 'SELECT $tenant AS tenant, generate_series(1, 10000) AS k',
                   '[{"name": "fine", "zone_len": 100, "aggregates": ["min", "max", "sum"]}]');
CREATE FOREIGN TABLE events (tenant int, k int) SERVER zoned OPTIONS (file 'events.zoned');
SQL
	$coordinator->safe_psql('postgres', <<"SQL");
CREATE SERVER shard$tenant FOREIGN DATA WRAPPER postgres_fdw
    OPTIONS (host '$host', port '$port', dbname 'postgres', async_capable 'true');
CREATE USER MAPPING FOR CURRENT_USER SERVER shard$tenant;
CREATE FOREIGN TABLE events$tenant PARTITION OF events FOR VALUES IN ($tenant)
    SERVER shard$tenant OPTIONS (table_name 'events');
SQL
}

# Checks a query's answer on the coordinator, and the plan that each shard logs for it.
sub runs_on_shards
{
	my ($sql, $answer, $plan, $name) = @_;
	my @offsets = map { -s $_->logfile } @shards;

	is($coordinator->safe_psql('postgres', $sql), $answer, "$name: the answer");
	like(slurp_file($shards[$_]->logfile, $offsets[$_]), $plan, "$name: shard $_") for 0 .. 1;
	return;
}

runs_on_shards(
	'SELECT * FROM events WHERE k = 5 ORDER BY 1',
	"0|5\n1|5",
	qr/Zone[ ]Map[ ]fine:[ ]pruned[ ]99[ ]of[ ]100/x,
	'a filter reaches the zone maps');
runs_on_shards(
	'SELECT tenant, count(*), sum(k) FROM events WHERE k <= 1000 GROUP BY tenant ORDER BY 1',
	"0|1000|500500\n1|1000|500500",
	qr/Partial[ ]Aggregates:[ ]count/x,
	'an aggregate reaches the scans');

$shards[1]->stop;
fails_like(
	$coordinator,
	'SELECT count(*) FROM events',
	qr/could[ ]not[ ]connect[ ]to[ ]server[ ]"shard1"/x,
	'a stopped shard is an error');
is($coordinator->safe_psql('postgres', 'SELECT count(*) FROM events WHERE tenant = 0'), 10_000,
	'unless it is not needed');

done_testing();
