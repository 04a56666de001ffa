/*
 * lookup.h
 *	  Estimates for a qual that seeks one of a column's many values.
 */
#ifndef ZONED_LOOKUP_H
#define ZONED_LOOKUP_H

#include "catalog/table.h"

typedef struct Lookup
{
	const Leaf *leaf;
	uint64 key;	  /* see listed_column_key() */
	double width; /* of the column's range in all files; zero if the list does not tell */
	double rows;
} Lookup;

/* NULL if a table has no such qual.  Otherwise its leaf has forgotten its argument. */
extern Lookup *find_lookup(Table *table);

/* The chance that the bounds of a file leave it to be searched. */
extern double chance_of_opening(const Lookup *lookup, const TableFile *file);

/* The share of its rows that an average value has. */
extern double share_looked_up(const Lookup *lookup, const TableFile *file);

#endif
