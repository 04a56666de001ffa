/*
 * test_damage.c
 *	  Chunks that pass their checksums and still make no sense are refused, and cheaply.
 */
#include "unit.h"

typedef struct Damage
{
	const char *name;
	uint32_t count;
	Bytes chunk;
	const char *detail; /* part of it */
} Damage;

#define BYTES(literal)                                                                             \
	{                                                                                              \
		literal, sizeof(literal) - 1                                                               \
	}

/* clang-format off */
static const Damage damages[] = {
	{"an unknown lane", 4, BYTES("\4\4"), "kind of values"},
	{"too many nulls", 4, BYTES("\0\5"), "number of nulls"},
	{"a field of 65 bits", 4, BYTES("\0\0\0" "\0\x41\0\1"), "bit width"},
	{"a bitmap with too few nulls", 4, BYTES("\0\2\0" "\0\0\0\1" "\x01"), "null bitmap"},
	{"a code past the dictionary", 4, BYTES("\0\0\3" "\0\0\0\1" "\0\2\0\1" "\xe4"), "outside"},
	{"a code of 2^32", 4, BYTES("\0\0\2" "\0\0\0\1" "\0\0\x80\x80\x80\x80\x20\1"), "outside"},
	{"runs that stop short", 4, BYTES("\0\0\0" "\2\1" "\0\0\6\1" "\0\0\0\1"), "end before"},
	{"an empty run", 4, BYTES("\0\0\0" "\2\2" "\0\0\4\1" "\0\0\0\1"), "out of order"},
	{"a repeated patch", 4, BYTES("\0\0\0" "\3\2" "\0\0\2\1" "\0\0\0\1" "\0\0\0\1"), "out of order"},
	{"endless nesting", 4, BYTES("\1\0\0" "\6\6\6\6\6\6\6\6\6\6\6\6\6\6\6\6\6\6\6\6\6\6\6\6\6"),
	 "streams"},
	{"a string past the end", 4, BYTES("\3\0\0" "\0\2" "\0\2\0\1" "\xe1" "ab"), "beyond the end"},
	{"an unknown symbol", 1, BYTES("\3\0\0" "\1\1\1\1" "\0\0\2\1" "\1a" "\1"), "symbol table"},
	{"a last escape", 1, BYTES("\3\0\0" "\1\1\1\1" "\0\0\2\1" "\1a" "\xff"), "symbol table"},
	{"an empty symbol", 1, BYTES("\3\0\0" "\1\1\1\0" "\0\0\2\1" "\0" "\0"), "impossible length"},
	{"2 GB of text", 1, BYTES("\3\0\0" "\2\x80\x80\x80\x80\x08"), "size of the strings"},
	{"512 MB from ten bytes", 1, BYTES("\3\0\0" "\2\x80\x80\x80\x80\2\x11\x0a"), "compressed size"},
	{"a short zstd page", 4, BYTES("\3\0\0" "\2\x08\x0a\x0a" "\0\0\x14\1" "\0\0\4\1"
								   "\x28\xb5\x2f\xfd\x20\x07\x3b\0\0z"), "does not decompress"}};
/* clang-format on */

/* Whether reading the whole chunk fails with this detail, before allocating a megabyte. */
static bool
is_refused(Bytes chunk, uint32_t count, bool coded, const char *detail)
{
	Arena *scratch = arena_create();
	Source source = {.path = "memory"};
	Selection all = {0, count, NULL};
	Decoder *decoder = decoder_create(scratch);
	Segment segment;
	jmp_buf catcher;
	bool refused;

	segment_init(&segment, scratch);
	segment_open_memory(&segment, &source, chunk.data, chunk.len);
	host_detail[0] = '\0';
	host_catcher = &catcher;
	if (setjmp(catcher) == 0)
	{
		decoder_open(decoder, &segment, count);
		decoder_read(decoder, &all, coded);
	}
	host_catcher = NULL;
	refused = strstr(host_detail, detail) != NULL && arena_allocated(scratch) < 1 << 20;
	arena_destroy(scratch);
	return refused;
}

static void
test_truncation(Encoder *encoder)
{
	bool refused = true;

	for (const Sample *sample = samples; sample->name != NULL; sample++)
	{
		Vector values = sample_vector(sample, 200, 10);
		Stored *stored = store(encoder, NULL, &values);

		for (size_t len = 0; len < stored->chunk.len; len++)
			refused &= is_refused((Bytes){stored->chunk.data, len}, values.count, false, ".");
	}
	ok(refused, "a chunk cut short anywhere is refused");
}

static void
test_repeats(Encoder *encoder)
{
	size_t size = 200000;
	Bytes value = {memset(new_array(char, size), 'x', size), size};
	Vector values = {.count = 1, .lane = LANE_BYTES, .bytes = &value, .contiguous = true};
	Stored *stored = store(encoder, NULL, &values);
	Bytes chunk = {stored->chunk.data, stored->chunk.len};

	ok(is_refused(chunk, BATCH_ROWS, false, "larger than") &&
		   is_refused(chunk, BATCH_ROWS, true, "larger than"),
	   "a constant that adds up to 1.6 GB is refused");
}

void
test_damage(void)
{
	Encoder *encoder = encoder_create(arena);

	for (const Damage *damage = damages; damage < damages + lengthof(damages); damage++)
		ok(is_refused(damage->chunk, damage->count, false, damage->detail) &&
			   is_refused(damage->chunk, damage->count, true, damage->detail),
		   "a chunk with %s is refused", damage->name);
	test_truncation(encoder);
	test_repeats(encoder);
}
