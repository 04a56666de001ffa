/*
 * storage_shrink.h
 *	  Takes the bytes of offloaded files out of an archive.
 */
#ifndef ZONED_STORAGE_SHRINK_H
#define ZONED_STORAGE_SHRINK_H

#include "store/storage.h"
#include "store/store.h"

/*
 * Takes a list of StoredFile, each with its new "offloaded", and adds their items.  The table must
 * be locked against other upkeep.  Returns false if the space is not free before a VACUUM.
 */
extern bool storage_give_up_bytes(const Storage *storage, List *files, bool may_lock);

#endif
