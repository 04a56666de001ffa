/*
 * former_maps.h
 *	  The maps of a file, for the one that replaces it.
 */
#ifndef ZONED_FORMER_MAPS_H
#define ZONED_FORMER_MAPS_H

#include "format/footer.h"
#include "write/map_spec.h"

/* A list of MapSpec.  "names" has what each of the file's columns is called now, or NULL. */
extern List *maps_of_file(const Footer *footer, const char *const *names);

/*
 * Leaves out the columns that are not among these or do not suit, and then the maps that have none.
 */
extern List *fit_maps(List *maps, List *names, List *types);

/* See MapSpec.key. */
extern const char *key_of_stored_map(const MapMetadata *map);

/* Their numbers: in the order of its key if it has one, and else in the file's. */
extern List *columns_of_map(const MapMetadata *map);

#endif
