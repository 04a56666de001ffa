/*
 * fs_list.c
 *	  The files that a path, a directory or a glob stands for.
 *
 * A directory that cannot be read is an error, never a shorter list.
 */
#include "postgres.h"

#include "compat.h"

#include <glob.h>
#include <sys/stat.h>

#include "miscadmin.h"
#include "storage/fd.h"
#include "store/listing.h"
#include "store/pending.h"

#include "store/fs.h"
#include "store/location.h"

static List *
read_directory(List *entries, const char *path, const char *pattern, bool is_glob)
{
	DIR *directory = AllocateDir(path);
	struct dirent *item;

	while ((item = ReadDir(directory, path)) != NULL)
	{
		FileEntry *entry = entry_if_matching(path, item->d_name, pattern, is_glob);

		CHECK_FOR_INTERRUPTS();
		if (entry != NULL)
			entries = lappend(entries, entry);
	}
	FreeDir(directory);
	return entries;
}

LocationKind
fs_kind_of(const char *path, Oid role)
{
	struct stat status;

	if (stat(path, &status) == 0)
		return S_ISDIR(status.st_mode) ? LOCATION_DIRECTORY : LOCATION_FILE;
	if (errno != ENOENT && errno != ENOTDIR)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not stat \"%s\": %m", path));
	return strpbrk(path, GLOB_CHARACTERS) != NULL ? LOCATION_GLOB : LOCATION_ABSENT;
}

static bool
has_directory(const char *path)
{
	return fs_kind_of(path, InvalidOid) == LOCATION_DIRECTORY;
}

List *
fs_list_directories(const char *path, Oid role)
{
	DIR *directory = AllocateDir(path);
	List *names = NIL;
	struct dirent *item;

	while ((item = ReadDir(directory, path)) != NULL)
		if (item->d_name[0] != '.' && strcmp(item->d_name, "lost+found") != 0 &&
			has_directory(join_path(path, item->d_name)))
			names = lappend(names, pstrdup(item->d_name));
	FreeDir(directory);
	return names;
}

char *
fs_canonical(const char *path)
{
	char resolved[PATH_MAX];
	char *directory;
	char *name;

	if (realpath(path, resolved) != NULL)
		return pstrdup(resolved);
	split_path(path, &directory, &name);
	return realpath(directory, resolved) != NULL ? join_path(resolved, name) : pstrdup(path);
}

static int
stop_unless_absent(const char *path, int error)
{
	return error != ENOENT && error != ENOTDIR;
}

static void
free_matches(void *matches)
{
	globfree(matches);
}

static List *
matching_directories(char *pattern)
{
	MemoryContextCallback *cleanup;
	List *directories = NIL;
	glob_t *matches;
	int status;

	if (has_directory(pattern))
		return list_make1(pattern);

	matches = palloc0(sizeof(glob_t));
	cleanup = palloc(sizeof(MemoryContextCallback));
	*cleanup = (MemoryContextCallback){free_matches, matches};
	status = glob(pattern, 0, stop_unless_absent, matches);
	MemoryContextRegisterResetCallback(CurrentMemoryContext, cleanup);
	if (status != 0 && status != GLOB_NOMATCH)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read the directories that match \"%s\": %m", pattern));

	for (size_t i = 0; i < matches->gl_pathc; i++)
		if (has_directory(matches->gl_pathv[i]))
			directories = lappend(directories, matches->gl_pathv[i]);
	return directories;
}

/* NIL if this transaction has not written the file, and perhaps no one has. */
static List *
find_own_version(const char *path)
{
	char *directory;
	char *name;

	if (!may_have_pending_files())
		return NIL;
	split_path(path, &directory, &name);
	return has_directory(directory) ? latest_versions(read_directory(NIL, directory, name, false))
									: NIL;
}

FileEntry *
fs_find(const char *path, Oid role)
{
	List *own = find_own_version(path);
	char *name = pstrdup(path);

	return own ? linitial(own) : make_entry(name, name);
}

List *
fs_list(const char *path, Oid role)
{
	List *entries = NIL;
	struct stat status;
	bool exists = stat(path, &status) == 0;
	char *directories;
	char *name;
	ListCell *cell;

	if (exists && S_ISDIR(status.st_mode))
		return latest_versions(read_directory(NIL, path, "*" ZONED_SUFFIX, true));

	/* A name that really has a bracket in it is no glob. */
	if (exists || strpbrk(path, GLOB_CHARACTERS) == NULL || find_own_version(path) != NIL)
		return list_make1(fs_find(path, role));

	split_path(path, &directories, &name);
	foreach(cell, matching_directories(directories))
		entries = read_directory(entries, lfirst(cell), name[0] ? name : "*" ZONED_SUFFIX, true);
	return latest_versions(entries);
}
