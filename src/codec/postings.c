/*
 * postings.c
 *	  Pages of ascending numbers, in which a range can be found without decoding the rest.
 *
 * This is the Elias-Fano code.  Each number is stored as its distance from the page's first, in two
 * halves.  The low halves are packed fields.  The high halves rise by about one from each number to
 * the next, so they are stored as those steps in unary: a zero bit for each step, and a one bit for
 * each number.  To find a number, we count zeros up to its high half.
 */
#include "codec/encodings.h"
#include "codec/postings.h"

typedef struct PageHeader
{
	uint64_t first;
	uint64_t last;
	uint16_t count;
	uint16_t low_bits;
} __attribute__((packed)) PageHeader;

#define BODY_BITS ((PAGE_BYTES - sizeof(PageHeader)) * 8)

static PageHeader
describe_page(const uint64_t *postings, size_t count)
{
	uint64_t mean_gap = (postings[count - 1] - postings[0]) / count;

	return (PageHeader){postings[0], postings[count - 1], count,
						63 - __builtin_clzll(mean_gap | 1)};
}

/* The high halves come first, and end with a one bit. */
static uint64_t
high_bits_of(PageHeader header)
{
	return min_u64((header.last - header.first) >> header.low_bits, BODY_BITS) + header.count;
}

static bool
fits_page(PageHeader header)
{
	return high_bits_of(header) + (uint64_t) header.count * header.low_bits <= BODY_BITS;
}

static void
add_field(char *body, uint64_t bit, uint64_t field)
{
	unsigned __int128 bits;

	memcpy(&bits, body + bit / 8, sizeof(bits));
	bits |= (unsigned __int128) field << (bit % 8);
	memcpy(body + bit / 8, &bits, sizeof(bits));
}

size_t
postings_encode(const uint64_t *postings, size_t count, char *page)
{
	char body[PAGE_BYTES] = {0};
	size_t fitting = 1;
	PageHeader header;

	for (size_t most = min_u64(count, MAX_PAGE_POSTINGS); fitting < most;)
	{
		size_t middle = most - (most - fitting) / 2;

		if (fits_page(describe_page(postings, middle)))
			fitting = middle;
		else
			most = middle - 1;
	}

	header = describe_page(postings, fitting);
	for (size_t i = 0, lows = high_bits_of(header); i < fitting; i++)
	{
		uint64_t distance = postings[i] - header.first;
		uint64_t high = distance >> header.low_bits;

		body[(high + i) / 8] |= (char) (1 << (high + i) % 8);
		add_field(body, lows + i * header.low_bits, distance - (high << header.low_bits));
	}
	memcpy(page, &header, sizeof(header));
	memcpy(page + sizeof(header), body, PAGE_BYTES - sizeof(header));
	return fitting;
}

void
postings_find(Source *source, const char *page, uint64_t low, uint64_t high, ByteBuffer *found)
{
	const char *body = page + sizeof(PageHeader);
	PageHeader header;
	uint64_t high_bits;
	uint64_t wanted;
	uint64_t bit = 0;
	uint64_t index = 0;
	uint64_t least = 0;

	memcpy(&header, page, sizeof(header));
	if (header.count == 0 || header.last < header.first || header.low_bits > 63 ||
		!fits_page(header))
		corrupt(source, "A page of postings has an impossible header.");
	high_bits = high_bits_of(header);
	wanted = (max_u64(low, header.first) - header.first) >> header.low_bits;

	/* Pass over the words that end before the wanted high half. */
	for (; bit + 64 <= high_bits; bit += 64)
	{
		uint64_t ones = __builtin_popcountll(load_u64(body + bit / 8));

		if (bit + 64 - (index + ones) >= wanted)
			break;
		index += ones;
	}

	for (; bit < high_bits; bit += 64)
		for (uint64_t word = load_field(body, bit, (int) min_u64(high_bits - bit, 64)); word != 0;
			 word &= word - 1, index++)
		{
			uint64_t high_half = bit + __builtin_ctzll(word) - index;
			uint64_t posting = header.first + (high_half << header.low_bits);

			if (high_half < wanted)
				continue;
			if (index < header.count && header.low_bits > 0)
				posting += load_field(body, high_bits + index * header.low_bits, header.low_bits);
			if (index >= header.count || posting < least || posting < header.first ||
				posting > header.last)
				corrupt(source, "A page of postings is out of order.");
			if (posting > high)
				return;
			if (posting >= low)
				buffer_push(found, uint64_t, posting);
			least = posting + 1;
		}
}
