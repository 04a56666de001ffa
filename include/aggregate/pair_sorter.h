/*
 * pair_sorter.h
 *	  Sorts values by group on disk, for aggregates that must keep more of them than memory holds.
 */
#ifndef ZONED_PAIR_SORTER_H
#define ZONED_PAIR_SORTER_H

#include "codec/vector.h"

typedef struct Pair
{
	/* Pairs are sorted by this before all else.  Sorting is far faster if it seldom ties. */
	int64 lead;
	uint32 group;
	int64 number; /* the value, unless the sorter is for bytes */
	Bytes bytes;
	bool is_new; /* among equal pairs, those without it come first */
} Pair;

typedef struct PairSorter PairSorter;

extern PairSorter *pair_sorter_create(MemoryContext memory, bool of_bytes, Size most_bytes);
extern void pair_sorter_put(PairSorter *sorter, Pair pair);

/* The first call ends the input.  The bytes hold until the next. */
extern bool pair_sorter_next(PairSorter *sorter, Pair *pair);
extern void pair_sorter_end(PairSorter *sorter);

#endif
