/*
 * fs.c
 *	  The store for files on the server's file system.
 *
 * This file reads them.  It uses pread() rather than mmap(), under which a file that
 * someone truncates would crash the server.  Its descriptors are PostgreSQL's virtual
 * ones, so a query may open more files than the process can.  Such a descriptor reopens
 * its file by name, and can then find a newer one; file.c sees to that.
 *
 * fs_list.c finds the files, and fs_publish.c writes them.
 */
#include "postgres.h"

#include "compat.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

#include "storage/fd.h"
#include "utils/wait_event.h"

#include "store/file_record.h"
#include "store/fs.h"

/*
 * File times are coarse and inodes are reused, so a file that is replaced twice within one
 * tick can look unchanged.  That cannot happen to a file that is already this old.
 */
#define SETTLED_SECONDS 2

typedef struct OpenFile
{
	StoreFile base;
	const FileEntry *entry;
	File descriptor;
} OpenFile;

extern const Store file_system_store;

static bool
fs_serves(const char *location)
{
	return is_absolute_path(location);
}

static _Noreturn void
report_access_error(const FileEntry *entry, const char *action)
{
	if (errno == ENOENT && entry->stamp != 0)
		report_file_changed(entry, true);
	ereport(ERROR, errcode_for_file_access(),
			errmsg("could not %s zoned file \"%s\": %m", action, entry->name));
}

static FileIdentity
identity_from(const struct stat *status)
{
	return (FileIdentity){.key = {&file_system_store, {status->st_dev, status->st_ino}},
						  .size = status->st_size,
						  .version = {status->st_ctime, status->st_mtime},
						  .is_settled = time(NULL) - status->st_ctime > SETTLED_SECONDS};
}

static FileIdentity
fs_identify(const FileEntry *entry)
{
	struct stat status;

	if (stat(entry->location, &status) != 0)
		report_access_error(entry, "open");
	return identity_from(&status);
}

static StoreFile *
fs_open(const FileEntry *entry, bool uses_cache, FileIdentity *identity)
{
	OpenFile *file = palloc(sizeof(OpenFile));
	struct stat status;
	int error;

	/* Without O_NONBLOCK, opening a FIFO would wait for a writer and could not be cancelled. */
	*file = (OpenFile){
		{&file_system_store}, entry, PathNameOpenFile(entry->location, O_RDONLY | O_NONBLOCK)};
	if (file->descriptor < 0)
		report_access_error(entry, "open");

	error = fstat(FileGetRawDesc(file->descriptor), &status) == 0 ? 0 : errno;
	if (error == 0 && S_ISREG(status.st_mode))
	{
		*identity = identity_from(&status);
		return &file->base;
	}

	FileClose(file->descriptor);
	errno = error;
	if (error != 0)
		report_access_error(entry, "open");
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("\"%s\" is %s, not a zoned file", entry->name,
				   S_ISDIR(status.st_mode)	  ? "a directory"
				   : S_ISFIFO(status.st_mode) ? "a FIFO"
											  : "a device or socket"));
}

static void
fs_close(StoreFile *file)
{
	FileClose(((OpenFile *) file)->descriptor);
}

static bool
fs_read(StoreFile *base, const ReadRequest *requests, int count)
{
	const OpenFile *file = (OpenFile *) base;

	for (const ReadRequest *request = requests; request < requests + count; request++)
		for (size_t done = 0; done < request->len;)
		{
			ssize_t got =
				FileRead(file->descriptor, (char *) request->dest + done, request->len - done,
						 (off_t) (request->offset + done), PG_WAIT_EXTENSION);

			if (got < 0)
				report_access_error(file->entry, "read");
			if (got == 0)
				return false;
			done += got;
		}
	return true;
}

static void
fs_prefetch(StoreFile *file, uint64 offset, uint64 len)
{
	(void) FilePrefetch(((OpenFile *) file)->descriptor, (off_t) offset, Min(len, PG_INT32_MAX),
						PG_WAIT_EXTENSION);
}

static StoreFile *
create_file(const char *path, PublishMode mode, Oid role)
{
	return fs_create(&file_system_store, path, mode);
}

const Store file_system_store = {
	.serves = fs_serves,
	.kind_of = fs_kind_of,
	.list = fs_list,
	.find = fs_find,
	.list_directories = fs_list_directories,
	.canonical = fs_canonical,
	.old_versions = fs_old_versions,
	.identify = fs_identify,
	.open = fs_open,
	.close = fs_close,
	.read = fs_read,
	.prefetch = fs_prefetch,
	.create = create_file,
	.append = fs_append,
	.finish = fs_finish,
	.clean_up = fs_clean_up,
	.remove = fs_remove,
};
