/*
 * bound_rows.c
 *	  Tells from a chunk's header which of its rows can have a value within some bounds.
 *
 * Ids and times mostly rise from row to row, and are then stored as small distances from a line.
 * That line is a zone map for free: a value can lie only where the line comes near enough to it.
 * So a lookup decodes a few rows of such a chunk instead of all.
 */
#include "codec/decoder.h"

/* Within these, the sums below cannot overflow. */
#define MOST_FACTOR (UINT64_C(1) << 40)
#define MOST_WIDTH 60

/* The value that a field would stand for at a position, were there no overflow. */
static __int128
value_at(const Frame *frame, uint32_t position, uint64_t field)
{
	return (int64_t) frame->base + (__int128) frame->step * (field + frame_trend(frame, position));
}

/* The first position at which a field stands for more than the limit, or the stream's count. */
static uint32_t
first_above(const Stream *stream, uint64_t field, __int128 limit)
{
	uint32_t low = 0;
	uint32_t high = stream->count;

	while (low < high)
	{
		uint32_t middle = low + (high - low) / 2;

		if (value_at(&stream->frame, middle, field) > limit)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static Range
bound_positions(const Stream *stream, Envelope values)
{
	const Frame *frame = &stream->frame;
	uint64_t widest;

	if (stream->kind != STREAM_LINE || frame->slope >= MOST_FACTOR || frame->step >= MOST_FACTOR ||
		frame->width > MOST_WIDTH)
		return (Range){0, stream->count};
	widest = (UINT64_C(1) << frame->width) - 1;
	if (value_at(frame, stream->count - 1, widest) > INT64_MAX)
		return (Range){0, stream->count};
	return (Range){first_above(stream, widest, (__int128) values.least - 1),
				   first_above(stream, 0, values.greatest)};
}

static uint64_t
start_of_repeat(Decoder *decoder, const Stream *stream, uint64_t repeat)
{
	if (repeat == 0 || repeat == stream->values->count)
		return repeat == 0 ? 0 : stream->count;
	return min_u64(stream_value(decoder, stream->positions, repeat - 1), stream->count);
}

Range
decoder_bound_rows(Decoder *decoder, Envelope values)
{
	const Stream *stream = decoder->numbers;
	Range repeats;

	if (decoder->lane != LANE_INT || decoder->null_count > 0 || decoder->dictionary_size > 0)
		return (Range){0, decoder->count};
	if (stream->kind != STREAM_RUN_LENGTH)
		return bound_positions(stream, values);
	repeats = bound_positions(stream->values, values);
	return (Range){start_of_repeat(decoder, stream, repeats.start),
				   start_of_repeat(decoder, stream, repeats.end)};
}
