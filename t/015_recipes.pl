# The recipes of docs/archiving.md, as written, with the real pg_partman and pg_cron.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node);

my ($shared) = run_command([ 'pg_config', '--sharedir' ]);
plan skip_all => 'this build of PostgreSQL lacks pg_partman or pg_cron'
  if grep { !-e "$shared/extension/$_.control" } qw(pg_partman pg_cron);

my ($node) = start_node('recipes', q{shared_preload_libraries = 'pg_cron'}, 'cron.use_background_workers = on',
	'max_worker_processes = 16');

sub sql { my ($sql) = @_; return $node->safe_psql('postgres', $sql); }

my ($recipes) = slurp_file("$FindBin::RealBin/../docs/archiving.md") =~ /^[#]+[ ]Recipes$ (.*)/msx;
sql(join q{}, $recipes =~ /^```sql\n(.*?)^```/gmsx);

# A row a day, for as far back as there are partitions.
sql(<<'SQL');
UPDATE cron.job SET active = false;
INSERT INTO customers VALUES (0), (1), (2);
INSERT INTO orders SELECT n, now() - n * interval '1 day', n % 3 FROM generate_series(0, 359) n;
INSERT INTO log SELECT now() - n * interval '1 day', n FROM generate_series(0, 1079) n;
CREATE TABLE twin AS TABLE log;
CREATE VIEW log_partitions AS
SELECT amname FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid JOIN pg_am a ON a.oid = relam WHERE inhparent = 'log'::regclass;
SQL

# Has pg_cron run the jobs now, by scheduling them for its start.  Returns their outcomes.
sub run_jobs
{
	my @names = @_;

	sql(qq{TRUNCATE cron.job_run_details; UPDATE cron.job SET schedule = '\@reboot', active = jobname = ANY ('{@{[ join q{,}, @names ]}}')});
	$node->restart;
	$node->poll_query_until('postgres', 'SELECT count(end_time) = ' . @names . ' FROM cron.job_run_details');
	return sql(q{SELECT DISTINCT CASE status WHEN 'succeeded' THEN status ELSE return_message END FROM cron.job_run_details});
}

is(run_jobs(qw(orders log)), 'succeeded', 'pg_cron runs both jobs');

is(sql(q{SELECT count(*), count(DISTINCT id) FROM orders}), '360|360', 'each order is there once');
is(sql(q{SELECT 360 - sum(rows) BETWEEN 88 AND 125 FROM zoned_files('orders')}), 't', 'and the old ones are archived');
is( sql(<<'SQL'), '240|0', 'erasing a customer reaches them');
INSERT INTO orders TABLE orders ON CONFLICT (id, placed) DO NOTHING;
DELETE FROM customers WHERE id = 1;
SELECT count(*), count(*) FILTER (WHERE customer = 1) FROM orders
SQL

my $lost = 'SELECT count(*) FROM (TABLE twin EXCEPT TABLE log) lost WHERE ts > now() - interval';
is(sql(qq{$lost '2 years'}), 0, 'the log keeps two years');
is(sql(q{SELECT now() - min(ts) < '2 years 45 days' FROM log}), 't', 'and no more');
is(sql(q{SELECT count(*) FROM log_partitions WHERE amname = 'zoned'}), 23, 'all but two months of which are archived');

# pg_partman goes on making partitions beside the archived ones, and can drop those.
my $live = q{SELECT count(*) FROM log_partitions WHERE amname = 'heap'};
my $before = sql($live);
sql(<<'SQL');
UPDATE partman.part_config SET premake = premake + 2;
UPDATE partman.part_config SET retention = '1 year', retention_keep_table = false WHERE parent_table = 'public.log';
SQL
is(run_jobs(qw(partitions)), 'succeeded', 'pg_partman runs');
is(sql($live) - $before, 2, 'and adds partitions');
is(sql(qq{$lost '1 year'; SELECT count(*) FROM log_partitions WHERE amname = 'zoned'}),
	"0\n11", 'its retention drops archived ones');

is(run_jobs(qw(orders log)), 'succeeded', 'the jobs run again');
is(sql('SELECT sum(deleted_rows) FROM zoned_tables'), 0, 'and compact what was erased');

done_testing();
