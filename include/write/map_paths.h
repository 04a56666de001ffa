/*
 * map_paths.h
 *	  The paths of jsonb columns that maps name.
 */
#ifndef ZONED_MAP_PATHS_H
#define ZONED_MAP_PATHS_H

#include "document/path_name.h"
#include "write/map_spec.h"

/* In all of these, "names" and "types" list the columns that are to be written. */

/* Returns a NamedPath for each, whose column is the very string that is in "names". */
extern List *paths_in_maps(List *maps, List *names, List *types);

/* Fails unless each map's columns and paths exist, and suit it. */
extern void check_maps(List *maps, List *names, List *types);

/*
 * Names the fields' columns in place of a map's paths.  "all_names" has those too.  Returns NULL if
 * that leaves it with none.
 */
extern MapSpec *map_of_fields(const MapSpec *map, List *names, List *all_names);

#endif
