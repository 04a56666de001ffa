# The SQL in the manual runs as written, a page at a time.
use strict;
use warnings;

use File::Basename qw(basename);
use File::Temp qw(tempdir);
use FindBin;
use lib $FindBin::RealBin;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;
use ZonedTest qw(start_node make_directory);

my ($node) = start_node('docs');

for my $page (glob "$FindBin::RealBin/../README.md $FindBin::RealBin/../docs/*.md")
{
	# The recipes need other extensions, and have a test of their own.
	my $text = slurp_file($page) =~ s/^[#]+[ ]Recipes$ .*//msxr;
	my $database = basename($page);

	# This stands in for the manual's directories.  It is short enough for IMPORT FOREIGN SCHEMA.
	my $files = tempdir(TMPDIR => 1, CLEANUP => 1);
	my $sql = join q{}, $text =~ /^```sql\n(.*?)^```/gmsx;

	# t/018_bucket_files.pl runs the page that needs a bucket.
	next if $sql eq q{} || $sql =~ /endpoint/x;
	$sql =~ s{/srv/archive|/tmp}{$files}gx;
	make_directory("$files/$_") for $text =~ m{^sudo[ ]install.*/srv/archive/(\w+)$}gmx;
	$sql = "CREATE EXTENSION zoned_fdw; $sql" if $sql !~ /CREATE[ ]EXTENSION[ ]zoned_fdw/x;

	$node->safe_psql('postgres', qq{CREATE DATABASE "$database"});
	my (undef, $output, $errors) = $node->psql($database, "SET client_min_messages = warning; $sql");
	is($errors, q{}, "$database runs");

	# Figures that the page quotes from EXPLAIN must be in the output.
	my @quoted = $text =~ /^\s*(Live:[ ]\[.*|Rows[ ]Pruned:[ ]\d+)$/gmx;
	like($output, qr/\Q$_\E/x, "$database shows what it says: $_") for @quoted;
}

done_testing();
