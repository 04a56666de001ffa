/*
 * edge_search.h
 *	  Finds where a function that keeps order reaches each of some keys.
 */
#ifndef ZONED_EDGE_SEARCH_H
#define ZONED_EDGE_SEARCH_H

#include "expr/intset.h"

/* Wide enough that one past either end of int64 can be said. */
typedef struct Edges
{
	int128 first; /* the least value whose result is not below the key */
	int128 past;  /* the least whose result is above it */
} Edges;

/* The caller embeds it in a struct of its own, sets the first two fields and zeroes the others. */
typedef struct EdgeSearch
{
	/* Compares the function's result for a value with a key. */
	int (*compare)(struct EdgeSearch *search, int64 value, Datum key);
	Oid key_type;

	/* The latest key and its edges, and how far those have moved for each unit of the key. */
	bool has_latest;
	double latest_key;
	Edges latest;
	double slope;
} EdgeSearch;

/* An edge that lies beyond the values to be searched is given as one past them. */
extern Edges search_edges(EdgeSearch *search, Interval64 values, Datum key);

/* A number or a time as a float, which may be an infinity.  NaN for another type. */
extern double approximate_value(Oid type, Datum value);

#endif
