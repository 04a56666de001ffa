/*
 * sql.c
 *	  What the SQL functions have in common.
 */
#include "postgres.h"

#include "compat.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/objectaddress.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/regproc.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/declaration.h"
#include "catalog/table.h"
#include "commands/sql.h"
#include "document/path_name.h"
#include "s3/url.h"
#include "store/database.h"
#include "store/location.h"

SQL_FUNCTION(zoned_as_owner);
SQL_FUNCTION(zoned_partition_constraint);

char *
text_argument(FunctionCallInfo fcinfo, int position)
{
	return PG_ARGISNULL(position) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(position));
}

Relation
open_existing_table(Oid table, LOCKMODE mode)
{
	Relation relation = try_table_open(table, mode);

	if (relation == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", table));
	return relation;
}

/* The check comes first, so that no one can lock another's table through us. */
Relation
open_own_table(Oid table, LOCKMODE mode)
{
	if (!owns_relation(table))
		aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(table)),
					   get_rel_name(table));
	return open_existing_table(table, mode);
}

Relation
open_own_zoned_table(Oid table, LOCKMODE mode)
{
	Relation relation = open_own_table(table, mode);

	if (!has_zoned_files(table))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a zoned table", RelationGetRelationName(relation)));
	return relation;
}

Relation
open_own_stored_table(Oid table, LOCKMODE mode)
{
	Relation relation = open_own_table(table, mode);

	if (!is_stored_table(table))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a stored table", RelationGetRelationName(relation)),
				errhint("A stored table is a zoned table without the option \"file\"."));
	return relation;
}

Relation
open_own_heap(Oid table, LOCKMODE mode)
{
	Relation relation = open_own_table(table, mode);

	if (RelationGetForm(relation)->relkind != RELKIND_RELATION)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a heap table", RelationGetRelationName(relation)));
	return relation;
}

Relation
open_readable_table(Oid table)
{
	Relation relation = open_existing_table(table, AccessShareLock);

	if (pg_class_aclcheck(table, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_TABLE, RelationGetRelationName(relation));
	if (!has_zoned_files(table))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a zoned table", RelationGetRelationName(relation)));
	return relation;
}

static const Footer *
with_present_names(const Footer *stored, const Schema *schema)
{
	Footer *footer = memcpy(palloc(sizeof(Footer)), stored, sizeof(Footer));

	footer->columns = palloc(stored->n_columns * sizeof(StoredColumn *));
	for (size_t i = 0; i < stored->n_columns; i++)
	{
		StoredColumn *column = footer->columns[i] = palloc(sizeof(StoredColumn));

		*column = *stored->columns[i];
		column->name = DROPPED_COLUMN;
		if (i >= own_columns(stored))
		{
			const char *document = footer->columns[field_of_column(stored, i)->document]->name;

			if (strcmp(document, DROPPED_COLUMN) != 0)
				column->name = name_to_file(field_column_name(stored, i, name_from_file(document)));
			continue;
		}
		for (int k = 0; k < schema->count; k++)
			if (schema->columns[k].name != NULL &&
				strcmp(schema->columns[k].stored_name, stored->columns[i]->name) == 0)
				column->name = name_to_file(schema->columns[k].name);
	}
	return footer;
}

static _Noreturn void
report_no_such_file(const char *name)
{
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_FILE),
			errmsg("zoned file \"%s\" does not exist", name),
			errhint("zoned_files() lists the files of a table."));
}

/* A name is "stored://table/id". */
static ZonedFile *
open_stored_file(const char *name, OpenMode mode, Caller *caller)
{
	const char *start = name + strlen(STORED_PREFIX);
	const char *id = strrchr(start, '/');
	Relation relation;
	Table *table;

	if (id == NULL)
		report_no_such_file(name);
	relation = open_readable_table(RangeVarGetRelid(
		makeRangeVarFromNameList(parse_qualified_name(pnstrdup(start, id - start))), NoLock,
		false));
	*caller = become_owner(relation);
	table = table_create(relation, GetActiveSnapshot());

	for (int i = 0; table->schema->is_stored && i < table_list_files(table); i++)
		if (strcmp(strrchr(table_examine_file(table, i)->name, '/'), id) == 0)
		{
			ZonedFile *file = file_open(table_examine_file(table, i), mode);

			file->footer = with_present_names(file->footer, table->schema);
			table_close(relation, NoLock);
			return file;
		}
	report_no_such_file(name);
}

ZonedFile *
open_for_inspection(FunctionCallInfo fcinfo, OpenMode mode, Caller *caller)
{
	char *location = text_argument(fcinfo, 0);

	if (strncmp(location, STORED_PREFIX, strlen(STORED_PREFIX)) == 0)
		return open_stored_file(location, mode, caller);
	if (!is_s3_url(location))
		require_read_role("inspect a zoned file");
	location = resolve_location(location);
	*caller = become_role(GetUserId());
	return file_open(find_file(location, GetUserId()), mode);
}

Datum
make_result(FunctionCallInfo fcinfo, Datum *values)
{
	TupleDesc descriptor;

	if (get_call_result_type(fcinfo, NULL, &descriptor) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");
	return HeapTupleGetDatum(
		heap_form_tuple(BlessTupleDesc(descriptor), values, (bool[MAX_RESULT_COLUMNS]){0}));
}

void
return_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	bool none[MAX_RESULT_COLUMNS] = {0};

	Assert(result->setResult != NULL && result->setDesc->natts <= MAX_RESULT_COLUMNS);
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls ? nulls : none);
}

Caller
become_owner_for_sql(Relation relation)
{
	Oid schema = RelationGetNamespace(relation);
	Oid owner = RelationGetForm(relation)->relowner;

	if (!role_may_use_schema(owner, schema))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for schema %s to the owner of table \"%s\"",
					   get_namespace_name(schema), RelationGetRelationName(relation)),
				errdetail("Commands that can run a table's own code are run as its owner."),
				errhint("Grant USAGE on the schema to %s.", GetUserNameFromId(owner, false)));
	return become_owner(relation);
}

Datum
zoned_as_owner(PG_FUNCTION_ARGS)
{
	Relation relation = open_own_table(PG_GETARG_OID(0), AccessShareLock);
	Caller caller = become_owner_for_sql(relation);
	uint64 rows;
	int result;

	/* ALTER TABLE would refuse an open table, and takes a lock of its own. */
	table_close(relation, AccessShareLock);
	SPI_connect();
	if ((result = SPI_execute(text_argument(fcinfo, 1), false, 0)) < 0)
		elog(ERROR, "SPI_execute failed: %s", SPI_result_code_string(result));
	rows = SPI_processed;
	SPI_finish();
	resume_as(caller);
	PG_RETURN_INT64((int64) rows);
}

/* Loading a key folds its constants.  It stays loaded for as long as its table is open. */
Datum
zoned_partition_constraint(PG_FUNCTION_ARGS)
{
	Relation relation = open_own_table(PG_GETARG_OID(0), AccessShareLock);
	List *opened = list_make1(relation);
	ListCell *cell;
	Datum text;

	foreach(cell, RelationGetForm(relation)->relispartition
					  ? get_partition_ancestors(RelationGetRelid(relation))
					  : NIL)
	{
		Relation ancestor = table_open(lfirst_oid(cell), AccessShareLock);
		Caller caller = become_owner(ancestor);

		(void) RelationGetPartitionKey(ancestor);
		resume_as(caller);
		opened = lappend(opened, ancestor);
	}
	text = pg_get_partition_constraintdef(fcinfo);
	foreach(cell, opened)
		table_close(lfirst(cell), NoLock);
	return text;
}
