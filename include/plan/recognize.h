/*
 * recognize.h
 *	  Finds the column, operator and argument in a condition.
 */
#ifndef ZONED_RECOGNIZE_H
#define ZONED_RECOGNIZE_H

#include "maps/leaf.h"
#include "types/schema.h"

/* The table that a condition is about. */
typedef struct Subject
{
	Index varno;
	const Schema *schema;
} Subject;

/* Is it the same for every row of one scan? */
extern bool is_argument(const Subject *subject, Node *expr);

/* The column that it is, relabelling aside, or NO_COLUMN. */
extern int plain_column(const Subject *subject, Node *expr);

/* Other than tableoid, which costs nothing to supply. */
extern bool has_system_columns(Node *expr, Index varno);

/* A leaf of the most useful kind that is certain to fit, unbound and without an id. */
extern Leaf *recognize_leaf(const Subject *subject, Expr *expr);

#endif
