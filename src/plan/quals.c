/*
 * quals.c
 *	  From PostgreSQL's expressions to the predicates that pruning works on.
 *
 * AND, OR and NOT become the branches of a tree, and whatever lies below them a leaf.  A few
 * expressions that no statistic understands imply one that some statistic does, and then that
 * is put in their place.
 */
#include "postgres.h"

#include "compat.h"

#include "access/stratnum.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "plan/path_casts.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "expr/functions.h"
#include "expr/paths.h"
#include "format/limits.h"
#include "plan/quals.h"

typedef struct Translation
{
	Scope scope;
	List *leaves;
} Translation;

static Predicate *translate(Translation *translation, Expr *expr);

static Predicate *
make_predicate(PredicateKind kind, List *args)
{
	Predicate *predicate = palloc(sizeof(Predicate));

	*predicate = (Predicate){.kind = kind, .args = args};
	return predicate;
}

static Predicate *
add_leaf(Translation *translation, const Condition *condition)
{
	Predicate *predicate = make_predicate(PREDICATE_LEAF, NIL);

	predicate->leaf = palloc(sizeof(Leaf));
	*predicate->leaf =
		(Leaf){list_length(translation->leaves), condition, matcher_create(condition)};
	translation->leaves = lappend(translation->leaves, predicate->leaf);
	return predicate;
}

static Predicate *
translate_truth_test(Translation *translation, Expr *arg, TruthTable table)
{
	Predicate *predicate =
		make_predicate(PREDICATE_TRUTH_TEST, list_make1(translate(translation, arg)));

	predicate->table = table;
	return predicate;
}

static Predicate *
translate_connective(Translation *translation, const BoolExpr *expr)
{
	List *args = NIL;
	ListCell *cell;

	foreach(cell, expr->args)
		args = lappend(args, translate(translation, lfirst(cell)));
	return make_predicate(expr->boolop == AND_EXPR ? PREDICATE_AND : PREDICATE_OR, args);
}

/*
 * "x = ANY (tags)" is true just when "tags @> ARRAY[x]" is, which tokens can test.  Where the
 * second is false, the first may be false or null.
 */
static Predicate *
translate_as_containment(Translation *translation, ScalarArrayOpExpr *expr)
{
	Node *element = linitial(expr->args);
	Node *column = lsecond(expr->args);
	ArrayExpr *array = makeNode(ArrayExpr);

	array->array_typeid = exprType(column);
	array->array_collid = expr->inputcollid;
	array->element_typeid = exprType(element);
	array->elements = list_make1(element);
	if (!expr->useOr || !IsA(column, Var) || !is_argument(&translation->scope, element) ||
		get_element_type(array->array_typeid) != array->element_typeid ||
		expr->opno != lookup_type_cache(array->element_typeid, TYPECACHE_EQ_OPR)->eq_opr)
		return NULL;
	return translate_truth_test(
		translation, make_operator_call(OID_ARRAY_CONTAINS_OP, column, array, expr->inputcollid),
		(TruthTable){CAN_BE_TRUE, CAN_BE_FALSE | CAN_BE_NULL, CAN_BE_NULL});
}

/* Compares one field of two rows.  NULL if the family has no such operator. */
static Expr *
compare_field(const RowCompareExpr *expr, int field, bool or_equal)
{
	int16 strategies[2][2] = {{BTLessStrategyNumber, BTLessEqualStrategyNumber},
							  {BTGreaterStrategyNumber, BTGreaterEqualStrategyNumber}};
	Oid left;
	Oid right;
	Oid opno = list_nth_oid(expr->opnos, field);

	op_input_types(opno, &left, &right);
	if (field < list_length(expr->opnos) - 1)
		opno = get_opfamily_member(
			list_nth_oid(expr->opfamilies, field), left, right,
			strategies[row_compare_strategy(expr) > BTEqualStrategyNumber][or_equal]);
	return OidIsValid(opno) ? make_operator_call(opno, list_nth(expr->largs, field),
												 list_nth(expr->rargs, field),
												 list_nth_oid(expr->inputcollids, field))
							: NULL;
}

/*
 * "(a, b) > (x, y)", as paging by key writes it, is "a >= x AND (a > x OR b > y)", for nulls too.
 * Returns NULL if it cannot be said so.
 */
static Expr *
spell_out_rows(const RowCompareExpr *expr)
{
	int field = list_length(expr->opnos) - 1;
	Expr *rest = field < MAX_KEY_PARTS ? compare_field(expr, field, false) : NULL;

	while (rest != NULL && field-- > 0)
	{
		Expr *reaches = compare_field(expr, field, true);
		Expr *passes = compare_field(expr, field, false);

		rest = reaches != NULL && passes != NULL
				   ? make_andclause(list_make2(reaches, make_orclause(list_make2(passes, rest))))
				   : NULL;
	}
	return rest;
}

static Predicate *
as_repeat(Predicate *predicate)
{
	predicate->is_repeat = true;
	return predicate;
}

/* Takes what spell_out_rows() has made, whose first field says nearly all for an estimate. */
static Predicate *
translate_rows(Translation *translation, Expr *spelled_out)
{
	Predicate *predicate = translate(translation, spelled_out);

	if (is_andclause(spelled_out))
		(void) as_repeat(lsecond(predicate->args));
	return predicate;
}

/* If its fields cost nothing and cannot fail, kernels may run the longer form in its place. */
static bool
compares_plain_rows(const Expr *expr)
{
	ListCell *cell;

	if (!IsA(expr, RowCompareExpr))
		return false;
	foreach(cell,
			list_concat_copy(((RowCompareExpr *) expr)->largs, ((RowCompareExpr *) expr)->rargs))
	{
		const Node *field = IsA(lfirst(cell), RelabelType)
								? (Node *) lfirst_node(RelabelType, cell)->arg
								: lfirst(cell);

		if (!IsA(field, Var) && !IsA(field, Const) &&
			!(IsA(field, Param) && ((Param *) field)->paramkind == PARAM_EXTERN))
			return false;
	}
	return true;
}

/* Of any other, we take only the first field, since the later ones may never be evaluated. */
static Predicate *
translate_first_field(Translation *translation, RowCompareExpr *expr)
{
	Expr *first = compare_field(expr, 0, true);
	Predicate *implied = first != NULL ? translate(translation, first) : NULL;

	if (implied == NULL)
		return NULL;
	return make_predicate(
		PREDICATE_AND, list_make2(implied, add_leaf(translation, condition_opaque((Expr *) expr))));
}

/* Returns NULL unless it compares a cast of a jsonb path. */
static Predicate *
translate_cast_of_path(Translation *translation, Expr *expr)
{
	CastTests implied = tests_implied_by_cast(&translation->scope, expr);
	List *tests;
	ListCell *cell;

	if (implied.of_numbers == NIL)
		return NULL;
	tests = list_make1(as_repeat(add_leaf(translation, condition_opaque(expr))));
	foreach(cell, implied.of_numbers)
		tests = lappend(tests, translate(translation, lfirst(cell)));
	if (implied.of_digits != NULL)
		tests = lappend(tests, as_repeat(translate(translation, implied.of_digits)));
	return make_predicate(PREDICATE_AND, tests);
}

static Node *
address_call(Oid function, List *arguments)
{
	return eval_const_expressions(NULL,
								  (Node *) makeFuncExpr(function, INETOID, arguments, InvalidOid,
														InvalidOid, COERCE_EXPLICIT_CALL));
}

/* The addresses within a network sort between the network itself and its last host. */
static Predicate *
translate_within_network(Translation *translation, const Condition *condition)
{
	Node *address =
		(Node *) makeVar((int) translation->scope.varno, (AttrNumber) (condition->column + 1),
						 INETOID, -1, InvalidOid, 0);
	Node *whole_mask =
		(Node *) makeConst(INT4OID, -1, InvalidOid, sizeof(int32), Int32GetDatum(-1), false, true);
	Node *ends[] = {
		address_call(F_NETWORK, list_make1(condition->argument)),
		address_call(
			F_SET_MASKLEN_INET_INT4,
			list_make2(address_call(F_BROADCAST, list_make1(condition->argument)), whole_mask))};
	int16 strategies[] = {BTGreaterEqualStrategyNumber, BTLessEqualStrategyNumber};
	List *tests = list_make1(add_leaf(translation, condition));

	for (size_t i = 0; i < lengthof(ends); i++)
		tests = lappend(
			tests,
			as_repeat(translate(
				translation, make_operator_call(get_opfamily_member(NETWORK_BTREE_FAM_OID, INETOID,
																	INETOID, strategies[i]),
												address, ends[i], InvalidOid))));
	return make_predicate(PREDICATE_AND, tests);
}

/* Rewrites a condition that no statistic can test into some that one can.  May return NULL. */
static Predicate *
translate_implied(Translation *translation, const Condition *condition)
{
	Expr *expr = condition->expr;
	const Condition *rising = condition->kind == CONDITION_OTHER
								  ? condition_on_rising(&translation->scope, condition)
								  : NULL;
	Predicate *of_cast = condition->column >= translation->scope.schema->count
							 ? translate_cast_of_path(translation, expr)
							 : NULL;
	BoolExpr *spelled_out;

	if (of_cast != NULL)
		return of_cast;
	if (rising != NULL)
	{
		Predicate *wider = add_leaf(translation, rising);

		return make_predicate(
			PREDICATE_AND, list_make2(wider, add_leaf(translation, condition->cannot_fail
																	   ? condition
																	   : condition_opaque(expr))));
	}
	if (condition->argument != NULL &&
		(condition->opno == OID_INET_SUB_OP || condition->opno == OID_INET_SUBEQ_OP))
		return translate_within_network(translation, condition);
	if (IsA(expr, RowCompareExpr))
		return translate_first_field(translation, (RowCompareExpr *) expr);
	if (!IsA(expr, ScalarArrayOpExpr) || condition->kind != CONDITION_OTHER)
		return NULL;
	spelled_out = spell_out_list(expr);
	return spelled_out != NULL ? translate_connective(translation, spelled_out)
							   : translate_as_containment(translation, (ScalarArrayOpExpr *) expr);
}

static Predicate *
translate(Translation *translation, Expr *expr)
{
	TruthTable table;
	Expr *tested = truth_table_of(expr, &table);
	const Condition *condition;
	Predicate *predicate = NULL;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (is_andclause(expr) || is_orclause(expr))
		return translate_connective(translation, (BoolExpr *) expr);
	if (tested != NULL)
		return translate_truth_test(translation, tested, table);

	condition = condition_on_column(&translation->scope, expr);
	if (condition->kind == CONDITION_OTHER || condition->kind == CONDITION_OPAQUE)
		predicate = translate_implied(translation, condition);
	return predicate != NULL ? predicate : add_leaf(translation, condition);
}

/* More would be of no use to a key, and each is to list the others. */
#define MOST_COMPANIONS MAX_KEY_PARTS

static bool
is_equality(const Leaf *leaf)
{
	return leaf != NULL && !leaf->condition->is_negated &&
		   (leaf->condition->hasher != NULL || leaf->condition->on_key != NULL);
}

/*
 * Tells equalities that are joined by AND of each other, for locators whose keys have several
 * parts.  Those cannot tell false from null, so we do not look below a NOT.
 */
static void
find_companions(List *predicates, bool are_all_needed)
{
	List *equalities = NIL;
	ListCell *cell;

	check_stack_depth();
	foreach(cell, predicates)
	{
		const Predicate *predicate = lfirst(cell);

		if (predicate->kind == PREDICATE_AND || predicate->kind == PREDICATE_OR)
			find_companions(predicate->args, predicate->kind == PREDICATE_AND);
		else if (are_all_needed && is_equality(predicate->leaf) &&
				 list_length(equalities) < MOST_COMPANIONS)
			equalities = lappend(equalities, predicate->leaf);
	}
	foreach(cell, list_length(equalities) > 1 ? equalities : NIL)
		((Leaf *) lfirst(cell))->companions = list_delete_ptr(list_copy(equalities), lfirst(cell));
}

Quals *
quals_create(List *exprs, Scope scope, const Bitmapset *untrusted)
{
	Quals *quals = palloc(sizeof(Quals));
	Translation translation = {scope};
	ListCell *cell;

	*quals = (Quals){.written = exprs, .varno = scope.varno, .untrusted = untrusted};

	/*
	 * Maps and dictionaries hold the values of rows that a security barrier hides.  If an
	 * untrusted qual met them, even through our own kernels, what EXPLAIN counts and
	 * estimates would tell whether a hidden value satisfies it.
	 */
	foreach(cell, exprs)
	{
		bool is_trusted = !bms_is_member(foreach_current_index(cell), untrusted);
		bool hides_operator;
		Expr *expr = use_path_columns_in_qual(&scope, lfirst(cell), &hides_operator);
		Expr *by_fields = is_trusted && compares_plain_rows(expr)
							  ? spell_out_rows((RowCompareExpr *) expr)
							  : NULL;
		Predicate *predicate;

		if (by_fields != NULL)
			predicate = translate_rows(&translation, expr = by_fields);
		else if (is_trusted)
			predicate = translate(&translation, expr);
		else
			predicate = add_leaf(&translation, condition_opaque(expr));
		if (is_trusted && hides_operator)
			predicate = make_predicate(
				PREDICATE_AND,
				list_make2(predicate, as_repeat(translate(&translation, lfirst(cell)))));
		quals->exprs = lappend(quals->exprs, expr);
		quals->predicates = lappend(quals->predicates, predicate);
	}
	quals->leaves = translation.leaves;
	find_companions(quals->predicates, true);
	return quals;
}
