/*
 * decode_ints.c
 *	  Parses streams of integers, and reads values from them.
 *
 * encodings.h lists the kinds of stream.  In a frame, every field has the same width,
 * so the value at any position is found by arithmetic.  Run-length and patched streams
 * also hold a sorted list of positions, which takes a binary search.
 *
 * Unpacking consecutive values is much cheaper for each value than fetching them one by
 * one.  So when the wanted positions lie close together, stream_read() unpacks the
 * whole range that covers them and picks them out.
 */
#include "codec/decoder.h"

/* How many repeats or patches are decoded at a time.  Each is a pair of position and value. */
#define BLOCK_PAIRS 256

/*
 * The cost of fetching one value alone, counted in values unpacked in bulk.  SEARCH_COST
 * applies if the fetch takes a binary search.
 */
#define FETCH_COST 6
#define SEARCH_COST 128

/* So many codes stay in the nearest cache while they are unpacked and narrowed. */
#define CODES_AT_ONCE 1024

static uint64_t
parse_signed(Decoder *decoder)
{
	uint64_t value = header_varint(decoder);

	return (value >> 1) ^ -(value & 1);
}

/* Parses a stream of count values, whose kind must not come after last_kind in StreamKind. */
static const Stream *
parse_up_to(Decoder *decoder, uint32_t count, StreamKind last_kind)
{
	Stream *stream;

	if (decoder->stream_count == MAX_STREAMS)
		corrupt(decoder->source, "A chunk has more than %d streams.", MAX_STREAMS);
	stream = &decoder->streams[decoder->stream_count++];
	*stream =
		(Stream){.kind = parse_number(decoder, 0, last_kind, "kind of stream"), .count = count};

	switch (stream->kind)
	{
		case STREAM_PACKED:
		case STREAM_LINE:
			stream->frame.width = parse_number(decoder, 0, 64, "bit width");
			stream->frame.base = parse_signed(decoder);
			stream->frame.step = header_varint(decoder);
			if (stream->kind == STREAM_LINE)
			{
				stream->frame.slope = parse_signed(decoder);
				stream->frame.fraction = parse_number(decoder, 0, UINT32_MAX, "slope");
			}
			stream->body = claim_body(decoder, packed_size(count, stream->frame.width));
			break;
		case STREAM_RUN_LENGTH:
		case STREAM_PATCHED:
			stream->positions =
				parse_frame(decoder, parse_number(decoder, 1, count, "number of runs or patches"));
			stream->values = parse_frame(decoder, stream->positions->count);
			if (stream->kind == STREAM_PATCHED)
				stream->inner = parse_stream(decoder, count);
			stream->needs_search = true;
			break;
		case STREAM_DECIMAL:
		case STREAM_DECIMAL_SINGLE:
		case STREAM_SINGLE:
			if (stream->kind != STREAM_SINGLE)
				stream->power = power_of_ten(parse_number(decoder, 0, MAX_EXPONENT, "exponent"));
			stream->inner = parse_stream(decoder, count);
			stream->needs_search = stream->inner->needs_search;
			break;
	}
	return stream;
}

const Stream *
parse_stream(Decoder *decoder, uint32_t count)
{
	return parse_up_to(decoder, count, STREAM_SINGLE);
}

const Stream *
parse_frame(Decoder *decoder, uint32_t count)
{
	return parse_up_to(decoder, count, STREAM_LINE);
}

/*
 * Loads some fields of a frame from the segment.  Returns a pointer to the start of the frame's
 * body, through which only those fields may be read.
 */
static const char *
load_fields(Decoder *decoder, const Stream *stream, uint32_t first, uint32_t count)
{
	uint64_t start = (uint64_t) first * stream->frame.width / 8;
	uint64_t end = packed_size(first + count, stream->frame.width);

	return body_bytes(decoder, stream->body + start, end - start) - start;
}

static inline int64_t
frame_value(const Frame *frame, const char *body, uint32_t position)
{
	uint64_t field =
		frame->width > 0 ? load_field(body, (uint64_t) position * frame->width, frame->width) : 0;

	return frame->base + frame->step * (field + frame_trend(frame, position));
}

static void
frame_range(Decoder *decoder, const Stream *stream, uint32_t first, uint32_t count, int64_t *out)
{
	const Frame *frame = &stream->frame;
	uint64_t bit = (uint64_t) first * frame->width;
	bool simple = frame->step == 1 && frame_is_level(frame);

	assert(stream->kind == STREAM_PACKED || stream->kind == STREAM_LINE);

	if (count <= FETCH_COST)
	{
		const char *body = load_fields(decoder, stream, first, count);

		for (uint32_t i = 0; i < count; i++)
			out[i] = frame_value(frame, body, first + i);
		return;
	}
	if (frame->width == 0)
		memset(out, 0, count * sizeof(int64_t));
	else
		kernels->unpack(load_fields(decoder, stream, first, count) + bit / 8, bit % 8, frame->width,
						count, simple ? frame->base : 0, out);
	if (!simple || frame->width == 0)
		kernels->apply_frame(frame, first, count, out);
}

/* In an ascending stream, finds the first value >= bound.  Returns the count if there is none. */
static uint32_t
search(Decoder *decoder, const Stream *stream, uint32_t bound)
{
	uint32_t low = 0;
	uint32_t high = bound > 0 ? stream->count : 0;

	while (low < high)
	{
		uint32_t middle = low + (high - low) / 2;

		if ((uint64_t) stream_value(decoder, stream, middle) < bound)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Reads repeats or patches from index on, at most "most" and BLOCK_PAIRS.  Returns how many. */
static uint32_t
read_pairs(Decoder *decoder, const Stream *stream, uint32_t index, uint32_t most,
		   int64_t *positions, int64_t *values)
{
	uint32_t count = min_u64(min_u64(stream->positions->count - index, most), BLOCK_PAIRS);

	if (count > 0)
	{
		frame_range(decoder, stream->positions, index, count, positions);
		frame_range(decoder, stream->values, index, count, values);
	}
	return count;
}

static void
run_length_range(Decoder *decoder, const Stream *stream, uint32_t first, uint32_t count,
				 int64_t *out)
{
	uint32_t repeat = search(decoder, stream->positions, first + 1);
	uint64_t at = first;
	uint64_t end = first + count;

	while (at < end)
	{
		int64_t ends[BLOCK_PAIRS + SLACK_INTS];
		int64_t values[BLOCK_PAIRS + SLACK_INTS];
		uint32_t n = read_pairs(decoder, stream, repeat, end - at, ends, values);

		if (n == 0)
			corrupt(decoder->source, "The runs of a chunk end before its last row.");
		for (size_t i = 0; i < n && at < end; i++)
		{
			uint64_t stop = min_u64(ends[i], end);

			if (stop <= at)
				corrupt(decoder->source, "The runs of a chunk are out of order.");

			/*
			 * Most repeats are short, so writing eight values at a time beats branching on the
			 * exact length.  The excess is overwritten by the next repeat, or lands in the
			 * slack.
			 */
			for (; at < stop; at += 8)
				for (int j = 0; j < 8; j++)
					out[at - first + j] = values[i];
			at = stop;
		}
		repeat += n;
	}
}

/* Applies the patches in a range to out, which holds the inner stream's values for it. */
static void
patch_range(Decoder *decoder, const Stream *stream, uint32_t first, uint32_t count, int64_t *out)
{
	uint32_t patch = search(decoder, stream->positions, first);
	uint64_t at = first;
	uint64_t end = first + count;
	uint32_t n;

	do
	{
		int64_t positions[BLOCK_PAIRS + SLACK_INTS];
		int64_t values[BLOCK_PAIRS + SLACK_INTS];

		n = read_pairs(decoder, stream, patch, end - at, positions, values);
		for (size_t i = 0; i < n; i++)
		{
			if ((uint64_t) positions[i] >= end)
				return;
			if ((uint64_t) positions[i] < at)
				corrupt(decoder->source, "The patches of a chunk are out of order.");
			out[positions[i] - first] = values[i];
			at = positions[i] + 1;
		}
		patch += n;
	} while (n > 0);
}

/* Converts the inner values of a decimal or single stream to float keys, in place. */
static void
to_keys(const Stream *stream, int64_t *values, uint32_t count)
{
	if (stream->kind != STREAM_SINGLE)
	{
		kernels->divide(values, count, stream->power, stream->kind == STREAM_DECIMAL_SINGLE);
		return;
	}
	for (size_t i = 0; i < count; i++)
	{
		float value;

		memcpy(&value, &values[i], sizeof(value));
		values[i] = float_to_key(value);
	}
}

void
stream_range(Decoder *decoder, const Stream *stream, uint32_t first, uint32_t count, int64_t *out)
{
	assert(count > 0 && (uint64_t) first + count <= stream->count);

	if (stream->kind == STREAM_RUN_LENGTH)
		run_length_range(decoder, stream, first, count, out);
	else if (stream->inner == NULL)
		frame_range(decoder, stream, first, count, out);
	else
	{
		stream_range(decoder, stream->inner, first, count, out);
		if (stream->kind == STREAM_PATCHED)
			patch_range(decoder, stream, first, count, out);
		else
			to_keys(stream, out, count);
	}
}

int64_t
stream_value(Decoder *decoder, const Stream *stream, uint32_t position)
{
	int64_t value[1 + SLACK_INTS];

	if (stream->kind <= STREAM_LINE)
		return frame_value(&stream->frame, load_fields(decoder, stream, position, 1), position);
	stream_range(decoder, stream, position, 1, value);
	return value[0];
}

/* The number of positions from the first listed to the last, inclusive. */
static uint32_t
covered_count(Positions positions)
{
	return positions.list[positions.count - 1] - positions.list[0] + 1;
}

/*
 * Loads all fields from the first listed position to the last, if one read is cheaper than
 * several.  Returns what load_fields() does, or NULL if nothing was loaded.
 */
static const char *
load_covered_fields(Decoder *decoder, const Stream *stream, Positions positions)
{
	if (!worth_one_read(
			packed_size(covered_count(positions) - positions.count, stream->frame.width),
			positions.count))
		return NULL;
	return load_fields(decoder, stream, positions.list[0], covered_count(positions));
}

/* Loads in one read, if that pays, the fields that are about to be fetched one by one. */
void
stream_prefetch(Decoder *decoder, const Stream *stream, Positions positions)
{
	assert(positions.list != NULL && positions.count > 0);

	if (stream->inner != NULL)
		stream_prefetch(decoder, stream->inner, positions);
	else if (stream->kind != STREAM_RUN_LENGTH)
		load_covered_fields(decoder, stream, positions);
}

/* Reads the listed values one by one, without unpacking those in between. */
static void
fetch_each(Decoder *decoder, const Stream *stream, Positions positions, int64_t *out)
{
	const char *body;

	if (stream->kind >= STREAM_DECIMAL)
	{
		fetch_each(decoder, stream->inner, positions, out);
		to_keys(stream, out, positions.count);
	}
	else if (stream->kind <= STREAM_LINE &&
			 (body = load_covered_fields(decoder, stream, positions)) != NULL)
	{
		Frame frame = stream->frame;

		for (size_t i = 0; i < positions.count; i++)
			out[i] = frame_value(&frame, body, positions.list[i]);
	}
	else
	{
		stream_prefetch(decoder, stream, positions);
		for (size_t i = 0; i < positions.count; i++)
			out[i] = stream_value(decoder, stream, positions.list[i]);
	}
}

void
stream_read(Decoder *decoder, const Stream *stream, Positions positions, int64_t *out)
{
	int64_t *covered;

	assert(positions_are_valid(positions, stream->count));

	if (positions.list == NULL)
		stream_range(decoder, stream, positions.first, positions.count, out);
	else if (covered_count(positions) >
			 (positions.count - 1) * (stream->needs_search ? SEARCH_COST : FETCH_COST))
		fetch_each(decoder, stream, positions, out);
	else
	{
		covered = aligned_scratch(&decoder->unpacked, covered_count(positions) * sizeof(int64_t));
		stream_range(decoder, stream, positions.list[0], covered_count(positions), covered);
		for (size_t i = 0; i < positions.count; i++)
			out[i] = covered[positions.list[i] - positions.list[0]];
	}
}

/*
 * Reads dictionary codes, and checks that they lie within the dictionary.  A constant chunk
 * stores no codes.  Those of a simple packed frame are unpacked straight to 32 bits.
 */
void
read_codes(Decoder *decoder, Positions positions, uint32_t *codes)
{
	const Stream *stream = decoder->codes;
	uint64_t greatest = 0;

	assert(decoder->dictionary_size > 0);
	assert(positions_are_valid(positions, decoder->count - decoder->null_count));

	if (stream == NULL)
		memset(codes, 0, positions.count * sizeof(uint32_t));
	else if (positions.list == NULL && stream->kind == STREAM_PACKED && stream->frame.base == 0 &&
			 stream->frame.step == 1 && stream->frame.width > 0 &&
			 stream->frame.width <= MAX_CODE_WIDTH)
	{
		uint64_t bit = (uint64_t) positions.first * stream->frame.width;
		const char *body = load_fields(decoder, stream, positions.first, positions.count);

		greatest = kernels->unpack_codes(body + bit / 8, bit % 8, stream->frame.width,
										 positions.count, codes);
	}
	else if (positions.list == NULL && stream->kind <= STREAM_LINE)
	{
		int64_t *values = aligned_scratch(&decoder->wide_codes, CODES_AT_ONCE * sizeof(int64_t));

		(void) load_fields(decoder, stream, positions.first, positions.count);
		for (uint32_t done = 0; done < positions.count; done += CODES_AT_ONCE)
		{
			uint32_t count = min_u64(positions.count - done, CODES_AT_ONCE);

			frame_range(decoder, stream, positions.first + done, count, values);
			greatest = max_u64(greatest, kernels->narrow(values, count, codes + done));
		}
	}
	else
	{
		int64_t *values = aligned_scratch(&decoder->wide_codes, positions.count * sizeof(int64_t));

		stream_read(decoder, stream, positions, values);
		greatest = kernels->narrow(values, positions.count, codes);
	}
	if (greatest >= decoder->dictionary_size)
		corrupt(decoder->source, "A code lies outside its dictionary.");
}
