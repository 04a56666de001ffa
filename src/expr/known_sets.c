/*
 * known_sets.c
 *	  The sets of values that have lately been searched out for long lists.
 *
 * Turning "date_trunc('day', ts) IN (...)" into intervals of times takes some calls of the function
 * for each key.  The planner and the executor each need those intervals, for each partition.  So we
 * keep the latest few sets until the transaction ends, under a description of all that they depend
 * on.
 */
#include "postgres.h"

#include "compat.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "pgtime.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "expr/known_sets.h"
#include "expr/rising.h"

#define KEPT_SETS 8

/* A shorter list is searched faster than it is described. */
#define LEAST_KEYS 16

typedef struct KnownSet
{
	MemoryContext memory; /* NULL if the place is free */
	MemoryContextCallback cleanup;
	Node *function;
	IntComparison comparison; /* without its keys */
	Datum list;
	const pg_tz *zone;
	IntSet *set;
} KnownSet;

static KnownSet known_sets[KEPT_SETS];
static int next_place;

/* Each partition has its own numbers for a table and a column. */
static Node *
without_numbers(Node *node, void *unused)
{
	const Var *var = (Var *) node;

	if (node != NULL && IsA(node, Var))
		return (Node *) makeVar(1, 1, var->vartype, -1, InvalidOid, 0);
	return expression_tree_mutator(node, without_numbers, NULL);
}

static bool
is_same(const KnownSet *known, const Node *function, const IntComparison *b, Datum list)
{
	const IntComparison *a = &known->comparison;

	return known->memory != NULL && known->zone == session_timezone &&
		   a->column_type == b->column_type && a->scale == b->scale && a->cast == b->cast &&
		   a->compare == b->compare && a->strategy == b->strategy && a->key_type == b->key_type &&
		   equal(known->function, function) && datumIsEqual(known->list, list, false, -1);
}

static void
free_place(void *known)
{
	((KnownSet *) known)->memory = NULL;
}

static void
remember(Node *function, const IntComparison *comparison, Datum list, const IntSet *set)
{
	KnownSet *known = &known_sets[next_place];
	MemoryContext caller;

	next_place = (next_place + 1) % KEPT_SETS;
	if (known->memory != NULL)
		MemoryContextDelete(known->memory);
	caller = MemoryContextSwitchTo(
		AllocSetContextCreate(TopTransactionContext, "zoned known set", ALLOCSET_SMALL_SIZES));
	*known = (KnownSet){CurrentMemoryContext, {free_place, known},		  copyObject(function),
						*comparison,		  datumCopy(list, false, -1), session_timezone,
						intset_copy(set)};
	MemoryContextRegisterResetCallback(known->memory, &known->cleanup);
	MemoryContextSwitchTo(caller);
}

static IntSet *
make_set(Expr *function, const IntComparison *comparison)
{
	return function != NULL ? rising_intset(function, comparison) : intset_create(comparison);
}

IntSet *
intset_of_keys(Expr *function, const IntComparison *comparison, Datum list)
{
	Node *description;
	IntSet *set;

	if (comparison->nkeys < LEAST_KEYS || (function == NULL && !OidIsValid(comparison->cast) &&
										   comparison->key_type == comparison->column_type))
		return make_set(function, comparison);

	description = without_numbers((Node *) function, NULL);
	for (int i = 0; i < KEPT_SETS; i++)
		if (is_same(&known_sets[i], description, comparison, list))
			return intset_copy(known_sets[i].set);
	set = make_set(function, comparison);
	if (set != NULL)
		remember(description, comparison, list, set);
	return set;
}
