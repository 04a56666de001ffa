/*
 * path_casts.c
 *	  What the maps can tell of a cast of a jsonb path.
 *
 * A field's numbers have bounds, and its texts may have a Bloom filter.  Both can test a comparison
 * such as "(doc ->> 'n')::int = 5".  So we write that comparison again for two columns that stand
 * for those.  They are bound only in the files where the cast can fail for no row (see
 * catalog/path_binding.c), since pruning must not hide an error.
 */
#include "postgres.h"

#include "compat.h"

#include "access/stratnum.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "utils/array.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "expr/functions.h"
#include "expr/paths.h"
#include "plan/path_casts.h"
#include "types/decimal.h"

/* A float that is cast to numeric keeps 15 digits, so it moves by less than these factors. */
#define SLIGHTLY_LESS "0.9999999999999"
#define SLIGHTLY_MORE "1.0000000000001"

/* In a longer list of floats, neighbours share a range. */
#define MOST_RANGES 64

/*
 * Where every row's text is that of an integer, equal numbers have equal texts.  Returns the key as
 * text, or NULL if it is not known to be a whole number.
 */
static Expr *
digits_of_key(const Condition *comparison)
{
	const Const *key = (Const *) comparison->argument;
	CoerceViaIO *cast = makeNode(CoerceViaIO);
	int64 whole;

	cast->arg = comparison->argument;
	cast->resulttype = comparison->is_list ? TEXTARRAYOID : TEXTOID;
	cast->resultcollid = DEFAULT_COLLATION_OID;
	if (comparison->right_type != NUMERICOID)
		return (Expr *) cast;
	if (comparison->is_list || !IsA(key, Const) || key->constisnull ||
		!numeric_to_decimal(datum_to_bytes(comparison->type, key->constvalue), 0, &whole))
		return NULL;
	cast->arg = (Expr *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(whole),
								   false, true);
	return (Expr *) cast;
}

static Expr *
compare_column(Var *column, int strategy, Node *key, bool is_list)
{
	Oid family = lookup_type_cache(column->vartype, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	Oid opno = get_opfamily_member(family, column->vartype, column->vartype, (int16) strategy);

	return (is_list ? make_list_test : make_operator_call)(
		opno, column, eval_const_expressions(NULL, key), column->varcollid);
}

static Node *
cast_to(Oid type, void *expr)
{
	return coerce_to_target_type(NULL, expr, exprType(expr), type, -1, COERCION_EXPLICIT,
								 COERCE_EXPLICIT_CAST, -1);
}

static FuncExpr *
multiply(Node *number, const char *factor)
{
	Datum value = DirectFunctionCall3(numeric_in, CStringGetDatum(factor),
									  ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));

	return makeFuncExpr(
		F_NUMERIC_MUL, NUMERICOID,
		list_make2(number, makeConst(NUMERICOID, -1, InvalidOid, -1, value, false, false)),
		InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
}

/* A numeric just below a float, or just above it, whatever its sign. */
static Node *
next_to_float(Expr *key, Oid smaller_or_larger)
{
	Node *number = cast_to(NUMERICOID, cast_to(FLOAT8OID, key));

	return (Node *) makeFuncExpr(
		smaller_or_larger, NUMERICOID,
		list_make2(multiply(number, SLIGHTLY_LESS), multiply(number, SLIGHTLY_MORE)), InvalidOid,
		InvalidOid, COERCE_EXPLICIT_CALL);
}

/* Many numbers round to one float, so these tests are a little wider.  Either end may be NULL. */
static List *
tests_for_range(Var *numbers, Expr *least, Expr *greatest)
{
	List *tests = NIL;

	if (least != NULL)
		tests = lappend(tests, compare_column(numbers, BTGreaterEqualStrategyNumber,
											  next_to_float(least, F_NUMERIC_SMALLER), false));
	if (greatest != NULL)
		tests = lappend(tests, compare_column(numbers, BTLessEqualStrategyNumber,
											  next_to_float(greatest, F_NUMERIC_LARGER), false));
	return tests;
}

static int
compare_floats(const void *a, const void *b)
{
	return float8_cmp_internal(DatumGetFloat8(*(const Datum *) a),
							   DatumGetFloat8(*(const Datum *) b));
}

static Expr *
make_float(Datum value)
{
	return (Expr *) makeConst(FLOAT8OID, -1, InvalidOid, sizeof(float8), value, false, true);
}

static List *
tests_for_float_list(Var *numbers, Expr *argument)
{
	const Const *list = (Const *) eval_const_expressions(NULL, cast_to(FLOAT8ARRAYOID, argument));
	List *ranges = NIL;
	Datum *keys;
	int count;

	if (!IsA(list, Const) || list->constisnull ||
		array_contains_nulls(DatumGetArrayTypeP(list->constvalue)))
		return NIL;
	deconstruct_array(DatumGetArrayTypeP(list->constvalue), FLOAT8OID, sizeof(float8), true,
					  TYPALIGN_DOUBLE, &keys, NULL, &count);
	qsort(keys, count, sizeof(Datum), compare_floats);
	for (int i = 0, step = count / MOST_RANGES + 1; i < count; i += step)
		ranges = lappend(
			ranges, make_andclause(tests_for_range(numbers, make_float(keys[i]),
												   make_float(keys[Min(i + step, count) - 1]))));
	return ranges != NIL ? list_make1(make_orclause(ranges)) : NIL;
}

static List *
tests_for_float(const Condition *comparison, Var *numbers)
{
	Expr *key = comparison->argument;

	if (comparison->is_list)
		return tests_for_float_list(numbers, key);
	return tests_for_range(numbers, comparison->strategy >= BTEqualStrategyNumber ? key : NULL,
						   comparison->strategy <= BTEqualStrategyNumber ? key : NULL);
}

/* Is the operand a cast of a path's text, or of its jsonb, to a number? */
static bool
find_cast_path(const Scope *scope, const Condition *comparison, PathColumn *path)
{
	Expr *text = text_cast_to_number(comparison->operand);
	Expr *input = text != NULL ? text : jsonb_cast_to_number(comparison->operand);
	int column = input != NULL ? plain_column(scope, (Node *) input) : NO_COLUMN;

	if (column < scope->schema->count || comparison->type->oid == BOOLOID)
		return false;
	*path = *scope->schema->columns[column].path;
	path->cast = comparison->type->oid;
	path->is_cast_from_jsonb = text == NULL;
	return path->form == (text != NULL ? AS_TEXT : AS_VALUE);
}

CastTests
tests_implied_by_cast(const Scope *scope, Expr *expr)
{
	const Condition *comparison = condition_on_operand(scope, expr);
	CastTests tests = {0};
	PathColumn path;
	Var *column;
	Expr *digits;

	if (comparison == NULL || comparison->kind != CONDITION_COMPARE || comparison->is_negated ||
		!find_cast_path(scope, comparison, &path))
		return tests;

	path.form = AS_NUMBER;
	if ((column = path_variable(scope, path)) == NULL)
		return tests;
	if (path.cast == FLOAT8OID)
		return (CastTests){tests_for_float(comparison, column)};
	tests.of_numbers = list_make1(compare_column(
		column, comparison->strategy,
		cast_to(comparison->is_list ? NUMERICARRAYOID : NUMERICOID, comparison->argument),
		comparison->is_list));

	path.form = AS_DIGITS;
	digits = comparison->strategy == BTEqualStrategyNumber ? digits_of_key(comparison) : NULL;
	if (digits != NULL && (column = path_variable(scope, path)) != NULL)
		tests.of_digits =
			compare_column(column, BTEqualStrategyNumber, (Node *) digits, comparison->is_list);
	return tests;
}
