/*
 * import.c
 *	  IMPORT FOREIGN SCHEMA: a table for each file and each subdirectory.
 *
 * The "remote schema" is a directory, and the columns come from the files' footers.  The files of a
 * subdirectory may differ, so its table gets every column that any of them has.  A column that some
 * files lack is declared to be null in those.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/heap.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/ruleutils.h"

#include "catalog/binding.h"
#include "fdw/callbacks.h"
#include "store/file.h"
#include "store/location.h"
#include "types/declared.h"

typedef struct ImportedColumn
{
	char name[NAMEDATALEN];
	Declared declared;
	int files; /* that have it */
} ImportedColumn;

/* Files may have been written before and after a column was widened. */
static void
widen(Declared *declared, Declared other)
{
	if (declared->type == other.type && declared->typmod == other.typmod)
		return;
	declared->type = getBaseType(declared->type);
	declared->typmod = -1;
	if (type_widens_to(declared->type, getBaseType(other.type)) && declared->type != TEXTOID)
		declared->type = getBaseType(other.type);
}

static void
merge_column(ByteBuffer *columns, const StoredColumn *stored, const char *path)
{
	ImportedColumn *known = (ImportedColumn *) columns->data;
	ImportedColumn column = {.declared = find_declared(stored), .files = 1};

	strlcpy(column.name, name_from_file(stored->name), NAMEDATALEN);
	if (!OidIsValid(column.declared.type))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("type %s of column \"%s\" in zoned file \"%s\" does not exist",
					   name_from_file(stored->base_declaration), column.name, path),
				errhint("Create the type, or leave the table out with EXCEPT."));

	for (size_t i = 0; i < buffer_count(columns, ImportedColumn); i++)
		if (strcmp(known[i].name, column.name) == 0)
		{
			widen(&known[i].declared, column.declared);
			known[i].files++;
			return;
		}
	buffer_push(columns, ImportedColumn, column);
}

static ByteBuffer
collect_columns(List *files)
{
	ByteBuffer columns = BUFFER_IN(CurrentMemoryContext);
	MemoryContext per_file =
		AllocSetContextCreate(CurrentMemoryContext, "zoned import", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(per_file);
	ListCell *cell;

	foreach(cell, files)
	{
		const ZonedFile *file = file_open(lfirst(cell), OPEN_LAZILY);

		CHECK_FOR_INTERRUPTS();
		check_file_encoding(file->footer, file->source.path);
		for (size_t i = 0; i < own_columns(file->footer); i++)
			merge_column(&columns, file->footer->columns[i], file->source.path);
		MemoryContextReset(per_file);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(per_file);
	return columns;
}

static void
declare_column(StringInfo sql, const ImportedColumn *column, bool may_be_missing)
{
	const Declared *declared = &column->declared;
	bool reserved = SystemAttributeByName(column->name) != NULL;

	appendStringInfo(sql, "%s %s",
					 quote_identifier(reserved ? psprintf("%s_", column->name) : column->name),
					 format_type_with_typemod(declared->type, declared->typmod));
	if (reserved)
		appendStringInfo(sql, " OPTIONS (column_name %s%s)", quote_literal_cstr(column->name),
						 may_be_missing ? ", missing_null 'true'" : "");
	else if (may_be_missing)
		appendStringInfoString(sql, " OPTIONS (missing_null 'true')");
	if (declared->collation != get_typcollation(declared->type))
		appendStringInfo(sql, " COLLATE %s", generate_collation_name(declared->collation));
}

static char *
declare_table(const char *name, const char *server, const char *file, List *files)
{
	ByteBuffer columns = collect_columns(files);
	StringInfo sql = makeStringInfo();

	appendStringInfo(sql, "CREATE FOREIGN TABLE %s (", quote_identifier(name));
	for (size_t i = 0; i < buffer_count(&columns, ImportedColumn); i++)
	{
		const ImportedColumn *column = (ImportedColumn *) columns.data + i;

		appendStringInfoString(sql, i > 0 ? ", " : "");
		declare_column(sql, column, column->files < list_length(files));
	}
	appendStringInfo(sql, ") SERVER %s OPTIONS (file %s)", quote_identifier(server),
					 quote_literal_cstr(file));
	return sql->data;
}

/* The schema's name is the directory, unless an option gives a path too long for an identifier. */
static const char *
directory_of(const ImportForeignSchemaStmt *statement)
{
	const char *directory = statement->remote_schema;
	ListCell *cell;

	foreach(cell, statement->options)
	{
		DefElem *option = lfirst(cell);

		if (strcmp(option->defname, "directory") != 0)
			ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
					errmsg("invalid option \"%s\"", option->defname),
					errhint("The only valid option in this context is: directory."));
		directory = defGetString(option);
	}
	return directory;
}

static bool
is_directory(const char *path)
{
	return location_kind(path, GetUserId()) == LOCATION_DIRECTORY;
}

/* The names of the directory's subdirectories, and then of its files. */
static List *
list_candidates(const char *path)
{
	List *names = store_for(path)->list_directories(path, GetUserId());
	ListCell *cell;

	foreach(cell, list_files(path, GetUserId()))
		if (!is_directory(((FileEntry *) lfirst(cell))->name))
			names = lappend(names, strrchr(((FileEntry *) lfirst(cell))->name, '/') + 1);
	return names;
}

/* A file keeps its suffix only where a directory has the name without it. */
static char *
table_name(const char *path, const char *name)
{
	char *stem = pstrdup(name);
	char *suffix = strrchr(stem, '.');

	if (suffix != NULL && strcmp(suffix, ZONED_SUFFIX) == 0)
		*suffix = '\0';
	return is_directory(join_path(path, stem)) && list_files(join_path(path, stem), GetUserId())
			   ? pstrdup(name)
			   : stem;
}

List *
import_schema(ImportForeignSchemaStmt *statement, Oid server)
{
	const char *declared = directory_of(statement);
	char *path = resolve_location(declared);
	List *commands = NIL;
	bool found = false;
	ListCell *cell;

	require_read_role("import zoned files");
	foreach(cell, is_directory(path) ? list_candidates(path) : NIL)
	{
		char *item = join_path(path, lfirst(cell));
		char *name = is_directory(item) ? lfirst(cell) : table_name(path, lfirst(cell));
		bool wanted = IsImportableForeignTable(name, statement);
		List *files = wanted ? list_files(item, GetUserId()) : NIL;

		found |= !wanted || files != NIL;
		if (files != NIL && pg_verifymbstr(lfirst(cell), (int) strlen(lfirst(cell)), false))
			commands = lappend(commands, declare_table(name, GetForeignServer(server)->servername,
													   join_path(declared, lfirst(cell)), files));
	}

	if (!found)
		ereport(
			ERROR, errcode(ERRCODE_FDW_SCHEMA_NOT_FOUND),
			errmsg("\"%s\" is not a directory with zoned files", path),
			errhint(
				"Files must be named *%s. A path of more than %d bytes must be given as OPTIONS (directory '...').",
				ZONED_SUFFIX, NAMEDATALEN - 1));
	return commands;
}
