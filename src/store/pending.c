/*
 * pending.c
 *	  The files that this transaction has created outside the database.
 *
 * Files are published just before the commit record, since nothing may fail after it.  The commit
 * itself can still fail, so a store must be able to undo each step.
 */
#include "postgres.h"

#include "compat.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "tcop/utility.h"
#include "utils/memutils.h"

#include "format/segment.h"
#include "store/location.h"
#include "store/pending.h"

/* In the last field of an advisory lock's tag, where SQL's own have 1 or 2. */
#define DIRECTORY_LOCK_CLASS 0x7A64

/* Newest first. */
static dlist_head pending_files = DLIST_STATIC_INIT(pending_files);

/* A name that a rollback has failed to remove must not come up again. */
static uint32 next_sequence;

bool
may_have_pending_files(void)
{
	return IsParallelWorker() ? TransactionIdIsValid(GetTopTransactionIdIfAny())
							  : !dlist_is_empty(&pending_files);
}

bool
may_have_pending_version(const char *location)
{
	dlist_iter iter;

	dlist_foreach(iter, &pending_files)
		if (strcmp(last_part(dlist_container(PendingFile, node, iter.cur)->path),
				   last_part(location)) == 0)
			return true;
	return IsParallelWorker() && may_have_pending_files();
}

/* A parallel worker has only the name to go by. */
bool
is_pending(const TemporaryName *name)
{
	dlist_iter iter;

	if (name->stage != STAGE_PENDING || !is_of_this_transaction(name))
		return false;
	dlist_foreach(iter, &pending_files)
		if (dlist_container(PendingFile, node, iter.cur)->sequence <= name->sequence)
			return dlist_container(PendingFile, node, iter.cur)->sequence == name->sequence;
	return IsParallelWorker();
}

void
report_exists(const char *path)
{
	ereport(
		ERROR, errcode(ERRCODE_DUPLICATE_FILE), errmsg("file \"%s\" already exists", path),
		errhint("Choose another name, or replace it with zoned_write(..., overwrite => true)."));
}

void
report_not_zoned(const char *path)
{
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("cannot overwrite \"%s\", which is not a zoned file", path));
}

static bool
has_made_up_name(const PendingFile *file)
{
	return file->mode == PUBLISH_UNIQUE || file->mode == PUBLISH_UNSEEN;
}

/* The latest write of this transaction to the same name, before the given one. */
static PendingFile *
find_earlier(PendingFile *file)
{
	dlist_node *node = &file->node;

	while (!has_made_up_name(file) && dlist_has_next(&pending_files, node))
	{
		PendingFile *other;

		node = dlist_next_node(&pending_files, node);
		other = dlist_container(PendingFile, node, node);
		if (strcmp(other->directory_key, file->directory_key) == 0 &&
			strcmp(last_part(other->path), last_part(file->path)) == 0)
			return other;
	}
	return NULL;
}

/*
 * Without this, a commit that fails could put an old file back over one that another transaction
 * has committed meanwhile.  The lock spans databases.
 */
static void
lock_directory(const PendingFile *file)
{
	uint64 hash = checksum(file->directory_key, strlen(file->directory_key), 0);
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, InvalidOid, (uint32) (hash >> 32), (uint32) hash,
						 DIRECTORY_LOCK_CLASS);
	(void) LockAcquire(&tag, ExclusiveLock, false, false);
}

static int
compare_directories(const ListCell *a, const ListCell *b)
{
	return strcmp(((PendingFile *) lfirst(a))->directory_key,
				  ((PendingFile *) lfirst(b))->directory_key);
}

static void
publish_all(void)
{
	List *ready = NIL;
	dlist_iter iter;
	ListCell *cell;

	dlist_foreach(iter, &pending_files)
	{
		PendingFile *file = dlist_container(PendingFile, node, iter.cur);
		PendingFile *earlier;

		if (file->progress != COMPLETE)
			continue;

		/* Only the last version is published, and only the first had to find the name free. */
		for (PendingFile *later = file; (earlier = find_earlier(later)) != NULL; later = earlier)
		{
			file->mode = earlier->mode;
			file->replaced = earlier->replaced;
			earlier->progress = SUPERSEDED;
		}
		ready = lappend(ready, file);
	}

	/* The files will survive a crash, so the rest of the transaction must too. */
	ForceSyncCommit();

	/* In one order everywhere, so that the locks cannot deadlock. */
	list_sort(ready, compare_directories);
	foreach(cell, ready)
	{
		PendingFile *file = lfirst(cell);

		if (!has_made_up_name(file))
			lock_directory(file);
		file->publisher->publish(file,
								 lnext(ready, cell) != NULL ? lfirst(lnext(ready, cell)) : NULL);
	}
}

void
pending_unregister(PendingFile *file)
{
	dlist_delete(&file->node);
}

/* Subtransaction ids only rise, so whatever was written within one has an id at least its own. */
static void
settle_files(SubTransactionId first_owner, bool committed)
{
	while (!dlist_is_empty(&pending_files))
	{
		PendingFile *newest = dlist_head_element(PendingFile, node, &pending_files);

		if (newest->owner < first_owner)
			break;
		pending_unregister(newest);
		newest->publisher->settle(newest, committed);
	}
}

static void
at_transaction_event(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_PRE_PREPARE && !dlist_is_empty(&pending_files))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot PREPARE a transaction that has written zoned files"));
	if (event == XACT_EVENT_PRE_COMMIT && !dlist_is_empty(&pending_files))
		publish_all();
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT)
	{
		settle_files(InvalidSubTransactionId, event == XACT_EVENT_COMMIT);
		next_sequence = 0;
	}
}

static void
at_subtransaction_event(SubXactEvent event, SubTransactionId id, SubTransactionId parent, void *arg)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		settle_files(id, false);
}

void *
pending_create(size_t size, const char *path, PublishMode mode)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	PendingFile *file = palloc0(size);
	char *directory;
	char *name;

	PreventCommandIfReadOnly("a write of a zoned file");
	PreventCommandIfParallelMode("a write of a zoned file");
	*file = (PendingFile){.mode = mode,
						  .path = pstrdup(path),
						  .owner = GetCurrentSubTransactionId(),
						  .sequence = next_sequence++};
	split_path(path, &directory, &name);
	if (strlen(name) > MAX_FILE_NAME)
		ereport(ERROR, errcode(ERRCODE_NAME_TOO_LONG),
				errmsg("file name \"%s\" is longer than %d bytes", name, MAX_FILE_NAME));
	for (Stage stage = STAGE_WRITING; stage <= STAGE_OLD; stage++)
		file->names[stage] = join_path(directory, temporary_name(name, file->sequence, stage));
	MemoryContextSwitchTo(caller);
	return file;
}

void
pending_register(PendingFile *file, const Store *store, const Publisher *publisher)
{
	static bool has_callbacks;

	if (!has_callbacks)
	{
		RegisterXactCallback(at_transaction_event, NULL);
		RegisterSubXactCallback(at_subtransaction_event, NULL);
		has_callbacks = true;
	}
	file->base.store = store;
	file->publisher = publisher;
	dlist_push_head(&pending_files, &file->node);
	if (file->mode == PUBLISH_NEW && find_earlier(file) != NULL)
	{
		pending_unregister(file);
		report_exists(file->path);
	}
}
