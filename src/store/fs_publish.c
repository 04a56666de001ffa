/*
 * fs_publish.c
 *	  Makes new files appear at commit, and vanish at rollback.
 *
 * Files are published just before the commit record, since nothing may fail after
 * it.  The commit itself can still fail, so each step is one that can be undone:
 * a new name is a link(), which cannot overwrite, and an overwrite keeps the old
 * file under another name until the commit is certain.
 *
 * Over NFS, a link() or rename() can take effect and yet report a failure.  So after a failure we
 * look at what is there, and we undo a step that may have been taken.
 */
#include "postgres.h"

#include "compat.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "access/parallel.h"
#include "access/xact.h"
#include "lib/ilist.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/lock.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "format/footer.h"
#include "store/fs.h"
#include "store/location.h"

/* In the last field of an advisory lock's tag, where SQL's own have 1 or 2. */
#define DIRECTORY_LOCK_CLASS 0x7A64

/* FileWrite() takes an int in some releases. */
#define MAX_WRITE (64 << 20)

typedef enum Progress
{
	WRITING,
	COMPLETE,
	SUPERSEDED, /* by a later write of this transaction */
	LINKED,
	REPLACED
} Progress;

/* A file that this transaction has created. */
typedef struct PendingFile
{
	StoreFile base;
	dlist_node node;
	SubTransactionId owner;
	PublishMode mode;
	Progress progress;
	File file;
	uint64 size;
	char *directory;
	char *path;
	char *names[STAGE_OLD + 1];
	struct stat directory_status;
	struct stat own_status;		 /* once it is complete */
	struct stat replaced_status; /* of what had its name when it was begun; zeroes if nothing had */
} PendingFile;

/* Newest first. */
static dlist_head pending_files = DLIST_STATIC_INIT(pending_files);
static uint32 next_sequence;

bool
may_have_pending_files(void)
{
	return IsParallelWorker() ? TransactionIdIsValid(GetTopTransactionIdIfAny())
							  : !dlist_is_empty(&pending_files);
}

/* Returns false, with errno set, on failure.  fsync_fname() would panic. */
static bool
sync_directory(const char *directory)
{
	int fd = BasicOpenFile(directory, O_RDONLY | PG_BINARY);
	bool synced = fd >= 0 && (pg_fsync(fd) == 0 || errno == EINVAL);
	int saved_errno = errno;

	if (fd >= 0)
		close(fd);
	errno = saved_errno;
	return synced;
}

static _Noreturn void
report_exists(const char *path)
{
	ereport(
		ERROR, errcode(ERRCODE_DUPLICATE_FILE), errmsg("file \"%s\" already exists", path),
		errhint("Choose another name, or replace it with zoned_write(..., overwrite => true)."));
}

/* Returns the status of the file to replace, or zeroes if there is none. */
static struct stat
check_target(const char *path, PublishMode mode)
{
	char head[MAGIC_BYTES] = {0};
	struct stat status;

	if (lstat(path, &status) != 0)
	{
		if (errno == ENOENT)
			return (struct stat){0};
		ereport(ERROR, errcode_for_file_access(), errmsg("could not stat file \"%s\": %m", path));
	}
	if (!S_ISREG(status.st_mode))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				S_ISDIR(status.st_mode) ? errmsg("\"%s\" is a directory", path)
										: errmsg("\"%s\" exists and is not a regular file", path));
	if (mode == PUBLISH_OVERWRITE)
	{
		int fd = OpenTransientFile(path, O_RDONLY | PG_BINARY);

		if (fd < 0 || read(fd, head, sizeof(head)) < 0)
			ereport(ERROR, errcode_for_file_access(),
					errmsg("could not read file \"%s\": %m", path));
		CloseTransientFile(fd);
		if (memcmp(head, MAGIC, MAGIC_BYTES) != 0)
			ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
					errmsg("cannot overwrite \"%s\", which is not a zoned file", path));
		return status;
	}
	report_exists(path);
}

/* One directory can have many paths, so we compare inodes. */
static bool
same_directory(const PendingFile *a, const PendingFile *b)
{
	return a->directory_status.st_dev == b->directory_status.st_dev &&
		   a->directory_status.st_ino == b->directory_status.st_ino;
}

/* The latest write of this transaction to the same name, before the given one. */
static PendingFile *
find_earlier(PendingFile *pending)
{
	dlist_node *node = &pending->node;

	while (pending->mode != PUBLISH_UNIQUE && dlist_has_next(&pending_files, node))
	{
		PendingFile *other;

		node = dlist_next_node(&pending_files, node);
		other = dlist_container(PendingFile, node, node);
		if (same_directory(other, pending) &&
			strcmp(strrchr(other->path, '/'), strrchr(pending->path, '/')) == 0)
			return other;
	}
	return NULL;
}

/*
 * Without this, a commit that fails could put an old file back over one that
 * another transaction has committed meanwhile.  The lock spans databases.
 */
static void
lock_directory(const PendingFile *pending)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, InvalidOid, (uint32) pending->directory_status.st_dev,
						 (uint32) pending->directory_status.st_ino, DIRECTORY_LOCK_CLASS);
	(void) LockAcquire(&tag, ExclusiveLock, false, false);
}

static int
compare_directories(const ListCell *a, const ListCell *b)
{
	const struct stat *x = &((PendingFile *) lfirst(a))->directory_status;
	const struct stat *y = &((PendingFile *) lfirst(b))->directory_status;

	if (x->st_dev != y->st_dev)
		return x->st_dev < y->st_dev ? -1 : 1;
	return (x->st_ino > y->st_ino) - (x->st_ino < y->st_ino);
}

/* Inodes are reused, so the size and time count too. */
static bool
is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_size == b->st_size &&
		   a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* Does a name lead to the given file?  This keeps errno. */
static bool
leads_to(const char *path, const struct stat *file)
{
	int saved_errno = errno;
	struct stat status;
	bool result = lstat(path, &status) == 0 && status.st_ino == file->st_ino;

	errno = saved_errno;
	return result;
}

static void
replace(PendingFile *pending)
{
	const char *old = pending->names[STAGE_OLD];

	if (link(pending->path, old) != 0 && !leads_to(old, &pending->replaced_status))
		ereport(
			ERROR, errcode_for_file_access(),
			errmsg("could not replace file \"%s\": %m", pending->path),
			errhint(
				"The server must be able to make a hard link to it, which may take owning it."));

	/* If the rename does not happen, putting the old file back changes nothing. */
	pending->progress = REPLACED;
	if (!sync_directory(pending->directory) ||
		(rename(pending->names[STAGE_PENDING], pending->path) != 0 &&
		 !leads_to(pending->path, &pending->own_status)))
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not replace file \"%s\": %m", pending->path));
}

static void
publish(PendingFile *pending)
{
	struct stat present;

	if (pending->mode != PUBLISH_UNIQUE)
		lock_directory(pending);

	/* Its rows may have been read from the version that was there, and would undo the other's. */
	present = check_target(pending->path, pending->mode);
	if (!is_same_file(&present, &pending->replaced_status))
		report_overwritten(pending->path);

	if (present.st_nlink > 0)
		replace(pending);
	else if (link(pending->names[STAGE_PENDING], pending->path) == 0 ||
			 leads_to(pending->path, &pending->own_status))
		pending->progress = LINKED;
	else if (errno == EEXIST)
		report_exists(pending->path);
	else
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not publish file \"%s\": %m", pending->path));
}

static void
publish_all(void)
{
	List *ready = NIL;
	dlist_iter iter;
	ListCell *cell;

	dlist_foreach(iter, &pending_files)
	{
		PendingFile *pending = dlist_container(PendingFile, node, iter.cur);
		PendingFile *earlier;

		if (pending->progress != COMPLETE)
			continue;

		/* Only the last version is published, and only the first had to find the name free. */
		for (PendingFile *later = pending; (earlier = find_earlier(later)) != NULL; later = earlier)
		{
			pending->mode = earlier->mode;
			pending->replaced_status = earlier->replaced_status;
			earlier->progress = SUPERSEDED;
		}
		ready = lappend(ready, pending);
	}

	/* The files will survive a crash, so the rest of the transaction must too. */
	ForceSyncCommit();

	/* In one order everywhere, so that the locks cannot deadlock. */
	list_sort(ready, compare_directories);
	foreach(cell, ready)
	{
		PendingFile *pending = lfirst(cell);
		ListCell *next = lnext(ready, cell);

		publish(pending);
		if ((next == NULL || !same_directory(pending, lfirst(next))) &&
			!sync_directory(pending->directory))
			ereport(ERROR, errcode_for_file_access(),
					errmsg("could not fsync directory \"%s\": %m", pending->directory));
	}
}

static void
remove_name(const char *path)
{
	if (unlink(path) != 0 && errno != ENOENT)
		ereport(WARNING, errcode_for_file_access(),
				errmsg("could not remove file \"%s\": %m", path));
}

/* Must not fail: the transaction's fate is already sealed. */
static void
settle(PendingFile *pending, bool committed)
{
	bool undo = !committed && pending->progress >= LINKED;
	bool keep_old = false;

	dlist_delete(&pending->node);
	if (pending->file >= 0)
		FileClose(pending->file);

	if (undo && pending->progress == LINKED)
		remove_name(pending->path);
	else if (undo && rename(pending->names[STAGE_OLD], pending->path) != 0 &&
			 !leads_to(pending->path, &pending->replaced_status))
	{
		ereport(WARNING, errcode_for_file_access(),
				errmsg("could not restore file \"%s\" from \"%s\": %m", pending->path,
					   pending->names[STAGE_OLD]));
		keep_old = true;
	}

	if (pending->progress == WRITING)
		remove_name(pending->names[STAGE_WRITING]);
	remove_name(pending->names[STAGE_PENDING]);
	if (pending->mode == PUBLISH_OVERWRITE && !keep_old)
		remove_name(pending->names[STAGE_OLD]);
	if (undo && !sync_directory(pending->directory))
		ereport(WARNING, errcode_for_file_access(),
				errmsg("could not fsync directory \"%s\": %m", pending->directory));
}

static void
at_transaction_event(XactEvent event, void *arg)
{
	dlist_mutable_iter iter;

	if (dlist_is_empty(&pending_files))
		return;
	if (event == XACT_EVENT_PRE_PREPARE)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot PREPARE a transaction that has written zoned files"));
	if (event == XACT_EVENT_PRE_COMMIT)
		publish_all();
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT)
		dlist_foreach_modify(iter, &pending_files)
			settle(dlist_container(PendingFile, node, iter.cur), event == XACT_EVENT_COMMIT);
}

/* Subtransaction ids only rise, so whatever was written within one has an id at least its own. */
static void
at_subtransaction_event(SubXactEvent event, SubTransactionId id, SubTransactionId parent, void *arg)
{
	while (event == SUBXACT_EVENT_ABORT_SUB && !dlist_is_empty(&pending_files))
	{
		PendingFile *newest = dlist_head_element(PendingFile, node, &pending_files);

		if (newest->owner < id)
			break;
		settle(newest, false);
	}
}

static PendingFile *
register_file(const char *path, PublishMode mode)
{
	static bool callbacks_registered;
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	PendingFile *pending = palloc(sizeof(PendingFile));
	char *name;

	if (!callbacks_registered)
	{
		RegisterXactCallback(at_transaction_event, NULL);
		RegisterSubXactCallback(at_subtransaction_event, NULL);
		callbacks_registered = true;
	}

	*pending = (PendingFile){
		.owner = GetCurrentSubTransactionId(), .mode = mode, .file = -1, .path = pstrdup(path)};
	split_path(path, &pending->directory, &name);
	if (strlen(name) > MAX_FILE_NAME)
		ereport(ERROR, errcode(ERRCODE_NAME_TOO_LONG),
				errmsg("file name \"%s\" is longer than %d bytes", name, MAX_FILE_NAME));
	if (stat(pending->directory, &pending->directory_status) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not create file \"%s\": %m", path),
				errhint("The directory must exist, on the machine where the server runs."));

	next_sequence = dlist_is_empty(&pending_files) ? 0 : next_sequence + 1;
	for (Stage stage = STAGE_WRITING; stage <= STAGE_OLD; stage++)
		pending->names[stage] =
			join_path(pending->directory, temporary_name(name, next_sequence, stage));
	dlist_push_head(&pending_files, &pending->node);
	MemoryContextSwitchTo(caller);
	return pending;
}

StoreFile *
fs_create(const Store *store, const char *path, PublishMode mode)
{
	PendingFile *pending;
	struct stat replaced;

	PreventCommandIfReadOnly("a write of a zoned file");
	PreventCommandIfParallelMode("a write of a zoned file");
	replaced = check_target(path, mode);

	pending = register_file(path, mode);
	pending->base.store = store;
	pending->replaced_status = replaced;
	if (mode == PUBLISH_NEW && find_earlier(pending) != NULL)
		report_exists(path);

	pending->file =
		PathNameOpenFile(pending->names[STAGE_WRITING], O_WRONLY | O_CREAT | O_EXCL | PG_BINARY);
	if (pending->file < 0)
	{
		/* There is nothing to remove, and trying might only add a warning. */
		dlist_delete(&pending->node);
		ereport(ERROR, errcode_for_file_access(), errmsg("could not create file \"%s\": %m", path));
	}
	return &pending->base;
}

void
fs_append(StoreFile *file, const void *data, size_t len)
{
	PendingFile *pending = (PendingFile *) file;
	uint64 offset = pending->size;

	Assert(pending->progress == WRITING);
	for (size_t done = 0; done < len;)
	{
		ssize_t written = FileWrite(pending->file, (char *) data + done, Min(len - done, MAX_WRITE),
									(off_t) (offset + done), PG_WAIT_EXTENSION);

		if (written <= 0)
			ereport(ERROR, errcode_for_file_access(),
					errmsg("could not write to file \"%s\": %m", pending->path));
		done += written;
	}
	pending->size += len;

	/* Start the disk early, so that the sync at the end is short. */
	FileWriteback(pending->file, (off_t) offset, (off_t) len, PG_WAIT_EXTENSION);
}

void
fs_finish(StoreFile *file, const void *footer, size_t len)
{
	PendingFile *pending = (PendingFile *) file;

	fs_append(file, footer, len);

	/* No need to panic: the file is thrown away, so a failed sync is never retried. */
	if (FileSync(pending->file, PG_WAIT_EXTENSION) != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not fsync file \"%s\": %m", pending->path));
	FileClose(pending->file);
	pending->file = -1;

	if (lstat(pending->names[STAGE_WRITING], &pending->own_status) != 0 ||
		(rename(pending->names[STAGE_WRITING], pending->names[STAGE_PENDING]) != 0 &&
		 !leads_to(pending->names[STAGE_PENDING], &pending->own_status)))
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not rename file \"%s\": %m", pending->names[STAGE_WRITING]));
	pending->progress = COMPLETE;
}
