/*
 * outcomes.c
 *	  SQL's three-valued logic, over sets of rows.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"

#include "expr/outcomes.h"

/*
 * AND and OR differ only in which value settles the matter: false for AND, true for OR.
 * The other, neutral, value leaves the result to the second operand.
 */
static Outcomes
connect_outcomes(Outcomes a, Outcomes b, Outcomes decisive, Outcomes neutral)
{
	Outcomes result = ((a | b) & decisive) | (a & b & neutral);

	if (((a | b) & CAN_BE_NULL) && (a & ~decisive) && (b & ~decisive))
		result |= CAN_BE_NULL;
	return result;
}

Outcomes
outcomes_and(Outcomes a, Outcomes b)
{
	return connect_outcomes(a, b, CAN_BE_FALSE, CAN_BE_TRUE);
}

Outcomes
outcomes_or(Outcomes a, Outcomes b)
{
	return connect_outcomes(a, b, CAN_BE_TRUE, CAN_BE_FALSE);
}

/* A test that is true for these outcomes, and false for the others. */
static TruthTable
test_for(Outcomes passing)
{
	return (TruthTable){passing & CAN_BE_TRUE ? CAN_BE_TRUE : CAN_BE_FALSE,
						passing & CAN_BE_FALSE ? CAN_BE_TRUE : CAN_BE_FALSE,
						passing & CAN_BE_NULL ? CAN_BE_TRUE : CAN_BE_FALSE};
}

Expr *
truth_table_of(Expr *expr, TruthTable *table)
{
	static const Outcomes passing[] = {
		[IS_TRUE] = CAN_BE_TRUE,	[IS_NOT_TRUE] = CAN_BE_FALSE | CAN_BE_NULL,
		[IS_FALSE] = CAN_BE_FALSE,	[IS_NOT_FALSE] = CAN_BE_TRUE | CAN_BE_NULL,
		[IS_UNKNOWN] = CAN_BE_NULL, [IS_NOT_UNKNOWN] = CAN_BE_TRUE | CAN_BE_FALSE};
	NullTest *null_test = (NullTest *) expr;

	if (is_notclause(expr))
	{
		*table = (TruthTable){CAN_BE_FALSE, CAN_BE_TRUE, CAN_BE_NULL};
		return get_notclausearg(expr);
	}
	if (IsA(expr, BooleanTest))
	{
		*table = test_for(passing[((BooleanTest *) expr)->booltesttype]);
		return ((BooleanTest *) expr)->arg;
	}

	/* For a plain column, IS NULL is a condition of its own, which a count of nulls can answer. */
	if (IsA(expr, NullTest) && exprType((Node *) null_test->arg) == BOOLOID &&
		!IsA(null_test->arg, Var))
	{
		*table =
			test_for(passing[null_test->nulltesttype == IS_NULL ? IS_UNKNOWN : IS_NOT_UNKNOWN]);
		return null_test->arg;
	}
	return NULL;
}

Outcomes
truth_table_results(const TruthTable *table, Outcomes outcomes)
{
	return (outcomes & CAN_BE_TRUE ? table->on_true : 0) |
		   (outcomes & CAN_BE_FALSE ? table->on_false : 0) |
		   (outcomes & CAN_BE_NULL ? table->on_null : 0);
}

Outcomes
truth_table_causes(const TruthTable *table, Outcomes results)
{
	return (table->on_true & results ? CAN_BE_TRUE : 0) |
		   (table->on_false & results ? CAN_BE_FALSE : 0) |
		   (table->on_null & results ? CAN_BE_NULL : 0);
}
