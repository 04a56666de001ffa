/*
 * kind.h
 *	  How one kind of aggregate is computed: a table of functions.
 */
#ifndef ZONED_KIND_H
#define ZONED_KIND_H

#include "aggregate/states.h"
#include "maps/zone_map.h"

/* One of PostgreSQL's aggregates.  A list of them ends with InvalidOid. */
typedef struct AggregateFunction
{
	Oid oid;
	bool needs_count; /* see GroupStates */
} AggregateFunction;

/* All spellings of the variance and the standard deviation of a type. */
/* clang-format off */
#define OF_VARIANCE(type) \
	{F_VAR_POP_##type}, {F_VAR_SAMP_##type}, {F_VARIANCE_##type}, \
	{F_STDDEV_POP_##type}, {F_STDDEV_SAMP_##type}, {F_STDDEV_##type}
/* clang-format on */

typedef struct AggregateKind
{
	/* The aggregates that it computes: by a list, or else by a test. */
	const AggregateFunction *functions;
	bool (*accepts)(const Aggref *aggref);

	/* A group's element of GroupStates.values: so many words, which start as this. */
	int value_words;
	int64 initial_word;

	bool takes_row_scales;
	bool keeps_more; /* than another kind that has the same state, so it must be the one to make it
					  */

	bool is_final;	   /* it has no partial state, and result() gives the final value */
	bool holds_values; /* all of them, which it can share with others of its kind */
	bool sorts_rows;   /* and so sees to any DISTINCT itself */
	bool takes_nulls;

	/* Completes the fixed part of the states.  May be NULL. */
	void (*setup)(GroupStates *states, const Aggref *aggref);

	/* Lets go of what resetting the states' memory would not.  May be NULL. */
	void (*end)(GroupStates *states);

	/*
	 * Takes a flat vector for each argument.  They are not empty, and have no nulls unless it takes
	 * those.  If this is NULL, rows are counted.
	 */
	void (*add)(GroupStates *states, const Vector *values, Grouping grouping);

	/* Could add() overflow for these values?  NULL if it never can. */
	bool (*add_may_fail)(const Vector *values, int nargs);

	/* A group's state, as PostgreSQL's transition function would have left it. */
	NullableDatum (*result)(GroupStates *states, uint32 group);

	/*
	 * These three answer for a zone without its rows, and are NULL if that cannot be done.  The
	 * first finds the statistic that is needed, if the map has it.  The others are given its
	 * values for some zones, and this zone's index.  The zone has "count" values, which go to group
	 * zero.
	 */
	Statistic *(*find_statistic)(const GroupStates *states, ZoneMap *map, const Binding *binding);
	bool (*can_add_zone)(const GroupStates *states, const Vector *zone_values, uint32 i);
	void (*add_zone)(GroupStates *states, const Vector *zone_values, uint32 i, int64 count);

	/* Optional.  Would the result stay as it is, whichever of the zone's values were added? */
	bool (*can_pass_zone)(const GroupStates *states, const Vector *zone_values, uint32 i);
} AggregateKind;

extern const AggregateKind count_aggregate;
extern const AggregateKind int_sum_aggregate;
extern const AggregateKind exact_sum_aggregate;
extern const AggregateKind float_sum_aggregate;
extern const AggregateKind variance_aggregate;
extern const AggregateKind regression_aggregate;
extern const AggregateKind percentile_aggregate;
extern const AggregateKind min_aggregate;
extern const AggregateKind max_aggregate;
extern const AggregateKind generic_aggregate;
extern const AggregateKind picking_aggregate;
extern const AggregateKind sorted_aggregate;
extern const AggregateKind unknown_aggregate;
extern const AggregateKind deferred_error_aggregate;

/* The aggtransno by which that last one is known.  It has no state in the Finalize step. */
#define DEFERRED_ERROR_TRANSNO (-2)

/* The rank, from zero, that percentile_disc() picks among so many values.  Checks the fraction. */
extern int64 discrete_rank(double fraction, int64 count);

/*
 * NULL if we cannot compute it.  The caller must see to any DISTINCT, unless the kind sorts rows.
 */
extern const AggregateKind *aggregate_kind(const Aggref *aggref);

/* Can we compute it in parts, which PostgreSQL then combines? */
extern bool aggregate_has_partial_kind(const Aggref *aggref);
extern bool aggregate_needs_count(const Aggref *aggref);

/* sum(x) and avg(x) have one state in the Finalize step, which may take it from either. */
typedef struct SharedState
{
	Aggref *maker;	  /* the one whose kind can make the state for all */
	bool needs_count; /* for any of them */
	int first;		  /* of their positions in the list */
} SharedState;

extern SharedState state_shared_among(List *outputs, Aggref *aggref);

/* Can one of them hold on to the values for both? */
extern bool aggregates_share_values(const Aggref *a, const Aggref *b);

/*
 * The aggregates in a list that must hold on to values, and not just share those of an earlier one.
 */
extern List *aggregates_that_hold(List *outputs);

/* Could a zone's statistics stand in for its rows, in a file that has the right ones? */
static inline bool
kind_uses_statistics(const AggregateKind *kind)
{
	return kind->add == NULL || kind->find_statistic != NULL;
}

#endif
