/*
 * write.c
 *	  zoned_write(): writes a query's rows to a file outside the database.
 *
 * The file may be one that some of this database's tables read, or will.  The write then changes
 * their rows, so it must keep to their bounds and constraints, and their records must follow.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/binding.h"
#include "catalog/known_as.h"
#include "catalog/outside_files.h"
#include "catalog/owner.h"
#include "catalog/guards.h"
#include "commands/sql.h"
#include "ddl/checks.h"
#include "ddl/new_file.h"
#include "ddl/recording.h"
#include "document/path_name.h"
#include "s3/url.h"
#include "store/identity.h"
#include "store/location.h"
#include "write/former_maps.h"
#include "write/query.h"

SQL_FUNCTION(zoned_write);

enum
{
	ARG_FILE,
	ARG_QUERY,
	ARG_MAPS,
	ARG_CHUNK_ROWS,
	ARG_CHUNK_BY,
	ARG_OVERWRITE,
	ARG_HEAP /* only of _zoned.write_heap() */
};

/* A table that reads the file. */
typedef struct Reader
{
	Relation relation;
	char *name;		  /* of the file, for the table's record */
	bool is_recorded; /* or is to be */
} Reader;

/*
 * Writers of recorded files take turns, and one that has had to wait may have read the wrong rows.
 */
static Reader *
prepare_reader(Oid table, const char *location)
{
	Reader *reader = palloc(sizeof(Reader));
	Relation relation = table_open(table, NoLock);
	char *place = resolve_location(table_options(table).file);
	bool is_only_file = strcmp(canonical_location(place), canonical_location(location)) == 0;
	Storage *record = table_record(relation, SnapshotSelf);

	*reader = (Reader){relation, pstrdup(last_part(is_only_file ? place : location))};
	check_claimed(relation);
	reader->is_recorded =
		record != NULL && (is_only_file || record_has_file(record, reader->name) ||
						   file_name_has_tag(reader->name, record_claim(record).tag));
	if (!reader->is_recorded)
		return reader;

	storage_lock(record, STORAGE_MARKING, ExclusiveLock);
	if (record_has_changed(record, reader->name, GetActiveSnapshot()))
		report_overwritten(location);
	return reader;
}

typedef struct Replaced
{
	WriteOptions *options;
	const Schema *schema; /* of a table that reads it, if there is one */
} Replaced;

static void
take_former_maps(void *arg)
{
	const Replaced *replaced = arg;
	const char *location = replaced->options->location;
	const Footer *footer = file_open(find_file(location, GetUserId()), OPEN_NOW)->footer;
	const char **names = palloc(footer->n_columns * sizeof(char *));

	for (size_t i = 0; i < own_columns(footer); i++)
		names[i] = name_from_file(footer->columns[i]->name);
	for (int i = 0; replaced->schema != NULL && i < replaced->schema->count; i++)
	{
		const TableColumn *column = &replaced->schema->columns[i];
		int position =
			column->name != NULL ? find_stored_column(column, footer, &(size_t){0}) : NOT_STORED;

		if (position != NOT_STORED)
			names[position] = name_from_file(column->stored_name);
	}
	for (size_t i = own_columns(footer); i < footer->n_columns; i++)
		names[i] = field_column_name(footer, i, names[field_of_column(footer, i)->document]);
	replaced->options->former_maps = maps_of_file(footer, names);
}

/* Returns a list of Reader. */
static List *
prepare_readers(WriteOptions *options)
{
	Replaced replaced = {options};
	List *readers = NIL;
	ListCell *cell;

	PreventCommandIfReadOnly("a write of a zoned file");
	options->written_at = time_for_new_file(NULL);
	foreach(cell, tables_reading(options->location, false, RowExclusiveLock))
	{
		Reader *reader = prepare_reader(lfirst_oid(cell), options->location);

		readers = lappend(readers, reader);
		replaced.schema = schema_from_relation(reader->relation);
		options->written_at = Max(options->written_at, time_for_new_file(replaced.schema));
		if (reader->is_recorded)
			options->origin = database_lineage();
	}
	if (options->mode == PUBLISH_OVERWRITE && options->choose_maps)
		(void) try_reading(take_former_maps, &replaced);
	return readers;
}

/* A constraint may call its owner's functions, which must not run with the writer's rights. */
static void
finish_reader(const Reader *reader, const char *location)
{
	FileEntry *file = find_file(location, GetUserId());
	Caller caller = become_owner(reader->relation);

	check_columns_of_new_file(reader->relation, file);
	check_new_files(reader->relation, list_make1(file));
	resume_as(caller);
	if (reader->is_recorded)
		record_file(reader->relation, reader->name, file);
	table_close(reader->relation, NoLock);
}

static WriteResult
write_as_owner(WriteOptions *options, char *query, Oid table)
{
	Relation heap = open_own_heap(table, AccessShareLock);
	Caller caller = become_owner_for_sql(heap);
	WriteResult result = write_own_query(options, query);

	resume_as(caller);
	table_close(heap, NoLock);
	return result;
}

Datum
zoned_write(PG_FUNCTION_ARGS)
{
	bool overwrite = !PG_ARGISNULL(ARG_OVERWRITE) && PG_GETARG_BOOL(ARG_OVERWRITE);
	WriteOptions options = {.mode = overwrite ? PUBLISH_OVERWRITE : PUBLISH_NEW,
							.role = GetUserId(),
							.choose_maps = PG_ARGISNULL(ARG_MAPS)};
	WriteResult result;
	List *readers;
	ListCell *cell;

	if (PG_ARGISNULL(ARG_FILE) || !is_s3_url(text_argument(fcinfo, ARG_FILE)))
		require_write_role("write a zoned file");
	if (PG_ARGISNULL(ARG_FILE) || PG_ARGISNULL(ARG_QUERY))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("%s must not be null", PG_ARGISNULL(ARG_FILE) ? "file" : "query"));
	if (!PG_ARGISNULL(ARG_CHUNK_ROWS) && PG_GETARG_INT32(ARG_CHUNK_ROWS) < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid chunk_rows: %d", PG_GETARG_INT32(ARG_CHUNK_ROWS)),
				errhint("It must be a positive number of rows."));

	options.location = resolve_location(text_argument(fcinfo, ARG_FILE));
	options.maps = options.choose_maps ? NIL : parse_maps(PG_GETARG_JSONB_P(ARG_MAPS));
	options.chunk_rows = PG_ARGISNULL(ARG_CHUNK_ROWS) ? 0 : PG_GETARG_INT32(ARG_CHUNK_ROWS);
	readers = prepare_readers(&options);
	result = PG_NARGS() > ARG_HEAP ? write_as_owner(&options, text_argument(fcinfo, ARG_QUERY),
													PG_GETARG_OID(ARG_HEAP))
								   : write_query(&options, text_argument(fcinfo, ARG_QUERY),
												 text_argument(fcinfo, ARG_CHUNK_BY));
	foreach(cell, readers)
		finish_reader(lfirst(cell), options.location);

	return make_result(fcinfo, (Datum[]){UInt64GetDatum(result.rows), UInt64GetDatum(result.bytes),
										 UInt64GetDatum(result.map_bytes)});
}
