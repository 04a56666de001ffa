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
	uint64 zone_len;  /* zero for a zone per chunk */
	List *columns;	  /* of names; NIL for all that suit */
	List *statistics; /* of StatisticSpec; NIL for "auto" */
	bool is_chosen;	  /* by the writer alone, so that it counts towards MAPS_SHARE */
	const char *key;  /* makes one key of its columns, for "locate": see key_part.c; or NULL */
} MapSpec;

/* The room that "auto" is sure to get.  Beyond that, the least of its maps may be left out. */
#define MAX_CHOSEN_MAPS 5

/* It is no map, but has the writer choose some, and make sure that its columns can be looked up. */
static inline bool
is_auto(const MapSpec *map)
{
	return map->statistics == NIL;
}

/* Leaves a map only some of its columns, or none if its key needs them all. */
static inline void
map_keep_columns(MapSpec *map, List *kept)
{
	map->columns = map->key == NULL || list_length(kept) == list_length(map->columns) ? kept : NIL;
}

/* Checks all that can be checked without knowing the columns. */
extern List *parse_maps(Jsonb *jsonb);
extern List *parse_maps_text(const char *maps);

/* The reverse: JSON text that parses to the same maps. */
extern char *maps_to_text(List *maps);
extern char *map_to_text(const MapSpec *map);

extern bool map_has_kind(const MapSpec *map, const StatisticKind *kind);

/* A spec with the kind's default options. */
extern StatisticSpec *statistic_spec(const StatisticKind *kind);

/* Convert a statistic's options to the JSON text that a file stores, and back. */
extern char *statistic_options_text(const StatisticSpec *statistic);
extern StatisticSpec *statistic_spec_from(const Descriptor *descriptor);

/*
 * Returns the position in "names" of a name that a user typed, or raises an error.  Case and outer
 * spaces are ignored if there is no exact match.  "noun" and "map" are for the error message, and
 * "map" may be NULL.
 */
extern int find_name(const char *noun, const char *name, List *names, const MapSpec *map);

#endif
