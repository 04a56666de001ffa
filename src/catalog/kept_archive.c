/*
 * kept_archive.c
 *	  The open files of a stored table, kept from one statement to the next.
 *
 * To describe a table's columns, open a file and decode its bounds takes longer than a lookup does
 * on a heap.  None of that depends on the statement, so a session keeps it for the tables that it
 * has used last.  Which files a snapshot sees, and which rows are deleted, is never kept here.
 *
 * An entry is lent to one planner or scan at a time, and its memory goes with it.  So an error
 * frees whatever it may have left half done, and a second scan of the table just makes another
 * entry.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "catalog/declaration.h"
#include "catalog/kept_archive.h"

#define MOST_ARCHIVES THRESHOLD("kept_archives", 64)
#define MOST_BYTES THRESHOLD("kept_archive_bytes", 16 << 20)

/* Each query needs room for jsonb paths of its own. */
#define MOST_KEPT_PATHS (MAX_PATH_COLUMNS / 8)

/* The latest come first. */
static dlist_head idle_archives = DLIST_STATIC_INIT(idle_archives);
static dlist_head lent_archives = DLIST_STATIC_INIT(lent_archives);
static uint32 idle_count;
static Size idle_bytes;

static void
unlist_archive(void *arg)
{
	KeptArchive *archive = arg;

	dlist_delete(&archive->node);
	idle_count -= archive->bytes > 0;
	idle_bytes -= archive->bytes;
	archive->bytes = 0;
}

static bool
is_of_table(const KeptArchive *archive, Oid table)
{
	return !OidIsValid(table) || archive->schema->relation == table;
}

static void
forget_archives(Datum unused, Oid table)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify(iter, &idle_archives)
		if (is_of_table(dlist_container(KeptArchive, node, iter.cur), table))
			MemoryContextDelete(dlist_container(KeptArchive, node, iter.cur)->memory);
	dlist_foreach_modify(iter, &lent_archives)
		if (is_of_table(dlist_container(KeptArchive, node, iter.cur), table))
			dlist_container(KeptArchive, node, iter.cur)->is_stale = true;
}

static KeptArchive *
create_archive(Relation table)
{
	static bool is_listening = false;
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned archive", ALLOCSET_START_SMALL_SIZES));
	KeptArchive *archive = palloc(sizeof(KeptArchive));

	if (!is_listening)
		CacheRegisterRelcacheCallback(forget_archives, (Datum) 0);
	is_listening = true;

	*archive = (KeptArchive){CurrentMemoryContext, schema_from_relation(table),
							 .cleanup = {unlist_archive, archive}};
	dlist_push_head(&lent_archives, &archive->node);
	MemoryContextRegisterResetCallback(archive->memory, &archive->cleanup);
	MemoryContextSwitchTo(caller);
	return archive;
}

static bool
is_in_text_form(const TableColumn *column)
{
	return column->name != NULL && column->type->form == FORM_TEXT;
}

/* A type can change without a word to the table, so we keep nothing that reads its text. */
static void
renew_schema(Schema *schema, Relation table)
{
	schema->descriptor = RelationGetDescr(table);
	for (TableColumn *column = schema->columns; column < schema->columns + schema->count; column++)
		if (is_in_text_form(column))
			*column->type = *value_type_create(column->type->oid, column->type->typmod,
											   column->type->collation);
}

KeptArchive *
borrow_archive(Relation table)
{
	dlist_iter iter;

	dlist_foreach(iter, &idle_archives)
	{
		KeptArchive *archive = dlist_container(KeptArchive, node, iter.cur);

		if (!is_of_table(archive, RelationGetRelid(table)))
			continue;
		unlist_archive(archive);
		dlist_push_head(&lent_archives, &archive->node);
		MemoryContextSetParent(archive->memory, CurrentMemoryContext);
		renew_schema(archive->schema, table);
		return archive;
	}
	return create_archive(table);
}

static bool
can_be_kept(const Schema *schema)
{
	for (int i = 0; i < schema->count; i++)
		if (schema->columns[i].conversions != NIL ||
			(is_in_text_form(&schema->columns[i]) && schema->columns[i].missing != NULL))
			return false;
	return schema->npaths <= MOST_KEPT_PATHS;
}

void
return_archive(KeptArchive *archive, Size pinned)
{
	Size bytes = MemoryContextMemAllocated(archive->memory, true) + pinned;

	if (archive->is_stale || !can_be_kept(archive->schema) || bytes > MOST_BYTES / 2)
		return;
	while (idle_count > 0 && (idle_count >= MOST_ARCHIVES || idle_bytes + bytes > MOST_BYTES))
		MemoryContextDelete(dlist_tail_element(KeptArchive, node, &idle_archives)->memory);

	unlist_archive(archive);
	MemoryContextSetParent(archive->memory, CacheMemoryContext);
	dlist_push_head(&idle_archives, &archive->node);
	idle_count++;
	idle_bytes += archive->bytes = bytes;
}
