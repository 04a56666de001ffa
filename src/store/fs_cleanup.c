/*
 * fs_cleanup.c
 *	  What interrupted writers have left in a directory.
 */
#include "postgres.h"

#include "compat.h"

#include <unistd.h>

#include "miscadmin.h"
#include "storage/fd.h"

#include "store/fs.h"
#include "store/identity.h"
#include "store/location.h"
#include "store/temporary.h"

List *
fs_old_versions(const char *path, Oid role)
{
	List *found = NIL;
	struct dirent *item;
	DIR *listing;
	char *directory;
	char *target;

	split_path(path, &directory, &target);
	listing = AllocateDir(directory);
	while ((item = ReadDir(listing, directory)) != NULL)
	{
		TemporaryName name;

		if (parse_temporary_name(item->d_name, &name) && name.stage == STAGE_OLD &&
			strcmp(name.target, target) == 0)
			found = lappend(found, join_path(directory, item->d_name));
	}
	FreeDir(listing);
	return found;
}

/* These return what to report, or NULL. */
static const char *
remove_file(const char *path)
{
	if (unlink(path) == 0)
		return "removed";
	if (errno != ENOENT)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not remove file \"%s\": %m", path));
	return NULL;
}

static const char *
clean_up_old_version(const char *path, const char *target, const Cleanup *cleanup)
{
	OldVersionFate fate;

	if (access(path, F_OK) != 0)
		return NULL;
	fate = cleanup->judge(target, path);
	if (fate == OLD_VERSION_UNKNOWN)
		return KEPT_OLD_VERSION;
	if (fate == OLD_VERSION_UNWANTED)
		return remove_file(path);
	(void) durable_rename(path, target, ERROR);
	return PUT_BACK;
}

void
fs_clean_up(const char *path, Oid role, Cleanup *cleanup)
{
	DIR *directory = AllocateDir(path);
	struct dirent *item;

	while ((item = ReadDir(directory, path)) != NULL)
	{
		TemporaryName name;
		const char *action = NULL;
		char *file;

		CHECK_FOR_INTERRUPTS();
		if (!parse_temporary_name(item->d_name, &name))
			continue;
		file = join_path(path, item->d_name);
		if (name.cluster != server_identity())
			action = KEPT_FOREIGN;
		else if (writer_is_alive(&name))
			cleanup->busy = lappend(cleanup->busy, join_path(path, name.target));
		else if (name.stage == STAGE_OLD)
			action = clean_up_old_version(file, join_path(path, name.target), cleanup);
		else
			action = remove_file(file);
		if (action != NULL)
			cleanup->report(cleanup, file, action);
	}
	FreeDir(directory);
}

void
fs_remove(const char *path, Oid role)
{
	(void) remove_file(path);
}
