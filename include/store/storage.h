/*
 * storage.h
 *	  The rows in which the database keeps files, or what it knows of them.
 */
#ifndef ZONED_STORAGE_H
#define ZONED_STORAGE_H

#include "access/genam.h"
#include "storage/buf.h"
#include "utils/relcache.h"
#include "utils/snapshot.h"

/* Of the layout of a record, which storage.c describes.  docs/format.md has it too. */
#define STORAGE_VERSION 1

/* Of the layout of an archive, which toast_keys.c describes. */
#define ARCHIVE_VERSION 2

/* The bytes of a file that one item holds.  With its header, such an item fills a page. */
#define PART_BYTES 8096

typedef enum ItemKind
{
	/* Capitals are about the storage as a whole, and sort before the others. */
	ITEM_BARRIER = 'B', /* a snapshot that cannot see this item must not read the table */
	ITEM_CLAIM = 'C',	/* which database may write a file table's files: see file_record.c */
	ITEM_VERSION = 'V', /* its number is STORAGE_VERSION */

	ITEM_COPY = 'c',	 /* says where a file has been offloaded to: see offload_item.c */
	ITEM_DELETION = 'd', /* only in version 1.1: see commands/old_storage.c */
	ITEM_ENTRY = 'e',	 /* puts a file in the table's list: see file_list.c */
	ITEM_FOOTER = 'f', /* the end of a file, from the start of its footer; or all of a short one */
	ITEM_NAME = 'n',   /* an entry for a file outside the database: see file_record.c */
	ITEM_PART = 'p',   /* PART_BYTES of the rest, from that times its number */

	/* Only in an archive. */
	ITEM_BACKFILL = 'b', /* a column's value in the files that lack it; "file" is its number */
	ITEM_COLUMNS_OF_FILE = 'k', /* which of the table's columns a file has: see file_list.c */

	/* Likewise.  These have no "file", and their number is a row's: see mark_items.c. */
	ITEM_ANCHOR = 'a',
	ITEM_BULK_MARK = 'm',
	ITEM_GONE = 'g',
	ITEM_NEWCOMERS = 'h',
	ITEM_ROW_MARK = 'r',
	ITEM_TOUCHED = 't'
} ItemKind;

/* A row of the storage. */
typedef struct StorageItem
{
	ItemKind kind;
	int64 file;
	int64 number;
	const char *data;
	size_t len;
} StorageItem;

/* The columns of the storage, in order.  The first three are its primary key. */
enum
{
	ITEM_KIND = 1,
	ITEM_FILE,
	ITEM_NUMBER,
	ITEM_DATA,
	ITEM_COLUMNS = ITEM_DATA
};

/* It holds nothing open, so it needs no closing. */
typedef struct Storage
{
	Oid oid;
	const char *table; /* its table's name, with its schema and quoted */
	Snapshot snapshot; /* by which its files are read */
	Oid owner;

	/*
	 * Valid if it is the archive of a table that is USING zoned.  "oid" is then that table's TOAST
	 * relation, and may be invalid.
	 */
	Oid archive_of;
	Oid rewrite_of; /* if that table is being filled to take the place of this one */
} Storage;

static inline bool
is_archive(const Storage *storage)
{
	return OidIsValid(storage->archive_of);
}

/* What the ledger knows it by.  A table outlasts its TOAST relations. */
static inline Oid
storage_identity(const Storage *storage)
{
	if (OidIsValid(storage->rewrite_of))
		return storage->rewrite_of;
	return is_archive(storage) ? storage->archive_of : storage->oid;
}

extern Storage *storage_of_archive(Relation table, Snapshot snapshot);

/* Where the ledger lies, and the records of file tables.  InvalidOid before version 1.2. */
#define PRIVATE_SCHEMA "_zoned"
extern Oid private_schema(void);
extern Oid extension_schema(void);

/* What the option "storage" names, for a table of the given schema.  May be InvalidOid. */
extern Oid storage_named(const char *name, Oid schema);

/* Looks for a table's storage by its name, and fails unless that table may use it. */
extern Storage *storage_find(Relation table, const char *name, Snapshot snapshot);

/* Does a table have the columns of a storage? */
extern bool has_storage_columns(Relation relation);

/* Opens the storage, after checking that it still is one.  Close it with table_close(). */
extern Relation storage_open(const Storage *storage, LOCKMODE mode);

extern _Noreturn void report_storage_damage(const Storage *storage, const char *detail);

/* Locks on a storage as a whole, besides those on its relation. */
typedef enum StorageLock
{
	/* Held for a moment, to look for an item and add it if it is not there. */
	STORAGE_MUTEX = 1,

	/* Shared by bulk loads.  A first archive replaces the storage, and takes it alone. */
	STORAGE_LOADING,

	/* Held until commit by whoever replaces a recorded file, or adds maps to an archive's. */
	STORAGE_MARKING
} StorageLock;

extern void storage_lock(const Storage *storage, StorageLock lock, LOCKMODE mode);
extern bool storage_try_lock(const Storage *storage, StorageLock lock, LOCKMODE mode);
extern void storage_unlock(const Storage *storage, StorageLock lock, LOCKMODE mode);

/* A snapshot that sees every item which any transaction may see, now or after its commit. */
extern Snapshot storage_whole_history(const Storage *storage);

typedef struct ItemScan
{
	StorageItem item; /* valid until the next one is read */
	HeapTuple tuple;  /* likewise */

	const Storage *storage;
	Relation heap;

	/* Private to storage.c. */
	Relation index;
	SysScanDesc scan;
	void *detoasted;

	/* In an archive. */
	bool shows_pieces; /* of long items, one by one; may be set before the first item is read */
	Snapshot snapshot;
	Snapshot filter; /* if not NULL, we test each row against it ourselves */
	uint64 next_key; /* where to go on when the index scan ends */
	uint64 last_key;
} ItemScan;

/*
 * These scan in the order of the key: items of some kinds, some of one file's, or those of later
 * files.
 */
extern void items_of_kinds(ItemScan *scan, const Storage *storage, Snapshot snapshot,
						   ItemKind first, ItemKind last);
extern void items_of_file(ItemScan *scan, const Storage *storage, Snapshot snapshot, ItemKind kind,
						  int64 file, int64 first_number, int64 last_number);
extern void items_from_file(ItemScan *scan, const Storage *storage, Snapshot snapshot,
							ItemKind kind, int64 first_file);
extern bool items_next(ItemScan *scan);
extern void items_end(ItemScan *scan);

/* The page of the present item, which is pinned and not locked. */
extern Buffer item_buffer(const ItemScan *scan);

/* About the present item: does another snapshot see it, and who has deleted it, if anyone? */
extern bool item_is_visible(const ItemScan *scan, Snapshot snapshot);
extern TransactionId item_deleter(const ItemScan *scan);

/*
 * Reads an item without the key, from a page that must exist.  Returns the buffer that holds it,
 * for the caller to release, or InvalidBuffer if the snapshot sees no such item.
 */
extern Buffer first_item_of_page(const Storage *storage, Relation heap, Snapshot snapshot,
								 BlockNumber page, StorageItem *item);

/*
 * Fails if the storage is of a newer version.  Also fails, with SQLSTATE 40001, if its snapshot is
 * older than its barrier.
 */
extern void storage_check_snapshot(const Storage *storage);

/* The transaction that put up the barrier.  Invalid if there is none, or if that is long past. */
extern TransactionId storage_barrier_xid(const Storage *storage);

/* Has it not even a page? */
extern bool storage_is_empty(const Storage *storage);

/* Could rows be added to it?  Not while it is being restored, and lacks its primary key. */
extern bool storage_has_key(Relation heap);

#endif
