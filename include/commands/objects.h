/*
 * objects.h
 *	  Decides which offloaded files are this database's, and which of those can go.
 */
#ifndef ZONED_OBJECTS_H
#define ZONED_OBJECTS_H

#include "datatype/timestamp.h"
#include "utils/relcache.h"

#include "store/store.h"

/* Takes the offloaded files that are in a directory, as a list of FileEntry. */
extern void clean_up_objects(List *files, Interval *keep, Cleanup *cleanup);

/* Makes this database the one that may delete a stored table's offloaded files. */
extern void claim_objects(Relation relation);

#endif
