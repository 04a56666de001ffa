/*
 * map_spec.h
 *	  The "maps" argument, parsed and checked.
 */
#ifndef ZONED_MAP_SPEC_H
#define ZONED_MAP_SPEC_H

#include "utils/jsonb.h"

#include "maps/statistic.h"

typedef struct StatisticSpec
{
	const StatisticKind *kind;
	OptionValue options[MAX_KIND_OPTIONS];
} StatisticSpec;

typedef struct MapSpec
{
	const char *name;
	uint64 zone_len; /* zero for a zone per chunk */
	List *columns;	 /* of names; NIL for all that suit */
	List *aggregates;
} MapSpec;

/* Checks all that can be checked without knowing the columns. */
extern List *parse_maps(Jsonb *jsonb);
extern List *parse_maps_text(const char *maps);

/* With its preset options. */
extern StatisticSpec *statistic_spec(const StatisticKind *kind);

/* An aggregate's options as a descriptor holds them, and back. */
extern char *statistic_options_text(const StatisticSpec *aggregate);
extern StatisticSpec *statistic_spec_from(const Descriptor *descriptor);

/* The place of a name that a user typed among the real ones, or an error.  The map may be NULL. */
extern int find_name(const char *noun, const char *name, List *names, const MapSpec *map);

#endif
