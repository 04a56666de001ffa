/*
 * locator.h
 *	  Finds the zones of a key in the pages of a "locate" statistic.
 *
 * A key is turned into a "slot", which is a number below Locator.slots.  For each zone that has a
 * key, the pages have the posting "slot * zones + zone".
 */
#ifndef ZONED_LOCATOR_H
#define ZONED_LOCATOR_H

#include "format/directory.h"

typedef struct LocatorReader
{
	const Locator *locator;
	uint64_t zones;
	uint64_t pages;
	Window window;
} LocatorReader;

#define NO_SLOT UINT64_MAX

/* Takes a code for each part of the key.  NO_SLOT if no row can have that key. */
extern uint64_t slot_of_key(const Locator *locator, const int64_t *codes);

/* Has it been left out for being in too many rows?  Then it must not be searched for. */
extern bool is_common_slot(const Locator *locator, uint64_t slot);

static inline bool
has_mostly_common_keys(const Locator *locator)
{
	return locator->n_common > 0 && 2 * locator->n_common >= locator->distinct;
}

/* The page whose first posting is a fence. */
static inline uint64_t
page_of_fence(uint64_t fence, uint64_t fences, uint64_t pages)
{
	return fence * pages / fences;
}

/* Reads nothing. */
extern void locator_open(LocatorReader *reader, Arena *arena, Source *source, const Footer *footer,
						 size_t map, size_t position);

/*
 * Appends those of some zones that have the slot, in order.  It gives up and returns false rather
 * than let "found" grow far beyond "most" zones.
 */
extern bool locator_find(LocatorReader *reader, uint64_t slot, Range zones, uint64_t most,
						 ByteBuffer *found);

/* Hints at the pages that locator_find() may read. */
extern void locator_prefetch(LocatorReader *reader, uint64_t slot, Range zones);

/* Valid until another is read. */
extern const char *locator_page(LocatorReader *reader, uint64_t page);

#endif
