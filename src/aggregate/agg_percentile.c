/*
 * agg_percentile.c
 *	  percentile_cont() and percentile_disc(), of a type that is held in integers.
 *
 * They hold on to every value, and pick those of the wanted ranks at the end.  Several percentiles
 * of one argument share the values.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "aggregate/held_values.h"
#include "aggregate/kind.h"

typedef struct Percentile
{
	Expr *fractions; /* one, or an array */
	ExprState *fractions_state;
	bool is_continuous;
	bool is_descending;
	HeldValues *held; /* starts afresh with the states */
} Percentile;

static Oid
sort_operator_of(const Aggref *aggref)
{
	return linitial_node(SortGroupClause, aggref->aggorder)->sortop;
}

static TypeCacheEntry *
type_of(const Aggref *aggref)
{
	return lookup_type_cache(exprType((Node *) linitial_node(TargetEntry, aggref->args)->expr),
							 TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
}

static bool
is_continuous(const Aggref *aggref)
{
	return aggref->aggfnoid == F_PERCENTILE_CONT_FLOAT8_FLOAT8 ||
		   aggref->aggfnoid == F_PERCENTILE_CONT__FLOAT8_FLOAT8;
}

static bool
percentile_accepts(const Aggref *aggref)
{
	const TypeCacheEntry *type;

	if (!is_continuous(aggref) && aggref->aggfnoid != F_PERCENTILE_DISC_FLOAT8_ANYELEMENT &&
		aggref->aggfnoid != F_PERCENTILE_DISC__FLOAT8_ANYELEMENT)
		return false;
	type = type_of(aggref);
	return !contain_var_clause((Node *) aggref->aggdirectargs) && type->typtype == TYPTYPE_BASE &&
		   value_type_create(type->type_id, -1, InvalidOid)->form <= FORM_FLOAT &&
		   (sort_operator_of(aggref) == type->lt_opr || sort_operator_of(aggref) == type->gt_opr);
}

static void
percentile_setup(GroupStates *states, const Aggref *aggref)
{
	Percentile *percentile = states->own = palloc(sizeof(Percentile));

	*percentile =
		(Percentile){.fractions = linitial(aggref->aggdirectargs),
					 .is_continuous = is_continuous(aggref),
					 .is_descending = sort_operator_of(aggref) == type_of(aggref)->gt_opr};
}

static void
percentile_end(GroupStates *states)
{
	Percentile *percentile = states->own;

	if (percentile->held != NULL)
		held_values_end(percentile->held);
	percentile->held = NULL;
}

static void
percentile_add(GroupStates *states, const Vector *values, Grouping grouping)
{
	Percentile *percentile = states->own;

	if (percentile->held == NULL)
		percentile->held = held_values_create(states);
	held_values_add(percentile->held, values, grouping, percentile->is_descending);
	states_count_rows(states, values->count, grouping);
}

static const GroupStates *
holder_of(const GroupStates *states)
{
	return states->holder != NULL ? states->holder : states;
}

static double
checked(double fraction)
{
	if (!(fraction >= 0 && fraction <= 1))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("percentile value %g is not between 0 and 1", fraction));
	return fraction;
}

int64
discrete_rank(double fraction, int64 count)
{
	int64 rows = (int64) ceil(checked(fraction) * (double) count);

	return Max(rows - 1, 0);
}

static NullableDatum
value_at_fraction(const GroupStates *states, uint32 group, double fraction)
{
	bool is_continuous = ((Percentile *) states->own)->is_continuous;
	HeldValues *held = ((Percentile *) holder_of(states)->own)->held;
	int64 count = states_counts(holder_of(states))[group];
	double place = is_continuous ? checked(fraction) * (double) (count - 1)
								 : (double) discrete_rank(fraction, count);
	int64 below;
	double low;
	double high;

	if (count == 0)
		return (NullableDatum){0, true};
	below = held_value(held, group, (int64) floor(place));
	if (place == floor(place))
		return (NullableDatum){int_to_datum(states->type->oid, below)};

	low = key_to_float(below);
	high = key_to_float(held_value(held, group, (int64) ceil(place)));
	return (NullableDatum){Float8GetDatum(low + (place - floor(place)) * (high - low))};
}

/* The result has the shape of the fractions, and their nulls. */
static NullableDatum
values_at_fractions(const GroupStates *states, uint32 group, ArrayType *fractions)
{
	const TypeCacheEntry *type = lookup_type_cache(states->type->oid, 0);
	Datum *values;
	bool *nulls;
	int count;

	if (states_counts(holder_of(states))[group] == 0)
		return (NullableDatum){0, true};
	deconstruct_array(fractions, FLOAT8OID, sizeof(float8), true, TYPALIGN_DOUBLE, &values, &nulls,
					  &count);
	for (int i = 0; i < count; i++)
		if (!nulls[i])
			values[i] = value_at_fraction(states, group, DatumGetFloat8(values[i])).value;
	return (NullableDatum){PointerGetDatum(construct_md_array(
		values, nulls, ARR_NDIM(fractions), ARR_DIMS(fractions), ARR_LBOUND(fractions),
		type->type_id, type->typlen, type->typbyval, type->typalign))};
}

static NullableDatum
percentile_result(GroupStates *states, uint32 group)
{
	Percentile *percentile = states->own;
	bool isnull;
	Datum fractions = evaluate_fixed(states->context, &percentile->fractions_state,
									 percentile->fractions, &isnull);

	if (isnull)
		return (NullableDatum){0, true};
	return exprType((Node *) percentile->fractions) == FLOAT8OID
			   ? value_at_fraction(states, group, DatumGetFloat8(fractions))
			   : values_at_fractions(states, group, DatumGetArrayTypeP(fractions));
}

const AggregateKind percentile_aggregate = {
	.accepts = percentile_accepts,
	.holds_values = true,
	.is_final = true,
	.setup = percentile_setup,
	.end = percentile_end,
	.add = percentile_add,
	.result = percentile_result,
};
