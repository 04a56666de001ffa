# Checks the order of the folders, from the symbols that each object file defines and uses.
# Run it in a tree that has been built.
use strict;
use warnings FATAL => 'all';
use IPC::Run qw(run);
use Test::More;

# A folder may use only those before it.  settings.c is there for all that run in the server.
my @folders = qw(format codec settings s3 store types document expr maps catalog write scan aggregate plan
  table fdw ddl commands);
my %level = map { $folders[$_] => $_ } 0 .. $#folders;

# The format asks whatever program it is part of for memory and errors: see format/host.h.
my $host = 'src/store/host.o';

my $file_system_call = qr/^(?:
    (?:f?open|openat|creat|close|p?read|p?readv|p?write|p?writev|[fl]?stat|fstatat|access|mmap
      |unlink|link|symlink|readlink|realpath|rename|renameat2|mkdir|rmdir|opendir|readdir|glob
      |fsync|fdatasync|ftruncate|posix_fadvise|flock|fcntl)(?:64)?
    | (?:Allocate|Free)(?:File|Dir) | ReadDir\w* | (?:Open|Close)TransientFile\w* | BasicOpenFile\w*
    | PathName\w+ | File(?:Read|Write|Sync|Close|Prefetch|Size)V? | pg_fsync | durable_\w+
    | fsync_fname\w* | MakePGDirectory | pg_mkdir_p
  )$/x;

sub level_of
{
	my ($object) = @_;
	my ($folder) = $object =~ m{^src/(\w+)};
	return $level{$folder} // die "$object is in no known folder";
}

my @objects = map { s/\.c$/.o/r } grep { !m{^src/cli/} } glob 'src/*.c src/*/*.c';
run([ 'nm', '--portability', '--print-file-name', '--extern-only', @objects ], '>', \my $symbols)
  or die 'nm failed';

my (%defined_in, @uses);
for my $line (split /\n/, $symbols)
{
	my ($object, $symbol, $type) = $line =~ /^(\S+): (\S+) (\w)/ or die "nm printed $line";
	if ($type eq 'U') { push @uses, [ $object, $symbol ] }
	else              { $defined_in{$symbol} = $object }
}
my @links = grep { defined $_->[2] && $_->[2] ne $host }
  map { [ @$_, $defined_in{ $_->[1] } ] } @uses;
cmp_ok(scalar @links, '>', scalar @objects, 'the objects use each other');

my @upward = grep { level_of($_->[0]) < level_of($_->[2]) } @links;
is(join("\n", map { "$_->[0] uses $_->[1]" } @upward), '', 'a folder uses only those before it');

my $pairs = join '', map { "$_->[0] $_->[2]\n" } @links;
run(['tsort'], '<', \$pairs, '>', \my $order, '2>', \my $loops);
is($loops, '', 'no files depend on each other');

my @calls = grep { $_->[1] =~ $file_system_call } @uses;
ok(scalar(grep { $_->[0] =~ m{^src/store/} } @calls), 'src/store calls the file system');
is(join("\n", map { "$_->[0] calls $_->[1]" } grep { $_->[0] !~ m{^src/(?:store|s3)/} } @calls),
	'', 'nothing else does, but for the cache and the credentials of buckets');

done_testing();
