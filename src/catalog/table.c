/*
 * table.c
 *	  A zoned table as its files.
 *
 * The planner and the executor each make a Table.  It lists the files once, so that a query sees
 * one set of them from start to end, and opens each only when it is wanted.  A scan may be run
 * again for every row of an outer table, so a few files are kept open between uses.
 */
#include "postgres.h"

#include "compat.h"

#include "access/parallel.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/archives.h"
#include "catalog/binding.h"
#include "catalog/declaration.h"
#include "catalog/known_archive.h"
#include "catalog/outside_files.h"
#include "catalog/path_binding.h"
#include "catalog/table.h"
#include "document/path_name.h"
#include "settings.h"
#include "store/file_list.h"
#include "store/footer_cache.h"
#include "store/location.h"

#define FOOTERS_AHEAD 64

static Table *
make_table(Relation relation, Snapshot snapshot, KeptArchive *borrowed)
{
	Table *table = palloc0(sizeof(Table));

	table->memory = CurrentMemoryContext;
	table->relation = relation;
	table->borrowed = borrowed;
	table->schema = borrowed != NULL ? borrowed->schema : schema_from_relation(relation);
	table->quals = palloc0(sizeof(Quals));
	table->snapshot = snapshot;
	return table;
}

Table *
table_create(Relation relation, Snapshot snapshot)
{
	return make_table(relation, snapshot, NULL);
}

Table *
table_borrow(Relation relation, Snapshot snapshot)
{
	bool may_borrow = zoned_enable_kept_files && has_archive(relation) && !IsParallelWorker();

	return make_table(relation, snapshot, may_borrow ? borrow_archive(relation) : NULL);
}

/* A file elsewhere would hold a descriptor, and a conversion holds what it knows of a type. */
static bool
can_be_left_open(const Table *table, const TableFile *file)
{
	for (int i = 0; i < table->schema->count; i++)
		if (file->bindings[i].conversion != NULL)
			return false;
	return file->file->store->resume != NULL;
}

static void
leave_files_open(Table *table)
{
	KeptArchive *archive = table->borrowed;
	MemoryContext caller = MemoryContextSwitchTo(archive->memory);
	Size pinned = 0;
	ListCell *cell;

	for (int i = 0; table->nkept > 0; i++)
	{
		TableFile *file = table->kept[i];

		table->nkept -= file != NULL;
		if (file == NULL || !can_be_left_open(table, file))
			continue;
		archive->files = lappend(archive->files, file);
		MemoryContextReset(file->memory);
		MemoryContextSetParent(file->lasting, archive->memory);
	}
	while (list_length(archive->files) > (int) MAX_KEPT_FILES)
	{
		MemoryContextDelete(((TableFile *) linitial(archive->files))->lasting);
		archive->files = list_delete_first(archive->files);
	}
	foreach(cell, archive->files)
		pinned += ((TableFile *) lfirst(cell))->file->cached->size;
	MemoryContextSwitchTo(caller);
	table->borrowed = NULL;
	return_archive(archive, pinned);
}

void
table_end(Table *table)
{
	if (table->borrowed != NULL)
		leave_files_open(table);
	if (table->owns_snapshot)
		UnregisterSnapshot(table->snapshot);
	table->owns_snapshot = false;
}

Storage *
table_storage(Relation relation, Snapshot snapshot)
{
	return has_archive(relation)
			   ? storage_of_archive(relation, snapshot)
			   : storage_find(relation, table_options(RelationGetRelid(relation)).storage,
							  snapshot);
}

void
table_set_files(Table *table, List *files)
{
	table->files = files;
	table->kept = MemoryContextAllocZero(table->memory, list_length(files) * sizeof(TableFile *));
	table->listed = true;
}

static List *
list_stored_files(Table *table)
{
	/* For a table without a catalog cache this is a new snapshot, which even a worker can take. */
	if (table->snapshot == NULL)
	{
		table->snapshot = RegisterSnapshot(GetCatalogSnapshot(RelationGetRelid(table->relation)));
		table->owns_snapshot = true;
	}
	return list_archive_files(table->relation,
							  storage_of_archive(table->relation, table->snapshot));
}

static List *
list_files_of_file_table(const Table *table)
{
	Relation relation = table->relation;
	List *files = list_outside_files(relation, table->snapshot);
	TableOptions options;

	if (files != NIL)
		return files;

	/* An empty directory may be a mount that has been lost. */
	options = table_options(RelationGetRelid(relation));
	if (!options.writable)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_FILE),
			errmsg("foreign table \"%s\" has no zoned files in \"%s\"",
				   RelationGetRelationName(relation), resolve_location(options.file)),
			errhint("A directory's files must be named *%s. Only a writable table may have none.",
					ZONED_SUFFIX));
	return files;
}

int
table_list_files(Table *table)
{
	if (!table->listed)
	{
		MemoryContext caller = MemoryContextSwitchTo(table->memory);

		table_set_files(table, table->schema->is_stored ? list_stored_files(table)
														: list_files_of_file_table(table));
		table->has_all_files = true;
		MemoryContextSwitchTo(caller);
	}
	return list_length(table->files);
}

Table *
table_of_file(const Table *table, int index)
{
	Table *part = palloc(sizeof(Table));

	*part = (Table){CurrentMemoryContext, table->relation, table->schema,
					table->quals,		  table->snapshot, .vet_file = table->vet_file};
	table_set_files(part, list_make1(list_nth(table->files, index)));
	return part;
}

static bool
has_few_files(const Table *table)
{
	return list_length(table->files) <= MAX_KEPT_FILES;
}

typedef struct ListedFile
{
	Schema *schema;
	const StoredFile *file;
} ListedFile;

/* Is a file's column of that name this column, in any file that has one? */
static bool
is_always_stored_name(const TableColumn *column)
{
	const ColumnName *first = column->names != NIL ? linitial(column->names) : NULL;

	return first == NULL ||
		   (first->after == IN_ANY_FILE && strcmp(first->name, column->stored_name) == 0);
}

static RowKinds
kinds_from_list(const Leaf *leaf, void *arg)
{
	const ListedFile *listed = arg;
	const Matcher *matcher = leaf->matcher;
	const ListedBounds *bounds;
	TableColumn *column;

	if (!matcher->is_usable || !(matcher->possible & MAY_MATCH) || matcher->ints == NULL)
		return ANY_ROW_KIND;
	column = &listed->schema->columns[leaf->condition->column];

	if (column->path != NULL || !is_always_stored_name(column))
		return ANY_ROW_KIND;
	if (column->listed_key == 0)
		column->listed_key = listed_column_key(column->stored_name, column->type->name);

	bounds = find_listed_bounds(listed->file, column->listed_key);
	return bounds != NULL
			   ? ANY_ROW_KIND & ~rule_out_by_ints(matcher->ints, bounds->least, bounds->greatest)
			   : ANY_ROW_KIND;
}

static int
qual_against(Table *table, const StoredFile *file)
{
	ListedFile listed = {table->schema, file};
	ListCell *cell;

	foreach(cell, file != NULL && zoned_enable_pruning ? table->quals->predicates : NIL)
		if (!(predicate_outcomes_of_all(lfirst(cell), kinds_from_list, &listed) & CAN_BE_TRUE))
			return foreach_current_index(cell);
	return -1;
}

/*
 * With few files there is little to gain, and EXPLAIN can tell of their maps if we open them.  But
 * one that lies outside may be missing, which should matter only if we need it.
 */
int
table_qual_against_file(Table *table, int index)
{
	const FileEntry *entry = list_nth(table->files, index);

	if (entry->stored == NULL)
		return qual_against(table, entry->recorded);
	return has_few_files(table) ? -1 : qual_against(table, entry->stored);
}

bool
table_rules_out_archive(Table *table)
{
	for (int i = table_list_files(table); i-- > 0;)
		if (qual_against(table, ((FileEntry *) list_nth(table->files, i))->stored) < 0)
			return false;
	return table->files != NIL;
}

/* A file in a bucket is opened with those that follow it, since one round trip serves them all. */
static void
prefetch_footers(Table *table, int first, bool only_unexamined)
{
	const Store *store = store_of(list_nth(table->files, first));

	if (store->prefetch_footer == NULL || !zoned_enable_read_ahead)
		return;
	for (int i = first; i < Min(first + FOOTERS_AHEAD, list_length(table->files)); i++)
	{
		const FileEntry *entry = list_nth(table->files, i);

		if (only_unexamined ? entry->stamp == 0 : !table_rules_out_file(table, i))
			store->prefetch_footer(entry);
	}
}

static ZonedFile *
open_listed_file(Table *table, int index, OpenMode mode)
{
	ZonedFile *file = file_open(list_nth(table->files, index), mode);

	if (table->has_all_files)
		footer_cache_assign(file->cached, RelationGetRelid(table->relation),
							list_length(table->files));
	return file;
}

static bool
needs_vetting(const Table *table, int index)
{
	const FileEntry *entry = list_nth(table->files, index);

	return table->vet_file != NULL && entry->stored == NULL && entry->recorded == NULL;
}

FileEntry *
table_examine_file(Table *table, int index)
{
	FileEntry *entry = list_nth(table->files, index);

	if (entry->stamp == 0)
	{
		MemoryContext memory =
			AllocSetContextCreate(table->memory, "zoned file", ALLOCSET_DEFAULT_SIZES);
		MemoryContext caller = MemoryContextSwitchTo(memory);

		CHECK_FOR_INTERRUPTS();
		prefetch_footers(table, index, true);
		(void) open_listed_file(table, index, OPEN_LAZILY);
		MemoryContextSwitchTo(caller);
		MemoryContextDelete(memory);
	}
	return entry;
}

uint64
table_count_rows(Table *table)
{
	uint64 rows = 0;

	for (int i = 0; i < table_list_files(table); i++)
		rows += table_examine_file(table, i)->rows;
	return rows;
}

uint64
table_file_start(Table *table, int index)
{
	if (table->file_starts == NULL)
	{
		int count = table_list_files(table);
		uint64 *starts = MemoryContextAllocZero(table->memory, (count + 1) * sizeof(uint64));

		for (int i = 0; i < count; i++)
			starts[i + 1] = starts[i] + table_examine_file(table, i)->rows;
		table->file_starts = starts;
	}
	return table->file_starts[index];
}

/* Whether a file has marks is kept with its footer.  Only newcomers depend on the snapshot. */
static DeletedRows *
open_deleted_rows(const FileEntry *entry, CachedFooter *cached)
{
	StoredFile *stored = unconstify(StoredFile *, entry->stored);
	DeletedRows *deleted;

	if (stored == NULL || !stored->marks_are_in_doubt || stored->has_newcomers)
		return deleted_rows_open(entry);
	if (cached->has_marks)
	{
		stored->has_marks = true;
		stored->marks_are_in_doubt = false;
	}
	deleted = deleted_rows_open(entry);
	cached->has_marks = deleted != NULL;
	return deleted;
}

DeletedRows *
deleted_rows_of(TableFile *file)
{
	if (!file->knows_deleted)
	{
		MemoryContext caller = MemoryContextSwitchTo(file->memory);

		file->deleted = open_deleted_rows(&file->file->entry, file->file->cached);
		file->knows_deleted = true;
		MemoryContextSwitchTo(caller);
	}
	return file->deleted;
}

static TableFile *
open_and_bind(Table *table, int index)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(table->memory, "zoned file", ALLOCSET_DEFAULT_SIZES));
	TableFile *file = palloc0(sizeof(TableFile));

	prefetch_footers(table, index, false);
	file->lasting = CurrentMemoryContext;
	file->memory = AllocSetContextCreate(file->lasting, "zoned file's use", ALLOCSET_DEFAULT_SIZES);
	file->file = open_listed_file(
		table, index, has_few_files(table) && !table->is_for_planning ? OPEN_NOW : OPEN_LAZILY);
	file->footer = file->file->footer;
	file->bindings = table->schema->is_stored
						 ? archive_bind(table->schema, file->footer, file->file->cached->columns,
										&file->file->source)
						 : schema_bind(table->schema, file->footer, &file->file->source);
	if (needs_vetting(table, index))
		table->vet_file(table, file->file);
	file->maps = file_maps_open(&file->file->source, file->footer);
	chunk_directory_open(&file->directory, file->lasting, &file->file->source, file->footer);
	MemoryContextSwitchTo(caller);
	return file;
}

/* NULL unless an earlier statement has left it open. */
static TableFile *
take_open_file(Table *table, int index)
{
	ListCell *cell;

	foreach(cell, table->borrowed != NULL ? table->borrowed->files : NIL)
	{
		TableFile *file = lfirst(cell);

		if (!file_resume(file->file, list_nth(table->files, index)))
			continue;
		table->borrowed->files = list_delete_cell(table->borrowed->files, cell);
		MemoryContextSetParent(file->lasting, table->memory);
		bind_paths(table->schema, file->footer, file->bindings);
		return file;
	}
	return NULL;
}

TableFile *
table_open_file(Table *table, int index)
{
	TableFile *file = table->kept[index];
	MemoryContext caller;

	if (file != NULL)
		return file;

	CHECK_FOR_INTERRUPTS();
	file = take_open_file(table, index);
	if (file == NULL)
		file = open_and_bind(table, index);
	caller = MemoryContextSwitchTo(file->memory);
	file->index = index;
	file->pruner = pruner_create(&file->maps, file->bindings, table->quals);
	file->knows_deleted = false;
	MemoryContextSwitchTo(caller);
	return file;
}

TableFile *
table_hold_file(Table *table, int index)
{
	if (table->kept[index] == NULL)
	{
		table->kept[index] = table_open_file(table, index);
		table->nkept++;
	}
	return table->kept[index];
}

static void
stop_keeping(Table *table, TableFile *file)
{
	if (table->kept[file->index] != file)
		return;
	table->kept[file->index] = NULL;
	table->nkept--;
	table->kept_bytes -= file->kept_bytes;
}

void
table_close_file(Table *table, TableFile *file)
{
	stop_keeping(table, file);
	MemoryContextDelete(file->lasting);
}

void
table_close_kept_files(Table *table)
{
	for (int i = 0; table->nkept > 0; i++)
		if (table->kept[i] != NULL)
			table_close_file(table, table->kept[i]);
}

void
table_vet_files(Table *table)
{
	for (int i = 0; i < table_list_files(table); i++)
		if (needs_vetting(table, i) && table->kept[i] == NULL)
			table_close_file(table, table_open_file(table, i));
	table->vet_file = NULL;
}

void
table_release_file(Table *table, TableFile *file)
{
	stop_keeping(table, file);
	file->kept_bytes = file_maps_loaded_bytes(&file->maps);

	/* One that the footer ruled out has loaded nothing worth keeping. */
	if ((!has_few_files(table) && !file_has_been_read(file->file)) ||
		table->nkept >= MAX_KEPT_FILES ||
		(table->nkept > 0 && table->kept_bytes + file->kept_bytes > (Size) work_mem * 1024))
	{
		table_close_file(table, file);
		return;
	}
	table->kept[file->index] = file;
	table->nkept++;
	table->kept_bytes += file->kept_bytes;
}

const Footer *
footer_with_present_names(const Table *table, const TableFile *file)
{
	const Schema *schema = table->schema;
	const Footer *stored = file->footer;
	Footer *footer = memcpy(palloc(sizeof(Footer)), stored, sizeof(Footer));

	footer->columns = palloc(stored->n_columns * sizeof(StoredColumn *));
	for (size_t i = 0; i < stored->n_columns; i++)
	{
		footer->columns[i] =
			memcpy(palloc(sizeof(StoredColumn)), stored->columns[i], sizeof(StoredColumn));
		footer->columns[i]->name = DROPPED_COLUMN;
	}
	for (int i = 0; i < schema->count; i++)
		if (file->bindings[i].stored != NOT_STORED)
			footer->columns[file->bindings[i].stored]->name = name_to_file(schema->columns[i].name);
	for (size_t i = own_columns(stored); i < stored->n_columns; i++)
	{
		const char *document = footer->columns[field_of_column(stored, i)->document]->name;

		if (strcmp(document, DROPPED_COLUMN) != 0)
			footer->columns[i]->name =
				name_to_file(field_column_name(stored, i, name_from_file(document)));
	}
	return footer;
}
