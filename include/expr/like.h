/*
 * like.h
 *	  LIKE patterns and prefixes, matched against vectors.
 */
#ifndef ZONED_LIKE_H
#define ZONED_LIKE_H

#include "types/value.h"

typedef struct Pattern
{
	Bytes prefix;	  /* with which every match starts */
	bool only_prefix; /* whatever starts with it matches */

	/* The literal parts between the percent signs, unless only PostgreSQL can match it. */
	int count;
	Bytes *parts;
	Datum text;
	Oid collation;
} Pattern;

/* NULL if the pattern ends in an escape, which is an error only for rows that get that far. */
extern Pattern *pattern_from_like(Datum text, Oid collation);
extern Pattern *pattern_from_prefix(Datum text);

/* Takes a flat vector. */
extern void pattern_match(const Pattern *pattern, const ValueType *type, const Vector *values,
						  uint64 *bits);

#endif
