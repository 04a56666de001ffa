/*
 * condition.c
 *	  Finds the operand, the operator and the argument in a Boolean expression.
 *
 * Both the maps and the kernels understand conditions of the form "operand operator argument",
 * where the argument is the same for every row.  People write those in many ways: the other
 * way round, negated, as a list, or with a cast.  Here they are all brought into one form.
 *
 * An operator means something to us only as a member of the operator family that orders the
 * operand's type, or by its function in functions.c.  Its name is never looked at.
 */
#include "postgres.h"

#include "compat.h"

#include "access/nbtree.h"
#include "access/sysattr.h"
#include "catalog/pg_amop.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "expr/condition.h"
#include "expr/functions.h"
#include "expr/rising.h"
#include "expr/safety.h"

#define SEVERAL_COLUMNS (-2)

/* The longest list that spell_out_list() takes. */
#define MAX_SPELLED_OUT 64

typedef struct ColumnSearch
{
	Index varno;
	int column;
} ColumnSearch;

static bool
find_columns(Node *node, ColumnSearch *search)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var) && (Index) ((Var *) node)->varno == search->varno)
	{
		int column = ((Var *) node)->varattno - 1;
		bool alone = column >= 0 && (search->column == NO_COLUMN || search->column == column);

		search->column = alone ? column : SEVERAL_COLUMNS;
		return !alone;
	}
	return expression_tree_walker(node, find_columns, search);
}

/* The one column that it depends on, or NO_COLUMN, or SEVERAL_COLUMNS for anything harder. */
static int
only_column(const Scope *scope, Node *expr)
{
	ColumnSearch search = {scope->varno, NO_COLUMN};

	if (find_columns(expr, &search) || contain_volatile_functions(expr) || contain_subplans(expr))
		return SEVERAL_COLUMNS;
	return search.column;
}

bool
is_argument(const Scope *scope, Node *expr)
{
	return only_column(scope, expr) == NO_COLUMN;
}

bool
has_system_columns(Node *expr, Index varno)
{
	Bitmapset *attributes = NULL;
	int first;

	pull_varattnos(expr, varno, &attributes);
	first =
		bms_next_member(attributes, TableOidAttributeNumber - FirstLowInvalidHeapAttributeNumber);
	return first >= 0 && first + FirstLowInvalidHeapAttributeNumber < 0;
}

static Node *
strip_labels(Node *expr)
{
	while (IsA(expr, RelabelType))
		expr = (Node *) ((RelabelType *) expr)->arg;
	return expr;
}

int
plain_column(const Scope *scope, Node *expr)
{
	Var *var = (Var *) strip_labels(expr);

	return IsA(var, Var) && (Index) var->varno == scope->varno && var->varattno > 0
			   ? var->varattno - 1
			   : NO_COLUMN;
}

/*
 * Can this be the condition's operand?  For a condition on a column, it must be that column,
 * perhaps under a cast that keeps its order.
 */
static bool
take_operand(const Scope *scope, Condition *condition, Node *expr)
{
	FuncExpr *call = (FuncExpr *) strip_labels(expr);
	Ordering ordering = IsA(call, FuncExpr) ? known_function(call->funcid)->ordering : LOSES_ORDER;

	if (condition->column == NO_COLUMN)
	{
		condition->operand = (Expr *) expr;
		condition->type = value_type_create(exprType(expr), -1, exprCollation(expr));
		return true;
	}
	if ((ordering != KEEPS_ORDER && ordering != KEEPS_VALUE) ||
		exprType(linitial(call->args)) != condition->type->oid)
		return plain_column(scope, expr) != NO_COLUMN;
	condition->cast = ordering == KEEPS_VALUE ? InvalidOid : call->funcid;
	return plain_column(scope, linitial(call->args)) != NO_COLUMN;
}

/* Brings a call into the form "operand operator argument", if it has it. */
static bool
take_call(const Scope *scope, Condition *condition, Oid opno, Oid collation, List *operands)
{
	int side;

	if (list_length(operands) != 2)
		return false;
	side = !condition->is_list && is_argument(scope, linitial(operands));
	condition->opno = side == 1 ? get_commutator(opno) : opno;
	condition->collation = collation;
	condition->argument = list_nth(operands, 1 - side);
	return OidIsValid(condition->opno) && op_strict(condition->opno) &&
		   is_argument(scope, (Node *) condition->argument) &&
		   take_operand(scope, condition, list_nth(operands, side));
}

static bool
negate(Condition *condition)
{
	condition->opno = get_negator(condition->opno);
	condition->is_negated = !condition->is_negated;
	return OidIsValid(condition->opno);
}

static bool
take_family(Condition *condition, Oid family)
{
	if (!OidIsValid(family) || !op_in_opfamily(condition->opno, family))
		return false;
	condition->family = family;
	get_op_opfamily_properties(condition->opno, family, false, &condition->strategy,
							   &condition->left_type, &condition->right_type);
	return true;
}

/* A Bloom filter of the column's hashes is of use only if the same function can hash the keys. */
static Hasher *
hasher_for(const Condition *condition, const TypeCacheEntry *type)
{
	Hasher *hasher = hasher_create(condition->type, condition->collation);
	Oid key_type = exprType((Node *) condition->argument);

	if (condition->is_list)
		key_type = get_base_element_type(key_type);
	if (hasher->order != NULL)
		return hasher;
	return condition->left_type == condition->right_type &&
				   op_in_opfamily(condition->opno, type->hash_opf) &&
				   (condition->left_type != RECORDOID || key_type == condition->type->oid)
			   ? hasher
			   : NULL;
}

static bool
is_built_in_member(const Condition *condition)
{
	return GetSysCacheOid3(AMOPOPID, Anum_pg_amop_oid, ObjectIdGetDatum(condition->opno),
						   CharGetDatum(AMOP_SEARCH),
						   ObjectIdGetDatum(condition->family)) < FirstNormalObjectId;
}

/*
 * A superuser can add an operator for any pair of types to any family.  Where we compare
 * stored values ourselves, we imitate only what PostgreSQL put there.  Where we call the
 * family's functions, it must have them for the column with a key, and for two keys.
 */
static bool
can_compare(const Condition *condition)
{
	if (condition->type->form != FORM_TEXT || condition->order->kind == ORDER_BYTES)
		return is_built_in_member(condition);
	return condition->order->kind == ORDER_NONE ||
		   (OidIsValid(get_opfamily_proc(condition->family, condition->left_type,
										 condition->right_type, BTORDER_PROC)) &&
			OidIsValid(get_opfamily_proc(condition->family, condition->right_type,
										 condition->right_type, BTORDER_PROC)));
}

static bool
take_comparison(Condition *condition)
{
	TypeCacheEntry *type = lookup_type_cache(
		OidIsValid(condition->cast) ? get_func_rettype(condition->cast) : condition->type->oid,
		TYPECACHE_BTREE_OPFAMILY | TYPECACHE_HASH_OPFAMILY);
	Oid collation = condition->collation;

	if (!OidIsValid(type->btree_opf) && take_family(condition, type->hash_opf))
		condition->strategy = BTEqualStrategyNumber;
	else if (!take_family(condition, type->btree_opf))
	{
		if (type->btree_opf != TEXT_BTREE_FAM_OID || condition->type->form != FORM_STRING ||
			!take_family(condition, TEXT_PATTERN_BTREE_FAM_OID))
			return false;
		collation = C_COLLATION_OID;
	}

	condition->kind = CONDITION_COMPARE;
	if (condition->strategy == BTEqualStrategyNumber)
	{
		condition->order = order_for_equality(condition->type, collation);
		condition->hasher = hasher_for(condition, type);
	}
	else
		condition->order = order_create(condition->type, collation);

	/* We imitate the cast from char(n) to text only where we compare bytes. */
	if (condition->type->oid == BPCHAROID && OidIsValid(condition->cast) &&
		condition->order->kind != ORDER_BYTES)
		return false;
	return can_compare(condition);
}

static bool
take_pattern(Condition *condition, Oid function)
{
	PatternSyntax syntax = known_function(function)->syntax;

	if (syntax == SYNTAX_PREFIX && condition->type->oid != BPCHAROID)
		condition->kind = CONDITION_PREFIX;
	else if (syntax == SYNTAX_LIKE)
		condition->kind = CONDITION_LIKE;
	else
		return false;

	condition->order = order_for_equality(condition->type, condition->collation);
	return condition->type->form == FORM_STRING && condition->order->kind == ORDER_BYTES &&
		   !OidIsValid(condition->cast);
}

static bool
take_operator(const Scope *scope, Condition *condition, OpExpr *call)
{
	if (!take_call(scope, condition, call->opno, call->inputcollid, call->args))
		return false;
	if (take_comparison(condition) || take_pattern(condition, get_opcode(condition->opno)))
		return true;
	return negate(condition) &&
		   (take_comparison(condition) || take_pattern(condition, get_opcode(condition->opno)));
}

static bool
take_known_form(const Scope *scope, Condition *condition)
{
	Expr *expr = condition->expr;
	ScalarArrayOpExpr *list = (ScalarArrayOpExpr *) expr;
	FuncExpr *function = (FuncExpr *) expr;
	OpExpr *call = (OpExpr *) expr;
	NullTest *test = (NullTest *) expr;

	switch (nodeTag(expr))
	{
		case T_Var:
		case T_RelabelType:
			return take_call(scope, condition, BooleanEqualOperator, InvalidOid,
							 list_make2(expr, makeBoolConst(true, false))) &&
				   take_comparison(condition);
		case T_OpExpr:
			return take_operator(scope, condition, call);
		case T_DistinctExpr:
			condition->is_distinct = condition->is_negated = true;
			return take_call(scope, condition, call->opno, call->inputcollid, call->args) &&
				   take_comparison(condition) && condition->strategy == BTEqualStrategyNumber;
		case T_ScalarArrayOpExpr:
			/* x < ALL (list) is NOT (x >= ANY (list)). */
			condition->is_list = true;
			return take_call(scope, condition, list->opno, list->inputcollid, list->args) &&
				   (list->useOr || negate(condition)) && take_comparison(condition);
		case T_FuncExpr:
			if (known_function(function->funcid)->syntax != SYNTAX_PREFIX)
				return false;
			condition->collation = function->inputcollid;
			condition->argument = lsecond(function->args);
			return is_argument(scope, (Node *) condition->argument) &&
				   take_operand(scope, condition, linitial(function->args)) &&
				   take_pattern(condition, function->funcid);
		case T_NullTest:
			condition->kind = CONDITION_NULL_TEST;
			condition->is_negated = test->nulltesttype == IS_NOT_NULL;
			return !test->argisrow && take_operand(scope, condition, (Node *) test->arg) &&
				   (condition->operand != NULL ||
					plain_column(scope, (Node *) test->arg) != NO_COLUMN);
		default:
			return false;
	}
}

Condition *
condition_opaque(Expr *expr)
{
	Condition *condition = palloc(sizeof(Condition));

	*condition = (Condition){.kind = CONDITION_OPAQUE, .expr = expr, .column = NO_COLUMN};
	return condition;
}

/* A locator may have the values of that very expression. */
static void
take_key(const Scope *scope, Condition *condition)
{
	const Condition *on_key = condition_on_operand(scope, condition->expr);

	if (on_key == NULL || on_key->hasher == NULL || on_key->is_negated || on_key->is_distinct ||
		contain_mutable_functions((Node *) on_key->operand))
		return;
	condition->on_key = on_key;
	condition->argument = on_key->argument;
}

Condition *
condition_on_column(const Scope *scope, Expr *expr)
{
	int column = only_column(scope, (Node *) expr);
	Condition *condition = condition_opaque(expr);
	OpExpr *call = (OpExpr *) expr;
	Condition other;

	if (column == NO_COLUMN)
	{
		condition->kind = CONDITION_CONSTANT;
		condition->argument = expr;
	}
	if (column < 0)
		return condition;

	*condition = other = (Condition){.kind = CONDITION_OTHER,
									 .expr = expr,
									 .column = column,
									 .type = scope->schema->columns[column].type};
	if (take_known_form(scope, condition))
		return condition;

	/* A statistic may still know the operator. */
	*condition = other;
	if (!IsA(expr, OpExpr) ||
		!take_call(scope, condition, call->opno, call->inputcollid, call->args))
		*condition = other;
	if (condition->argument == NULL)
		take_key(scope, condition);
	condition->is_strict = is_null_for_null((Node *) expr, scope->varno);
	condition->cannot_fail = expr_cannot_fail((Node *) expr);
	return condition;
}

Condition *
condition_on_operand(const Scope *scope, Expr *expr)
{
	Condition *condition = condition_opaque(expr);

	if (IsA(expr, Var) || IsA(expr, RelabelType) || !take_known_form(scope, condition))
		return NULL;
	return condition;
}

/* A timestamp that is compared with a timestamptz is converted, which can run backwards. */
Condition *
condition_on_rising(const Scope *scope, const Condition *other)
{
	Condition *condition = condition_on_operand(scope, other->expr);

	if (condition == NULL || condition->kind != CONDITION_COMPARE || condition->is_negated ||
		(condition->right_type == TIMESTAMPTZOID && condition->left_type != TIMESTAMPTZOID) ||
		!is_rising_function(condition->operand))
		return NULL;

	/* A copy, so that the filter does not take this for the condition itself. */
	condition->expr = copyObject(other->expr);
	condition->rising = condition->operand;
	condition->operand = NULL;
	condition->column = other->column;
	condition->type = other->type;
	condition->order = order_create(other->type, InvalidOid);
	condition->hasher = NULL;
	return condition;
}

Expr *
make_operator_call(Oid opno, void *left, void *right, Oid collation)
{
	Expr *call = make_opclause(opno, BOOLOID, false, left, right, InvalidOid, collation);

	set_opfuncid((OpExpr *) call);
	return call;
}

Expr *
make_list_test(Oid opno, void *left, void *list, Oid collation)
{
	ScalarArrayOpExpr *test = makeNode(ScalarArrayOpExpr);

	test->opno = opno;
	test->opfuncid = get_opcode(opno);
	test->useOr = true;
	test->inputcollid = collation;
	test->args = list_make2(left, list);
	return (Expr *) test;
}

BoolExpr *
spell_out_list(Expr *expr)
{
	ScalarArrayOpExpr *test = (ScalarArrayOpExpr *) expr;
	Const *constant = IsA(expr, ScalarArrayOpExpr) ? lsecond(test->args) : NULL;
	ArrayType *list;
	List *calls = NIL;
	int16 len;
	bool byval;
	char align;
	Datum *values;
	bool *nulls;
	int count;

	if (constant == NULL || !IsA(constant, Const) || constant->constisnull)
		return NULL;
	list = DatumGetArrayTypeP(constant->constvalue);
	count = ArrayGetNItems(ARR_NDIM(list), ARR_DIMS(list));
	if (count == 0 || count > MAX_SPELLED_OUT)
		return NULL;

	get_typlenbyvalalign(ARR_ELEMTYPE(list), &len, &byval, &align);
	deconstruct_array(list, ARR_ELEMTYPE(list), len, byval, align, &values, &nulls, &count);
	for (int i = 0; i < count; i++)
		calls = lappend(calls,
						make_operator_call(test->opno, linitial(test->args),
										   makeConst(ARR_ELEMTYPE(list), -1, constant->constcollid,
													 len, values[i], nulls[i], byval),
										   test->inputcollid));
	return (BoolExpr *) makeBoolExpr(test->useOr ? OR_EXPR : AND_EXPR, calls, -1);
}
