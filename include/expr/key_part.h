/*
 * key_part.h
 *	  One part of a locator's key: a column, or an expression of one column.
 */
#ifndef ZONED_KEY_PART_H
#define ZONED_KEY_PART_H

#include "nodes/primnodes.h"

#include "types/order.h"

typedef struct KeyPart
{
	int column; /* of the file */
	const ValueType *column_type;
	Expr *expr; /* NULL for the column itself */
	Hasher *hasher;
	const char *basis;
} KeyPart;

/* NULL if there can be none.  The expression may be NULL. */
extern const char *key_part_basis(Expr *expr, const Hasher *hasher);

/*
 * Makes a KeyPart for each of a list of ValueType, whose columns the caller fills in.  The text is
 * like "$1, lower($2)", or NULL for the columns themselves.
 */
extern List *parse_key(const char *text, List *types);

/* Would that raise no error? */
extern bool key_suits_types(const char *text, List *types);

/* The reverse of parse_key(), for an expression of one Var.  NULL if it cannot be a key. */
extern char *key_text(Expr *expr, const ValueType *column_type);

#endif
