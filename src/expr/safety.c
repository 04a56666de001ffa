/*
 * safety.c
 *	  What an expression can be relied on to do, whatever its input.
 *
 * Pruning can try a condition on the members of a zone's set.  But those include the values of
 * rows that another qual guards the condition from, as in "x <> 0 AND 1 / x > 1".  So being
 * immutable is not enough for that: the condition must be unable to raise an error.
 */
#include "postgres.h"

#include "compat.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "expr/functions.h"
#include "expr/safety.h"
#include "types/value.h"

static List *
arguments_of(Node *node)
{
	if (IsA(node, ScalarArrayOpExpr))
		return ((ScalarArrayOpExpr *) node)->args;
	if (IsA(node, OpExpr))
		return ((OpExpr *) node)->args;
	return IsA(node, FuncExpr) ? ((FuncExpr *) node)->args : NIL;
}

/* LIKE complains of such a pattern only for the rows that match it up to there. */
static bool
ends_with_escape(const Const *pattern)
{
	const text *bytes;

	if (!IsA(pattern, Const) || pattern->constisnull || pattern->consttype != TEXTOID)
		return false;
	bytes = DatumGetTextPP(pattern->constvalue);
	return VARSIZE_ANY_EXHDR(bytes) > 0 && VARDATA_ANY(bytes)[VARSIZE_ANY_EXHDR(bytes) - 1] == '\\';
}

static bool
function_can_fail(Oid function, void *call)
{
	List *arguments = arguments_of(call);
	Const *second = list_length(arguments) == 2 ? lsecond(arguments) : NULL;

	switch (known_function(function)->failure)
	{
		case NEVER_FAILS:
			return false;
		case FAILS_FOR_PATTERN:
			return second == NULL || contain_var_clause((Node *) second) ||
				   ends_with_escape(second);
		case FAILS_FOR_DIVISOR:
			return second == NULL || !IsA(second, Const) || second->constisnull ||
				   datum_to_int(second->consttype, second->constvalue) < 1;
		default:
			return !get_func_leakproof(function) || func_volatile(function) == PROVOLATILE_VOLATILE;
	}
}

/* Does it fail only for numbers near the ends of the range of a float, a numeric or a bigint? */
static bool
fails_only_at_extremes(Expr *expr)
{
	Call call = call_in(expr);
	Oid type = exprType((Node *) expr);
	const Const *divisor = list_length(call.arguments) == 2 ? lsecond(call.arguments) : NULL;
	bool is_arithmetic = call.known.kernel == &arithmetic_kernel;

	if (call.known.oid == F_NUMERIC_DIV ||
		(is_arithmetic && call.known.variant >= OPERATION_DIVIDE))
		return (type == FLOAT8OID || type == NUMERICOID) && constant_number(divisor) != 0;
	if (is_arithmetic)
		return call.known.variant == OPERATION_WIDEN || type == FLOAT8OID || type == NUMERICOID ||
			   type == INT8OID;
	return call.known.kernel == &rescaling_kernel ||
		   (call.known.kernel == &rounding_kernel && (type == FLOAT8OID || type == NUMERICOID));
}

static bool
can_fail(Node *node, bool *ignores_extremes)
{
	if (node == NULL)
		return false;
	if (*ignores_extremes && (IsA(node, OpExpr) || IsA(node, FuncExpr)) &&
		fails_only_at_extremes((Expr *) node) && contain_var_clause(node))
		return expression_tree_walker(node, can_fail, ignores_extremes);
	switch (nodeTag(node))
	{
		case T_ArrayExpr:
			if (((ArrayExpr *) node)->multidims)
				return true;
			break;
		case T_BoolExpr:
		case T_BooleanTest:
		case T_CaseExpr:
		case T_CaseTestExpr:
		case T_CoalesceExpr:
		case T_CoerceViaIO:
		case T_Const:
		case T_DistinctExpr:
		case T_FuncExpr:
		case T_List:
		case T_NullIfExpr:
		case T_NullTest:
		case T_OpExpr:
		case T_Param:
		case T_RelabelType:
		case T_ScalarArrayOpExpr:
		case T_Var:
			break;
		default:
			return true;
	}
	return check_functions_in_node(node, function_can_fail, node) ||
		   expression_tree_walker(node, can_fail, ignores_extremes);
}

bool
expr_cannot_fail(Node *expr)
{
	return !can_fail(expr, &(bool){false});
}

bool
expr_fails_only_at_extremes(Node *expr)
{
	return !can_fail(expr, &(bool){true});
}

static bool
is_not_built_in(Oid function, void *unused)
{
	return function >= FirstGenbkiObjectId || func_volatile(function) == PROVOLATILE_VOLATILE;
}

/* The built-in functions that run queries or look up objects take or give types such as xml. */
static bool
does_more_than_compute(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, SubPlan) || IsA(node, CoerceToDomain))
		return true;
	if (!IsA(node, List) && !IsA(node, CaseWhen) &&
		value_type_create(exprType(node), -1, InvalidOid)->form == FORM_TEXT)
		return true;
	return check_functions_in_node(node, is_not_built_in, NULL) ||
		   expression_tree_walker(node, does_more_than_compute, NULL);
}

bool
expr_only_computes(Node *expr)
{
	return !does_more_than_compute(expr, NULL);
}

/* Not contain_nonstrict_functions(), which overlooks that NULL = ALL ('{}') is true. */
bool
is_null_for_null(Node *expr, Index varno)
{
	ListCell *cell;

	check_stack_depth();
	if (IsA(expr, Var))
		return (Index) ((Var *) expr)->varno == varno;
	if (IsA(expr, RelabelType))
		return is_null_for_null((Node *) ((RelabelType *) expr)->arg, varno);
	if (IsA(expr, OpExpr) ? !op_strict(((OpExpr *) expr)->opno)
						  : !IsA(expr, FuncExpr) || !func_strict(((FuncExpr *) expr)->funcid))
		return false;

	foreach(cell, arguments_of(expr))
		if (is_null_for_null(lfirst(cell), varno))
			return true;
	return false;
}
