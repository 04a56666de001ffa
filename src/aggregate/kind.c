/*
 * kind.c
 *	  The list of the kinds of aggregate.
 *
 * Each kind is in a file of its own, agg_*.c, and names there the aggregates that it computes.
 */
#include "postgres.h"

#include "compat.h"

#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "expr/equality.h"

#include "aggregate/kind.h"

static const AggregateKind *const kinds[] = {
	&count_aggregate,	   &int_sum_aggregate, &exact_sum_aggregate, &float_sum_aggregate,
	&min_aggregate,		   &max_aggregate,	   &variance_aggregate,	 &regression_aggregate,
	&percentile_aggregate, &generic_aggregate, &picking_aggregate,
};

static const AggregateFunction *
find_function(const AggregateKind *kind, Oid oid)
{
	for (const AggregateFunction *f = kind->functions; f != NULL && OidIsValid(f->oid); f++)
		if (f->oid == oid)
			return f;
	return NULL;
}

/* Of an aggregate that is not built in, we know nothing for sure. */
static const AggregateKind *
known_kind(const Aggref *aggref)
{
	if (aggref->aggfnoid >= FirstGenbkiObjectId ||
		(aggref->aggorder != NIL && aggref->aggkind == AGGKIND_NORMAL))
		return NULL;

	/* distinct.c tells the values of one argument apart by their stored form. */
	if (aggref->aggdistinct != NIL &&
		(list_length(aggref->args) > 1 ||
		 !can_tell_equals(linitial_node(TargetEntry, aggref->args)->expr,
						  linitial_node(SortGroupClause, aggref->aggdistinct)->eqop)))
		return NULL;
	for (size_t i = 0; i < lengthof(kinds); i++)
		if (kinds[i]->accepts != NULL ? kinds[i]->accepts(aggref)
									  : find_function(kinds[i], aggref->aggfnoid) != NULL)
			return kinds[i];
	return NULL;
}

const AggregateKind *
aggregate_kind(const Aggref *aggref)
{
	const AggregateKind *kind = aggref->aggtransno == DEFERRED_ERROR_TRANSNO
									? &deferred_error_aggregate
									: known_kind(aggref);

	if (kind != NULL)
		return kind;
	if (sorted_aggregate.accepts(aggref))
		return &sorted_aggregate;
	return unknown_aggregate.accepts(aggref) ? &unknown_aggregate : NULL;
}

bool
aggregate_has_partial_kind(const Aggref *aggref)
{
	const AggregateKind *kind = aggregate_kind(aggref);

	return kind != NULL && !kind->is_final && aggref->aggdistinct == NIL;
}

bool
aggregate_needs_count(const Aggref *aggref)
{
	const AggregateFunction *function = find_function(aggregate_kind(aggref), aggref->aggfnoid);

	return function != NULL && function->needs_count;
}

SharedState
state_shared_among(List *outputs, Aggref *aggref)
{
	SharedState state = {.maker = aggref, .first = -1};
	ListCell *cell;

	foreach(cell, outputs)
		if (IsA(lfirst(cell), Aggref) &&
			lfirst_node(Aggref, cell)->aggtransno == aggref->aggtransno)
		{
			state.needs_count |= aggregate_needs_count(lfirst(cell));
			if (aggregate_kind(lfirst(cell))->keeps_more)
				state.maker = lfirst(cell);
			if (state.first < 0)
				state.first = foreach_current_index(cell);
		}
	return state;
}

/* Aggregates have the same aggtransno if their arguments, order and FILTER are the same. */
bool
aggregates_share_values(const Aggref *a, const Aggref *b)
{
	return a->aggtransno == b->aggtransno && aggregate_kind(a)->holds_values &&
		   aggregate_kind(a) == aggregate_kind(b);
}

List *
aggregates_that_hold(List *outputs)
{
	List *holders = NIL;
	ListCell *cell;
	ListCell *other;

	foreach(cell, outputs)
	{
		Aggref *aggref = lfirst(cell);
		bool holds = IsA(aggref, Aggref) &&
					 (aggref->aggdistinct != NIL || aggregate_kind(aggref)->holds_values ||
					  aggregate_kind(aggref)->sorts_rows);

		foreach(other, holders)
			holds = holds && !aggregates_share_values(lfirst(other), aggref);
		if (holds)
			holders = lappend(holders, aggref);
	}
	return holders;
}
