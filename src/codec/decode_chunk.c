/*
 * decode_chunk.c
 *	  Opens a chunk, and assembles vectors from its nulls, codes and values.
 *
 * This is the top level of the decoder.  A read has three steps: turn the selected rows
 * into positions among the stored values (decode_nulls.c), decode the values at those
 * positions (decode_ints.c or decode_strings.c), and spread them out again to leave
 * room for the nulls.
 *
 * If the chunk has a dictionary, it stores a code at each position.  A large read
 * decodes the whole dictionary and keeps it for later reads.  A read of a few rows
 * decodes only the entries that it needs, so that looking up one row does not pay for a
 * large dictionary.
 */
#include <stdio.h>

#include "codec/decoder.h"
#include "format/limits.h"

/* A read of up to this many values decodes only its own entries, not the whole dictionary. */
#define FEW_ROWS 64

/* Or of this many, if those entries lie together, as they do where an id soon stops coming. */
#define NEAR_ENTRIES 512

/* A header may fill a page, but nearly all are much shorter than this. */
#define USUAL_HEADER_BYTES 128

/* Where the strings point if every row is null.  A contiguous vector must have this slack. */
static const char no_text[BUFFER_SLACK];

Decoder *
decoder_create(Arena *arena)
{
	Decoder *decoder = host_alloc(arena, sizeof(Decoder));
	ByteBuffer *buffers[] = {
		&decoder->entries,	  &decoder->entry_text,		&decoder->row_nulls,
		&decoder->row_values, &decoder->row_text,		&decoder->covered_nulls,
		&decoder->positions,  &decoder->present,		&decoder->present_codes,
		&decoder->unpacked,	  &decoder->offsets,		&decoder->page,
		&decoder->wide_codes, &decoder->indexed_lengths};

	memset(decoder, 0, offsetof(Decoder, streams));
	decoder->arena = arena;
	for (size_t i = 0; i < sizeof(buffers) / sizeof(buffers[0]); i++)
		buffers[i]->arena = arena;
	return decoder;
}

static void
parse_values(Decoder *decoder, uint32_t present)
{
	uint32_t stored;

	decoder->dictionary_size = parse_number(decoder, 0, present, "size of the dictionary");
	stored = decoder->dictionary_size > 0 ? decoder->dictionary_size : present;
	if (decoder->lane == LANE_BYTES)
		parse_strings(decoder, stored);
	else
		decoder->numbers = parse_stream(decoder, stored);
	if (decoder->dictionary_size > 1)
		decoder->codes = parse_stream(decoder, present);
}

void
decoder_open(Decoder *decoder, Segment *segment, uint32_t count)
{
	uint64_t len = min_u64(segment->extent.length, USUAL_HEADER_BYTES);
	const char *start = segment_bytes(segment, 0, len);

	if (count < 1 || count > MAX_CHUNK_ROWS)
		corrupt(segment->source, "A chunk has an impossible number of rows.");
	decoder->segment = segment;
	decoder->source = segment->source;
	decoder->header = (Cursor){segment->source, start, start + len};
	decoder->body_size = 0;
	decoder->count = count;
	decoder->stream_count = 0;
	decoder->dictionary_size = 0;
	decoder->dictionary_loaded = false;
	decoder->codes = NULL;
	decoder->numbers = NULL;

	decoder->lane = parse_number(decoder, 0, LANE_BYTES, "kind of values");
	decoder->scale =
		decoder->lane == LANE_DECIMAL ? parse_number(decoder, 0, MAX_DECIMAL_SCALE, "scale") : 0;
	parse_nulls(decoder);
	if (decoder->null_count < count)
		parse_values(decoder, count - decoder->null_count);

	decoder->header_size = decoder->header.next - start;
	if (decoder->header_size + decoder->body_size != segment->extent.length)
		corrupt(decoder->source, "The length of a chunk disagrees with its header.");
}

Lane
decoder_lane(const Decoder *decoder)
{
	return decoder->lane;
}

uint32_t
decoder_null_count(const Decoder *decoder)
{
	return decoder->null_count;
}

uint32_t
decoder_dictionary_size(const Decoder *decoder)
{
	return decoder->dictionary_size;
}

const Vector *
decoder_dictionary(Decoder *decoder)
{
	Vector *dictionary = &decoder->dictionary;
	Positions all = {0, decoder->dictionary_size, NULL};

	if (decoder->dictionary_loaded)
		return dictionary;

	*dictionary = (Vector){.count = all.count, .lane = decoder->lane, .scale = decoder->scale};
	decoder->entries_size = 0;
	if (all.count > 0 && decoder->lane == LANE_BYTES)
	{
		Bytes *entries = aligned_scratch(&decoder->entries, all.count * sizeof(Bytes));

		dictionary->contiguous = read_strings(decoder, all, &decoder->entry_text, entries);
		dictionary->bytes = entries;
		decoder->entries_size =
			entries[all.count - 1].data + entries[all.count - 1].len - entries[0].data;
	}
	else if (all.count > 0)
	{
		int64_t *entries = aligned_scratch(&decoder->entries, all.count * sizeof(int64_t));

		stream_range(decoder, decoder->numbers, 0, all.count, entries);
		dictionary->ints = entries;
	}
	decoder->dictionary_loaded = true;
	return dictionary;
}

/*
 * Checks the total size of the strings that some codes stand for.  A damaged file could use one
 * long entry so often that a small chunk decodes to more than the format allows.
 */
static void
check_decoded_size(Decoder *decoder, const Bytes *entries, const uint32_t *codes, uint32_t count)
{
	uint64_t size = 0;

	for (size_t i = 0; i < count; i++)
		size += entries[codes[i]].len;
	check_text_size(decoder, size);
}

/* Returns the whole dictionary, having checked that these codes do not decode to too much. */
static const Vector *
dictionary_for(Decoder *decoder, const uint32_t *codes, uint32_t count)
{
	const Vector *dictionary = decoder_dictionary(decoder);

	if (decoder->entries_size * count > MAX_VECTOR_BYTES)
		check_decoded_size(decoder, dictionary->bytes, codes, count);
	return dictionary;
}

/*
 * Lists the distinct codes in ascending order, and replaces each code by its index in that
 * list.  Returns the list, as the positions of the dictionary entries to read.
 */
static Positions
renumber(uint32_t *codes, uint32_t count, uint32_t *list)
{
	uint32_t distinct = 0;

	assert(count <= FEW_ROWS);

	for (size_t i = 0; i < count; i++)
	{
		uint32_t at = distinct;

		while (at > 0 && list[at - 1] > codes[i])
			at--;
		if (at > 0 && list[at - 1] == codes[i])
			continue;
		memmove(list + at + 1, list + at, (distinct++ - at) * sizeof(uint32_t));
		list[at] = codes[i];
	}
	for (size_t i = 0; i < count; i++)
	{
		uint32_t at = 0;

		while (list[at] != codes[i])
			at++;
		codes[i] = at;
	}
	return (Positions){0, distinct, list};
}

/* Makes the codes count from the least of them, if they lie close together.  Else returns none. */
static Positions
shift_codes(uint32_t *codes, uint32_t count, uint32_t most)
{
	uint32_t least = UINT32_MAX;
	uint32_t greatest = 0;

	for (size_t i = 0; i < count; i++)
	{
		least = codes[i] < least ? codes[i] : least;
		greatest = codes[i] > greatest ? codes[i] : greatest;
	}
	if (greatest - least >= most)
		return (Positions){0};
	for (size_t i = 0; i < count; i++)
		codes[i] -= least;
	return (Positions){least, greatest - least + 1};
}

/*
 * Returns the entries to read, and renumbers the codes to match; or none, for the whole dictionary.
 */
static Positions
choose_entries(const Decoder *decoder, uint32_t *codes, uint32_t count, uint32_t *list)
{
	Positions entries = {0};

	if (decoder->dictionary_loaded || count > NEAR_ENTRIES)
		return entries;
	if (count > 1 && (count <= FEW_ROWS || decoder->dictionary_size > 2 * NEAR_ENTRIES))
		entries = shift_codes(codes, count, min_u64(4 * count, NEAR_ENTRIES));
	return entries.count == 0 && count <= FEW_ROWS ? renumber(codes, count, list) : entries;
}

/* Reads codes and looks them up. out is an array of int64_t or of Bytes, depending on the lane. */
static void
read_through_dictionary(Decoder *decoder, Positions positions, void *out)
{
	uint32_t *codes = aligned_scratch(&decoder->present_codes, positions.count * sizeof(uint32_t));
	uint32_t list[FEW_ROWS];
	int64_t ints[NEAR_ENTRIES + SLACK_INTS];
	Bytes bytes[NEAR_ENTRIES];
	Vector few = {.ints = ints, .bytes = bytes};
	const Vector *entries = &few;
	Positions wanted;

	assert(decoder->dictionary_size > 0);
	read_codes(decoder, positions, codes);
	wanted = choose_entries(decoder, codes, positions.count, list);
	if (wanted.count == 0)
		entries = dictionary_for(decoder, codes, positions.count);
	else if (decoder->lane != LANE_BYTES)
		stream_read(decoder, decoder->numbers, wanted, ints);
	else
	{
		read_strings(decoder, wanted, &decoder->row_text, bytes);
		check_decoded_size(decoder, bytes, codes, positions.count);
	}

	if (decoder->lane != LANE_BYTES)
		kernels->look_up(entries->ints, codes, positions.count, out);
	else
		for (size_t i = 0; i < positions.count; i++)
			((Bytes *) out)[i] = entries->bytes[codes[i]];
}

static void
read_coded(Decoder *decoder, Positions positions, Vector *result)
{
	uint32_t *out = aligned_scratch(&decoder->row_values, result->count * sizeof(uint32_t));
	uint32_t *codes = out;

	if (result->nulls != NULL)
		codes = aligned_scratch(&decoder->present_codes, positions.count * sizeof(uint32_t));
	if (positions.count > 0)
		read_codes(decoder, positions, codes);
	result->dictionary = dictionary_for(decoder, codes, positions.count);
	if (result->nulls != NULL)
		kernels->spread_codes(codes, result->nulls, result->count, out);
	result->codes = out;
	result->uses_every_entry = result->count == decoder->count;
}

static void
read_flat_ints(Decoder *decoder, Positions positions, Vector *result)
{
	int64_t *out = aligned_scratch(&decoder->row_values, result->count * sizeof(int64_t));
	int64_t *values = out;

	if (result->nulls != NULL)
		values = aligned_scratch(&decoder->present, positions.count * sizeof(int64_t));
	if (positions.count > 0 && decoder->dictionary_size > 0)
		read_through_dictionary(decoder, positions, values);
	else if (positions.count > 0)
		stream_read(decoder, decoder->numbers, positions, values);
	if (result->nulls != NULL)
		kernels->spread(values, result->nulls, result->count, out);
	result->ints = out;
}

static void
read_flat_strings(Decoder *decoder, Positions positions, Vector *result)
{
	Bytes *out = aligned_scratch(&decoder->row_values, result->count * sizeof(Bytes));
	Bytes *values = out;

	if (result->nulls != NULL)
		values = aligned_scratch(&decoder->present, (positions.count + 1) * sizeof(Bytes));
	if (positions.count == 0)
	{
		values[0] = (Bytes){no_text, 0};
		result->contiguous = true;
	}
	else if (decoder->dictionary_size > 0)
		read_through_dictionary(decoder, positions, values);
	else
		result->contiguous = read_strings(decoder, positions, &decoder->row_text, values);
	if (result->nulls != NULL)
		spread_strings(values, result->nulls, result->count, out);
	result->bytes = out;
}

const Vector *
decoder_read(Decoder *decoder, const Selection *selection, bool coded)
{
	Vector *result = &decoder->result;
	Selection range = {selection->start, covered_rows(selection)};
	bool is_coded = coded && decoder->dictionary_size > 0;
	const Selection *decoded =
		has_few_gaps(selection, decoder->lane == LANE_BYTES && !is_coded) ? &range : selection;
	Positions positions;

	assert(selection_is_valid(selection));
	*result = (Vector){.count = decoded->count, .lane = decoder->lane, .scale = decoder->scale};
	positions = select_positions(decoder, decoded, &result->nulls);
	if (is_coded)
		read_coded(decoder, positions, result);
	else if (decoder->lane == LANE_BYTES)
		read_flat_strings(decoder, positions, result);
	else
		read_flat_ints(decoder, positions, result);
	if (decoded->count > selection->count)
		close_gaps(decoder, selection, result);
	return result;
}

static void
append(char *text, size_t size, const char *more)
{
	size_t len = strlen(text);

	snprintf(text + len, size - len, "%s", more);
}

/* Names how the values or entries are stored.  Inner streams are named only under patches. */
static void
describe_values(const Decoder *decoder, char *text, size_t size)
{
	static const char *const strings[] = {"plain", "symbols", "zstd"};
	static const char *const streams[] = {"packed",	 "line",	"runs",	 "patched",
										  "decimal", "decimal", "single"};
	const Stream *stream = decoder->numbers;

	if (stream == NULL)
	{
		append(text, size, strings[decoder->strings.kind]);
		return;
	}
	for (; stream->kind == STREAM_PATCHED; stream = stream->inner)
		append(text, size, "patched+");
	append(text, size, streams[stream->kind]);
}

void
decoder_describe(Decoder *decoder, char *text, size_t size)
{
	if (size == 0)
		return;
	text[0] = '\0';
	if (decoder->null_count > 0)
		append(text, size, decoder->null_count == decoder->count ? "nulls" : "nulls+");
	if (decoder->dictionary_size == 1)
		append(text, size, "constant");
	else if (decoder->dictionary_size > 1)
	{
		append(text, size,
			   decoder->codes->kind == STREAM_RUN_LENGTH ? "runs+dictionary(" : "dictionary(");
		describe_values(decoder, text, size);
		append(text, size, ")");
	}
	else if (decoder->null_count < decoder->count)
		describe_values(decoder, text, size);
}
