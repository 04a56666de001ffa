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
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/regproc.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "catalog/archives.h"
#include "catalog/declaration.h"
#include "catalog/table.h"
#include "catalog/own_query.h"
#include "commands/sql.h"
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

Oid
table_argument(FunctionCallInfo fcinfo)
{
	if (PG_ARGISNULL(0))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("the table must not be null"));
	return PG_GETARG_OID(0);
}

Relation
open_existing_table(Oid table, LOCKMODE mode)
{
	Relation relation = try_table_open(table, mode);

	if (relation == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", table));
	if (RELATION_IS_OTHER_TEMP(relation))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot access temporary tables of other sessions"));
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

static _Noreturn void
report_not_stored(Oid table)
{
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("\"%s\" is not a stored table", get_rel_name(table)),
			errhint("A stored table is USING zoned. zoned_archive() makes one of a heap."));
}

Relation
open_own_stored_table(Oid table, LOCKMODE mode)
{
	Relation relation = open_own_table(table, mode);

	check_is_upgraded(table);
	if (!has_archive(relation))
		report_not_stored(table);
	return relation;
}

Relation
open_own_file_table(Oid table, LOCKMODE mode)
{
	Relation relation = open_own_zoned_table(table, mode);

	check_is_upgraded(table);
	if (has_archive(relation))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a file table", RelationGetRelationName(relation)),
				errdetail("A stored table's files lie in the database."));
	return relation;
}

bool
is_parent(Oid table)
{
	return get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE || has_subclass(table);
}

/* With a weaker lock first, we would be in the way of the move that we wait for. */
List *
lock_members(Oid top, bool (*is_wanted)(Oid table))
{
	List *members = NIL;
	ListCell *cell;

	table_close(open_own_table(top, ShareUpdateExclusiveLock), NoLock);
	foreach(cell, find_all_inheritors(top, NoLock, NULL))
	{
		if (is_parent(lfirst_oid(cell)))
			LockRelationOid(lfirst_oid(cell), ShareUpdateExclusiveLock);
		check_is_upgraded(lfirst_oid(cell));
		if (!is_wanted(lfirst_oid(cell)))
			continue;
		table_close(open_own_table(lfirst_oid(cell), ShareUpdateExclusiveLock), NoLock);

		/* It may have been restored while we waited. */
		if (is_wanted(lfirst_oid(cell)))
			members = lappend_oid(members, lfirst_oid(cell));
	}
	return members;
}

List *
lock_stored_members(Oid top)
{
	List *members = lock_members(top, is_archive_table);

	if (members == NIL && !is_parent(top))
		report_not_stored(top);
	return members;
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

void
check_no_policy_applies(Oid table)
{
	if (check_enable_rls(table, InvalidOid, true) == RLS_ENABLED)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied to look into table \"%s\"", get_rel_name(table)),
			errdetail("Row-level security applies to you, and this would tell of all its rows."));
}

Relation
open_readable_table(Oid table)
{
	Relation relation = open_existing_table(table, AccessShareLock);

	if (pg_class_aclcheck(table, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, get_relkind_objtype(RelationGetForm(relation)->relkind),
					   RelationGetRelationName(relation));
	check_no_policy_applies(table);
	if (!has_zoned_files(table))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a zoned table", RelationGetRelationName(relation)));
	return relation;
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

			file->footer = footer_with_present_names(table, table_open_file(table, i));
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

	/* ALTER TABLE would refuse an open table, and takes a lock of its own. */
	table_close(relation, AccessShareLock);
	rows = run_own_statement(text_argument(fcinfo, 1), None_Receiver);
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
