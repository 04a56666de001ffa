/*
 * check.c
 *	  zoned_check(): everything that can be wrong with one table.
 *
 * Each step is tried by itself, so that one problem does not hide the next.  The steps run the
 * table's constraints and casts, so they run as its owner.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "nodes/value.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "catalog/archives.h"
#include "catalog/declaration.h"
#include "catalog/owner.h"
#include "fdw/row_checks.h"
#include "commands/sql.h"
#include "expr/attempt.h"
#include "s3/url.h"
#include "scan/row_reader.h"
#include "store/location.h"
#include "table/index_build.h"
#include "write/verify.h"

SQL_FUNCTION(zoned_check_no_policy);
SQL_FUNCTION(zoned_check_table);
SQL_FUNCTION(zoned_verify_table);

typedef struct Checkup
{
	FunctionCallInfo call;
	Table *table;
	List *reported; /* of String */

	/* What the present step is about, if anything. */
	FileEntry *file;
	const RowCheck *check;
	Oid index;
} Checkup;

static void
examine_files(void *checkup)
{
	(void) table_count_rows(((Checkup *) checkup)->table);
}

static void
verify_one_file(void *checkup)
{
	verify_file(file_open(((Checkup *) checkup)->file, OPEN_UNCACHED));
}

static void
test_constraint(void *arg)
{
	const Checkup *checkup = arg;
	const RowCheck *check = checkup->check;
	Table *table =
		table_of_breaking_rows(checkup->table->relation, check, checkup->table->snapshot);

	table_set_files(table, checkup->table->files);
	if (!has_any_row(table))
		return;
	ereport(ERROR, errcode(check->code),
			check->constraint != NULL
				? errmsg("some row breaks the constraint %s", quote_identifier(check->constraint))
			: check->code == ERRCODE_CHECK_VIOLATION
				? errmsg("some row breaks the bound of the partition")
				: errmsg_internal("%s", check->message));
}

/* This meets the nulls that NOT NULL forbids, and the values that a type or a domain refuses. */
static void
read_all_values(void *arg)
{
	const Table *whole = ((Checkup *) arg)->table;
	Table *table = table_create(whole->relation, whole->snapshot);
	RowReader *reader;

	table_set_files(table, whole->files);
	reader = row_reader_create(table, ALL_COLUMNS);
	while (row_reader_next(reader))
		;
}

static void
test_key(void *arg)
{
	const Checkup *checkup = arg;
	Relation index = index_open(checkup->index, AccessShareLock);
	Table *table = table_create(checkup->table->relation, checkup->table->snapshot);

	if (index->rd_index->indisunique && index->rd_index->indisvalid &&
		index->rd_rel->relam == BTREE_AM_OID)
		check_unique(table, index, BuildIndexInfo(index));
	index_close(index, AccessShareLock);
}

/* A file table's scan tests NOT NULL by itself, and an archive's takes it on trust. */
static List *
all_checks(Relation relation)
{
	TupleDesc descriptor = RelationGetDescr(relation);
	List *checks = checks_of_table(relation);

	for (int i = 0; has_archive(relation) && i < descriptor->natts; i++)
		if (!TupleDescAttr(descriptor, i)->attisdropped && is_known_not_null(descriptor, i))
			checks =
				lappend(checks, not_null_check(RelationGetRelid(relation), (AttrNumber) (i + 1)));
	return checks;
}

/* A damaged file also makes the later steps fail, in the same words. */
static void
report_once(Checkup *checkup, const ErrorData *error)
{
	String *problem =
		makeString(error->detail != NULL ? psprintf("%s: %s", error->message, error->detail)
										 : pstrdup(error->message));

	if (list_member(checkup->reported, problem))
		return;
	checkup->reported = lappend(checkup->reported, problem);
	return_row(checkup->call,
			   (Datum[]){checkup->file != NULL ? CStringGetTextDatum(checkup->file->name) : 0,
						 CStringGetTextDatum(strVal(problem))},
			   (bool[]){checkup->file == NULL, false});
}

/* Returns whether it found nothing wrong.  Missing rights are no problem of the table's. */
static bool
take_step(Checkup *checkup, AttemptStep step)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned check", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	ErrorData *error = attempt_in_subtransaction(step, checkup);

	MemoryContextSwitchTo(caller);
	if (error != NULL && (error->sqlerrcode == ERRCODE_INSUFFICIENT_PRIVILEGE ||
						  error->sqlerrcode == ERRCODE_T_R_SERIALIZATION_FAILURE))
		ReThrowError(error);
	if (error != NULL)
		report_once(checkup, error);
	MemoryContextDelete(memory);
	return error == NULL;
}

static void
take_all_steps(Checkup *checkup)
{
	ListCell *cell;

	if (!take_step(checkup, examine_files))
		return;
	foreach(cell, checkup->table->files)
	{
		checkup->file = lfirst(cell);
		(void) take_step(checkup, verify_one_file);
	}
	checkup->file = NULL;
	foreach(cell, all_checks(checkup->table->relation))
	{
		checkup->check = lfirst(cell);
		(void) take_step(checkup, test_constraint);
	}
	(void) take_step(checkup, read_all_values);
	foreach(cell, RelationGetIndexList(checkup->table->relation))
	{
		checkup->index = lfirst_oid(cell);
		(void) take_step(checkup, test_key);
	}
}

/* A parent has policies of its own. */
Datum
zoned_check_no_policy(PG_FUNCTION_ARGS)
{
	check_no_policy_applies(PG_GETARG_OID(0));
	PG_RETURN_VOID();
}

Datum
zoned_check_table(PG_FUNCTION_ARGS)
{
	Relation relation = open_readable_table(PG_GETARG_OID(0));
	const char *file = table_options(RelationGetRelid(relation)).file;
	Checkup checkup = {fcinfo, table_create(relation, GetActiveSnapshot())};
	Caller caller;

	if (file != NULL && !is_s3_url(file))
		require_read_role("inspect a zoned file");
	InitMaterializedSRF(fcinfo, 0);
	caller = become_owner(relation);
	take_all_steps(&checkup);
	resume_as(caller);
	table_close(relation, NoLock);
	PG_RETURN_VOID();
}

/* For zoned_archive(): zoned_verify() of each file of a table. */
Datum
zoned_verify_table(PG_FUNCTION_ARGS)
{
	Relation relation = open_own_zoned_table(PG_GETARG_OID(0), AccessShareLock);
	Table *table = table_create(relation, NULL);
	Caller caller = become_owner(relation);

	for (int i = 0; i < table_list_files(table); i++)
		verify_file(file_open(table_examine_file(table, i), OPEN_UNCACHED));
	resume_as(caller);
	table_end(table);
	table_close(relation, NoLock);
	PG_RETURN_VOID();
}
