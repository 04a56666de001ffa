/*
 * quals.c
 *	  From PostgreSQL's expressions to predicate trees.
 *
 * A tree need not say all that its qual does.  It must allow every result that the
 * qual can have, and be exact wherever all its leaves have kernels.
 */
#include "postgres.h"

#include "compat.h"

#include "access/stratnum.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "plan/quals.h"
#include "plan/recognize.h"

/* Longest list for which LIKE ANY and its kin become a leaf per element. */
#define MAX_SPELLED_OUT 64

typedef struct Translation
{
	Subject subject;
	List *leaves;
} Translation;

static Predicate *translate(Translation *translation, Expr *expr);

static Predicate *
make_tree(PredicateKind kind, List *args)
{
	Predicate *tree = palloc(sizeof(Predicate));

	*tree = (Predicate){.kind = kind, .args = args};
	return tree;
}

static Predicate *
add_leaf(Translation *translation, Leaf *leaf)
{
	Predicate *tree = make_tree(PREDICATE_LEAF, NIL);

	leaf->id = list_length(translation->leaves);
	leaf_unbind(leaf);
	translation->leaves = lappend(translation->leaves, leaf);
	tree->leaf = leaf;
	return tree;
}

/* A leaf about which maps and kernels know nothing, so that only the executor evaluates it. */
static Predicate *
add_blind_leaf(Translation *translation, Expr *expr)
{
	Leaf *leaf = palloc(sizeof(Leaf));

	*leaf = (Leaf){.kind = LEAF_BLIND, .column = NO_COLUMN, .expr = expr};
	return add_leaf(translation, leaf);
}

static Predicate *
recast(Translation *translation, Expr *arg, Outcomes on_true, Outcomes on_false, Outcomes on_null)
{
	Predicate *tree = make_tree(PREDICATE_RECAST, list_make1(translate(translation, arg)));

	tree->on_true = on_true;
	tree->on_false = on_false;
	tree->on_null = on_null;
	return tree;
}

/* IS TRUE, IS NOT UNKNOWN and so on. */
static Predicate *
test_for(Translation *translation, Expr *arg, Outcomes passing)
{
	return recast(translation, arg, passing & CAN_BE_TRUE ? CAN_BE_TRUE : CAN_BE_FALSE,
				  passing & CAN_BE_FALSE ? CAN_BE_TRUE : CAN_BE_FALSE,
				  passing & CAN_BE_NULL ? CAN_BE_TRUE : CAN_BE_FALSE);
}

static Predicate *
connect(Translation *translation, PredicateKind kind, List *exprs)
{
	List *args = NIL;
	ListCell *cell;

	foreach(cell, exprs)
		args = lappend(args, translate(translation, lfirst(cell)));
	return make_tree(kind, args);
}

static Expr *
make_call(Oid operator, void * left, void *right, Oid collation)
{
	Expr *call = make_opclause(operator, BOOLOID, false, left, right, InvalidOid, collation);

	set_opfuncid((OpExpr *) call);
	return call;
}

static Predicate *
spell_out_list(Translation *translation, ScalarArrayOpExpr *expr)
{
	Const *constant = lsecond(expr->args);
	ArrayType *list;
	List *calls = NIL;
	int16 len;
	bool byval;
	char align;
	Datum *values;
	bool *nulls;
	int count;

	if (!IsA(constant, Const) || constant->constisnull)
		return NULL;
	list = DatumGetArrayTypeP(constant->constvalue);
	count = ArrayGetNItems(ARR_NDIM(list), ARR_DIMS(list));
	if (count == 0 || count > MAX_SPELLED_OUT)
		return NULL;

	get_typlenbyvalalign(ARR_ELEMTYPE(list), &len, &byval, &align);
	deconstruct_array(list, ARR_ELEMTYPE(list), len, byval, align, &values, &nulls, &count);
	for (int i = 0; i < count; i++)
		calls = lappend(calls, make_call(expr->opno, linitial(expr->args),
										 makeConst(ARR_ELEMTYPE(list), -1, constant->constcollid,
												   len, values[i], nulls[i], byval),
										 expr->inputcollid));
	return connect(translation, expr->useOr ? PREDICATE_OR : PREDICATE_AND, calls);
}

/* "x = ANY (tags)" is true just when "tags @> ARRAY[x]" is, which tokens can test. */
static Predicate *
ask_containment(Translation *translation, ScalarArrayOpExpr *expr)
{
	Node *element = linitial(expr->args);
	Node *column = lsecond(expr->args);
	ArrayExpr *array = makeNode(ArrayExpr);

	array->array_typeid = exprType(column);
	array->array_collid = expr->inputcollid;
	array->element_typeid = exprType(element);
	array->elements = list_make1(element);
	if (!expr->useOr || !IsA(column, Var) || !is_argument(&translation->subject, element) ||
		get_element_type(array->array_typeid) != array->element_typeid ||
		expr->opno != lookup_type_cache(array->element_typeid, TYPECACHE_EQ_OPR)->eq_opr)
		return NULL;
	return recast(translation, make_call(OID_ARRAY_CONTAINS_OP, column, array, expr->inputcollid),
				  CAN_BE_TRUE, CAN_BE_FALSE | CAN_BE_NULL, CAN_BE_NULL);
}

/* "(a, b) > (x, y)", as paging by key writes it, implies "a >= x". */
static Predicate *
bound_first_field(Translation *translation, RowCompareExpr *expr)
{
	Oid left;
	Oid right;
	Oid operator;

	op_input_types(linitial_oid(expr->opnos), &left, &right);
	operator= get_opfamily_member(linitial_oid(expr->opfamilies), left, right,
								  row_compare_strategy(expr) < BTEqualStrategyNumber
									  ? BTLessEqualStrategyNumber
									  : BTGreaterEqualStrategyNumber);
	if (!OidIsValid(operator))
		return NULL;

	return make_tree(PREDICATE_AND,
					 list_make2(translate(translation, make_call(operator, linitial(expr->largs),
																 linitial(expr->rargs),
																 linitial_oid(expr->inputcollids))),
								add_blind_leaf(translation, (Expr *) expr)));
}

/* NULL if there is no better way than the leaf to see it. */
static Predicate *
look_inside(Translation *translation, const Leaf *leaf)
{
	Node *expr = (Node *) leaf->expr;
	NullTest *test = (NullTest *) expr;
	Predicate *tree = NULL;

	if (IsA(expr, ScalarArrayOpExpr) && leaf->kind == LEAF_OTHER)
	{
		tree = spell_out_list(translation, (ScalarArrayOpExpr *) expr);
		if (tree == NULL)
			tree = ask_containment(translation, (ScalarArrayOpExpr *) expr);
	}
	else if (IsA(expr, RowCompareExpr))
		tree = bound_first_field(translation, (RowCompareExpr *) expr);
	else if (IsA(expr, NullTest) && exprType((Node *) test->arg) == BOOLOID)
		tree = test_for(translation, test->arg,
						test->nulltesttype == IS_NULL ? CAN_BE_NULL : ~CAN_BE_NULL & ANY_OUTCOME);
	return tree;
}

static Predicate *
translate(Translation *translation, Expr *expr)
{
	static const Outcomes passing[] = {
		[IS_TRUE] = CAN_BE_TRUE,	[IS_NOT_TRUE] = CAN_BE_FALSE | CAN_BE_NULL,
		[IS_FALSE] = CAN_BE_FALSE,	[IS_NOT_FALSE] = CAN_BE_TRUE | CAN_BE_NULL,
		[IS_UNKNOWN] = CAN_BE_NULL, [IS_NOT_UNKNOWN] = CAN_BE_TRUE | CAN_BE_FALSE};
	Predicate *tree = NULL;
	Leaf *leaf;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();

	if (is_andclause(expr) || is_orclause(expr))
		return connect(translation, is_andclause(expr) ? PREDICATE_AND : PREDICATE_OR,
					   ((BoolExpr *) expr)->args);
	if (is_notclause(expr))
		return recast(translation, get_notclausearg(expr), CAN_BE_FALSE, CAN_BE_TRUE, CAN_BE_NULL);
	if (IsA(expr, BooleanTest))
		return test_for(translation, ((BooleanTest *) expr)->arg,
						passing[((BooleanTest *) expr)->booltesttype]);

	leaf = recognize_leaf(&translation->subject, expr);
	if (leaf->kind == LEAF_OTHER || leaf->kind == LEAF_BLIND)
		tree = look_inside(translation, leaf);
	return tree ? tree : add_leaf(translation, leaf);
}

Conditions *
conditions_create(List *quals, Index varno, const Schema *schema, const Bitmapset *untrusted)
{
	Conditions *conditions = palloc0(sizeof(Conditions));
	Translation translation = {{varno, schema}};
	ListCell *cell;

	/*
	 * Maps and dictionaries hold the values of rows that a security barrier hides.  If an
	 * untrusted qual met them, even through our own kernels, what EXPLAIN counts and
	 * estimates would tell whether a hidden value satisfies it.
	 */
	foreach(cell, quals)
		conditions->trees =
			lappend(conditions->trees, bms_is_member(foreach_current_index(cell), untrusted)
										   ? add_blind_leaf(&translation, lfirst(cell))
										   : translate(&translation, lfirst(cell)));
	conditions->quals = quals;
	conditions->leaves = translation.leaves;
	conditions->varno = varno;
	return conditions;
}
