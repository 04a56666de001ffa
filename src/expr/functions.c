/*
 * functions.c
 *	  What we know of PostgreSQL's functions, beyond what its catalogs say.
 *
 * This one table says which functions have a kernel, which cannot fail, and which keep the
 * order of their argument.  No other file names a function that a query calls.  Comparisons
 * need no line here, since their operator families describe them, and aggregates are listed
 * by their kinds in src/aggregate.
 *
 * Only built-in functions are listed, by OID.  Anyone can make a function of any name.
 */
#include "postgres.h"

#include "compat.h"

#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "expr/clock.h"
#include "expr/functions.h"

/* clang-format off */

#define ARITHMETIC(function, operation) {function, &arithmetic_kernel, operation, .ordering = \
	(operation) == OPERATION_ADD ? RISES_BY_SUM : (operation) == OPERATION_SUBTRACT ? RISES_BY_DIFFERENCE : \
	(operation) == OPERATION_MULTIPLY ? RISES_BY_PRODUCT : LOSES_ORDER}
#define SHIFT(sum, difference) {sum, .ordering = RISES_BY_SUM}, {difference, .ordering = RISES_BY_DIFFERENCE}
#define WHOLE(function, how) {function, &rounding_kernel, how, .ordering = RISES_BY_ROUNDING}
#define OF_TIME(function, kernel, clock) {function, &(kernel), clock, .ordering = RISES_WITH_TIME}
#define WIDENING(function, effect) {function, &arithmetic_kernel, OPERATION_WIDEN, .ordering = (effect)}
#define INTEGER_DIVISION(function, operation) {function, &arithmetic_kernel, operation, FAILS_FOR_DIVISOR}
#define PATTERN(function, how) {function, .failure = FAILS_FOR_PATTERN, .syntax = (how)}
#define ROUNDING(function, how) {function, &rounding_kernel, how}
#define TOTAL_KERNEL(function, kernel, variant) {function, &(kernel), variant, NEVER_FAILS}
#define CASELESS(function, variant, how) {function, &letter_case_kernel, variant, FAILS_FOR_PATTERN, .syntax = (how)}
#define OF_JSONB(function) {function, &cast_kernel, CAST_FROM_JSONB}
#define TOTAL(function) {function, .failure = NEVER_FAILS}

/* One operation for every pair of integer widths, and for the floats that give a float8. */
#define FOR_NUMBERS(name, operation) \
	ARITHMETIC(F_INT2##name, operation), ARITHMETIC(F_INT4##name, operation), \
	ARITHMETIC(F_INT8##name, operation), ARITHMETIC(F_INT24##name, operation), \
	ARITHMETIC(F_INT42##name, operation), ARITHMETIC(F_INT28##name, operation), \
	ARITHMETIC(F_INT82##name, operation), ARITHMETIC(F_INT48##name, operation), \
	ARITHMETIC(F_INT84##name, operation), ARITHMETIC(F_FLOAT8##name, operation), \
	ARITHMETIC(F_FLOAT48##name, operation), ARITHMETIC(F_FLOAT84##name, operation)

static const KnownFunction functions[] = {
	/* Arithmetic. */
	FOR_NUMBERS(PL, OPERATION_ADD),
	FOR_NUMBERS(MI, OPERATION_SUBTRACT),
	FOR_NUMBERS(MUL, OPERATION_MULTIPLY),
	ARITHMETIC(F_NUMERIC_ADD, OPERATION_ADD),
	ARITHMETIC(F_NUMERIC_SUB, OPERATION_SUBTRACT),
	ARITHMETIC(F_NUMERIC_MUL, OPERATION_MULTIPLY),
	ARITHMETIC(F_FLOAT8DIV, OPERATION_DIVIDE),
	ARITHMETIC(F_FLOAT48DIV, OPERATION_DIVIDE),
	ARITHMETIC(F_FLOAT84DIV, OPERATION_DIVIDE),
	ARITHMETIC(F_INT28DIV, OPERATION_DIVIDE),
	ARITHMETIC(F_INT82DIV, OPERATION_DIVIDE),
	INTEGER_DIVISION(F_INT2DIV, OPERATION_DIVIDE),
	INTEGER_DIVISION(F_INT4DIV, OPERATION_DIVIDE),
	INTEGER_DIVISION(F_INT8DIV, OPERATION_DIVIDE),
	INTEGER_DIVISION(F_INT24DIV, OPERATION_DIVIDE),
	INTEGER_DIVISION(F_INT42DIV, OPERATION_DIVIDE),
	INTEGER_DIVISION(F_INT48DIV, OPERATION_DIVIDE),
	INTEGER_DIVISION(F_INT84DIV, OPERATION_DIVIDE),
	INTEGER_DIVISION(F_INT2MOD, OPERATION_MODULO),
	INTEGER_DIVISION(F_INT4MOD, OPERATION_MODULO),
	INTEGER_DIVISION(F_INT8MOD, OPERATION_MODULO),
	TOTAL(F_INT2AND), TOTAL(F_INT4AND), TOTAL(F_INT8AND),
	TOTAL(F_INT2OR), TOTAL(F_INT4OR), TOTAL(F_INT8OR),
	{F_NUMERIC_DIV, .ordering = RISES_BY_QUOTIENT},
	ARITHMETIC(F_NUMERIC_MOD, OPERATION_MODULO),

	/* Signs.  An operator and the function of the same meaning have different OIDs. */
	ARITHMETIC(F_INT2UM, OPERATION_NEGATE), ARITHMETIC(F_INT4UM, OPERATION_NEGATE),
	ARITHMETIC(F_INT8UM, OPERATION_NEGATE), ARITHMETIC(F_FLOAT8UM, OPERATION_NEGATE),
	ARITHMETIC(F_NUMERIC_UMINUS, OPERATION_NEGATE),
	ARITHMETIC(F_ABS_INT2, OPERATION_ABS), ARITHMETIC(F_ABS_INT4, OPERATION_ABS),
	ARITHMETIC(F_ABS_INT8, OPERATION_ABS),
	TOTAL_KERNEL(F_ABS_FLOAT8, arithmetic_kernel, OPERATION_ABS),
	TOTAL_KERNEL(F_ABS_NUMERIC, arithmetic_kernel, OPERATION_ABS),
	TOTAL_KERNEL(F_FLOAT8ABS, arithmetic_kernel, OPERATION_ABS),
	TOTAL_KERNEL(F_NUMERIC_ABS, arithmetic_kernel, OPERATION_ABS),
	TOTAL(F_FLOAT4ABS),
	ARITHMETIC(F_SIGN_FLOAT8, OPERATION_SIGN), ARITHMETIC(F_SIGN_NUMERIC, OPERATION_SIGN),

	/* Rounding. */
	WHOLE(F_FLOOR_FLOAT8, ROUND_DOWN), WHOLE(F_FLOOR_NUMERIC, ROUND_DOWN),
	WHOLE(F_CEIL_FLOAT8, ROUND_UP), WHOLE(F_CEIL_NUMERIC, ROUND_UP),
	WHOLE(F_CEILING_FLOAT8, ROUND_UP), WHOLE(F_CEILING_NUMERIC, ROUND_UP),
	WHOLE(F_ROUND_FLOAT8, ROUND_NEAREST), WHOLE(F_TRUNC_FLOAT8, ROUND_TO_ZERO),
	{F_ROUND_NUMERIC_INT4, &rescaling_kernel, ROUND_NEAREST},
	{F_TRUNC_NUMERIC_INT4, &rescaling_kernel, ROUND_TO_ZERO},

	/* Casts. */
	WIDENING(F_INT4_INT2, KEEPS_VALUE),
	WIDENING(F_INT8_INT2, KEEPS_VALUE),
	WIDENING(F_INT8_INT4, KEEPS_VALUE),
	WIDENING(F_FLOAT8_FLOAT4, KEEPS_VALUE),
	WIDENING(F_NUMERIC_INT2, KEEPS_ORDER),
	WIDENING(F_NUMERIC_INT4, KEEPS_ORDER),
	WIDENING(F_NUMERIC_INT8, KEEPS_ORDER),
	WIDENING(F_FLOAT8_INT2, KEEPS_ORDER),
	WIDENING(F_FLOAT8_INT4, KEEPS_ORDER),
	WIDENING(F_FLOAT8_INT8, KEEPS_ORDER),
	WIDENING(F_FLOAT8_NUMERIC, LOSES_ORDER),
	WIDENING(F_INT4_BOOL, LOSES_ORDER),
	ROUNDING(F_INT2_INT4, ROUND_NEAREST), ROUNDING(F_INT2_INT8, ROUND_NEAREST),
	ROUNDING(F_INT4_INT8, ROUND_NEAREST), ROUNDING(F_INT2_FLOAT8, ROUND_NEAREST),
	ROUNDING(F_INT4_FLOAT8, ROUND_NEAREST), ROUNDING(F_INT8_FLOAT8, ROUND_NEAREST),
	ROUNDING(F_INT2_NUMERIC, ROUND_NEAREST), ROUNDING(F_INT4_NUMERIC, ROUND_NEAREST),
	ROUNDING(F_INT8_NUMERIC, ROUND_NEAREST),
	TOTAL(F_NUMERIC_FLOAT8),
	OF_JSONB(F_INT2_JSONB), OF_JSONB(F_INT4_JSONB), OF_JSONB(F_INT8_JSONB),
	OF_JSONB(F_NUMERIC_JSONB), OF_JSONB(F_FLOAT8_JSONB), OF_JSONB(F_BOOL_JSONB),
	{F_NUMERIC_NUMERIC_INT4, &numeric_cast_kernel, ROUND_NEAREST},
	{F_TEXT_BPCHAR, .failure = NEVER_FAILS, .ordering = KEEPS_ORDER},
	TOTAL(F_TEXTIN), TOTAL(F_INT2OUT), TOTAL(F_INT4OUT), TOTAL(F_INT8OUT),
	TOTAL(F_UUID_OUT), TOTAL(F_ENUM_OUT),

	/* Networks. */
	TOTAL_KERNEL(F_NETWORK_SUB, network_kernel, NETWORK_WITHIN),
	TOTAL_KERNEL(F_NETWORK_SUBEQ, network_kernel, NETWORK_WITHIN | NETWORK_SAME),
	TOTAL_KERNEL(F_NETWORK_SUP, network_kernel, NETWORK_AROUND),
	TOTAL_KERNEL(F_NETWORK_SUPEQ, network_kernel, NETWORK_AROUND | NETWORK_SAME),
	TOTAL_KERNEL(F_NETWORK_OVERLAP, network_kernel, NETWORK_WITHIN | NETWORK_SAME | NETWORK_AROUND),

	/* Times.  Near a clock change a cast to date can run backwards, which intset.c allows for. */
	{F_DATE_TIMESTAMP, &date_cast_kernel, CLOCK_WITHOUT_ZONE, .ordering = KEEPS_ORDER},
	{F_DATE_TIMESTAMPTZ, &date_cast_kernel, CLOCK_OF_SESSION, .ordering = KEEPS_ORDER},
	OF_TIME(F_DATE_TRUNC_TEXT_TIMESTAMP, time_bucket_kernel, CLOCK_WITHOUT_ZONE),
	OF_TIME(F_DATE_TRUNC_TEXT_TIMESTAMPTZ, time_bucket_kernel, CLOCK_OF_SESSION),
	OF_TIME(F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, time_bucket_kernel, CLOCK_OF_NAMED_ZONE),
	OF_TIME(F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP, time_bucket_kernel, CLOCK_OF_STRIDE),
	OF_TIME(F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ, time_bucket_kernel, CLOCK_OF_STRIDE),
	OF_TIME(F_EXTRACT_TEXT_DATE, time_field_kernel, CLOCK_OF_DATES),
	OF_TIME(F_EXTRACT_TEXT_TIMESTAMP, time_field_kernel, CLOCK_WITHOUT_ZONE),
	OF_TIME(F_EXTRACT_TEXT_TIMESTAMPTZ, time_field_kernel, CLOCK_OF_SESSION),
	OF_TIME(F_DATE_PART_TEXT_TIMESTAMP, time_field_kernel, CLOCK_WITHOUT_ZONE),
	OF_TIME(F_DATE_PART_TEXT_TIMESTAMPTZ, time_field_kernel, CLOCK_OF_SESSION),
	OF_TIME(F_TIMEZONE_TEXT_TIMESTAMPTZ, local_time_kernel, CLOCK_OF_NAMED_ZONE),
	SHIFT(F_DATE_PLI, F_DATE_MII),
	SHIFT(F_TIMESTAMP_PL_INTERVAL, F_TIMESTAMP_MI_INTERVAL),
	SHIFT(F_TIMESTAMPTZ_PL_INTERVAL, F_TIMESTAMPTZ_MI_INTERVAL),

	/* Strings. */
	TOTAL_KERNEL(F_LENGTH_TEXT, string_kernel, STRING_LENGTH),
	TOTAL_KERNEL(F_CHAR_LENGTH_TEXT, string_kernel, STRING_LENGTH),
	TOTAL_KERNEL(F_CHARACTER_LENGTH_TEXT, string_kernel, STRING_LENGTH),
	TOTAL_KERNEL(F_OCTET_LENGTH_TEXT, string_kernel, STRING_OCTETS),
	TOTAL_KERNEL(F_STRPOS, string_kernel, STRING_POSITION),
	TOTAL_KERNEL(F_POSITION_TEXT_TEXT, string_kernel, STRING_POSITION),
	TOTAL_KERNEL(F_LEFT, string_kernel, STRING_LEFT),
	TOTAL_KERNEL(F_RIGHT, string_kernel, STRING_RIGHT),
	{F_SUBSTR_TEXT_INT4, &string_kernel, STRING_SUBSTRING},
	{F_SUBSTR_TEXT_INT4_INT4, &string_kernel, STRING_SUBSTRING},
	{F_SUBSTRING_TEXT_INT4, &string_kernel, STRING_SUBSTRING},
	{F_SUBSTRING_TEXT_INT4_INT4, &string_kernel, STRING_SUBSTRING},
	{F_SPLIT_PART, &string_kernel, STRING_SPLIT_PART},
	TOTAL_KERNEL(F_LOWER_TEXT, letter_case_kernel, CASE_LOWER),
	TOTAL_KERNEL(F_UPPER_TEXT, letter_case_kernel, CASE_UPPER),

	/* Patterns.  A negated one is recognised through its operator's negator. */
	{F_STARTS_WITH, .failure = NEVER_FAILS, .syntax = SYNTAX_PREFIX},
	{F_BPCHARLIKE, .syntax = SYNTAX_LIKE},
	PATTERN(F_TEXTLIKE, SYNTAX_LIKE),
	CASELESS(F_TEXTICLIKE, CASE_ILIKE, SYNTAX_ILIKE),
	PATTERN(F_BPCHARICLIKE, SYNTAX_ILIKE),
	PATTERN(F_TEXTREGEXEQ, SYNTAX_REGEX),
	PATTERN(F_TEXTICREGEXEQ, SYNTAX_CASELESS_REGEX),
	PATTERN(F_TEXTNLIKE, SYNTAX_NONE),
	CASELESS(F_TEXTICNLIKE, CASE_NOT_ILIKE, SYNTAX_NONE),
	PATTERN(F_BPCHARICNLIKE, SYNTAX_NONE),
	PATTERN(F_TEXTREGEXNE, SYNTAX_NONE),
	PATTERN(F_TEXTICREGEXNE, SYNTAX_NONE),

	/* Others that cannot fail.  Those that are marked leakproof need no line. */
	TOTAL(F_INITCAP), TOTAL(F_LENGTH_BPCHAR), TOTAL(F_TEXTCAT),
	TOTAL(F_BTRIM_TEXT), TOTAL(F_LTRIM_TEXT), TOTAL(F_RTRIM_TEXT),
	TOTAL(F_NUMERIC_EQ), TOTAL(F_NUMERIC_NE), TOTAL(F_NUMERIC_LT),
	TOTAL(F_NUMERIC_LE), TOTAL(F_NUMERIC_GT), TOTAL(F_NUMERIC_GE),
	TOTAL(F_JSONB_OBJECT_FIELD), TOTAL(F_JSONB_OBJECT_FIELD_TEXT), TOTAL(F_JSONB_CONTAINS),
	TOTAL(F_JSONB_EXISTS), TOTAL(F_JSONB_EQ), TOTAL(F_JSONB_NE),
	TOTAL(F_CARDINALITY), TOTAL(F_NETWORK_SUB), TOTAL(F_NETWORK_SUBEQ),
};

/* clang-format on */

const KnownFunction *
known_function(Oid function)
{
	static const KnownFunction unknown = {InvalidOid};

	for (size_t i = 0; i < lengthof(functions); i++)
		if (functions[i].oid == function)
			return &functions[i];
	return &unknown;
}

Call
call_in(Expr *expr)
{
	if (IsA(expr, OpExpr))
		return (Call){*known_function(((OpExpr *) expr)->opfuncid), ((OpExpr *) expr)->args};

	/* A cast may borrow a function for a type with another meaning, as from smallint to oid. */
	if (IsA(expr, FuncExpr) &&
		get_func_rettype(((FuncExpr *) expr)->funcid) == exprType((Node *) expr))
		return (Call){*known_function(((FuncExpr *) expr)->funcid), ((FuncExpr *) expr)->args};
	return (Call){0};
}

Expr *
text_cast_to_number(Expr *expr)
{
	const CoerceViaIO *cast = (CoerceViaIO *) expr;
	Oid type = IsA(expr, CoerceViaIO) ? cast->resulttype : InvalidOid;

	if (type != INT2OID && type != INT4OID && type != INT8OID && type != NUMERICOID &&
		type != FLOAT8OID && type != BOOLOID)
		return NULL;
	return exprType((Node *) cast->arg) == TEXTOID || exprType((Node *) cast->arg) == VARCHAROID
			   ? cast->arg
			   : NULL;
}

Expr *
jsonb_cast_to_number(Expr *expr)
{
	Call call = call_in(expr);

	return call.known.kernel == &cast_kernel ? linitial(call.arguments) : NULL;
}

static bool
rounds_to_whole_numeric(Call call)
{
	const Const *scale = call.known.kernel == &rescaling_kernel ? lsecond(call.arguments) : NULL;

	if (scale == NULL)
		return call.known.kernel == &rounding_kernel;
	return IsA(scale, Const) && !scale->constisnull && DatumGetInt32(scale->constvalue) == 0;
}

/*
 * A quotient of numerics has too many digits for a decimal, and a float that is cast to numeric has
 * no fixed scale.  So each has a kernel only together with the call that rounds it.
 */
Call
kernel_call_in(Expr *expr)
{
	Call call = call_in(expr);
	Call inner;

	if (text_cast_to_number(expr) != NULL)
		return (Call){{InvalidOid, &cast_kernel, CAST_FROM_TEXT},
					  list_make1(text_cast_to_number(expr))};
	if (exprType((Node *) expr) != NUMERICOID || call.arguments == NIL)
		return call;
	inner = call_in(linitial(call.arguments));
	if (inner.known.oid == F_NUMERIC_DIV && rounds_to_whole_numeric(call))
		return (Call){{F_NUMERIC_DIV, &quotient_kernel, call.known.variant}, inner.arguments};
	if (inner.known.oid == F_NUMERIC_FLOAT8 &&
		(call.known.kernel == &rescaling_kernel || call.known.kernel == &numeric_cast_kernel))
		call.arguments = list_make2(linitial(inner.arguments), lsecond(call.arguments));
	return call;
}

double
constant_number(const Const *constant)
{
	if (!IsA(constant, Const) || constant->constisnull)
		return 0;
	if (constant->consttype == NUMERICOID)
		return DatumGetFloat8(
			DirectFunctionCall1(numeric_float8_no_overflow, constant->constvalue));
	return constant->consttype == FLOAT8OID ? DatumGetFloat8(constant->constvalue) : 0;
}

int
extracted_field(Call call)
{
	const Const *unit = call.known.kernel == &time_field_kernel ? linitial(call.arguments) : NULL;

	return unit != NULL && IsA(unit, Const) && !unit->constisnull
			   ? unit_named(unit->constvalue, true)
			   : -1;
}
