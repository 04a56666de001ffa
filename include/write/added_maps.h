/*
 * added_maps.h
 *	  Adds maps to a file of an archive, and leaves its data where it is.
 */
#ifndef ZONED_ADDED_MAPS_H
#define ZONED_ADDED_MAPS_H

#include "store/file.h"

/*
 * Takes a list of MapSpec, which may have "auto" and must name their columns from "names".  That
 * has a name for each of the file's columns and fields.  "columns" replaces those that the list
 * has.
 *
 * Only this transaction may be changing the archive's files, and the file must lie in the database.
 * Returns false, and changes nothing, if the file has no room for more maps.
 */
extern bool add_maps_to_file(ZonedFile *file, List *specs, List *names, const FileColumn *columns);

#endif
