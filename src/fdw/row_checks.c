/*
 * row_checks.c
 *	  Tests a zoned table's rows against constraints.
 *
 * PostgreSQL takes a foreign table's CHECK constraints and partition bound on trust, and relies on
 * them to skip the table.  A row that breaks one would come and go with the WHERE clause.  So we
 * look.  Each test is a scan for such a row, which the footer can often answer alone.
 *
 * ddl/checks.c does that for a new constraint.  A file that someone else has put under a table is
 * tested when a scan opens it.
 */
#include "postgres.h"

#include "compat.h"

#include "access/transam.h"
#include "access/xact.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "catalog/declaration.h"
#include "catalog/owner.h"
#include "fdw/row_checks.h"
#include "expr/attempt.h"
#include "plan/quals.h"
#include "scan/row_reader.h"
#include "store/footer_cache.h"

RowCheck *
make_row_check(Node *expr, int code, char *message)
{
	RowCheck *check = palloc(sizeof(RowCheck));

	*check = (RowCheck){expr, code, message};
	return check;
}

RowCheck *
constraint_check(Oid table, Node *expr, char *name)
{
	RowCheck *check = make_row_check(
		expr, ERRCODE_CHECK_VIOLATION,
		psprintf("check constraint \"%s\" of relation \"%s\" is violated by some row", name,
				 get_rel_name(table)));

	check->constraint = name;
	return check;
}

RowCheck *
bound_check(Oid table, List *bound, bool is_default)
{
	return make_row_check(
		(Node *) make_ands_explicit(bound), ERRCODE_CHECK_VIOLATION,
		psprintf(
			is_default
				? "updated partition constraint for default partition \"%s\" would be violated by some row"
				: "partition constraint of relation \"%s\" is violated by some row",
			get_rel_name(table)));
}

Var *
column_var(Oid table, AttrNumber column)
{
	Oid type;
	int32 typmod;
	Oid collation;

	get_atttypetypmodcoll(table, column, &type, &typmod, &collation);
	return makeVar(1, column, type, typmod, collation, 0);
}

RowCheck *
not_null_check(Oid table, AttrNumber column)
{
	NullTest *test = makeNode(NullTest);

	test->arg = (Expr *) column_var(table, column);
	test->nulltesttype = IS_NOT_NULL;
	return make_row_check((Node *) test, ERRCODE_NOT_NULL_VIOLATION,
						  psprintf("column \"%s\" of relation \"%s\" contains null values",
								   get_attname(table, column, false), get_rel_name(table)));
}

List *
checks_of_table(Relation relation)
{
	const TupleConstr *constraints = RelationGetDescr(relation)->constr;
	List *bound = RelationGetPartitionQual(relation);
	List *checks =
		bound != NIL ? list_make1(bound_check(RelationGetRelid(relation), bound, false)) : NIL;

	for (int i = 0; constraints != NULL && i < constraints->num_check; i++)
		if (constraints->check[i].ccvalid)
			checks = lappend(checks, constraint_check(RelationGetRelid(relation),
													  stringToNode(constraints->check[i].ccbin),
													  pstrdup(constraints->check[i].ccname)));
	return checks;
}

Table *
table_of_breaking_rows(Relation relation, const RowCheck *check, Snapshot snapshot)
{
	Table *table = table_create(relation, snapshot);
	BooleanTest *test = makeNode(BooleanTest);
	Bitmapset *attributes = NULL;

	/* These may be what is being tested, so the scan must not raise errors of its own for them. */
	for (int i = 0; i < table->schema->count; i++)
	{
		table->schema->columns[i].domain_checks = NULL;
		table->schema->columns[i].not_null = false;
	}
	test->arg = (Expr *) expand_virtual_columns(check->expr, relation);
	test->booltesttype = IS_FALSE;
	pull_varattnos((Node *) test, 1, &attributes);
	schema_keep_only(table->schema, attributes);
	table->quals = quals_create(list_make1(expression_planner((Expr *) test)),
								(Scope){1, table->schema}, NULL);
	return table;
}

bool
has_any_row(Table *table)
{
	bool found = row_reader_next(row_reader_create(table, NULL));

	table_end(table);
	return found;
}

static uint64
hash_text(uint64 hash, const char *text)
{
	return text != NULL ? checksum(text, strlen(text) + 1, hash) : hash;
}

/* Stands for the checks and for where their columns get their values, and is quicker to get. */
static uint64
hash_declaration(const Table *table)
{
	const TupleConstr *constraints = RelationGetDescr(table->relation)->constr;
	const Schema *schema = table->schema;
	uint64 hash = hash_text(RelationGetRelid(table->relation),
							nodeToString(RelationGetPartitionQual(table->relation)));

	for (int i = 0; constraints != NULL && i < constraints->num_check; i++)
		if (constraints->check[i].ccvalid)
			hash = hash_text(hash, constraints->check[i].ccbin);
	for (int i = 0; i < schema->count; i++)
		hash = hash_text(hash_text(hash, schema->columns[i].stored_name),
						 schema->columns[i].missing_value);
	return hash;
}

static bool
is_users_function(Oid function, void *unused)
{
	return function >= FirstNormalObjectId;
}

static bool
calls_users_code(Node *node, void *unused)
{
	return node != NULL &&
		   (IsA(node, CoerceToDomain) || check_functions_in_node(node, is_users_function, NULL) ||
			expression_tree_walker(node, calls_users_code, NULL));
}

bool
can_vet_in_parallel(Relation relation)
{
	ListCell *cell;

	foreach(cell, checks_of_table(relation))
		if (calls_users_code(((RowCheck *) lfirst(cell))->expr, NULL))
			return false;
	return true;
}

typedef struct Vetting
{
	Relation relation;
	FileEntry *file;
	const RowCheck *check;
	bool is_broken;
} Vetting;

static void
look_for_breaking_row(void *arg)
{
	Vetting *vetting = arg;
	Table *table = table_of_breaking_rows(vetting->relation, vetting->check, NULL);

	table_set_files(table, list_make1(vetting->file));
	vetting->is_broken = has_any_row(table);
}

/*
 * Reading a heap calls none of the functions in its constraints.  So if a user's function fails, as
 * it may for want of its usual search_path, that must not keep anyone from reading.
 */
static void
run_checks_on_file(Relation relation, FileEntry *file)
{
	Caller caller = become_owner(relation);
	ListCell *cell;

	foreach(cell, checks_of_table(relation))
	{
		const RowCheck *check = lfirst(cell);
		Vetting vetting = {relation, file, check};

		/* The planner makes no use of such a one, and it may have held when the file came. */
		if (contain_mutable_functions(check->expr))
			continue;
		if (!calls_users_code(check->expr, NULL))
			look_for_breaking_row(&vetting);
		else if (!IsInParallelMode())
			(void) attempt_in_subtransaction(look_for_breaking_row, &vetting);
		if (vetting.is_broken)
			ereport(ERROR, errcode(check->code), errmsg_internal("%s", check->message),
					errdetail("The row is in zoned file \"%s\".", file->name),
					errhint("Move the file away, or write it again without such rows."),
					errtable(relation));
	}
	resume_as(caller);
}

void
vet_file(const Table *table, ZonedFile *file)
{
	Relation relation = table->relation;
	const TupleConstr *constraints = RelationGetDescr(relation)->constr;
	MemoryContext caller;
	uint64 hash;

	if (!RelationGetForm(relation)->relispartition &&
		(constraints == NULL || constraints->num_check == 0))
		return;
	caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned check", ALLOCSET_DEFAULT_SIZES));
	hash = hash_declaration(table);
	if (file->cached->vetted_for != hash)
		run_checks_on_file(relation, &file->entry);
	if (!IsInParallelMode() || can_vet_in_parallel(relation))
		file->cached->vetted_for = hash;
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}
