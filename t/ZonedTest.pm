# What the TAP tests share.
package ZonedTest;

use strict;
use warnings;

use Carp;
use Exporter qw(import);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;

our @EXPORT_OK = qw(start_node make_directory names_in fails_like start_query finish_query
  open_session ask outcome_of twins_sql on_both damage_sql);

# Starts a server with the extension and the given settings.  Returns the node, and the directory in
# which its relative paths start.
sub start_node
{
	my ($name, @settings) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name);
	my $files = PostgreSQL::Test::Utils::tempdir;

	$node->init(extra => [ '--encoding=UTF8', '--no-locale' ], allows_streaming => 1);
	$node->append_conf('postgresql.conf', join "\n", "zoned_fdw.directory = '$files'", @settings);
	$node->start;
	$node->safe_psql('postgres', 'CREATE EXTENSION zoned_fdw');
	return ($node, $files);
}

# Makes a directory, and returns its path.
sub make_directory
{
	my ($path) = @_;

	mkdir $path or croak "could not make $path: $!";
	return $path;
}

# The names in a directory, sorted.  The unique part of a temporary name is left out, so that
# ".a.zoned.<unique>.writing" becomes ".a.zoned..writing".
sub names_in
{
	my ($path) = @_;

	return join q{ }, sort map { s/[.][0-9a-f-]{43}[.]/../xr } grep { !/^[.]+$/x } slurp_dir($path);
}

# Checks that SQL fails with an error that matches the pattern.  The error includes its SQLSTATE.
sub fails_like
{
	my ($node, $sql, $pattern, $name) = @_;
	my (undef, undef, $error) = $node->psql('postgres', "\\set VERBOSITY verbose\n$sql");

	return Test::More::like($error, $pattern, $name);
}

# Runs SQL in the background.  Given a condition on pg_stat_activity, it waits until the backend
# meets it, and notes the backend's pid.
sub start_query
{
	my ($node, $name, $sql, $condition) = @_;
	my $connection = $node->connstr('postgres') . " application_name=$name";
	my $query = { output => q{} };

	$query->{process} = IPC::Run::start(
		[ 'psql', '-XAtq', '-d', $connection, '-c', $sql ],
		'>&', \$query->{output}, IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
	return $query if !defined $condition;

	$node->poll_query_until('postgres',
		"SELECT count(*) = 1 FROM pg_stat_activity WHERE application_name = '$name' AND $condition")
	  or croak "$name never reached: $condition";
	$query->{pid} = $node->safe_psql('postgres',
		"SELECT pid FROM pg_stat_activity WHERE application_name = '$name'");
	return $query;
}

# Waits for a query that start_query() began, and returns its output and errors.
sub finish_query
{
	my ($query) = @_;

	$query->{process}->finish;
	chomp $query->{output};
	return $query->{output};
}

# Opens a session that stays open between statements, and goes on after errors.
sub open_session
{
	my ($node) = @_;

	return $node->background_psql('postgres', on_error_stop => 0);
}

# Runs SQL in such a session.  Returns its output, or the SQLSTATE of its first error.
sub ask
{
	my ($session, $sql) = @_;
	my ($output) = $session->query("\\set VERBOSITY sqlstate\n$sql;");
	my ($code) = $session->{stderr} =~ /(?:ERROR|FATAL):\s+(\w{5})/x;

	$session->{stderr} = q{};
	return $code // $output;
}

# Runs SQL in a new session.  Returns its output, or the SQLSTATE of its first error.
sub outcome_of
{
	my ($node, $sql, $database) = @_;
	my (undef, $output, $error) = $node->psql($database // 'postgres', "\\set VERBOSITY sqlstate\n$sql");

	return $error =~ /(?:ERROR|FATAL):\s+(\w{5})/x ? $1 : $output;
}

# SQL that runs a script twice, with TWIN standing for the table "heap" and then for "stored".
sub on_both
{
	my ($sql) = @_;

	return join q{}, map { "$sql;\n" =~ s/TWIN/$_/gxr } qw(heap stored);
}

# A query that counts the rows of "heap", or says how many are missing and surplus in "stored".
sub twins_sql
{
	my ($condition) = @_;
	my ($heap, $stored) = map { "SELECT t::text FROM $_ t WHERE " . ($condition // 'true') } qw(heap stored);

	return <<"SQL" =~ s/\n+$//xr;
SELECT CASE WHEN missing + surplus = 0 THEN total::text ELSE format('%s missing, %s surplus', missing, surplus) END
FROM (SELECT count(*) FROM ($heap) q) a(total),
     (SELECT count(*) FROM ($heap EXCEPT ALL $stored) q) b(missing),
     (SELECT count(*) FROM ($stored EXCEPT ALL $heap) q) c(surplus)
SQL
}

# SQL that lists what amcheck finds in a table's heap and TOAST relation, and is silent if they are
# sound.  It takes only heaps, so we let the table pass for one.
sub damage_sql
{
	my ($table) = @_;

	return <<"SQL";
BEGIN;
UPDATE pg_class SET relam = (SELECT oid FROM pg_am WHERE amname = 'heap') WHERE oid = '$table'::regclass;
SELECT id::regclass, blkno, offnum, msg
FROM pg_class, LATERAL (VALUES (oid), (reltoastrelid)) r(id), verify_heapam(id, check_toast => true)
WHERE oid = '$table'::regclass AND id <> 0;
ROLLBACK;
SQL
}

1;
