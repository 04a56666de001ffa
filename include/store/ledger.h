/*
 * ledger.h
 *	  The files that this database has offloaded, and since when it has not needed them.
 */
#ifndef ZONED_LEDGER_H
#define ZONED_LEDGER_H

#include "datatype/timestamp.h"

#include "store/storage.h"

typedef struct LedgerEntry
{
	Oid storage; /* that has, or had, the file: see storage_identity() */
	const char *location;
	uint64 owner;			 /* the database that may delete it; see ledger_owner() */
	TimestampTz released_at; /* zero while the storage has it */
	bool is_abandoned;		 /* it was released in the database that owned it */

	/* Only of one that has been read. */
	bool is_in_doubt; /* its transaction has yet to commit */
	ItemPointerData row;
} LedgerEntry;

/* Locks the table.  NULL if the extension's version has none. */
extern Storage *ledger_open(void);

/* True if it is quickly seen to be, as in most databases. */
extern bool ledger_is_empty(void);

/* Stands for this database and this ledger. */
extern uint64 ledger_owner(const Storage *ledger);

/* Those of a storage, or with InvalidOid of all.  It includes what has yet to commit. */
extern List *ledger_read(const Storage *ledger, Oid storage);

/* NULL if there is none. */
extern LedgerEntry *ledger_find(const Storage *ledger, Oid storage, const char *location);

extern void ledger_add(const Storage *ledger, const LedgerEntry *entry);

/* These take an entry that was read, and do nothing if another transaction has changed it. */
extern void ledger_remove(const Storage *ledger, LedgerEntry *entry);
extern void ledger_update(const Storage *ledger, LedgerEntry *entry);
extern void ledger_release(const Storage *ledger, LedgerEntry *entry);

/* For a storage that was restored.  It gets no right to delete the file. */
extern void ledger_note_use(const Storage *ledger, Oid storage, const char *location);

/* For a storage that has given up one file, and one that has been emptied or dropped. */
extern void release_object(Oid storage, const char *location);
extern void release_all_objects(Oid storage);

#endif
