/*
 * file_columns.c
 *	  Lets a file table's columns keep their values when they are added or renamed.
 *
 * No file is touched.  The column's option "known_as" gets its new name: see catalog/known_as.c.
 */
#include "postgres.h"

#include "compat.h"

#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "catalog/known_as.h"
#include "catalog/outside_files.h"
#include "ddl/file_columns.h"
#include "ddl/table_options.h"
#include "store/file.h"

/* A search for the files that have a column of some name already. */
typedef struct Collision
{
	Relation relation;
	const char *name;
	bool only_recorded;
	int64 latest; /* the greatest written_at among them, or IN_ANY_FILE if there are none */
} Collision;

static void
find_collisions(void *arg)
{
	Collision *collision = arg;
	List *files = list_outside_files(collision->relation, NULL);
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned file", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	ListCell *cell;

	foreach(cell, files)
	{
		FileEntry *entry = lfirst(cell);
		const Footer *footer;

		CHECK_FOR_INTERRUPTS();
		if (collision->only_recorded && entry->recorded == NULL)
			continue;
		footer = file_open(entry, OPEN_LAZILY)->footer;
		for (size_t i = 0; i < footer->n_columns; i++)
			if (strcmp(footer->columns[i]->name, collision->name) == 0)
				collision->latest =
					Max(collision->latest, (int64) Min(footer->written_at, PG_INT64_MAX - 1));
		MemoryContextReset(memory);
	}
	MemoryContextSwitchTo(caller);
}

/*
 * A change to the table itself may be meant to declare a column that others' files have.  One that
 * comes from a parent is not.  If some file cannot be read, all that exist now may have the name.
 */
static ColumnName *
new_name(Relation relation, Form_pg_attribute attribute)
{
	ColumnName *name = make_column_name(NameStr(attribute->attname), IN_ANY_FILE);
	Collision collision = {relation, name->name, attribute->attinhcount == 0, IN_ANY_FILE};

	name->after = try_reading(find_collisions, &collision) ? collision.latest
														   : (int64) time_for_new_file(NULL);
	return name;
}

bool
is_managed_column(Relation relation, const ColumnChange *column)
{
	List *options = GetForeignColumnOptions(RelationGetRelid(relation), column->number);

	if (column->is_added && option_value(options, "column_name") != NULL)
		return false;
	return TupleDescAttr(RelationGetDescr(relation), column->number - 1)->attinhcount > 0 ||
		   table_options(RelationGetRelid(relation)).storage != NULL ||
		   option_value(options, "known_as") != NULL;
}

static void
note_new_name(Relation relation, const ColumnChange *column)
{
	Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), column->number - 1);
	const char *before = option_value(column->options_before, "known_as");
	KnownAs known = {NIL, column->is_added};

	if (!column->is_added &&
		strcmp(NameStr(attribute->attname), NameStr(column->before.attname)) == 0)
		return;

	/* With column_name, the old name was not the one in the files. */
	if (before != NULL)
		known = parse_known_as(before);
	else if (option_value(column->options_before, "column_name") != NULL)
		return;
	else if (!column->is_added)
		known.names = list_make1(make_column_name(NameStr(column->before.attname), IN_ANY_FILE));

	known.names = lcons(new_name(relation, attribute), known.names);
	set_column_option(RelationGetRelid(relation), column->number, "known_as",
					  known_as_to_text(known));
}

void
note_new_names(Relation relation, const TableChange *change)
{
	ListCell *cell;

	foreach(cell, change->columns)
		if (!((ColumnChange *) lfirst(cell))->is_dropped &&
			is_managed_column(relation, lfirst(cell)))
			note_new_name(relation, lfirst(cell));
}
