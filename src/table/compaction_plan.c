/*
 * compaction_plan.c
 *	  Which of an archive's files are to be written again, and which are to become one.
 *
 * A file is "outdated" if it has rows or columns to forget, or lacks the maps or the order that the
 * table asks for now.
 *
 * Each file adds to the cost of a lookup, so we also merge them.  All small ones become one.  A
 * large one is merged with the next once that has nearly caught up with it.  Sizes then fall like
 * the digits of a binary counter: the number of files is logarithmic, and so is the number of times
 * that a row is written.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "datatype/timestamp.h"

#include "maps/doubted_zones.h"
#include "store/file_list.h"
#include "table/compaction_plan.h"
#include "table/tuning.h"
#include "write/archive_writer.h"
#include "write/key_spec.h"

/* Below both limits, a file is small. */
#define SMALL_FILE_ROWS THRESHOLD("small_file_rows", 1 << 20)
#define SMALL_FILE_BYTES (64 << 20)

/* Writers wait while a merge looks at each row for changes, so merging stops at these. */
#define MERGED_ROWS Min(THRESHOLD("merged_rows", 12 << 20), MOST_FILE_ROWS)
#define MERGED_BYTES (1 << 30)

/* A large file is worth rewriting once one in so many of its rows is deleted. */
#define DELETED_ONE_IN 16

/* Files that are to become one. */
typedef struct FileGroup
{
	List *files;
	uint64 rows;
	uint64 bytes;
	bool is_outdated;
	bool is_small; /* each of its files is */
	bool is_offloaded;
	int64 period;
} FileGroup;

static const ListedBounds *
bounds_of_time(const Table *table, const FileEntry *file, const char *name)
{
	const TableColumn *column =
		&table->schema->columns[find_attribute(table->schema->descriptor, name) - 1];

	return find_listed_bounds(file->stored,
							  listed_column_key(column->stored_name, column->type->name));
}

bool
files_follow_in_time(const Table *table, List *files, const char *time_column)
{
	int64 middle = PG_INT64_MIN;
	ListCell *cell;

	foreach(cell, files)
	{
		const ListedBounds *bounds = bounds_of_time(table, lfirst(cell), time_column);

		if (bounds == NULL || bounds->least < middle)
			return false;
		middle = bounds->least / 2 + bounds->greatest / 2;
	}
	return true;
}

static int64
period_of(const Table *table, const FileEntry *file, CompactionPolicy policy)
{
	const ListedBounds *bounds = policy.period > 0 && policy.time_column != NULL
									 ? bounds_of_time(table, file, policy.time_column)
									 : NULL;
	AttrNumber number;

	if (bounds == NULL || file->stored->offloaded != NULL)
		return 0;
	number = find_attribute(table->schema->descriptor, policy.time_column);
	if (table->schema->columns[number - 1].type->oid == DATEOID)
		return bounds->greatest / Max(policy.period / USECS_PER_DAY, 1);
	return bounds->greatest / policy.period;
}

/* Does it have a column that the table has lost, or one whose maps a new type has made useless? */
static bool
has_outdated_columns(const Table *table, const TableFile *file)
{
	size_t usable = 0;

	for (int i = 0; i < table->schema->count; i++)
		usable += file->bindings[i].stored != NOT_STORED && file->bindings[i].conversion == NULL;
	return usable < own_columns(file->footer);
}

static bool
is_outdated(Table *table, int index, const Tuning *tuning, bool bears_deletions)
{
	TableFile *file = table_open_file(table, index);
	MemoryContext caller = MemoryContextSwitchTo(file->memory);
	uint64 rows = file->footer->rows;
	bool result = has_outdated_columns(table, file) ||
				  file->file->entry.stored->tuning != tuning->hash ||
				  missing_index_maps(table, file, tuning) != NIL ||
				  file_has_doubted_zones(&file->file->source, file->footer) ||
				  deleted_rows_count(deleted_rows_of(file), (Range){0, rows}) >
					  (bears_deletions ? rows / DELETED_ONE_IN : 0);

	MemoryContextSwitchTo(caller);
	table_close_file(table, file);
	return result;
}

static FileGroup *
group_of_file(Table *table, int index, const Tuning *tuning, CompactionPolicy policy)
{
	FileEntry *file = table_examine_file(table, index);
	FileGroup *group = palloc(sizeof(FileGroup));

	*group = (FileGroup){list_make1(file),
						 file->rows,
						 file->bytes,
						 .is_small = file->rows < SMALL_FILE_ROWS && file->bytes < SMALL_FILE_BYTES,
						 .is_offloaded = file->stored->offloaded != NULL,
						 .period = period_of(table, file, policy)};
	group->is_outdated = file->stored->id <= policy.last_file &&
						 is_outdated(table, index, tuning, !policy.is_thorough && !group->is_small);
	return group;
}

static bool
can_merge(const FileGroup *a, const FileGroup *b)
{
	return a->period == b->period && a->rows + b->rows <= MERGED_ROWS &&
		   a->bytes + b->bytes <= MERGED_BYTES;
}

static void
merge_groups(FileGroup *into, const FileGroup *from)
{
	into->files = list_concat(into->files, from->files);
	into->rows += from->rows;
	into->bytes += from->bytes;
	into->is_outdated |= from->is_outdated;
	into->is_offloaded |= from->is_offloaded;
}

/* Returns false if no group of small files can take it. */
static bool
join_small_files(List *groups, const FileGroup *file, CompactionPolicy policy)
{
	for (int i = list_length(groups); file->is_small && i-- > 0;)
	{
		FileGroup *group = list_nth(groups, i);

		if (group->is_small && can_merge(group, file) &&
			(policy.is_thorough || group->is_offloaded == file->is_offloaded))
		{
			merge_groups(group, file);
			return true;
		}
	}
	return false;
}

/* To merge what has been offloaded would cost a download and an upload. */
static bool
has_caught_up(const FileGroup *earlier, const FileGroup *later)
{
	return !earlier->is_offloaded && !later->is_offloaded && can_merge(earlier, later) &&
		   2 * earlier->rows <= 3 * later->rows;
}

static List *
merge_tiers(List *groups)
{
	List *tiers = NIL;
	ListCell *cell;

	foreach(cell, groups)
	{
		FileGroup *group = lfirst(cell);

		for (; tiers != NIL && has_caught_up(llast(tiers), group); tiers = list_delete_last(tiers))
		{
			merge_groups(llast(tiers), group);
			group = llast(tiers);
		}
		tiers = lappend(tiers, group);
	}
	return tiers;
}

List *
plan_compaction(Table *table, CompactionPolicy policy)
{
	Tuning tuning = table_list_files(table) > 0 ? tuning_of(table->relation) : (Tuning){NIL};
	List *groups = NIL;
	List *planned = NIL;
	ListCell *cell;

	for (int i = 0; i < table_list_files(table); i++)
	{
		FileGroup *file = group_of_file(table, i, &tuning, policy);

		if (!join_small_files(groups, file, policy))
			groups = lappend(groups, file);
	}
	foreach(cell, merge_tiers(groups))
	{
		const FileGroup *group = lfirst(cell);

		if (group->is_outdated || list_length(group->files) > 1)
			planned = lappend(planned, group->files);
	}
	return planned;
}
