/*
 * pending.h
 *	  The files that this transaction has created outside the database.  Private to src/store.
 */
#ifndef ZONED_PENDING_H
#define ZONED_PENDING_H

#include "lib/ilist.h"

#include "store/store.h"
#include "store/temporary.h"

typedef enum Progress
{
	WRITING,
	COMPLETE,
	SUPERSEDED, /* by a later write of this transaction */

	/* Its name has been, or may have been, given to it: one that was free, or another file's. */
	LINKED,
	REPLACED
} Progress;

/* A store begins its own struct with this. */
typedef struct PendingFile
{
	StoreFile base;
	const struct Publisher *publisher;
	PublishMode mode;
	Progress progress;
	char *path;
	char *names[STAGE_OLD + 1];

	/* The store sets these. */
	char *directory_key; /* the same for all ways to name its directory */
	void *replaced;		 /* what had its name when it was begun */

	/* Private to pending.c. */
	dlist_node node;
	SubTransactionId owner;
	uint32 sequence;
} PendingFile;

typedef struct Publisher
{
	/* Gives a file its name, just before commit.  The next to be published may be NULL. */
	void (*publish)(PendingFile *file, const PendingFile *next);

	/* Removes its temporary names, and after a rollback undoes the rest.  It must not fail. */
	void (*settle)(PendingFile *file, bool committed);
} Publisher;

/* Allocates a store's struct, zeroed, for the rest of the transaction. */
extern void *pending_create(size_t size, const char *path, PublishMode mode);

/*
 * From now on it is settled with its subtransaction.  Fails if it wants a name that we have taken.
 */
extern void pending_register(PendingFile *file, const Store *store, const Publisher *publisher);
extern void pending_unregister(PendingFile *file);

/* Is it a file of this transaction's that waits for the commit? */
extern bool is_pending(const TemporaryName *name);

extern _Noreturn void report_exists(const char *path);
extern _Noreturn void report_not_zoned(const char *path);

#endif
