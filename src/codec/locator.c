/*
 * locator.c
 *	  Finds the zones of a key in the pages of a "locate" statistic.
 *
 * The pages have no directory, which would grow with the file and take a read of its own.  The
 * footer has the first posting of a few evenly spaced pages, the "fences".  Slots are spread
 * evenly, so between two fences we can guess the page by proportion.  A wrong guess narrows the
 * search for the next one.  And a slow store can be asked at once for all that lies between two
 * fences.
 */
#include <stdlib.h>

#include "codec/locator.h"
#include "codec/postings.h"

/* After so many guesses the postings are evidently uneven, and we bisect. */
#define MOST_GUESSES 3

/* On each side of the first guess.  Only a statistic of many megabytes has fences further apart. */
#define MOST_HINTED_PAGES 128

/* Some pages, and bounds on their postings. */
typedef struct Search
{
	Range pages;
	uint64_t least;
	uint64_t end;
} Search;

uint64_t
slot_of_key(const Locator *locator, const int64_t *codes)
{
	uint64_t distance = (uint64_t) codes[0] - (uint64_t) locator->least;
	unsigned __int128 hash;

	if (locator->is_dense)
		return distance < locator->slots ? distance : NO_SLOT;
	hash = checksum(codes, locator->n_parts * sizeof(int64_t), 0);
	return (uint64_t) (hash * locator->slots >> 64);
}

static int
compare_slots(const void *a, const void *b)
{
	return (load_u64(a) > load_u64(b)) - (load_u64(a) < load_u64(b));
}

bool
is_common_slot(const Locator *locator, uint64_t slot)
{
	return locator->n_common > 0 &&
		   bsearch(&slot, locator->common, locator->n_common, sizeof(slot), compare_slots) != NULL;
}

void
locator_open(LocatorReader *reader, Arena *arena, Source *source, const Footer *footer, size_t map,
			 size_t position)
{
	Extent extent = extent_from(footer->layout->tables[map]->directories[position]);

	*reader = (LocatorReader){footer->layout->maps[map]->aggregates[position]->locator,
							  footer->layout->maps[map]->zones->count, extent.length / PAGE_BYTES};
	window_init(&reader->window, arena);
	window_open(&reader->window, source, extent);
}

const char *
locator_page(LocatorReader *reader, uint64_t page)
{
	return window_bytes(&reader->window, page * PAGE_BYTES, PAGE_BYTES);
}

/* The pages from the last fence that is not above a posting, up to the next. */
static Search
between_fences(const LocatorReader *reader, uint64_t posting)
{
	const Locator *locator = reader->locator;
	size_t count = locator->n_fences;
	size_t low = 0;
	size_t high = count;

	while (high - low > 1)
	{
		size_t middle = low + (high - low) / 2;

		if (locator->fences[middle] <= posting)
			low = middle;
		else
			high = middle;
	}
	return (Search){
		{page_of_fence(low, count, reader->pages), page_of_fence(high, count, reader->pages)},
		locator->fences[low],
		high < count ? locator->fences[high] : locator->slots * reader->zones};
}

static uint64_t
guess_page(Search search, uint64_t posting)
{
	uint64_t count = search.pages.end - search.pages.start;
	double share = posting > search.least && search.end > posting
					   ? (double) (posting - search.least) / (double) (search.end - search.least)
					   : 0;

	return search.pages.start + min_u64((uint64_t) (share * (double) count), count - 1);
}

/* Returns the first page that may have a posting from low to high, or the number of pages. */
static uint64_t
find_page(LocatorReader *reader, uint64_t low, uint64_t high)
{
	Search search = between_fences(reader, low);

	for (int tries = 0; search.pages.start < search.pages.end; tries++)
	{
		uint64_t middle = search.pages.start + (search.pages.end - search.pages.start) / 2;
		uint64_t number = tries < MOST_GUESSES ? guess_page(search, low) : middle;
		const char *page = locator_page(reader, number);

		if (last_posting(page) < low)
			search = (Search){{number + 1, search.pages.end}, last_posting(page), search.end};
		else if (first_posting(page) > low)
			search = (Search){{search.pages.start, number}, search.least, first_posting(page)};
		else
			return number;
	}

	/* It lies between two pages, of which the later one starts with search.end. */
	return search.end <= high ? search.pages.start : reader->pages;
}

bool
locator_find(LocatorReader *reader, uint64_t slot, Range zones, uint64_t most, ByteBuffer *found)
{
	uint64_t base = slot * reader->zones;
	uint64_t low = base + zones.start;
	uint64_t high = base + zones.end - 1;
	size_t before = buffer_count(found, uint64_t);
	uint64_t least = low;

	if (slot == NO_SLOT || reader->pages == 0)
		return true;
	for (uint64_t number = find_page(reader, low, high); number < reader->pages && least <= high;
		 number++)
	{
		const char *page = locator_page(reader, number);

		postings_find(reader->window.source, page, least, high, found);
		if (buffer_count(found, uint64_t) > most)
			return false;
		least = max_u64(least, min_u64(last_posting(page), high) + 1);
	}
	for (size_t i = before; i < buffer_count(found, uint64_t); i++)
		((uint64_t *) found->data)[i] -= base;
	return true;
}

void
locator_prefetch(LocatorReader *reader, uint64_t slot, Range zones)
{
	uint64_t low = slot * reader->zones + zones.start;
	Search search;
	uint64_t guess;
	Range pages;

	if (slot == NO_SLOT || reader->pages == 0)
		return;
	search = between_fences(reader, low);
	guess = guess_page(search, low);
	pages.start = max_u64(search.pages.start, guess - min_u64(guess, MOST_HINTED_PAGES));
	pages.end = min_u64(between_fences(reader, slot * reader->zones + zones.end - 1).pages.end,
						guess + MOST_HINTED_PAGES);
	segment_prefetch(reader->window.source, reader->window.extent, pages.start * PAGE_BYTES,
					 (pages.end - pages.start) * PAGE_BYTES);
}
