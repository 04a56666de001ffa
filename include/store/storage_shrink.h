/*
 * storage_shrink.h
 *	  Takes the bytes of offloaded files out of a storage.
 */
#ifndef ZONED_STORAGE_SHRINK_H
#define ZONED_STORAGE_SHRINK_H

#include "store/storage.h"
#include "store/store.h"

/*
 * Takes a list of StoredFile in the order of ids, each with its new "offloaded", and adds their
 * items.  No one else may be writing to the storage.  Returns false if the space is not free before
 * a VACUUM.
 */
extern bool storage_give_up_bytes(const Storage *storage, List *files);

#endif
