/*
 * test_format.c
 *	  Chunks written out from docs/encodings.md, which every version must go on reading.
 */
#include "codec/bloom.h"
#include "unit.h"

typedef struct Example
{
	const char *name;
	Bytes chunk;
	const char *values; /* four of them */
} Example;

#define BYTES(literal)                                                                             \
	{                                                                                              \
		literal, sizeof(literal) - 1                                                               \
	}

/* clang-format off */
static const Example examples[] = {
	{"all nulls", BYTES("\0\4"), "null null null null"},
	{"a constant", BYTES("\0\0\1" "\0\0\x0d\1"), "-7 -7 -7 -7"},
	{"packed integers", BYTES("\0\0\0" "\0\3\x14\5" "\xd1\x0e"), "15 20 25 45"},
	{"a line", BYTES("\0\0\0" "\1\1\0\2\1\x80\x80\x80\x80\x08" "\x08"), "0 -2 -2 -2"},
	{"decimals with nulls", BYTES("\2\2\2\0" "\0\x08\0\1" "\x06" "\x2a\x63"), "42 null null 99"},
	{"runs", BYTES("\0\0\0" "\2\2" "\0\1\6\1" "\0\4\0\1" "\x02" "\x59"), "9 9 9 5"},
	{"a patch", BYTES("\0\0\0" "\3\1" "\0\0\4\1" "\0\0\x7e\1" "\0\2\0\1" "\xe4"), "0 1 63 3"},
	{"decimal floats", BYTES("\1\0\0" "\4\1" "\0\2\1\5" "\xe4"), "-0.1 0.4 0.9 1.4"},
	{"decimal singles", BYTES("\1\0\1" "\5\1" "\0\0\2\1"),
	 "0.1000000015 0.1000000015 0.1000000015 0.1000000015"},
	{"singles", BYTES("\1\0\0" "\6" "\0\2\0\x80\x80\x80\x80\4" "\x34"), "0 2 -2 0"},
	{"plain strings", BYTES("\3\0\0" "\0\6" "\0\2\0\1" "\xe1" "abcdef"), "a  bc def"},
	{"a dictionary", BYTES("\3\0\2" "\0\4" "\0\0\4\1" "\0\1\0\1" "noso" "\x0d"), "so no so so"},
	{"symbols", BYTES("\3\0\0" "\1\6\2\5" "\0\1\2\1" "\2\3onoff" "\x0c" "\0\1\1\0\xff!"),
	 "on off offon !"},
	{"zstd", BYTES("\3\0\0" "\2\x08\x0a\x0a" "\0\0\x14\1" "\0\0\4\1"
				   "\x28\xb5\x2f\xfd\x20\x08\x43\0\0z"), "zz zz zz zz"}};
/* clang-format on */

static void
print_value(const Vector *vector, uint32_t row, char *text, size_t size)
{
	if (vector_is_null(vector, row))
		snprintf(text, size, "null");
	else if (vector->lane == LANE_BYTES)
		snprintf(text, size, "%.*s", (int) vector->bytes[row].len, vector->bytes[row].data);
	else if (vector->lane == LANE_FLOAT)
		snprintf(text, size, "%.10g", key_to_float(vector->ints[row]));
	else
		snprintf(text, size, "%lld", (long long) vector->ints[row]);
}

static void
test_bloom_block(void)
{
	static const uint32_t expected[8] = {1U << 26, 1U << 28, 1U << 13, 1U << 15,
										 1U << 26, 1U << 9,	 1U << 18, 1U << 17};
	uint64_t hash = UINT64_C(0x8123456789abcdef);
	uint32_t run[3][2][8] = {0};

	bloom_insert((char *) run, 3, 2, 1, &hash, 1);
	ok(memcmp(run[1][1], expected, sizeof(expected)) == 0, "a hash sets the specified Bloom bits");
}

void
test_format(void)
{
	Source source = {.path = "memory"};
	Decoder *decoder = decoder_create(arena);
	Selection all = {0, 4, NULL};
	Segment segment;

	segment_init(&segment, arena);
	for (const Example *example = examples; example < examples + lengthof(examples); example++)
	{
		const Vector *vector;
		char values[4][24];
		char text[100];

		segment_open_memory(&segment, &source, example->chunk.data, example->chunk.len);
		decoder_open(decoder, &segment, all.count);
		vector = decoder_read(decoder, &all, false);
		for (uint32_t row = 0; row < all.count; row++)
			print_value(vector, row, values[row], sizeof(values[row]));
		snprintf(text, sizeof(text), "%s %s %s %s", values[0], values[1], values[2], values[3]);
		ok(strcmp(text, example->values) == 0, "the example of %s reads as %s", example->name,
		   text);
	}
	test_bloom_block();
}
