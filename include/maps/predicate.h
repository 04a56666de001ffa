/*
 * predicate.h
 *	  Quals as pruning sees them: trees of AND, OR and NOT over conditions on one column or none.
 */
#ifndef ZONED_PREDICATE_H
#define ZONED_PREDICATE_H

#include "expr/matcher.h"
#include "format/spans.h"

/* A condition at the bottom of a predicate.  Statistics are asked about one leaf at a time. */
typedef struct Leaf
{
	int id; /* its place among the leaves of a scan */
	const Condition *condition;
	Matcher *matcher;

	/* Of an equality: others without which it is of no use that this one is true. */
	List *companions;
} Leaf;

typedef enum PredicateKind
{
	PREDICATE_LEAF,
	PREDICATE_AND,
	PREDICATE_OR,
	PREDICATE_TRUTH_TEST /* NOT, IS TRUE and their kin */
} PredicateKind;

/*
 * A predicate need not say all that its qual does, since the rows that it leaves are filtered
 * by the qual itself.  But it must allow every outcome that the qual can have.
 */
typedef struct Predicate
{
	PredicateKind kind;
	Leaf *leaf;
	List *args;
	TruthTable table;
	bool is_repeat; /* of what others beside it say, so that an estimate must not count it again */
} Predicate;

/* All that a scan's rows must satisfy. */
typedef struct Quals
{
	List *written;	  /* in the order in which PostgreSQL would apply them */
	List *exprs;	  /* the same, with columns in place of jsonb paths */
	List *predicates; /* one for each */
	List *leaves;	  /* of all of those */
	Index varno;	  /* of the table, in the expressions */

	/* Positions of quals that must not see rows which a security barrier hides. */
	const Bitmapset *untrusted;

	/* Positions of quals that the plan checks again, so that the scan may pass over them. */
	const Bitmapset *left_to_plan;
} Quals;

/* Computes a predicate's possible outcomes from the RowKinds of each leaf, indexed by id. */
extern void predicate_outcomes(const Predicate *predicate, const Spans *kinds, Spans *outcomes);

/* The same for rows that are not told apart, whose kinds a function gives for each leaf. */
extern Outcomes predicate_outcomes_of_all(const Predicate *predicate,
										  RowKinds (*kinds)(const Leaf *leaf, void *arg),
										  void *arg);

/* Does the test hold for any leaf? */
extern bool predicate_has_leaf(const Predicate *predicate, bool (*test)(const Leaf *leaf));

#endif
