/*
 * fs_publish.c
 *	  Makes new files appear at commit, and vanish at rollback.
 *
 * Each step of publishing can be undone.  A new name is a link(), which cannot overwrite, and an
 * overwrite keeps the old file under another name until the commit is certain.
 *
 * Over NFS, a link() or rename() can take effect and yet report a failure.  So after a failure we
 * look at what is there, and we undo a step that may have been taken.
 */
#include "postgres.h"

#include "compat.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "format/footer.h"
#include "store/fs.h"
#include "store/location.h"
#include "store/pending.h"

/* FileWrite() takes an int in some releases. */
#define MAX_WRITE (64 << 20)

typedef struct NewFile
{
	PendingFile pending; /* "replaced" is a struct stat; of zeroes if nothing had its name */
	File file;
	uint64 size;
	char *directory;
	struct stat own_status; /* once it is complete */
} NewFile;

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
			report_not_zoned(path);
		return status;
	}
	report_exists(path);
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
replace(NewFile *file)
{
	PendingFile *pending = &file->pending;
	const char *old = pending->names[STAGE_OLD];

	if (link(pending->path, old) != 0 && !leads_to(old, pending->replaced))
		ereport(
			ERROR, errcode_for_file_access(),
			errmsg("could not replace file \"%s\": %m", pending->path),
			errhint(
				"The server must be able to make a hard link to it, which may take owning it."));

	/* If the rename does not happen, putting the old file back changes nothing. */
	pending->progress = REPLACED;
	if (!sync_directory(file->directory) ||
		(rename(pending->names[STAGE_PENDING], pending->path) != 0 &&
		 !leads_to(pending->path, &file->own_status)))
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not replace file \"%s\": %m", pending->path));
}

static void
publish(PendingFile *pending, const PendingFile *next)
{
	NewFile *file = (NewFile *) pending;
	struct stat present;

	/* Its rows may have been read from the version that was there, and would undo the other's. */
	present = check_target(pending->path, pending->mode);
	if (!is_same_file(&present, pending->replaced))
		report_overwritten(pending->path);

	if (present.st_nlink > 0)
		replace(file);
	else if (link(pending->names[STAGE_PENDING], pending->path) == 0 ||
			 leads_to(pending->path, &file->own_status))
		pending->progress = LINKED;
	else if (errno == EEXIST)
		report_exists(pending->path);
	else
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not publish file \"%s\": %m", pending->path));

	if ((next == NULL || strcmp(next->directory_key, pending->directory_key) != 0) &&
		!sync_directory(file->directory))
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not fsync directory \"%s\": %m", file->directory));
}

static void
remove_name(const char *path)
{
	if (unlink(path) != 0 && errno != ENOENT)
		ereport(WARNING, errcode_for_file_access(),
				errmsg("could not remove file \"%s\": %m", path));
}

static void
settle(PendingFile *pending, bool committed)
{
	const NewFile *file = (NewFile *) pending;
	bool undo = !committed && pending->progress >= LINKED;
	bool keep_old = false;

	if (file->file >= 0)
		FileClose(file->file);

	if (undo && pending->progress == LINKED)
		remove_name(pending->path);
	else if (undo && rename(pending->names[STAGE_OLD], pending->path) != 0 &&
			 !leads_to(pending->path, pending->replaced))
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
	if (undo && !sync_directory(file->directory))
		ereport(WARNING, errcode_for_file_access(),
				errmsg("could not fsync directory \"%s\": %m", file->directory));
}

StoreFile *
fs_create(const Store *store, const char *path, PublishMode mode)
{
	static const Publisher publisher = {publish, settle};
	NewFile *file = pending_create(sizeof(NewFile), path, mode);
	PendingFile *pending = &file->pending;
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	struct stat directory;

	pending->replaced = palloc(sizeof(struct stat));
	*(struct stat *) pending->replaced = check_target(path, mode);
	split_path(path, &file->directory, &(char *){NULL});
	if (stat(file->directory, &directory) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not create file \"%s\": %m", path),
				errhint("The directory must exist, on the machine where the server runs."));

	/* One directory can have many paths. */
	pending->directory_key = psprintf("%llu:%llu", (unsigned long long) directory.st_dev,
									  (unsigned long long) directory.st_ino);
	MemoryContextSwitchTo(caller);

	file->file = -1;
	pending_register(pending, store, &publisher);
	file->file =
		PathNameOpenFile(pending->names[STAGE_WRITING], O_WRONLY | O_CREAT | O_EXCL | PG_BINARY);
	if (file->file < 0)
	{
		/* There is nothing to remove, and trying might only add a warning. */
		pending_unregister(pending);
		ereport(ERROR, errcode_for_file_access(), errmsg("could not create file \"%s\": %m", path));
	}
	return &pending->base;
}

void
fs_append(StoreFile *base, const void *data, size_t len)
{
	NewFile *file = (NewFile *) base;
	PendingFile *pending = &file->pending;
	uint64 offset = file->size;

	Assert(pending->progress == WRITING);
	for (size_t done = 0; done < len;)
	{
		ssize_t written = FileWrite(file->file, (char *) data + done, Min(len - done, MAX_WRITE),
									(off_t) (offset + done), PG_WAIT_EXTENSION);

		if (written <= 0)
			ereport(ERROR, errcode_for_file_access(),
					errmsg("could not write to file \"%s\": %m", pending->path));
		done += written;
	}
	file->size += len;

	/* Start the disk early, so that the sync at the end is short. */
	FileWriteback(file->file, (off_t) offset, (off_t) len, PG_WAIT_EXTENSION);
}

void
fs_finish(StoreFile *base, const void *footer, size_t len)
{
	NewFile *file = (NewFile *) base;
	PendingFile *pending = &file->pending;

	fs_append(base, footer, len);

	/* No need to panic: the file is thrown away, so a failed sync is never retried. */
	if (FileSync(file->file, PG_WAIT_EXTENSION) != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not fsync file \"%s\": %m", pending->path));
	FileClose(file->file);
	file->file = -1;

	if (lstat(pending->names[STAGE_WRITING], &file->own_status) != 0 ||
		(rename(pending->names[STAGE_WRITING], pending->names[STAGE_PENDING]) != 0 &&
		 !leads_to(pending->names[STAGE_PENDING], &file->own_status)))
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not rename file \"%s\": %m", pending->names[STAGE_WRITING]));
	pending->progress = COMPLETE;
}
