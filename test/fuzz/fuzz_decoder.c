/*
 * fuzz_decoder.c
 *	  Any bytes are either refused as a chunk, or decode to vectors that keep their promises.
 *
 * The input is two bytes for the row count less one, a byte that picks the
 * kernels and the selections, and then the chunk.  What decodes is also encoded
 * again and must come back the same, so the encoder meets odd values too.
 */
#include <stdlib.h>

#include "codec/chunk.h"
#include "codec/kernels.h"
#include "format/limits.h"
#include "host.h"

#define PREFIX_BYTES 3

/* More rows or text than this would only slow the search down. */
#define MAX_ENCODED_ROWS 1024
#define MAX_ENCODED_TEXT 4096

#define require(condition) ((condition) ? (void) 0 : abort())

extern int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Keeps the compiler from dropping reads. */
static volatile char sink;

/* Touches both ends of every value, and returns the size of the text. */
static uint64_t
check_vector(const Vector *vector)
{
	uint64_t size = 0;

	for (uint32_t i = 0; i < vector->count; i++)
	{
		Bytes value;

		require(vector->codes == NULL || vector->codes[i] < vector->dictionary->count);
		if (vector->lane != LANE_BYTES)
		{
			sink ^= vector_int(vector, i);
			continue;
		}
		value = vector_bytes(vector, i);
		require(value.len <= MAX_VALUE_BYTES);
		if (value.len > 0)
			sink ^= value.data[0] ^ value.data[value.len - 1];
		if (vector->contiguous)
		{
			require(value.data == vector->bytes[0].data + size);
			sink ^= value.data[value.len + BUFFER_SLACK - 1];
		}
		size += vector_is_null(vector, i) ? 0 : value.len;
	}
	require(size <= MAX_VECTOR_BYTES);
	return size;
}

static void
check_round_trip(Arena *arena, Source *source, const Vector *values)
{
	ByteBuffer chunk = BUFFER_IN(arena);
	Decoder *decoder = decoder_create(arena);
	Selection all = {0, values->count, NULL};
	const Vector *result;
	Segment segment;

	/* From here on an error is a find. */
	host_catcher = NULL;
	encode_chunk(encoder_create(arena), NULL, values, &chunk);
	segment_init(&segment, arena);
	segment_open_memory(&segment, source, chunk.data, chunk.len);
	decoder_open(decoder, &segment, values->count);
	result = decoder_read(decoder, &all, false);
	for (uint32_t i = 0; i < values->count; i++)
	{
		require(vector_is_null(result, i) == vector_is_null(values, i));
		require(values->lane == LANE_BYTES ? bytes_equal(result->bytes[i], values->bytes[i])
										   : result->ints[i] == values->ints[i]);
	}
}

/* A search for the entry of the middle row must find the rows that a read gives it. */
static void
check_search(Decoder *decoder, const Selection *selection)
{
	uint64_t entries[BITMAP_WORDS(MAX_CHUNK_ROWS)] = {0};
	uint64_t found[BATCH_WORDS];
	const uint32_t *codes = decoder_read(decoder, selection, true)->codes;

	if (codes == NULL)
		return;
	bit_set(entries, codes[selection->count / 2]);
	if (!decoder_find_entries(decoder, selection, entries, found))
		return;
	for (uint32_t row = 0; row < selection->count; row++)
		if (bit_test(found, row) != bit_test(entries, codes[row]))
			abort();
}

static void
decode(Arena *arena, const uint8_t *data, size_t size)
{
	uint32_t count = 1 + data[0] + 256 * data[1];
	uint32_t stride = 2 + (data[2] >> 2) * (data[2] >> 2);
	uint32_t start = count > BATCH_ROWS ? count - BATCH_ROWS : data[2] % count;
	uint16_t rows[BATCH_ROWS];
	Selection sparse = {start, 0, rows};
	Selection dense = {start, count - start, NULL};
	Selection last = {count - 1, 1, NULL};
	Selection front = {0, min_u64(count, MAX_ENCODED_ROWS), NULL};
	Source source = {.path = "input"};
	Decoder *decoder = decoder_create(arena);
	const Vector *values;
	Segment segment;
	char description[32];

	for (uint32_t row = 0; row < dense.count; row += stride)
		rows[sparse.count++] = row;
	kernels_choose(data[2] % 3);
	segment_init(&segment, arena);
	segment_open_memory(&segment, &source, data + PREFIX_BYTES, size - PREFIX_BYTES);
	decoder_open(decoder, &segment, count);
	decoder_describe(decoder, description, sizeof(description));

	/* Small reads come first, while the dictionary is not loaded. */
	check_vector(decoder_read(decoder, &sparse, false));
	check_vector(decoder_read(decoder, &last, false));
	check_vector(decoder_read(decoder, &sparse, true));
	check_vector(decoder_read(decoder, &dense, true));
	check_vector(decoder_dictionary(decoder));
	check_search(decoder, &dense);

	values = decoder_read(decoder, &front, false);
	if (check_vector(values) <= MAX_ENCODED_TEXT &&
		(values->lane != LANE_BYTES || values->contiguous))
		check_round_trip(arena, &source, values);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	Arena *arena = arena_create();
	jmp_buf catcher;

	host_catcher = &catcher;
	if (setjmp(catcher) == 0)
	{
		if (size >= PREFIX_BYTES)
			decode(arena, data, size);
	}
	arena_destroy(arena);
	return 0;
}
