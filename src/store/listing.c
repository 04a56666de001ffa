/*
 * listing.c
 *	  Turns the names in a directory into a table's files.
 *
 * A transaction sees the files that it has written, which still have temporary names, in place of
 * any published ones that they will replace.
 */
#include "postgres.h"

#include "compat.h"

#include <fnmatch.h>

#include "store/listing.h"
#include "store/location.h"
#include "store/pending.h"
#include "store/temporary.h"

FileEntry *
make_entry(char *name, char *location)
{
	FileEntry *entry = palloc(sizeof(FileEntry));

	*entry = (FileEntry){name, location};
	return entry;
}

static bool
name_matches(const char *pattern, bool is_glob, const char *name)
{
	return is_glob ? fnmatch(pattern, name, FNM_PERIOD) == 0 : strcmp(pattern, name) == 0;
}

FileEntry *
entry_if_matching(const char *directory, const char *name, const char *pattern, bool is_glob)
{
	TemporaryName temporary;
	char *path;

	if (parse_temporary_name(name, &temporary))
		return is_pending(&temporary) && name_matches(pattern, is_glob, temporary.target)
				   ? make_entry(join_path(directory, temporary.target), join_path(directory, name))
				   : NULL;
	if (!name_matches(pattern, is_glob, name))
		return NULL;
	path = join_path(directory, name);
	return make_entry(path, path);
}

/* Of one name, the published version comes first, and then ours in the order written. */
static int
compare_entries(const ListCell *a, const ListCell *b)
{
	const FileEntry *x = lfirst(a);
	const FileEntry *y = lfirst(b);
	int order = strcmp(x->name, y->name);

	if (order == 0)
		order = (x->location != x->name) - (y->location != y->name);
	return order != 0 ? order : strcmp(x->location, y->location);
}

List *
latest_versions(List *entries)
{
	List *latest = NIL;
	ListCell *cell;

	list_sort(entries, compare_entries);
	foreach(cell, entries)
	{
		ListCell *next = lnext(entries, cell);

		if (next == NULL ||
			strcmp(((FileEntry *) lfirst(cell))->name, ((FileEntry *) lfirst(next))->name) != 0)
			latest = lappend(latest, lfirst(cell));
	}
	return latest;
}
