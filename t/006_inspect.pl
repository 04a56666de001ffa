# zoned_inspect, without a server.
use strict;
use warnings;

use FindBin;
use JSON::PP qw(decode_json);
use POSIX qw(mkfifo);
use PostgreSQL::Test::Utils;
use Test::More;

my $fixtures = "$FindBin::RealBin/../test/fixtures";
my $scratch = PostgreSQL::Test::Utils::tempdir;

# Runs zoned_inspect, and checks its exit status.  The pattern must match stdout on success and
# stderr on failure, and the other stream must be empty.
sub exits
{
	my ($status, $pattern, @arguments) = @_;
	my ($stdout, $stderr) = $status == 0 ? ($pattern, qr/^$/x) : (qr/^$/x, $pattern);
	my $name = join q{ }, map { s{.*/}{}xr } @arguments;

	command_checks_all([ 'zoned_inspect', @arguments ], $status, [$stdout], [$stderr], $name);
	return;
}

# The help, the layout of a file, and its checksums.
exits(0, qr/Usage/x, '--help');
exits(0, qr/^[ ]{4}symbols[ ]text:[ ]\d+[ ]bytes.*^[ ]{2}map[ ]fine:[ ]10[ ]zones/msx,
	"$fixtures/all.zoned");
exits(0, qr/single-map[ ]shape.*all[ ]checksums[ ]hold/sx,
	'--verify', "$fixtures/single_map.zoned");

# The same as JSON.  Options may follow the file's name.
my ($json) = run_command([ 'zoned_inspect', "$fixtures/all.zoned", '--json', '--verify' ]);
my $file = decode_json($json);
is_deeply(
	[ $file->{rows}, $file->{bytes}, $file->{columns}[0]{encodings} ],
	[ 1000, -s "$fixtures/all.zoned", { line => 2 } ],
	'JSON has the columns');
is_deeply([ map { $_->{zone_len} } @{ $file->{maps} } ], [ 100, undef, 300 ], 'and the maps');

# Bad inputs: a file with one bit flipped, an empty file and a FIFO.
my $bytes = slurp_file("$fixtures/all.zoned");
vec($bytes, 8 * 36_000, 1) ^= 1;
append_to_file("$scratch/flipped", $bytes);
append_to_file("$scratch/empty", q{});
mkfifo("$scratch/fifo", oct 600);

# Status 1 is for a file that is damaged, of another format, or of a newer version.
exits(1, qr/flipped"[ ]is[ ]a[ ]corrupt.*checksum/sx, '--verify', "$scratch/flipped");
exits(1, qr/is[ ]empty/x, "$scratch/empty");
exits(1, qr/is[ ]not[ ]a[ ]zoned[ ]file/x, "$fixtures/rows.sql");
exits(1, qr/newer[ ]release/x, "$fixtures/version_4.zoned");

# Status 2 is for a file that cannot be read, and for wrong arguments.
exits(2, qr/No[ ]such[ ]file/x, "$scratch/absent");
exits(2, qr/not[ ]a[ ]regular[ ]file/x, "$scratch/fifo");
exits(2, qr/--help/x, '--nonsense');
exits(2, qr/expected[ ]one[ ]file/x, '--json');

done_testing();
