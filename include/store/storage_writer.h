/*
 * storage_writer.h
 *	  Adds items to a storage, and removes them.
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

extern const Storage *storage_of_writer(const StorageWriter *writer);
extern void storage_insert(StorageWriter *writer, const StorageItem *items, int count);

/* Writes again what was lost with an inner subtransaction.  Call it before each use of the rows. */
extern void storage_writer_recover(StorageWriter *writer);

/* Inserts an item that belongs to the current subtransaction, and is not written again. */
extern ItemPointerData storage_insert_now(const Storage *storage, const StorageItem *item,
										  CommandId command);

/* Deletes an item.  Returns false if another transaction has, or is doing so and we do not wait. */
extern bool storage_delete(const Storage *storage, ItemPointer item, CommandId command, bool wait);

/* Deletes a file's items of one kind, and returns whether there were any. */
extern bool storage_delete_items(const Storage *storage, ItemKind kind, int64 file,
								 CommandId command, bool wait);

/*
 * These insert items that every snapshot sees, and that no rollback removes.  Either that must do
 * no harm, or the storage must be new in this subtransaction.
 */
extern ItemPointerData storage_insert_frozen(const Storage *storage, const StorageItem *item);
extern StorageWriter *storage_frozen_writer(const Storage *storage);

/* Makes the index entry of a row that has been put in a TOAST relation. */
extern void index_toast_row(Relation toast, HeapTuple row);

/*
 * From now on, snapshots that do not see this transaction get an error from the table.  Unless
 * "even_if_new", a storage that has never had a row stays empty, so that a dump can be loaded.
 */
extern void storage_raise_barrier(const Storage *storage, bool even_if_new);

#endif
