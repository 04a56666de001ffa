/*
 * index_maps.h
 *	  Chooses maps from a table's indexes.
 */
#ifndef ZONED_INDEX_MAPS_H
#define ZONED_INDEX_MAPS_H

#include "utils/relcache.h"

/* A value for "maps", or NULL if the indexes call for nothing. */
extern char *maps_for_indexes(Relation heap);

/* Tells the user what the maps of the archive's last file cannot do that an index did. */
extern void advise_on_indexes(Relation heap, Relation archive);

#endif
