/*
 * harmless.c
 *	  What an expression can be relied on to do, whatever its input.
 *
 * A set holds the values of rows that another qual guards, as in "x <> 0 AND
 * 1 / x > 1".  Immutable is not enough for trying those: it must not fail.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "plan/harmless.h"
#include "types/value.h"

/* clang-format off */

/* Besides those that are marked leakproof. */
static const Oid total_functions[] = {
	F_LOWER_TEXT, F_UPPER_TEXT, F_INITCAP, F_LENGTH_TEXT, F_LENGTH_BPCHAR, F_CHAR_LENGTH_TEXT,
	F_OCTET_LENGTH_TEXT, F_TEXT_BPCHAR, F_TEXTCAT, F_LEFT, F_RIGHT,
	F_BTRIM_TEXT, F_LTRIM_TEXT, F_RTRIM_TEXT, F_STRPOS, F_POSITION_TEXT_TEXT, F_STARTS_WITH,
	F_TEXTIN, F_INT2OUT, F_INT4OUT, F_INT8OUT, F_UUID_OUT, F_ENUM_OUT,
	F_INT2AND, F_INT4AND, F_INT8AND, F_INT2OR, F_INT4OR, F_INT8OR,
	F_NUMERIC_EQ, F_NUMERIC_NE, F_NUMERIC_LT, F_NUMERIC_LE, F_NUMERIC_GT, F_NUMERIC_GE,
	F_NUMERIC_ABS, F_FLOAT4ABS, F_FLOAT8ABS,
	F_JSONB_OBJECT_FIELD, F_JSONB_OBJECT_FIELD_TEXT, F_JSONB_CONTAINS, F_JSONB_EXISTS,
	F_JSONB_EQ, F_JSONB_NE, F_CARDINALITY, F_NETWORK_SUB, F_NETWORK_SUBEQ};

/* These fail only for a bad pattern, which is their second argument. */
static const Oid matching_functions[] = {
	F_TEXTLIKE, F_TEXTNLIKE, F_TEXTICLIKE, F_TEXTICNLIKE, F_BPCHARICLIKE, F_BPCHARICNLIKE,
	F_TEXTREGEXEQ, F_TEXTREGEXNE, F_TEXTICREGEXEQ, F_TEXTICREGEXNE};

/* These fail only for a divisor of 0 or -1. */
static const Oid dividing_functions[] = {
	F_INT2DIV, F_INT4DIV, F_INT8DIV, F_INT24DIV, F_INT42DIV, F_INT84DIV, F_INT48DIV,
	F_INT2MOD, F_INT4MOD, F_INT8MOD};

/* clang-format on */

#define is_among(function, list) has_oid(list, lengthof(list), function)

static bool
has_oid(const Oid *list, size_t count, Oid oid)
{
	for (size_t i = 0; i < count; i++)
		if (list[i] == oid)
			return true;
	return false;
}

static List *
arguments_of(Node *node)
{
	if (IsA(node, ScalarArrayOpExpr))
		return ((ScalarArrayOpExpr *) node)->args;
	if (IsA(node, OpExpr))
		return ((OpExpr *) node)->args;
	return IsA(node, FuncExpr) ? ((FuncExpr *) node)->args : NIL;
}

static bool
function_can_fail(Oid function, void *call)
{
	List *arguments = arguments_of(call);
	Const *second = list_length(arguments) == 2 ? lsecond(arguments) : NULL;

	if (second != NULL && is_among(function, matching_functions))
		return contain_var_clause((Node *) second);
	if (second != NULL && is_among(function, dividing_functions))
		return !IsA(second, Const) || second->constisnull ||
			   datum_to_int(second->consttype, second->constvalue) < 1;
	return !is_among(function, total_functions) &&
		   (!get_func_leakproof(function) || func_volatile(function) == PROVOLATILE_VOLATILE);
}

static bool
can_fail(Node *node, void *unused)
{
	if (node == NULL)
		return false;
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
		   expression_tree_walker(node, can_fail, NULL);
}

bool
is_harmless(Node *expr)
{
	return !can_fail(expr, NULL);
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
