/*
 * condition.h
 *	  What a Boolean expression says about one value: "operand operator argument".
 */
#ifndef ZONED_CONDITION_H
#define ZONED_CONDITION_H

#include "nodes/primnodes.h"

#include "types/order.h"
#include "types/schema.h"

#define NO_COLUMN (-1)

/* The table whose rows an expression is about. */
typedef struct Scope
{
	Index varno;
	const Schema *schema;
} Scope;

typedef enum ConditionKind
{
	CONDITION_CONSTANT,	 /* it uses no column, and is its own argument */
	CONDITION_NULL_TEST, /* IS NULL */
	CONDITION_COMPARE,	 /* by a B-tree operator, or by the equality of a hash class */
	CONDITION_LIKE,
	CONDITION_PREFIX,
	CONDITION_OTHER, /* any other expression of one column */
	CONDITION_OPAQUE /* only the executor can say anything about it */
} ConditionKind;

/* It depends only on the expression, so the planner and the executor make the same one. */
typedef struct Condition
{
	ConditionKind kind;
	Expr *expr;

	/* The operand is a column, or else an expression whose values the evaluator supplies. */
	int column;
	Expr *operand;
	const ValueType *type;

	/* As "operand operator argument", where it has that form. */
	Oid opno;
	Oid collation;
	Expr *argument;	  /* the same for every row of a scan; NULL if there is none */
	bool is_negated;  /* the expression is NOT of all this */
	bool is_list;	  /* operator ANY (argument) */
	bool is_distinct; /* IS NOT DISTINCT FROM, in place of = */

	/* Of a comparison.  A pattern has an order too, for its prefix. */
	int strategy;
	Order *order;
	Oid family;
	Oid left_type;
	Oid right_type;
	Oid cast;		/* a function that keeps order, which is applied to the column first */
	Expr *rising;	/* or more of them: see condition_on_rising() */
	Hasher *hasher; /* of the column, if it can hash the argument too */

	/* Of CONDITION_OTHER. */
	bool is_strict;	  /* it is null when the column is */
	bool cannot_fail; /* it may be evaluated for any value at all */

	/* The same as an equality on an expression, as in "lower(name) = $1", with our argument. */
	const struct Condition *on_key;
} Condition;

/* The most useful kind of condition on a column that is certain to fit.  Never NULL. */
extern Condition *condition_on_column(const Scope *scope, Expr *expr);

/* A comparison or a null test of any expression, such as "a + b > 5".  NULL if it is neither. */
extern Condition *condition_on_operand(const Scope *scope, Expr *expr);

/*
 * For a CONDITION_OTHER such as "date_trunc('day', ts) = x": one that bounds can test, and that is
 * true wherever that is, though perhaps elsewhere too.  NULL if there is none.
 */
extern Condition *condition_on_rising(const Scope *scope, const Condition *other);

extern Condition *condition_opaque(Expr *expr);

/* Turns "x LIKE ANY ('{a,b}')" into "x LIKE 'a' OR x LIKE 'b'".  NULL unless the list is short. */
extern BoolExpr *spell_out_list(Expr *expr);

/* A call of a Boolean operator. */
extern Expr *make_operator_call(Oid opno, void *left, void *right, Oid collation);

/* "left operator ANY (list)". */
extern Expr *make_list_test(Oid opno, void *left, void *list, Oid collation);

/* Is it the same for every row of one scan? */
extern bool is_argument(const Scope *scope, Node *expr);

/* The column that it is, relabelling aside, or NO_COLUMN. */
extern int plain_column(const Scope *scope, Node *expr);

/* Other than tableoid, which costs nothing to supply. */
extern bool has_system_columns(Node *expr, Index varno);

#endif
