/*
 * matcher.h
 *	  A condition together with the present value of its argument.
 */
#ifndef ZONED_MATCHER_H
#define ZONED_MATCHER_H

#include "common/int.h"

#include "expr/condition.h"
#include "expr/intset.h"
#include "expr/like.h"
#include "expr/outcomes.h"

/*
 * The kinds of row that some rows may include.  A value "matches" if it is LIKE the pattern, or
 * compares as asked with a "key": the argument, or an element of it if it is a list.
 *
 * Kernels and statistics need say only that.  What a match means under NOT, IS DISTINCT FROM or
 * a list with a null in it is up to the matcher.
 */
typedef uint8 RowKinds;

#define MAY_MATCH 0x1
#define MAY_MISS 0x2
#define MAY_BE_UNKNOWN 0x4 /* a value for which CONDITION_OTHER is null */
#define MAY_BE_NULL 0x8	   /* no value */
#define ANY_ROW_KIND 0xF

/* Runs a CONDITION_OTHER on some values, such as a zone's set, and says which kinds they are. */
typedef struct ValueTrial
{
	RowKinds (*run)(void *arg, const Vector *values);
	void *arg;
} ValueTrial;

typedef struct Matcher
{
	const Condition *condition;
	ValueTrial trial;	  /* a scan sets this for a CONDITION_OTHER that cannot fail */
	MemoryContext memory; /* for what is made from the argument */
	MemoryContext own_memory;
	struct Matcher *lender; /* has made all that, if this one has only borrowed it */
	int borrowers;
	uint64 generation; /* rises whenever what follows changes */

	bool is_usable;	   /* false while the argument is unknown, and if it is of no use to us */
	RowKinds possible; /* with this argument; MAY_MISS alone if every row has on_miss */
	Outcomes on_match;
	Outcomes on_miss;
	Outcomes on_null;

	/* The argument, which is not null if anything can match, and what is made from it. */
	Datum value;
	int nkeys; /* of a comparison: sorted, if the order is by bytes or by a function */
	Datum *keys;
	Bytes *key_bytes; /* the same, for an order by bytes */
	Interner *key_set;
	FmgrInfo compare;
	IntSet *ints;
	IntSet *decimals[MAX_DECIMAL_SCALE + 1]; /* by scale, made on first need */
	Pattern *pattern;
	List *attachments; /* see matcher_attachment() */
} Matcher;

/* It has no argument yet. */
extern Matcher *matcher_create(const Condition *condition);

/* Copies the value.  A condition without an argument ignores it. */
extern void matcher_set_argument(Matcher *matcher, Datum value, bool isnull);
extern void matcher_forget_argument(Matcher *matcher);

/*
 * In place of setting it, takes the argument of a matcher for the same condition.  The lender must
 * stay as it is for as long as it has borrowers.
 */
extern void matcher_borrow_argument(Matcher *matcher, Matcher *lender);

/* Would setting this value, which is not null, change nothing? */
extern bool matcher_has_argument(const Matcher *matcher, Datum value);

/* The outcomes that the condition can have for rows of these kinds. */
extern Outcomes matcher_outcomes(const Matcher *matcher, RowKinds kinds);

/* Can matcher_match() be called? */
extern bool matcher_can_match(const Matcher *matcher);

/* Is it, besides, sure to raise no error? */
extern bool matcher_has_kernel(const Matcher *matcher);

/* Sets the bits of the values of a flat vector that match.  Those of nulls are arbitrary. */
extern void matcher_match(Matcher *matcher, const Vector *values, uint64 *bits);

/* Compares a value with one of the keys, where the order is by a function. */
extern int matcher_compare(Matcher *matcher, Datum value, int key);

/* The matching values, for a vector of ints, floats or decimals. */
extern const IntSet *matcher_intset(Matcher *matcher, const Vector *values);

/* The kinds of row that there cannot be, if all values lie within these bounds. */
static inline RowKinds
rule_out_by_ints(const IntSet *set, int64 min, int64 max)
{
	int i;

	/* Near a clock change the intervals are only approximate, so widen the bounds by that error. */
	if (pg_sub_s64_overflow(min, set->slack, &min))
		min = PG_INT64_MIN;
	if (pg_add_s64_overflow(max, set->slack, &max))
		max = PG_INT64_MAX;

	i = intset_seek(set, min);
	if (i == set->count || set->intervals[i].low > max)
		return MAY_MATCH;
	return set->intervals[i].low <= min && max <= set->intervals[i].high ? MAY_MISS : 0;
}

/* A named place for what others derive from the argument.  It is emptied when that changes. */
extern void **matcher_attachment(Matcher *matcher, const char *name);

#endif
