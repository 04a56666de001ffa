# What the TAP tests share.
package ZonedTest;

use strict;
use warnings;

use Carp;
use Exporter qw(import);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;

our @EXPORT_OK = qw(start_node make_directory names_in fails_like start_query finish_query);

# A running server with the extension, whose relative paths start in a directory of its own.
sub start_node
{
	my ($name, @settings) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name);
	my $files = PostgreSQL::Test::Utils::tempdir;

	$node->init(extra => [ '--encoding=UTF8', '--no-locale' ]);
	$node->append_conf('postgresql.conf', join "\n", "zoned_fdw.directory = '$files'", @settings);
	$node->start;
	$node->safe_psql('postgres', 'CREATE EXTENSION zoned_fdw');
	return ($node, $files);
}

sub make_directory
{
	my ($path) = @_;

	mkdir $path or croak "could not make $path: $!";
	return $path;
}

# Sorted, and without what varies in a temporary name.
sub names_in
{
	my ($path) = @_;

	return join q{ }, sort map { s/[.][0-9a-f-]{43}[.]/../xr } grep { !/^[.]+$/x } slurp_dir($path);
}

sub fails_like
{
	my ($node, $sql, $pattern, $name) = @_;
	my (undef, undef, $error) = $node->psql('postgres', "\\set VERBOSITY verbose\n$sql");

	return Test::More::like($error, $pattern, $name);
}

# Runs SQL in the background, and returns once its backend matches a condition on pg_stat_activity.
sub start_query
{
	my ($node, $name, $sql, $condition) = @_;
	my $query = { output => q{} };

	$query->{process} = IPC::Run::start(
		[ 'psql', '-XAtq', '-d', $node->connstr('postgres') . " application_name=$name", '-c', $sql ],
		'>&', \$query->{output}, IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
	return $query if !defined $condition;

	$node->poll_query_until('postgres',
		"SELECT count(*) = 1 FROM pg_stat_activity WHERE application_name = '$name' AND $condition")
	  or croak "$name never reached: $condition";
	$query->{pid} = $node->safe_psql('postgres',
		"SELECT pid FROM pg_stat_activity WHERE application_name = '$name'");
	return $query;
}

# Returns its output and errors.
sub finish_query
{
	my ($query) = @_;

	$query->{process}->finish;
	chomp $query->{output};
	return $query->{output};
}

1;
