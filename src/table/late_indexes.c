/*
 * late_indexes.c
 *	  Gives a table's archived rows the maps for an index that has just been made.
 *
 * This is no move: each file keeps its rows, and only gains maps.  So nobody who reads or changes
 * rows has to wait for it.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "access/xact.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "catalog/archives.h"
#include "catalog/owner.h"
#include "store/file_list.h"
#include "store/numbering.h"
#include "table/index_advice.h"
#include "table/late_indexes.h"
#include "table/open_archive.h"
#include "table/tuning.h"
#include "write/added_maps.h"
#include "write/map_spec.h"

/* Are a column's values stored as the table has them?  A path needs a field in every chunk. */
static bool
can_be_mapped(const Table *table, const TableFile *file, List *names, const char *name)
{
	ListCell *cell;

	foreach(cell, names)
	{
		const StoredField *field = field_of_column(file->footer, foreach_current_index(cell));
		int stored = field != NULL ? (int) field->document : foreach_current_index(cell);

		if (strcmp(lfirst(cell), name) != 0 || (field != NULL && field->is_partial))
			continue;
		for (int i = 0; i < table->schema->count; i++)
			if (file->bindings[i].stored == stored)
				return file->bindings[i].conversion == NULL;
	}
	return false;
}

/* Returns whether that is all of them. */
static bool
keep_mappable_columns(const Table *table, const TableFile *file, List *names, MapSpec *map)
{
	int wanted = list_length(map->columns);
	List *kept = NIL;
	ListCell *cell;

	foreach(cell, map->columns)
		if (can_be_mapped(table, file, names, lfirst(cell)))
			kept = lappend(kept, lfirst(cell));
	map_keep_columns(map, kept);
	return list_length(map->columns) == wanted;
}

/* Returns false if the file must be written again to get all that it lacks. */
static bool
serve_indexes(const Table *table, TableFile *file, const Tuning *tuning)
{
	List *maps = missing_index_maps(table, file, tuning);
	const Footer *footer = footer_with_present_names(table, file);
	const StoredFile *stored = file->file->entry.stored;
	bool is_complete = true;
	List *names = NIL;
	FileColumn *columns;
	const uint32 *needs;
	ListCell *cell;

	/* A snapshot that lasts would see our version of the file beside the one that it knows. */
	if (maps == NIL || stored->offloaded != NULL || IsolationUsesXactSnapshot())
		return maps == NIL;
	for (size_t i = 0; i < footer->n_columns; i++)
		names = lappend(names, name_from_file(footer->columns[i]->name));
	foreach(cell, maps)
	{
		is_complete &= keep_mappable_columns(table, file, names, lfirst(cell));
		if (((MapSpec *) lfirst(cell))->columns == NIL)
			maps = foreach_delete_current(maps, cell);
	}

	needs = needs_of_indexes(table->relation, maps);
	columns = file_list_columns(stored, own_columns(footer), CurrentMemoryContext);
	for (int i = 0; i < table->schema->count; i++)
		if (file->bindings[i].stored != NOT_STORED)
			columns[file->bindings[i].stored].index_needs |= needs[i];
	return maps != NIL && add_maps_to_file(file->file, maps, names, columns) && is_complete;
}

static bool
serve_in_all_files(Relation relation)
{
	Table *table = table_create(relation, RegisterSnapshot(GetLatestSnapshot()));
	Tuning tuning = table_list_files(table) > 0 ? tuning_of(relation) : (Tuning){NIL};
	bool is_complete = true;

	for (int i = 0; i < table_list_files(table); i++)
	{
		TableFile *file = table_open_file(table, i);
		MemoryContext caller = MemoryContextSwitchTo(file->memory);

		is_complete &= serve_indexes(table, file, &tuning);
		MemoryContextSwitchTo(caller);
		table_close_file(table, file);
	}
	UnregisterSnapshot(table->snapshot);
	archive_forget(RelationGetRelid(relation));
	CommandCounterIncrement();
	return is_complete;
}

/*
 * A plain build still has a lock that keeps out moves, and a concurrent one has given up its own.
 * Two plain builds can run at once, as in a parallel restore, and take turns here.
 */
static void
take_turn(Oid table, bool is_concurrent)
{
	Relation relation;

	if (is_concurrent)
		LockRelationOid(table, ShareUpdateExclusiveLock);
	relation = table_open(table, AccessShareLock);
	if (has_archive(relation) && read_counter(storage_of_archive(relation, NULL), NEXT_FILE) > 0)
		storage_lock(storage_of_archive(relation, NULL), STORAGE_MARKING, ExclusiveLock);
	table_close(relation, NoLock);
	CommandCounterIncrement();
}

void
add_index_maps(Oid table, bool is_concurrent)
{
	Relation relation;
	Caller caller;
	bool is_complete;

	take_turn(table, is_concurrent);
	relation = table_open(table, NoLock);
	caller = become_owner(relation);
	is_complete = !has_archive(relation) || serve_in_all_files(relation);
	if (!is_complete)
		ereport(NOTICE,
				errmsg("some archived rows of \"%s\" lack the maps for an index",
					   RelationGetRelationName(relation)),
				errhint("zoned_compact() adds them."));
	if (has_archive(relation))
		advise_on_new_index(relation, is_concurrent, is_complete);
	resume_as(caller);
	table_close(relation, NoLock);
}
