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

#include "utils/fmgroids.h"

#include "expr/functions.h"

/* clang-format off */

#define ARITHMETIC(function, operation) {function, &arithmetic_kernel, operation}
#define WIDENING(function, effect) {function, &arithmetic_kernel, OPERATION_WIDEN, .ordering = (effect)}
#define INTEGER_DIVISION(function, operation) {function, &arithmetic_kernel, operation, FAILS_FOR_DIVISOR}
#define PATTERN(function, how) {function, .failure = FAILS_FOR_PATTERN, .syntax = (how)}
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
	TOTAL(F_NUMERIC_ABS), TOTAL(F_FLOAT4ABS), TOTAL(F_FLOAT8ABS),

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
	{F_TEXT_BPCHAR, .failure = NEVER_FAILS, .ordering = KEEPS_ORDER},
	TOTAL(F_TEXTIN), TOTAL(F_INT2OUT), TOTAL(F_INT4OUT), TOTAL(F_INT8OUT),
	TOTAL(F_UUID_OUT), TOTAL(F_ENUM_OUT),

	/* Times.  Near a clock change a cast to date can run backwards, which intset.c allows for. */
	{F_DATE_TIMESTAMP, &date_cast_kernel, BUCKET_WITHOUT_ZONE, .ordering = KEEPS_ORDER},
	{F_DATE_TIMESTAMPTZ, &date_cast_kernel, BUCKET_IN_SESSION_ZONE, .ordering = KEEPS_ORDER},
	{F_DATE_TRUNC_TEXT_TIMESTAMP, &time_bucket_kernel, BUCKET_WITHOUT_ZONE},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ, &time_bucket_kernel, BUCKET_IN_SESSION_ZONE},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, &time_bucket_kernel, BUCKET_IN_NAMED_ZONE},
	{F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP, &time_bucket_kernel, BUCKET_BY_STRIDE},
	{F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ, &time_bucket_kernel, BUCKET_BY_STRIDE},

	/* Patterns.  A negated one is recognised through its operator's negator. */
	{F_STARTS_WITH, .failure = NEVER_FAILS, .syntax = SYNTAX_PREFIX},
	{F_BPCHARLIKE, .syntax = SYNTAX_LIKE},
	PATTERN(F_TEXTLIKE, SYNTAX_LIKE),
	PATTERN(F_TEXTICLIKE, SYNTAX_ILIKE),
	PATTERN(F_BPCHARICLIKE, SYNTAX_ILIKE),
	PATTERN(F_TEXTREGEXEQ, SYNTAX_REGEX),
	PATTERN(F_TEXTICREGEXEQ, SYNTAX_CASELESS_REGEX),
	PATTERN(F_TEXTNLIKE, SYNTAX_NONE),
	PATTERN(F_TEXTICNLIKE, SYNTAX_NONE),
	PATTERN(F_BPCHARICNLIKE, SYNTAX_NONE),
	PATTERN(F_TEXTREGEXNE, SYNTAX_NONE),
	PATTERN(F_TEXTICREGEXNE, SYNTAX_NONE),

	/* Others that cannot fail.  Those that are marked leakproof need no line. */
	TOTAL(F_LOWER_TEXT), TOTAL(F_UPPER_TEXT), TOTAL(F_INITCAP),
	TOTAL(F_LENGTH_TEXT), TOTAL(F_LENGTH_BPCHAR), TOTAL(F_CHAR_LENGTH_TEXT),
	TOTAL(F_OCTET_LENGTH_TEXT), TOTAL(F_TEXTCAT), TOTAL(F_LEFT), TOTAL(F_RIGHT),
	TOTAL(F_BTRIM_TEXT), TOTAL(F_LTRIM_TEXT), TOTAL(F_RTRIM_TEXT),
	TOTAL(F_STRPOS), TOTAL(F_POSITION_TEXT_TEXT),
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
