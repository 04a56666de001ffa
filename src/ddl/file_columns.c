/*
 * file_columns.c
 *	  Lets a file table's columns keep their values when they are added or renamed.
 *
 * No file is touched.  The column's option "known_as" gets its new name: see catalog/known_as.c.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "catalog/binding.h"
#include "catalog/known_as.h"
#include "catalog/outside_files.h"
#include "ddl/file_columns.h"
#include "ddl/table_options.h"
#include "store/file.h"

/* A search for the files in which a column's new name means another column. */
typedef struct Collision
{
	Relation relation;
	const char *name;
	TableColumn before; /* has the column's earlier names, if it is being renamed */
	bool may_be_reused; /* another column may have had the name */
	bool only_recorded;

	int64 latest;	  /* the greatest written_at among them, or IN_ANY_FILE if there are none */
	bool is_prepared; /* some file has been given the name beforehand */
} Collision;

static bool
may_have_been_used(Relation relation, const char *name)
{
	const Schema *schema = schema_from_relation(relation);
	ListCell *cell;

	for (int i = 0; i < schema->count; i++)
	{
		if (TupleDescAttr(schema->descriptor, i)->attisdropped)
			return true;
		foreach(cell, schema->columns[i].names)
			if (strcmp(((ColumnName *) lfirst(cell))->name, name) == 0)
				return true;
	}
	return false;
}

/* A file may be written with the new name in place of the old, and the column renamed then. */
static bool
is_prepared_for_rename(const Collision *collision, const Footer *footer)
{
	return collision->before.names != NIL &&
		   find_stored_column(&collision->before, footer, &(size_t){0}) == NOT_STORED &&
		   (!collision->may_be_reused ||
			footer->written_at >= file_time(GetCurrentTransactionStartTimestamp()));
}

static void
note_collision(Collision *collision, const Footer *footer)
{
	if (find_stored_name(footer, collision->name) == NOT_STORED)
		return;
	if (is_prepared_for_rename(collision, footer))
		collision->is_prepared = true;
	else
		collision->latest =
			Max(collision->latest, (int64) Min(footer->written_at, PG_INT64_MAX - 1));
}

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

		CHECK_FOR_INTERRUPTS();
		if (!collision->only_recorded || entry->recorded != NULL)
			note_collision(collision, file_open(entry, OPEN_LAZILY)->footer);
		MemoryContextReset(memory);
	}
	MemoryContextSwitchTo(caller);
}

/*
 * A change to the table itself may be meant to declare a column that others' files have.  One that
 * comes from a parent is not.
 *
 * If one file has the name for another column, or cannot be read, so may any that exists now, also
 * one that the table gets only later.
 */
static ColumnName *
new_name(Relation relation, Form_pg_attribute attribute, List *earlier_names)
{
	ColumnName *name = make_column_name(NameStr(attribute->attname), IN_ANY_FILE);
	Collision collision = {.relation = relation,
						   .name = name->name,
						   .before.names = earlier_names,
						   .may_be_reused = may_have_been_used(relation, name->name),
						   .only_recorded = attribute->attinhcount == 0,
						   .latest = IN_ANY_FILE};
	bool is_read = try_reading(find_collisions, &collision);

	name->after = collision.latest;
	if (!is_read || (collision.latest != IN_ANY_FILE && !collision.is_prepared))
		name->after = Max(name->after, (int64) time_for_new_file(NULL));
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
	const char *declared = option_value(column->options_before, "column_name");
	KnownAs known = {NIL, column->is_added};

	if (!column->is_added &&
		strcmp(NameStr(attribute->attname), NameStr(column->before.attname)) == 0)
		return;

	/* With column_name, the old name was not the one in the files. */
	if (before != NULL)
		known = parse_known_as(before);
	else if (declared != NULL)
		return;
	else if (!column->is_added)
		known.names = list_make1(make_column_name(NameStr(column->before.attname), IN_ANY_FILE));

	/* The user has said that every file's column of that name is this one, which stays true. */
	if (declared != NULL && strcmp(declared, NameStr(column->before.attname)) == 0)
		((ColumnName *) linitial(known.names))->after = IN_ANY_FILE;

	known.names = lcons(new_name(relation, attribute, known.names), known.names);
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
