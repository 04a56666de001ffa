/*
 * states.h
 *	  One aggregate's partial states, for all groups.
 */
#ifndef ZONED_STATES_H
#define ZONED_STATES_H

#include "aggregate/grouper.h"
#include "aggregate/transition.h"

/* The part of a group's state that does not fit the arrays. */
typedef struct SlowState
{
	NullableDatum state; /* as PostgreSQL's transition function keeps it */
	Total total;		 /* or else an exact sum, of so many values */
	int64 count;
} SlowState;

typedef struct GroupStates
{
	/* Fixed for a scan. */
	EvalContext *context;
	const ValueType *type; /* of the argument; NULL for count(*) */
	bool needs_count;	   /* the result depends on the number of values, as an average does */
	Order *order;		   /* these two, if the kind has made them */
	Transition *transition;
	void *own; /* or whatever else it has */

	/* For an aggregate that holds on to values: may there be several groups, and how many bytes? */
	bool has_keys;
	Size most_held;
	const struct GroupStates *holder; /* another that holds the same values for both, or NULL */

	/* Arrays, by group. */
	MemoryContext memory;
	uint32 groups;
	ByteBuffer counts; /* int64 */
	ByteBuffer values; /* up to the kind */
	ByteBuffer slow;   /* pointers to SlowState; empty until there is one */
	ByteBuffer extra;  /* up to the kind too, but empty until states_extra() is called */
	int scale;		   /* of the decimals in "values", or -1 while there are none */
} GroupStates;

/* Starts afresh in a context, which holds all states until the caller resets it. */
extern void states_reset(GroupStates *states, MemoryContext memory);

/* A new group has a count of zero, and so many copies of a word as its value. */
extern void states_grow(GroupStates *states, uint32 groups, int words, int64 initial);

static inline int64 *
states_counts(const GroupStates *states)
{
	return (int64 *) states->counts.data;
}

/* An array with so many words for each group, which start as zero. */
extern void *states_extra(GroupStates *states, int words);

/* Adds to each group's count the number of its rows. */
extern void states_count_rows(GroupStates *states, uint32 count, Grouping grouping);

/* Are the values integers, or decimals of the arrays' scale?  The first vector sets that scale. */
extern bool states_accept_scale(GroupStates *states, const Vector *values);

/* Does any of some vectors have a NaN, an infinity, or a float that could make a sum overflow? */
extern bool has_huge_floats(const Vector *values, int nargs);

/* NULL if the group has none. */
extern SlowState *states_find_slow(const GroupStates *states, uint32 group);
extern SlowState *states_need_slow(GroupStates *states, uint32 group);

/* The setup of a kind that needs nothing but states_add_slowly(). */
extern void states_prepare_slow_way(GroupStates *states, const Aggref *aggref);

/* Passes each value to PostgreSQL's transition function, and counts none. */
extern void states_add_slowly(GroupStates *states, const Vector *values, Grouping grouping);

/* The state that this has made, or the aggregate's initial one. */
extern NullableDatum states_slow_result(GroupStates *states, uint32 group);

/* Combines that with the state that the arrays hold. */
extern NullableDatum states_join_slow(GroupStates *states, uint32 group, NullableDatum fast);

/* A state that is an array of int8 or float8. */
extern NullableDatum make_array_state(Datum *elements, int count, Oid type);

#endif
