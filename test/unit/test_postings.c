/*
 * test_postings.c
 *	  Pages of postings give back any range of what was put in, and damaged ones are refused.
 */
#include "codec/postings.h"
#include "unit.h"

#define POSTINGS 20000

/* Where the fields of a page lie, as docs/format.md has them. */
#define COUNT_AT 16
#define WIDTH_AT 18
#define BODY_AT 20

typedef struct Spread
{
	const char *name;
	uint64_t first;
	int gap_bits;
	int leap_bits; /* of one gap in a thousand */
	double max_bits;
} Spread;

static const Spread spreads[] = {{"consecutive numbers", 0, 0, 0, 2.5},
								 {"close numbers", 5, 3, 3, 5},
								 {"scattered numbers", 0, 20, 20, 22},
								 {"clusters", 1000, 1, 40, 34},
								 {"numbers far apart", UINT64_C(1) << 62, 47, 47, 50}};

static bool
finds(const char *page, const uint64_t *postings, size_t count, uint64_t low, uint64_t high)
{
	Source source = {.path = "memory"};
	ByteBuffer found = BUFFER_IN(arena);
	size_t matched = 0;
	bool same = true;

	postings_find(&source, page, low, high, &found);
	for (size_t i = 0; i < count && same; i++)
		if (postings[i] >= low && postings[i] <= high)
			same = matched < buffer_count(&found, uint64_t) &&
				   ((uint64_t *) found.data)[matched++] == postings[i];
	same &= matched == buffer_count(&found, uint64_t);
	buffer_free(&found);
	return same;
}

/* The ends of the ranges lie on postings and next to them. */
static bool
finds_ranges(const char *page, const uint64_t *postings, size_t count)
{
	bool same = first_posting(page) == postings[0] && last_posting(page) == postings[count - 1] &&
				finds(page, postings, count, 0, UINT64_MAX) &&
				finds(page, postings, count, 0, postings[0] - 1) &&
				finds(page, postings, count, postings[count - 1] + 1, UINT64_MAX);

	for (int i = 0; i < 200; i++)
	{
		size_t start = random_below(count);
		size_t end = min_u64(start + random_below(i % 2 ? 2 : 100), count - 1);

		same &= finds(page, postings, count, postings[start] + random_below(3) - 1,
					  postings[end] + random_below(3) - 1);
	}
	return same;
}

static uint64_t *
spread_postings(const Spread *spread)
{
	uint64_t *postings = new_array(uint64_t, POSTINGS);

	postings[0] = spread->first;
	for (size_t i = 1; i < POSTINGS; i++)
		postings[i] =
			postings[i - 1] + 1 +
			random_below(UINT64_C(1) << (i % 1000 ? spread->gap_bits : spread->leap_bits));
	return postings;
}

static void
test_round_trip(const Spread *spread, char *page)
{
	uint64_t *postings = spread_postings(spread);
	size_t pages = 0;
	bool same = true;
	double bits;

	for (size_t done = 0, taken; done < POSTINGS; done += taken, pages++)
	{
		taken = postings_encode(postings + done, POSTINGS - done, page);
		same &= finds_ranges(page, postings + done, taken);
	}
	bits = 8.0 * PAGE_BYTES * pages / POSTINGS;
	ok(same && bits <= spread->max_bits, "postings of %s come back, and take %.1f bits each",
	   spread->name, bits);
}

static void
test_extremes(char *page)
{
	static const uint64_t postings[] = {0, 1, INT64_MAX - 1, INT64_MAX};
	bool same = true;

	for (size_t start = 0; start < lengthof(postings); start++)
		for (size_t count = 1; start + count <= lengthof(postings); count++)
			same &= postings_encode(postings + start, count, page) == count &&
					finds_ranges(page, postings + start, count);
	ok(same, "a page holds a single posting, or the least and the greatest");
}

/*
 * The mean gap is 20 / 4, so the width is 2.  The distances 0, 3, 9 and 20 have the high halves 0,
 * 0, 2 and 5, which set bits 0, 1, 4 and 8 of nine.  The low halves 0, 3, 1 and 0 follow.
 */
static const uint64_t example[] = {100, 103, 109, 120};
static const unsigned char example_page[PAGE_BYTES] = {
	100, [8] = 120, [COUNT_AT] = 4, [WIDTH_AT] = 2, [BODY_AT] = 0x13, 0x39};

static bool
is_refused(const char *page, ByteBuffer *found)
{
	Source source = {.path = "memory"};
	jmp_buf catcher;

	found->len = 0;
	host_detail[0] = '\0';
	host_catcher = &catcher;
	if (setjmp(catcher) == 0)
		postings_find(&source, page, 0, UINT64_MAX, found);
	host_catcher = NULL;
	return host_detail[0] != '\0';
}

static void
test_damaged_example(char *page)
{
	static const struct
	{
		const char *name;
		size_t offset;
		unsigned char byte;
		const char *detail;
	} damages[] = {{"no postings", COUNT_AT, 0, "header"},
				   {"more postings than fit", COUNT_AT + 1, 0xff, "header"},
				   {"a width of 64", WIDTH_AT, 64, "header"},
				   {"its last posting before its first", 8, 99, "header"},
				   {"a span that its bits cannot cover", 15, 0x7f, "header"},
				   {"more high halves than postings", BODY_AT, 0xf3, "out of order"},
				   {"a repeated posting", BODY_AT + 1, 0x3f, "out of order"},
				   {"a posting after its last", BODY_AT + 1, 0xb9, "out of order"}};
	ByteBuffer found = BUFFER_IN(arena);

	for (size_t i = 0; i < lengthof(damages); i++)
	{
		memcpy(page, example_page, PAGE_BYTES);
		page[damages[i].offset] = (char) damages[i].byte;
		ok(is_refused(page, &found) && strstr(host_detail, damages[i].detail) != NULL,
		   "a page with %s is refused", damages[i].name);
	}
}

/* Only the checksum can notice every change.  But callers rely on the order and the bounds. */
static void
test_flipped_bits(const Spread *spread, char *page)
{
	ByteBuffer found = BUFFER_IN(arena);
	bool is_sound = true;

	postings_encode(spread_postings(spread), POSTINGS, page);
	for (size_t bit = 0; bit < PAGE_BYTES * 8; bit += bit < BODY_AT * 8 ? 1 : 13)
	{
		page[bit / 8] ^= (char) (1 << bit % 8);
		if (!is_refused(page, &found))
			for (size_t i = 0; i < buffer_count(&found, uint64_t); i++)
			{
				const uint64_t *posting = (const uint64_t *) found.data + i;

				is_sound &= *posting >= (i > 0 ? posting[-1] + 1 : first_posting(page)) &&
							*posting <= last_posting(page);
			}
		page[bit / 8] ^= (char) (1 << bit % 8);
	}
	ok(is_sound, "with a bit flipped, a page of %s is refused or still ascends", spread->name);
}

void
test_postings(void)
{
	char *page = new_array(char, PAGE_BYTES);

	/* A search may load the slack, but must make nothing of it. */
	memset(page, 0xff, PAGE_BYTES + BUFFER_SLACK);
	ok(postings_encode(example, lengthof(example), page) == lengthof(example) &&
		   memcmp(page, example_page, PAGE_BYTES) == 0 &&
		   finds_ranges(page, example, lengthof(example)),
	   "a page has the bytes that the format describes");
	test_extremes(page);
	test_damaged_example(page);
	for (size_t i = 0; i < lengthof(spreads); i++)
	{
		test_round_trip(&spreads[i], page);
		test_flipped_bits(&spreads[i], page);
	}
}
