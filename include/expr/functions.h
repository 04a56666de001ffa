/*
 * functions.h
 *	  What we know of PostgreSQL's functions, beyond what its catalogs say.
 */
#ifndef ZONED_FUNCTIONS_H
#define ZONED_FUNCTIONS_H

#include "expr/kernel.h"

/* For which arguments a function can raise an error. */
typedef enum Failure
{
	MAY_FAIL,
	NEVER_FAILS,
	FAILS_FOR_PATTERN, /* only if its second argument is a bad pattern */
	FAILS_FOR_DIVISOR  /* only if its second argument is 0 or -1 */
} Failure;

/* What a function of one argument does to the order of values. */
typedef enum Ordering
{
	LOSES_ORDER,
	KEEPS_ORDER, /* it never puts two values out of order, though it may make them equal */
	KEEPS_VALUE	 /* a vector of its arguments is also one of its results */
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

#endif
