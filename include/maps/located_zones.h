/*
 * located_zones.h
 *	  The zones in which a "locate" statistic finds a leaf's keys.
 */
#ifndef ZONED_LOCATED_ZONES_H
#define ZONED_LOCATED_ZONES_H

#include "maps/zone_map.h"

/* A search, and what it has found for the present arguments. */
typedef struct LocatedZones
{
	Statistic *statistic;
	List *leaves;	   /* one for each part of the key */
	uint64 generation; /* the sum of their matchers' */
	Range searched;	   /* zones */
	bool has_given_up;
	ByteBuffer zones; /* of uint64, ascending */
} LocatedZones;

/* Reads nothing.  NULL if the leaf and its companions do not make up the statistic's key. */
extern LocatedZones *located_zones_create(Statistic *statistic, Leaf *leaf,
										  const Binding *bindings);

/* The rows to search, and how many of them are live. */
typedef struct LocatorScope
{
	Range rows;
	uint64 live;
} LocatorScope;

/* Returns false if it can say nothing, or if to read the live rows would be less work. */
extern bool locate_zones(LocatedZones *located, LocatorScope scope);

/* Hints at what that would read. */
extern void located_zones_prefetch(LocatedZones *located, LocatorScope scope);

/* The RowKinds of the first leaf in the whole file, as far as some searched rows tell. */
extern void located_row_kinds(const LocatedZones *located, Range rows, Spans *kinds);

/* What a key's part contributes to its slot: an integer itself, and the hash of anything else. */
#define NULL_CODE PG_INT64_MIN

static inline int64
code_of(int64 number)
{
	return Max(number, NULL_CODE + 1);
}

#endif
