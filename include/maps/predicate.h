/*
 * predicate.h
 *	  Quals as trees over leaves, in SQL's three-valued logic.
 */
#ifndef ZONED_PREDICATE_H
#define ZONED_PREDICATE_H

#include "format/spans.h"
#include "maps/leaf.h"

typedef enum PredicateKind
{
	PREDICATE_LEAF,
	PREDICATE_AND,
	PREDICATE_OR,
	PREDICATE_RECAST /* NOT, IS TRUE and the like: gives each result of its argument another */
} PredicateKind;

typedef struct Predicate
{
	PredicateKind kind;
	Leaf *leaf;
	List *args;
	Outcomes on_true;
	Outcomes on_false;
	Outcomes on_null;
} Predicate;

/* All that a scan's rows must satisfy. */
typedef struct Conditions
{
	List *quals; /* of Expr, in the order that PostgreSQL would apply them */
	List *trees; /* a Predicate for each */
	List *leaves;
	Index varno; /* of the table, in the quals */

	/* Quals that the plan checks again, because one that only it can check comes first. */
	Bitmapset *left_to_plan;
} Conditions;

extern Outcomes outcomes_and(Outcomes a, Outcomes b);
extern Outcomes outcomes_or(Outcomes a, Outcomes b);
extern Outcomes outcomes_recast(const Predicate *recast, Outcomes outcomes);

/* Turns the facts known about each leaf, by its id, into the outcomes of a tree. */
extern void predicate_judge(const Predicate *tree, const Spans *facts, Spans *outcomes);

/* Does the test hold for any leaf of the tree? */
extern bool predicate_has_leaf(const Predicate *tree, bool (*test)(Leaf *leaf, void *arg),
							   void *arg);

#endif
