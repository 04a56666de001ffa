/*
 * functions.h
 *	  What we know of PostgreSQL's functions, beyond what its catalogs say.
 */
#ifndef ZONED_FUNCTIONS_H
#define ZONED_FUNCTIONS_H

#include "nodes/primnodes.h"

#include "expr/kernel.h"

/* For which arguments a function can raise an error. */
typedef enum Failure
{
	MAY_FAIL,
	NEVER_FAILS,
	FAILS_FOR_PATTERN, /* only if its second argument is a bad pattern */
	FAILS_FOR_DIVISOR  /* only if its second argument is 0 or -1 */
} Failure;

/* What a function does to the order of values. */
typedef enum Ordering
{
	LOSES_ORDER,
	KEEPS_ORDER, /* it never puts two values out of order, though it may make them equal */
	KEEPS_VALUE, /* a vector of its arguments is also one of its results */

	/* These keep order only if their other arguments are suitable constants: see rising.c. */
	RISES_BY_SUM,
	RISES_BY_DIFFERENCE,
	RISES_BY_PRODUCT,
	RISES_BY_QUOTIENT,
	RISES_BY_ROUNDING,
	RISES_WITH_TIME
} Ordering;

/* How a function reads its second argument, if that is a pattern. */
typedef enum PatternSyntax
{
	SYNTAX_NONE,
	SYNTAX_PREFIX,
	SYNTAX_LIKE,
	SYNTAX_ILIKE,
	SYNTAX_REGEX,
	SYNTAX_CASELESS_REGEX
} PatternSyntax;

typedef struct KnownFunction
{
	Oid oid;
	const Kernel *kernel; /* NULL if it has none */
	int variant;
	Failure failure;
	Ordering ordering;
	PatternSyntax syntax;
} KnownFunction;

/* Never NULL: of a function that is not in the table, it promises nothing. */
extern const KnownFunction *known_function(Oid function);

typedef struct Call
{
	KnownFunction known;
	List *arguments;
} Call;

/* The call that an operator or a function is.  All zeros for any other expression. */
extern Call call_in(Expr *expr);

/* The DTK_ code of the field that a call extracts, or -1. */
extern int extracted_field(Call call);

/* The text that it casts to a number or a Boolean, or NULL if it is no such cast. */
extern Expr *text_cast_to_number(Expr *expr);

/* The same for a jsonb. */
extern Expr *jsonb_cast_to_number(Expr *expr);

/* The value of a constant float8 or numeric.  Zero for any other expression. */
extern double constant_number(const Const *constant);

/* As call_in(), but two calls that have one kernel between them count as one. */
extern Call kernel_call_in(Expr *expr);

#endif
