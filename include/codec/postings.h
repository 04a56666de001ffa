/*
 * postings.h
 *	  Pages of ascending numbers, in which a range can be found without decoding the rest.
 *
 * The statistic "locate" stores each pair of a key and a zone as one number, its "posting".
 */
#ifndef ZONED_POSTINGS_H
#define ZONED_POSTINGS_H

#include "format/segment.h"

/* Each takes at least two bits. */
#define MAX_PAGE_POSTINGS (PAGE_BYTES * 4)

/*
 * Fills PAGE_BYTES with the first of some strictly ascending postings, and returns how many it has
 * taken.  That is at least one.
 */
extern size_t postings_encode(const uint64_t *postings, size_t count, char *page);

static inline uint64_t
first_posting(const char *page)
{
	return load_u64(page);
}

static inline uint64_t
last_posting(const char *page)
{
	return load_u64(page + sizeof(uint64_t));
}

/* Appends those from low to high, inclusive.  The page must have BUFFER_SLACK after it. */
extern void postings_find(Source *source, const char *page, uint64_t low, uint64_t high,
						  ByteBuffer *found);

#endif
