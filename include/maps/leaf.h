/*
 * leaf.h
 *	  A condition on one column, and what its argument makes of it.
 */
#ifndef ZONED_LEAF_H
#define ZONED_LEAF_H

#include "nodes/execnodes.h"

#include "maps/intset.h"
#include "maps/like.h"
#include "types/order.h"

/* Which results a condition can have, over some rows. */
typedef uint8 Outcomes;

#define CAN_BE_TRUE 0x1
#define CAN_BE_FALSE 0x2
#define CAN_BE_NULL 0x4
#define ANY_OUTCOME 0x7

/*
 * Which kinds of row a zone may have.  Statistics speak in these, and so need
 * know nothing of negation, IS DISTINCT FROM or a null in a list.
 */
typedef uint8 Facts;

#define MAY_MATCH 0x1
#define MAY_MISS 0x2
#define MAY_BE_UNKNOWN 0x4 /* a value for which the condition is null */
#define MAY_BE_NULL 0x8	   /* no value */
#define ANY_FACT 0xF

typedef enum LeafKind
{
	LEAF_CONSTANT,	/* no column: its argument is its result */
	LEAF_NULL_TEST, /* IS NULL; no value matches */
	LEAF_COMPARE,	/* by a B-tree operator, or the equality of a hash class */
	LEAF_LIKE,
	LEAF_PREFIX,
	LEAF_OTHER, /* any expression of one column; a value matches if it is true */
	LEAF_BLIND	/* nothing can be said */
} LeafKind;

#define NO_COLUMN (-1)

/* What follows from one value of the argument. */
typedef struct Bound
{
	Facts possible;
	Outcomes on_match;
	Outcomes on_miss;
	Outcomes on_null;
	bool blind; /* the argument is unknown, or of no use */

	Datum value; /* not null, if anything can match */
	int nkeys;	 /* for a comparison: sorted, unless the order is by ints or none */
	Datum *keys;
	Bytes *key_bytes; /* the same, for byte order */
	Interner *key_set;
	IntSet *ints;
	IntSet *decimals[MAX_DECIMAL_SCALE + 1]; /* by scale, on first need */
	Pattern *pattern;
	List *memos; /* see leaf_memo() */
} Bound;

typedef struct Leaf
{
	LeafKind kind;
	int id; /* its place among the leaves of a scan */
	int column;
	const ValueType *type;
	Expr *expr;

	/* As "column operator argument", where it has that form. */
	Oid operator;
	Oid collation;
	Expr *argument;
	bool negated;
	bool is_list;	  /* operator ANY (argument) */
	bool is_distinct; /* IS DISTINCT FROM */

	/* For comparisons, and for the prefix of a pattern. */
	int strategy;
	Order *order;
	Oid family;
	Oid left_type;
	Oid right_type;
	Oid cast; /* applied to the column first */
	FmgrInfo compare;
	Hasher *hasher; /* of the column, if it is fit for the keys too */

	/* Of LEAF_OTHER, which may be evaluated for any value at all if it cannot fail. */
	bool strict;
	bool harmless;
	ExprState *state;
	ExprContext *context;

	uint64 generation; /* rises with each new argument */
	MemoryContext memory;
	Bound bound;
} Leaf;

/* Forgets the argument: until the next leaf_bind(), anything may happen. */
extern void leaf_unbind(Leaf *leaf);

/* Copies the argument.  A leaf without one ignores it. */
extern void leaf_bind(Leaf *leaf, Datum value, bool isnull);

/* Would binding this value, which is not null, change nothing? */
extern bool leaf_is_bound_to(const Leaf *leaf, Datum value);

extern Outcomes leaf_outcomes(const Leaf *leaf, Facts facts);

/* Is leaf_match() available?  Is it, besides, our own code, which cannot fail? */
extern bool leaf_can_match(const Leaf *leaf);
extern bool leaf_has_kernel(const Leaf *leaf);

/* Sets the bits of the values of a flat vector that match.  Those of nulls are arbitrary. */
extern void leaf_match(Leaf *leaf, const Vector *values, uint64 *bits);

/* Compares a value with one of the keys. */
extern int leaf_compare(Leaf *leaf, Datum value, int key);

/* The set for a vector of ints, floats or decimals. */
extern const IntSet *leaf_intset(Leaf *leaf, const Vector *values);

/* Evaluates a harmless LEAF_OTHER: one of the facts other than MAY_BE_NULL. */
extern Facts leaf_evaluate(Leaf *leaf, Datum value, bool isnull);

/* A place for what a kind of statistic derives from the argument, in the leaf's memory. */
extern void **leaf_memo(Leaf *leaf, const char *basis);

#endif
