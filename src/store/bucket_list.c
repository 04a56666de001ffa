/*
 * bucket_list.c
 *	  The files that an object's URL, a prefix or a glob stands for.
 *
 * A bucket has no directories, only keys with slashes in them.  So a prefix with nothing under it
 * is an empty directory, and not a missing one.  A URL that ends in ".zoned" is taken for an object
 * without asking, so that a table whose record keeps a query away from it needs no request at all.
 */
#include "postgres.h"

#include "compat.h"

#include <fnmatch.h>

#include "miscadmin.h"

#include "s3/url.h"
#include "store/bucket.h"
#include "store/listing.h"
#include "store/location.h"
#include "store/pending.h"

static bool
ends_with(const char *text, const char *ending)
{
	return strlen(text) >= strlen(ending) &&
		   strcmp(text + strlen(text) - strlen(ending), ending) == 0;
}

static bool
is_prefix(const char *url)
{
	return url_key(url)[0] == '\0' || ends_with(url, "/");
}

static bool
has_glob(const char *url)
{
	return strpbrk(url, GLOB_CHARACTERS) != NULL;
}

/* The scope is that of the URL as it was given, which may be longer than the prefix. */
static ObjectList
list_prefix(const char *url, const char *prefix, Oid role, bool is_deep)
{
	return list_objects(place_beside(place_find(url, role), prefix), is_deep);
}

List *
objects_in_directory(const char *url, Oid role)
{
	return list_prefix(url, join_path(url, ""), role, false).objects;
}

static FileEntry *
with_object(FileEntry *entry, Oid role, const ObjectVersion *version)
{
	entry->role = role;
	entry->object = palloc0(sizeof(KnownObject));
	if (version != NULL)
		*entry->object = (KnownObject){true, *version};
	return entry;
}

FileEntry *
copy_bucket_entry(const FileEntry *entry)
{
	ObjectVersion version = entry->object->version;

	version.etag = entry->object->is_known ? pstrdup(version.etag) : NULL;
	return with_object(make_entry(pstrdup(entry->name), pstrdup(entry->location)), entry->role,
					   entry->object->is_known ? &version : NULL);
}

/* A key with an empty part is one that no URL of ours can name. */
static bool
directory_matches(const char *pattern, bool is_glob, const char *directory)
{
	if (strstr(url_key(directory), "//") != NULL || ends_with(directory, "/"))
		return false;
	return is_glob ? fnmatch(pattern, directory, FNM_PATHNAME | FNM_PERIOD) == 0
				   : strcmp(pattern, directory) == 0;
}

static List *
matching_files(List *objects, const char *directories, bool are_globbed, const char *pattern,
			   bool is_glob, Oid role)
{
	List *entries = NIL;
	ListCell *cell;

	foreach(cell, objects)
	{
		const ListedObject *object = lfirst(cell);
		FileEntry *entry = NULL;
		char *directory;
		char *name;

		CHECK_FOR_INTERRUPTS();
		split_path(object->url, &directory, &name);
		if (name[0] != '\0' && directory_matches(directories, are_globbed, directory))
			entry = entry_if_matching(directory, name, pattern, is_glob);
		if (entry != NULL)
			entries = lappend(entries, with_object(entry, role, &object->version));
	}
	return latest_versions(entries);
}

static List *
file_named(List *objects, const char *url, Oid role)
{
	char *directory;
	char *name;

	split_path(url, &directory, &name);
	return matching_files(objects, directory, false, name, false, role);
}

/* Those of an object's versions that wait for a commit, or have been put aside by one. */
static List *
temporary_objects(const char *url, Oid role)
{
	char *directory;
	char *name;

	split_path(url, &directory, &name);
	return list_prefix(url, psprintf("%s/.%s.", directory, name), role, false).objects;
}

/* NIL if this transaction has not written the file. */
static List *
find_own_version(const char *url, Oid role)
{
	return !is_prefix(url) && may_have_pending_version(url)
			   ? file_named(temporary_objects(url, role), url, role)
			   : NIL;
}

FileEntry *
bucket_find(const char *url, Oid role)
{
	List *own = find_own_version(url, role);
	char *name = pstrdup(url);

	if (is_prefix(url))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is a prefix, not a zoned file", url));
	return own != NIL ? linitial(own) : with_object(make_entry(name, name), role, NULL);
}

static List *
list_directory(const char *url, Oid role)
{
	return matching_files(objects_in_directory(url, role), bucket_canonical(url), false,
						  "*" ZONED_SUFFIX, true, role);
}

/* A name that really has a bracket in it is no glob. */
static List *
list_glob(const char *url, Oid role)
{
	const char *wildcard = strpbrk(url, GLOB_CHARACTERS "\\");
	List *objects =
		list_prefix(url, pnstrdup(url, wildcard - url), role, strchr(wildcard, '/') != NULL)
			.objects;
	List *files = is_prefix(url) ? NIL : file_named(objects, url, role);
	char *directories;
	char *name;

	split_path(url, &directories, &name);
	if (files == NIL)
		files = find_own_version(url, role);
	if (files == NIL)
		files = matching_files(objects, directories, false, name[0] ? name : "*" ZONED_SUFFIX, true,
							   role);
	if (files == NIL && has_glob(directories))
		files = matching_files(objects, directories, true, name[0] ? name : "*" ZONED_SUFFIX, true,
							   role);
	return files;
}

List *
bucket_list(const char *url, Oid role)
{
	if (has_glob(url))
		return list_glob(url, role);
	if (ends_with(url, ZONED_SUFFIX) || find_own_version(url, role) != NIL ||
		bucket_kind_of(url, role) == LOCATION_FILE)
		return list_make1(bucket_find(url, role));
	return list_directory(url, role);
}

LocationKind
bucket_kind_of(const char *url, Oid role)
{
	if (!is_prefix(url) && object_version(place_find(url, role)).etag != NULL)
		return LOCATION_FILE;
	if (has_glob(url))
		return LOCATION_GLOB;
	return ends_with(url, ZONED_SUFFIX) ? LOCATION_ABSENT : LOCATION_DIRECTORY;
}

List *
bucket_list_directories(const char *url, Oid role)
{
	List *names = NIL;
	ListCell *cell;

	foreach(cell, list_prefix(url, join_path(url, ""), role, false).prefixes)
	{
		const char *name = last_part(bucket_canonical(lfirst(cell)));

		if (name[0] != '.' && name[0] != '\0' && !ends_with(lfirst(cell), "//"))
			names = lappend(names, pstrdup(name));
	}
	return names;
}

char *
bucket_canonical(const char *url)
{
	return pnstrdup(url, strlen(url) - ends_with(url, "/"));
}

List *
bucket_old_versions(const char *url, Oid role)
{
	List *found = NIL;
	ListCell *cell;

	foreach(cell, temporary_objects(url, role))
	{
		const char *other = ((ListedObject *) lfirst(cell))->url;
		TemporaryName name;

		if (parse_temporary_name(last_part(other), &name) && name.stage == STAGE_OLD &&
			strcmp(name.target, last_part(url)) == 0)
			found = lappend(found, pstrdup(other));
	}
	return found;
}
