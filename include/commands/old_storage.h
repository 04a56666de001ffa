/*
 * old_storage.h
 *	  Moves the files of a stored table of version 1.1 into an archive.
 */
#ifndef ZONED_OLD_STORAGE_H
#define ZONED_OLD_STORAGE_H

#include "utils/relcache.h"

#include "store/storage.h"
#include "types/schema.h"

/* The columns as the table's options describe them.  Call it while the table is a foreign one. */
extern Schema *old_schema(Relation relation);

/* The table is USING zoned by now, and empty.  The storage is left for the caller to drop. */
extern void take_over_storage(Relation relation, Schema *schema, const Storage *storage);

#endif
