/*
 * new_file.c
 *	  Tests that a file table will find its columns in a file that it is being given.
 *
 * Such a file usually takes the place of others, so a value that it hides is lost.  It may also
 * have been written for a rename or a new type that is still to come.  We refuse only what no such
 * change would mend.
 */
#include "postgres.h"

#include "compat.h"

#include "access/sysattr.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "catalog/binding.h"
#include "catalog/outside_files.h"
#include "ddl/new_file.h"

typedef struct NewFile
{
	Relation relation;
	const Schema *schema;
	FileEntry *entry;
	const Footer *footer;
	int *positions; /* of each of the table's columns in the file, or NOT_STORED */
	int *readers;	/* for each of the file's columns, how many of the table's read it */
} NewFile;

static _Noreturn void
refuse(const NewFile *file, int code, const char *detail, const char *hint)
{
	ereport(ERROR, errcode(code),
			errmsg("zoned file \"%s\" does not suit table \"%s\"", file->entry->name,
				   RelationGetRelationName(file->relation)),
			errdetail("%s", detail), hint != NULL ? errhint("%s", hint) : 0);
}

static void
match_columns(NewFile *file)
{
	size_t next = 0;

	file->positions = palloc(file->schema->count * sizeof(int));
	file->readers = palloc0(own_columns(file->footer) * sizeof(int));
	for (int i = 0; i < file->schema->count; i++)
	{
		const TableColumn *column = &file->schema->columns[i];

		file->positions[i] =
			column->name != NULL ? find_stored_column(column, file->footer, &next) : NOT_STORED;
		if (file->positions[i] != NOT_STORED)
			file->readers[file->positions[i]]++;
	}
}

static bool
has_unread_column(const NewFile *file)
{
	for (size_t i = 0; i < own_columns(file->footer); i++)
		if (file->readers[i] == 0)
			return true;
	return false;
}

/* SELECT * gives a column its own name, though column_name makes the table look for another. */
static void
check_not_hidden(const NewFile *file, const TableColumn *column)
{
	const char *own_name = name_to_file(column->name);
	int namesake = find_stored_name(file->footer, own_name);

	if (strcmp(own_name, column->stored_name) != 0 && namesake != NOT_STORED &&
		file->readers[namesake] == 0 && column->names == NIL && file->footer->written_at > 0)
		refuse(
			file, ERRCODE_AMBIGUOUS_COLUMN,
			psprintf(
				"Column \"%s\" has the option column_name, and would not read the file's column of its own name.",
				column->name),
			psprintf("Select it AS %s, or drop the option first.",
					 quote_identifier(name_from_file(column->stored_name))));
}

/* It is also missing if it would be read under an earlier name that another column has now. */
static bool
is_missing(const NewFile *file, int index)
{
	const TableColumn *column = &file->schema->columns[index];
	int position = file->positions[index];

	if (position == NOT_STORED)
		return column->missing_value == NULL && !column->missing_null && !has_unread_column(file);
	return file->readers[position] > 1 &&
		   strcmp(file->footer->columns[position]->name, column->stored_name) != 0;
}

static bool
is_in_bound(Relation relation, int index)
{
	Bitmapset *attributes = NULL;

	pull_varattnos((Node *) RelationGetPartitionQual(relation), 1, &attributes);
	return bms_is_member(index + 1 - FirstLowInvalidHeapAttributeNumber, attributes);
}

static void
check_column(const NewFile *file, int index)
{
	const TableColumn *column = &file->schema->columns[index];
	const StoredColumn *stored;

	check_not_hidden(file, column);
	if (is_missing(file, index))
		refuse(file, ERRCODE_FDW_COLUMN_NAME_NOT_FOUND,
			   psprintf("It has no column \"%s\".", column->name),
			   "If the column is to go, drop it first.");
	if (file->positions[index] == NOT_STORED)
		return;

	stored = file->footer->columns[file->positions[index]];
	if (column->not_null && stored->null_count > 0)
		refuse(file, ERRCODE_NOT_NULL_VIOLATION,
			   psprintf("Column \"%s\" is declared NOT NULL, and the file has null values.",
						column->name),
			   NULL);
	if (fit_column(column, stored) > FIT_BY_CAST && is_in_bound(file->relation, index))
		refuse(file, ERRCODE_DATATYPE_MISMATCH,
			   psprintf("Column \"%s\" is a partition key, and the file has type %s there.",
						column->name, name_from_file(stored->base_declaration)),
			   NULL);
}

static void
read_footer(void *arg)
{
	NewFile *file = arg;

	file->footer = file_open(file->entry, OPEN_NOW)->footer;
}

static void
check_file(NewFile *file)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned file", ALLOCSET_DEFAULT_SIZES));

	if (try_reading(read_footer, file) && file->footer->rows > 0)
	{
		match_columns(file);
		for (int i = 0; i < file->schema->count; i++)
			if (file->schema->columns[i].name != NULL && file->schema->columns[i].is_managed)
				check_column(file, i);
	}
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}

void
check_columns_of_new_file(Relation relation, FileEntry *file)
{
	check_file(&(NewFile){relation, schema_from_relation(relation), file});
}

void
check_columns_of_new_location(Relation relation)
{
	const Schema *schema = schema_from_relation(relation);
	ListCell *cell;

	foreach(cell, try_listing_outside_files(relation))
	{
		CHECK_FOR_INTERRUPTS();
		check_file(&(NewFile){relation, schema, lfirst(cell)});
	}
}
