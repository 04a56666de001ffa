# Crashes and failures: committed data stays whole, and no partial file is ever visible.
use strict;
use warnings;

use File::Copy qw(copy);
use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils;
use Test::More;
use ZonedTest qw(start_node make_directory names_in fails_like start_query finish_query);

# Preloaded into the server, failing_disk.c makes writes or syncs fail in directories of certain
# names.
my $shim = PostgreSQL::Test::Utils::tempdir . '/failing_disk.so';
system_or_bail('cc', '-shared', '-fPIC', '-o', $shim, "$FindBin::RealBin/failing_disk.c");
local $ENV{LD_PRELOAD} = $shim;

# The standby "nobody" never connects, so a commit with synchronous_commit = on waits for ever.
my ($node, $files) = start_node(
	'faults',
	'fsync = on',
	'restart_after_crash = on',
	'wal_level = replica',
	'max_wal_senders = 1',
	"synchronous_standby_names = 'nobody'",
	'synchronous_commit = local');

sub sql { my ($sql) = @_; return $node->safe_psql('postgres', $sql); }

# The SQL that writes so many rows to a file, replacing it if it exists.
sub put
{
	my ($file, $rows) = @_;
	my $query = "SELECT k, md5(k::text) FROM (SELECT generate_series(1, $rows) k) s";

	return "SELECT FROM zoned_write('$file', '$query', overwrite => true);";
}

# Verifies a file, and counts its rows.
sub rows_in
{
	my ($file) = @_;
	my $count = sql(<<"SQL");
BEGIN;
SELECT FROM zoned_verify('$file');
CREATE FOREIGN TABLE f (k int) SERVER zoned OPTIONS (file '$file');
SELECT count(*) FROM f;
ROLLBACK;
SQL

	return $count =~ s/\s//gxr;
}

# Kills the backend of a query, and waits until the server has recovered.
sub crash
{
	my ($query) = @_;
	my $offset = -s $node->logfile;

	kill 'KILL', $query->{pid};
	finish_query($query);
	$node->wait_for_log(qr/ready[ ]to[ ]accept/x, $offset);
	return;
}

# A commit publishes its files, which gives them their final names, one directory at a time.  It
# takes the directories in the order of their inodes, so $early comes before $late.
my @directories = map { make_directory("$files/$_") } qw(x y);
my ($early, $late) = sort { (stat $a)[1] <=> (stat $b)[1] } @directories;
sql(put("$early/a.zoned", 100) . 'CREATE TABLE counter AS SELECT 0 AS n');

# Each disk fault, when overwriting a.zoned and when creating b.zoned.
my %faults = (
	full => qr/53100:[ ]could[ ]not[ ]write/x,
	file_sync => qr/could[ ]not[ ]fsync[ ]file/x,
	directory_sync => qr/could[ ]not[ ](fsync[ ]directory|replace)/x);
for my $fault (sort keys %faults)
{
	copy("$early/a.zoned", make_directory("$files/$fault") . '/a.zoned');
	fails_like($node, put("$fault/$_.zoned", 200_000), $faults{$fault}, "$fault fails for $_")
	  for qw(a b);
	is(names_in("$files/$fault"), 'a.zoned', "$fault leaves no other file");
	is(rows_in("$fault/a.zoned"), 100, "$fault leaves the old rows");
}

# Every link() and rename() takes effect, but reports a failure.
copy("$early/a.zoned", make_directory("$files/lost_reply") . '/a.zoned');
sql(put("lost_reply/$_.zoned", 7)) for qw(a b);
is(names_in("$files/lost_reply") . q{ } . rows_in('lost_reply/a.zoned'), 'a.zoned b.zoned 7', 'a lost reply does no harm');

# A write that is cancelled halfway.
my $is_writing =
  'pid IN (SELECT pid FROM pg_stat_progress_copy WHERE tuples_processed > 0 AND bytes_processed > 0)';
my $writer = start_query($node, 'writer', put("$early/a.zoned", 2e9), $is_writing);
is(sql("SELECT count(*) FROM zoned_cleanup('$early')"), 0, 'cleaning up spares a living writer');
sql("SELECT pg_cancel_backend($writer->{pid})");
like(finish_query($writer), qr/canceling[ ]statement/x,
	'a write shows its progress and can be cancelled');
is(names_in($early), 'a.zoned', 'a cancelled write leaves nothing');

# A crash halfway through a write.
crash(start_query($node, 'writer', put("$early/a.zoned", 2e9), $is_writing));
is(names_in($early), '.a.zoned..writing a.zoned',
	'a crash while writing leaves only a hidden file');
is(rows_in("$early/a.zoned"), 100, 'and the old rows');
append_to_file("$early/.a.zoned.not-ours.writing", 'x');
is(sql("SELECT action FROM zoned_cleanup('$early')"), 'removed', 'cleaning up removes it');
ok(unlink("$early/.a.zoned.not-ours.writing"), 'and nothing else');

# Stop a commit halfway.  The holder waits for the standby, and keeps $late locked meanwhile.  A
# transaction that writes to both directories then publishes in $early, and waits for $late.
my $holder = start_query(
	$node, 'holder',
	'SET synchronous_commit = on; UPDATE counter SET n = 1;' . put("$late/h.zoned", 1),
	"wait_event = 'SyncRep'");
my $both = put("$early/a.zoned", 7) . put("$early/b.zoned", 7) . put("$late/c.zoned", 7);

# The half-published commit is terminated.
$writer = start_query($node, 'writer', $both, "wait_event = 'advisory'");
like(names_in($early), qr/[.]old.*[ ]b[.]zoned/x, 'the commit has begun to publish');
sql("SELECT pg_terminate_backend($writer->{pid}, 60000)");
finish_query($writer);
is(names_in($early), 'a.zoned', 'a commit that is stopped takes its files back');
is(rows_in("$early/a.zoned"), 100, 'and restores the old rows');

# The server crashes at the same point.
crash(start_query($node, 'writer', $both, "wait_event = 'advisory'"));
finish_query($holder);
is(rows_in("$late/h.zoned"), 1, 'a crash keeps a file whose commit was logged');
is(rows_in("$early/a.zoned"), 7, 'a crash in a commit leaves whole files');
sql("SELECT zoned_cleanup('$late')");
is(sql("SELECT string_agg(action, ', ' ORDER BY action) FROM zoned_cleanup('$early')"),
	'kept: old version from an interrupted overwrite, removed',
	'the old version is reported, not removed');
is(rows_in(glob "$early/.a.zoned.*.old"), 100, 'and has the committed rows');
is(names_in($late), 'h.zoned', 'what was never published is gone');

# A serialization failure is detected after the files are published, so they must be taken back.
sql('CREATE TABLE other AS SELECT 0 AS n');
my @sessions = map { $node->background_psql('postgres', on_error_stop => 0) } 1 .. 2;
$_->query_safe('BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE counter; TABLE other') for @sessions;
$sessions[0]->query_safe('UPDATE counter SET n = 2');
$sessions[1]->query_safe(
	'UPDATE other SET n = 2;' . put("$late/h.zoned", 9) . put("$late/new.zoned", 9) . put('lost_reply/a.zoned', 9));
$sessions[0]->query_safe('COMMIT');
$sessions[1]->query('COMMIT');
like($sessions[1]->{stderr}, qr/could[ ]not[ ]serialize/x, 'the commit fails');
is(names_in($late), 'h.zoned', 'a failed commit takes its files back');
is(rows_in("$late/h.zoned"), 1, 'and restores the old rows');
is(names_in("$files/lost_reply") . q{ } . rows_in('lost_reply/a.zoned'), 'a.zoned b.zoned 7', 'even if replies are lost');
$_->quit for @sessions;

done_testing();
