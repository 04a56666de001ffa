/*
 * domain.c
 *	  Checks stored values against a domain's constraints.
 *
 * A file can hold anything, so a value is checked before we pass it on as a
 * member of a domain.  But a heap's rows may rightly break two kinds of constraint:
 * one that was added NOT VALID, and one whose result changes with time or settings.
 * PostgreSQL's domain_check() applies those too, and would make such rows unreadable.
 */
#include "postgres.h"

#include "compat.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "types/domain.h"

typedef struct Check
{
	char *name;
	ExprState *state;
} Check;

struct DomainChecks
{
	Oid domain;
	List *checks;
	ExprContext *context;
};

/* Moves from a domain to the type that it is directly over.  Returns whether it is NOT NULL. */
static bool
step_to_base_type(Oid *type)
{
	HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(*type));
	bool not_null;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for type %u", *type);
	not_null = ((Form_pg_type) GETSTRUCT(tuple))->typnotnull;
	*type = ((Form_pg_type) GETSTRUCT(tuple))->typbasetype;
	ReleaseSysCache(tuple);
	return not_null;
}

/* NULL if stored values need not satisfy the constraint. */
static Check *
make_check(HeapTuple tuple, TupleDesc descriptor)
{
	Form_pg_constraint constraint = (Form_pg_constraint) GETSTRUCT(tuple);
	Check *check;
	Expr *expr;
	bool isnull;

	if (constraint->contype != CONSTRAINT_CHECK || !constraint->convalidated)
		return NULL;
	expr = expression_planner(stringToNode(
		TextDatumGetCString(heap_getattr(tuple, Anum_pg_constraint_conbin, descriptor, &isnull))));
	if (contain_mutable_functions((Node *) expr))
		return NULL;

	check = palloc(sizeof(Check));
	*check = (Check){pstrdup(NameStr(constraint->conname)), ExecInitExpr(expr, NULL)};
	return check;
}

static List *
read_checks(Oid domain)
{
	Relation catalog = table_open(ConstraintRelationId, AccessShareLock);
	List *checks = NIL;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_constraint_contypid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(domain));
	scan = systable_beginscan(catalog, ConstraintTypidIndexId, true, NULL, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Check *check = make_check(tuple, RelationGetDescr(catalog));

		if (check != NULL)
			checks = lappend(checks, check);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return checks;
}

DomainChecks *
domain_checks_create(Oid type)
{
	DomainChecks *result;
	List *checks = NIL;

	if (!DomainHasConstraints(type))
		return NULL;

	/* As in PostgreSQL, the constraints of the innermost domain come first. */
	for (Oid domain = type; get_typtype(domain) == TYPTYPE_DOMAIN; step_to_base_type(&domain))
		checks = list_concat(read_checks(domain), checks);
	if (checks == NIL)
		return NULL;

	result = palloc(sizeof(DomainChecks));
	*result = (DomainChecks){type, checks, CreateStandaloneExprContext()};
	return result;
}

void
domain_checks_apply(DomainChecks *checks, Datum value, bool isnull)
{
	ListCell *cell;

	checks->context->domainValue_datum = value;
	checks->context->domainValue_isNull = isnull;
	foreach(cell, checks->checks)
	{
		const Check *check = lfirst(cell);

		if (!ExecCheck(check->state, checks->context))
			ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
					errmsg("value for domain %s violates check constraint \"%s\"",
						   format_type_be(checks->domain), check->name),
					errdomainconstraint(checks->domain, check->name));
	}
	ResetExprContext(checks->context);
}

bool
domain_forbids_null(Oid type)
{
	while (get_typtype(type) == TYPTYPE_DOMAIN)
		if (step_to_base_type(&type))
			return true;
	return false;
}
