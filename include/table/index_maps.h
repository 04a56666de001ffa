/*
 * index_maps.h
 *	  Chooses maps from a table's indexes.
 */
#ifndef ZONED_INDEX_MAPS_H
#define ZONED_INDEX_MAPS_H

#include "catalog/table.h"

/* A value for "maps", or NULL if the indexes call for nothing. */
extern char *maps_for_indexes(Relation heap);

/* Would its maps find a value of this column as well as those chosen for an index would? */
extern bool file_serves_lookups(TableFile *file, const Binding *binding);

/* Tells the user what the maps of the archive's last file cannot do that an index did. */
extern void advise_on_indexes(Relation heap, Relation archive);

#endif
