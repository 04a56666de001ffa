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
#include "nodes/value.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "catalog/declaration.h"
#include "catalog/owner.h"
#include "change/row_checks.h"
#include "change/unique.h"
#include "commands/sql.h"
#include "write/verify.h"
#include "expr/attempt.h"
#include "s3/url.h"
#include "scan/row_reader.h"
#include "store/location.h"

SQL_FUNCTION(zoned_check_table);
SQL_FUNCTION(zoned_verify_table);
SQL_FUNCTION(zoned_verify_keys);

typedef struct Checkup
{
	FunctionCallInfo call;
	Table *table;
	List *reported; /* of String */

	/* What the present step is about, if anything. */
	FileEntry *file;
	const RowCheck *check;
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
	if (has_any_row(table))
		ereport(ERROR, errcode(check->code),
				check->constraint != NULL ? errmsg("some row breaks the constraint %s",
												   quote_identifier(check->constraint))
										  : errmsg("some row breaks the bound of the partition"));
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
test_keys(void *checkup)
{
	const Table *table = ((Checkup *) checkup)->table;

	if (table->schema->is_stored)
		check_unique_keys(table->relation);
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
	foreach(cell, checks_of_table(checkup->table->relation))
	{
		checkup->check = lfirst(cell);
		(void) take_step(checkup, test_constraint);
	}
	(void) take_step(checkup, read_all_values);
	(void) take_step(checkup, test_keys);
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

/* The SQL objects of version 1.1 name it, and a database has those until it is updated. */
Datum
zoned_verify_keys(PG_FUNCTION_ARGS)
{
	Relation relation = open_existing_table(PG_GETARG_OID(0), AccessShareLock);

	test_keys(&(Checkup){fcinfo, table_create(relation, GetActiveSnapshot())});
	table_close(relation, NoLock);
	PG_RETURN_VOID();
}
