/*
 * database.h
 *	  The store for files that lie in a stored table's storage.
 */
#ifndef ZONED_DATABASE_H
#define ZONED_DATABASE_H

#include "store/storage_writer.h"
#include "store/store.h"

/* How the names of these files begin.  The table's name, a slash and the file's id follow. */
#define STORED_PREFIX "stored://"

extern const Store database_store;

/* No one finds the file before file_list_add() has been called. */
extern StoreFile *database_create_file(StorageWriter *writer, int64 id);

/* Cuts a file off at "end", to go on writing there.  "start" has its last part up to that place. */
extern StoreFile *database_resume_file(StorageWriter *writer, const StoredFile *stored, uint64 end,
									   const char *start);

/* A short file lies whole in its footer's item, so that one lookup fetches it. */
static inline uint64
footer_item_offset(uint64 footer_offset, uint64 file_bytes)
{
	return file_bytes < PART_BYTES ? 0 : footer_offset;
}

#endif
