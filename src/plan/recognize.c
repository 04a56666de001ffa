/*
 * recognize.c
 *	  Finds the column, operator and argument in a condition.
 *
 * An operator means something to us only as a member of the operator family that
 * orders the column's type.  Its name is never looked at.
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
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "plan/harmless.h"
#include "plan/recognize.h"

#define SEVERAL_COLUMNS (-2)

typedef struct ColumnSearch
{
	Index varno;
	int column;
} ColumnSearch;

/* Casts that never put two values out of order. */
static const struct
{
	Oid function;
	Oid from;
	bool same_lane; /* the lane value is that of the result too */
} ordered_casts[] = {
	{F_INT4_INT2, INT2OID, true},	  {F_INT8_INT2, INT2OID, true},
	{F_INT8_INT4, INT4OID, true},	  {F_FLOAT8_FLOAT4, FLOAT4OID, true},
	{F_NUMERIC_INT2, INT2OID},		  {F_NUMERIC_INT4, INT4OID},
	{F_NUMERIC_INT8, INT8OID},		  {F_FLOAT8_INT2, INT2OID},
	{F_FLOAT8_INT4, INT4OID},		  {F_FLOAT8_INT8, INT8OID},
	{F_DATE_TIMESTAMP, TIMESTAMPOID}, {F_DATE_TIMESTAMPTZ, TIMESTAMPTZOID},
	{F_TEXT_BPCHAR, BPCHAROID},
};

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

/* The one column that its value depends on, NO_COLUMN, or SEVERAL_COLUMNS if it is not so simple.
 */
static int
only_column(const Subject *subject, Node *expr)
{
	ColumnSearch search = {subject->varno, NO_COLUMN};

	if (find_columns(expr, &search) || contain_volatile_functions(expr) || contain_subplans(expr))
		return SEVERAL_COLUMNS;
	return search.column;
}

bool
is_argument(const Subject *subject, Node *expr)
{
	return only_column(subject, expr) == NO_COLUMN;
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
plain_column(const Subject *subject, Node *expr)
{
	Var *var = (Var *) strip_labels(expr);

	return IsA(var, Var) && (Index) var->varno == subject->varno && var->varattno > 0
			   ? var->varattno - 1
			   : NO_COLUMN;
}

/* Is this the leaf's column, perhaps under a cast that keeps its order?  Sets the leaf's cast. */
static bool
take_operand(const Subject *subject, Leaf *leaf, Node *expr)
{
	FuncExpr *call = (FuncExpr *) strip_labels(expr);

	for (size_t i = 0; IsA(call, FuncExpr) && i < lengthof(ordered_casts); i++)
		if (call->funcid == ordered_casts[i].function && leaf->type->oid == ordered_casts[i].from &&
			plain_column(subject, linitial(call->args)) != NO_COLUMN)
		{
			leaf->cast = ordered_casts[i].same_lane ? InvalidOid : call->funcid;
			return true;
		}
	return plain_column(subject, expr) != NO_COLUMN;
}

/* Brings a call into the form "column operator argument", if it has it. */
static bool
take_call(const Subject *subject, Leaf *leaf, Oid operator, Oid collation, List *operands)
{
	int side;

	if (list_length(operands) != 2)
		return false;
	side = !leaf->is_list && is_argument(subject, linitial(operands));
	leaf->operator= side == 1 ? get_commutator(operator) : operator;
	leaf->collation = collation;
	leaf->argument = list_nth(operands, 1 - side);
	return OidIsValid(leaf->operator) && op_strict(leaf->operator) &&
		   is_argument(subject, (Node *) leaf->argument) &&
		   take_operand(subject, leaf, list_nth(operands, side));
}

static bool
negate(Leaf *leaf)
{
	leaf->operator= get_negator(leaf->operator);
	leaf->negated = !leaf->negated;
	return OidIsValid(leaf->operator);
}

static bool
take_family(Leaf *leaf, Oid family)
{
	if (!OidIsValid(family) || !op_in_opfamily(leaf->operator, family))
		return false;
	leaf->family = family;
	get_op_opfamily_properties(leaf->operator, family, false, &leaf->strategy, &leaf->left_type,
							   &leaf->right_type);
	return true;
}

/* A filter of a class's hashes serves only keys that the same function can hash. */
static Hasher *
hasher_for(const Leaf *leaf, const TypeCacheEntry *type)
{
	Hasher *hasher = hasher_create(leaf->type, leaf->collation);
	Oid key_type = exprType((Node *) leaf->argument);

	if (leaf->is_list)
		key_type = get_base_element_type(key_type);
	if (hasher->order != NULL)
		return hasher;
	return leaf->left_type == leaf->right_type && op_in_opfamily(leaf->operator, type->hash_opf) &&
				   (leaf->left_type != RECORDOID || key_type == leaf->type->oid)
			   ? hasher
			   : NULL;
}

static bool
is_built_in_member(const Leaf *leaf)
{
	return GetSysCacheOid3(AMOPOPID, Anum_pg_amop_oid, ObjectIdGetDatum(leaf->operator),
						   CharGetDatum(AMOP_SEARCH),
						   ObjectIdGetDatum(leaf->family)) < FirstNormalObjectId;
}

/*
 * A superuser can add an operator for any pair of types to any family.  Where we compare
 * stored values ourselves, we imitate only what PostgreSQL put there.  Where we call the
 * family's functions, it must have them for the column with a key, and for two keys.
 */
static bool
can_compare(const Leaf *leaf)
{
	if (leaf->type->form != FORM_TEXT || leaf->order->kind == ORDER_BYTES)
		return is_built_in_member(leaf);
	return leaf->order->kind == ORDER_NONE ||
		   (OidIsValid(
				get_opfamily_proc(leaf->family, leaf->left_type, leaf->right_type, BTORDER_PROC)) &&
			OidIsValid(
				get_opfamily_proc(leaf->family, leaf->right_type, leaf->right_type, BTORDER_PROC)));
}

static bool
take_comparison(Leaf *leaf)
{
	TypeCacheEntry *type =
		lookup_type_cache(OidIsValid(leaf->cast) ? get_func_rettype(leaf->cast) : leaf->type->oid,
						  TYPECACHE_BTREE_OPFAMILY | TYPECACHE_HASH_OPFAMILY);
	Oid collation = leaf->collation;

	if (!OidIsValid(type->btree_opf) && take_family(leaf, type->hash_opf))
		leaf->strategy = BTEqualStrategyNumber;
	else if (!take_family(leaf, type->btree_opf))
	{
		if (type->btree_opf != TEXT_BTREE_FAM_OID || leaf->type->form != FORM_STRING ||
			!take_family(leaf, TEXT_PATTERN_BTREE_FAM_OID))
			return false;
		collation = C_COLLATION_OID;
	}

	leaf->kind = LEAF_COMPARE;
	if (leaf->strategy == BTEqualStrategyNumber)
	{
		leaf->order = order_for_equality(leaf->type, collation);
		leaf->hasher = hasher_for(leaf, type);
	}
	else
		leaf->order = order_create(leaf->type, collation);

	return can_compare(leaf) && (leaf->cast != F_TEXT_BPCHAR || leaf->order->kind == ORDER_BYTES);
}

static bool
take_pattern(Leaf *leaf, Oid function)
{
	if (function == F_STARTS_WITH && leaf->type->oid != BPCHAROID)
		leaf->kind = LEAF_PREFIX;
	else if (function == F_TEXTLIKE || function == F_BPCHARLIKE)
		leaf->kind = LEAF_LIKE;
	else
		return false;

	leaf->order = order_for_equality(leaf->type, leaf->collation);
	return leaf->type->form == FORM_STRING && leaf->order->kind == ORDER_BYTES &&
		   !OidIsValid(leaf->cast);
}

static bool
take_operator(const Subject *subject, Leaf *leaf, OpExpr *call)
{
	if (!take_call(subject, leaf, call->opno, call->inputcollid, call->args))
		return false;
	if (take_comparison(leaf) || take_pattern(leaf, get_opcode(leaf->operator)))
		return true;
	return negate(leaf) &&
		   (take_comparison(leaf) || take_pattern(leaf, get_opcode(leaf->operator)));
}

static bool
take_known_form(const Subject *subject, Leaf *leaf)
{
	Expr *expr = leaf->expr;
	ScalarArrayOpExpr *list = (ScalarArrayOpExpr *) expr;
	FuncExpr *function = (FuncExpr *) expr;
	OpExpr *call = (OpExpr *) expr;
	NullTest *test = (NullTest *) expr;

	switch (nodeTag(expr))
	{
		case T_Var:
		case T_RelabelType:
			return take_call(subject, leaf, BooleanEqualOperator, InvalidOid,
							 list_make2(expr, makeBoolConst(true, false))) &&
				   take_comparison(leaf);
		case T_OpExpr:
			return take_operator(subject, leaf, call);
		case T_DistinctExpr:
			leaf->is_distinct = leaf->negated = true;
			return take_call(subject, leaf, call->opno, call->inputcollid, call->args) &&
				   take_comparison(leaf) && leaf->strategy == BTEqualStrategyNumber;
		case T_ScalarArrayOpExpr:
			/* x < ALL (list) is NOT (x >= ANY (list)). */
			leaf->is_list = true;
			return take_call(subject, leaf, list->opno, list->inputcollid, list->args) &&
				   (list->useOr || negate(leaf)) && take_comparison(leaf);
		case T_FuncExpr:
			if (function->funcid != F_STARTS_WITH)
				return false;
			leaf->collation = function->inputcollid;
			leaf->argument = lsecond(function->args);
			return is_argument(subject, (Node *) leaf->argument) &&
				   take_operand(subject, leaf, linitial(function->args)) &&
				   take_pattern(leaf, F_STARTS_WITH);
		case T_NullTest:
			leaf->kind = LEAF_NULL_TEST;
			leaf->negated = test->nulltesttype == IS_NOT_NULL;
			return !test->argisrow && plain_column(subject, (Node *) test->arg) != NO_COLUMN;
		default:
			return false;
	}
}

Leaf *
recognize_leaf(const Subject *subject, Expr *expr)
{
	int column = only_column(subject, (Node *) expr);
	Leaf blank = {.kind = LEAF_OTHER, .column = column, .expr = expr};
	Leaf *leaf = palloc(sizeof(Leaf));
	OpExpr *call = (OpExpr *) expr;

	if (column < 0)
	{
		*leaf = (Leaf){.kind = column == NO_COLUMN ? LEAF_CONSTANT : LEAF_BLIND,
					   .column = NO_COLUMN,
					   .expr = expr,
					   .argument = column == NO_COLUMN ? expr : NULL};
		return leaf;
	}

	blank.type = subject->schema->columns[column].type;
	*leaf = blank;
	if (take_known_form(subject, leaf))
		return leaf;

	/* A statistic may still know the operator. */
	*leaf = blank;
	if (!IsA(expr, OpExpr) || !take_call(subject, leaf, call->opno, call->inputcollid, call->args))
		*leaf = blank;
	leaf->strict = is_null_for_null((Node *) expr, subject->varno);
	leaf->harmless = is_harmless((Node *) expr);
	return leaf;
}
