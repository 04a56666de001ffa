# Crashes and failures: committed data stays whole, and no partial file is ever visible.
use strict;
use warnings;

use File::Copy qw(copy);
use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node make_directory names_in fails_like start_query finish_query);

my $shim = PostgreSQL::Test::Utils::tempdir . '/failing_disk.so';
system_or_bail('cc', '-shared', '-fPIC', '-o', $shim, "$FindBin::RealBin/failing_disk.c");
local $ENV{LD_PRELOAD} = $shim;

my ($node, $files) = start_node('faults', 'fsync = on', 'restart_after_crash = on',
	'wal_level = replica', 'max_wal_senders = 1', "synchronous_standby_names = 'nobody'", 'synchronous_commit = local');

sub sql { my ($sql) = @_; return $node->safe_psql('postgres', $sql); }

sub put
{
	my ($file, $rows) = @_;
	return "SELECT FROM zoned_write('$file', 'SELECT k, md5(k::text) FROM (SELECT generate_series(1, $rows) k) s', overwrite => true);";
}

sub rows_in
{
	my ($file) = @_;
	return sql("BEGIN; SELECT FROM zoned_verify('$file'); CREATE FOREIGN TABLE f (k int) SERVER zoned OPTIONS (file '$file'); SELECT count(*) FROM f; ROLLBACK") =~ s/\s//gxr;
}

sub crash
{
	my ($query) = @_;
	my $offset = -s $node->logfile;

	kill 'KILL', $query->{pid};
	finish_query($query);
	$node->wait_for_log(qr/ready[ ]to[ ]accept/x, $offset);
	return;
}

# Directories are published in the order of their inodes.
my ($early, $late) = sort { (stat $a)[1] <=> (stat $b)[1] } map { make_directory("$files/$_") } qw(x y);
sql(put("$early/a.zoned", 100) . 'CREATE TABLE counter AS SELECT 0 AS n');

# Each disk fault, on an overwrite and on a new file.
my %faults = (
	full => qr/53100:[ ]could[ ]not[ ]write/x,
	file_sync => qr/could[ ]not[ ]fsync[ ]file/x,
	directory_sync => qr/could[ ]not[ ](fsync[ ]directory|replace)/x);
for my $fault (sort keys %faults)
{
	copy("$early/a.zoned", make_directory("$files/$fault") . '/a.zoned');
	fails_like($node, put("$fault/$_.zoned", 200_000), $faults{$fault}, "$fault fails for $_") for qw(a b);
	is(names_in("$files/$fault"), 'a.zoned', "$fault leaves no other file");
	is(rows_in("$fault/a.zoned"), 100, "$fault leaves the old rows");
}

my $is_writing = 'pid IN (SELECT pid FROM pg_stat_progress_copy WHERE tuples_processed > 0 AND bytes_processed > 0)';
my $writer = start_query($node, 'writer', put("$early/a.zoned", 2e9), $is_writing);
is(sql("SELECT count(*) FROM zoned_cleanup('$early')"), 0, 'cleaning up spares a living writer');
sql("SELECT pg_cancel_backend($writer->{pid})");
like(finish_query($writer), qr/canceling[ ]statement/x, 'a write shows its progress and can be cancelled');
is(names_in($early), 'a.zoned', 'a cancelled write leaves nothing');

crash(start_query($node, 'writer', put("$early/a.zoned", 2e9), $is_writing));
is(names_in($early), '.a.zoned..writing a.zoned', 'a crash while writing leaves only a hidden file');
is(rows_in("$early/a.zoned"), 100, 'and the old rows');
append_to_file("$early/.a.zoned.not-ours.writing", 'x');
is(sql("SELECT action FROM zoned_cleanup('$early')"), 'removed', 'cleaning up removes it');
ok(unlink("$early/.a.zoned.not-ours.writing"), 'and nothing else');

# A commit that waits for a standby keeps its directory locked, so the next one stops half published.
my $holder = start_query($node, 'holder',
	'SET synchronous_commit = on; UPDATE counter SET n = 1;' . put("$late/h.zoned", 1), "wait_event = 'SyncRep'");
my $both = put("$early/a.zoned", 7) . put("$early/b.zoned", 7) . put("$late/c.zoned", 7);

$writer = start_query($node, 'writer', $both, "wait_event = 'advisory'");
like(names_in($early), qr/[.]old.*[ ]b[.]zoned/x, 'the commit has begun to publish');
sql("SELECT pg_terminate_backend($writer->{pid}, 60000)");
finish_query($writer);
is(names_in($early), 'a.zoned', 'a commit that is stopped takes its files back');
is(rows_in("$early/a.zoned"), 100, 'and restores the old rows');

crash(start_query($node, 'writer', $both, "wait_event = 'advisory'"));
finish_query($holder);
is(rows_in("$late/h.zoned"), 1, 'a crash keeps a file whose commit was logged');
is(rows_in("$early/a.zoned"), 7, 'a crash in a commit leaves whole files');
sql("SELECT zoned_cleanup('$late')");
is(sql("SELECT string_agg(action, ', ' ORDER BY action) FROM zoned_cleanup('$early')"),
	'kept: old version from an interrupted overwrite, removed', 'the old version is reported, not removed');
is(rows_in(glob "$early/.a.zoned.*.old"), 100, 'and has the committed rows');
is(names_in($late), 'h.zoned', 'what was never published is gone');

# A serialization failure comes after publishing.
sql('CREATE TABLE other AS SELECT 0 AS n');
my @sessions = map { $node->background_psql('postgres', on_error_stop => 0) } 1 .. 2;
$_->query_safe('BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE counter; TABLE other') for @sessions;
$sessions[0]->query_safe('UPDATE counter SET n = 2');
$sessions[1]->query_safe('UPDATE other SET n = 2;' . put("$late/h.zoned", 9) . put("$late/new.zoned", 9));
$sessions[0]->query_safe('COMMIT');
$sessions[1]->query('COMMIT');
like($sessions[1]->{stderr}, qr/could[ ]not[ ]serialize/x, 'the commit fails');
is(names_in($late), 'h.zoned', 'a failed commit takes its files back');
is(rows_in("$late/h.zoned"), 1, 'and restores the old rows');
$_->quit for @sessions;

done_testing();
