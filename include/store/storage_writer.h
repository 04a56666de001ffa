/*
 * storage_writer.h
 *	  Adds items to a stored table's storage, and removes them.
 */
#ifndef ZONED_STORAGE_WRITER_H
#define ZONED_STORAGE_WRITER_H

#include "store/storage.h"

typedef struct StorageWriter StorageWriter;

/*
 * What is written belongs to the current subtransaction and to the given command, whichever are
 * current at the time of writing.  The writer lives in the current memory context.
 */
extern StorageWriter *storage_writer_create(const Storage *storage, CommandId command);

/* Was the storage empty before this writer? */
extern bool storage_writer_is_first(const StorageWriter *writer);

/* False once the subtransaction that made it has been rolled back. */
extern bool storage_writer_is_alive(const StorageWriter *writer);

extern void storage_insert(StorageWriter *writer, const StorageItem *items, int count);

/* Writes again what was lost with an inner subtransaction.  Call it before each use of the rows. */
extern void storage_writer_recover(StorageWriter *writer);

/* Deletes all the items of a file, which no other transaction may be changing. */
extern void storage_delete_file(const Storage *storage, int64 file);

/* From now on, snapshots that do not see this transaction get an error from the table. */
extern void storage_raise_barrier(const Storage *storage);

#endif
