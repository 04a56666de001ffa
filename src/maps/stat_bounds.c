/*
 * stat_bounds.c
 *	  min and max: the least and greatest value of a zone.
 *
 * A zone can be skipped if what a query wants lies outside its bounds, and needs no filtering if
 * its bounds lie within what is wanted.  This works well for a column that is roughly sorted, such
 * as the time in a log.  Where a map has both min and max, the min tests the pair.
 *
 * A string column whose collation is not bytewise gets two pairs of bounds.  One is in the
 * collation's order, and serves range conditions.  The other is in byte order, and serves equality
 * and prefixes under any deterministic collation.  Long values are cut short, and only in byte
 * order is the remaining prefix still of use as a bound.
 *
 * A null bound means that all the zone's rows are null.
 */
#include "postgres.h"

#include "compat.h"

#include "access/stratnum.h"
#include "catalog/pg_collation.h"
#include "common/int.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "codec/kernels.h"
#include "maps/zone_map.h"

/* Pairs of zones compared to judge how well a column is clustered. */
#define OVERLAP_SAMPLES 64

typedef struct BoundCollector
{
	Collector base;
	Order *order;
	Builder *best; /* one value, or none yet */
} BoundCollector;

/* The bounds of a run; either may be missing. */
typedef struct Bounds
{
	const Vector *min;
	const Vector *max;
} Bounds;

static List *
collectors_for_bound(const StatisticKind *kind, const ValueType *column)
{
	Order *orders[] = {order_create(column, column->collation), NULL};
	List *collectors = NIL;

	if ((column->form == FORM_STRING || column->is_enum) && orders[0]->kind != ORDER_BYTES)
		orders[1] = order_for_equality(column, C_COLLATION_OID);

	for (size_t i = 0; i < lengthof(orders); i++)
		if (orders[i] != NULL && orders[i]->basis != NULL)
		{
			BoundCollector *collector =
				collector_create(kind, sizeof(BoundCollector), orders[i]->basis);

			collector->order = orders[i];
			if (kind == &max_kind && orders[i]->kind == ORDER_BYTES)
				collector->base.innermost = PG_UINT64_MAX;
			collector->best = builder_create(column);
			collectors = lappend(collectors, collector);
		}
	return collectors;
}

static List *
collectors_for_min(const ValueType *column, const OptionValue *options)
{
	return collectors_for_bound(&min_kind, column);
}

static List *
collectors_for_max(const ValueType *column, const OptionValue *options)
{
	return collectors_for_bound(&max_kind, column);
}

static const ValueType *
bound_type(const ValueType *column)
{
	return column;
}

static void
add_to_bound(Collector *base, Slice *slice)
{
	BoundCollector *collector = (BoundCollector *) base;
	int sign = base->kind == &min_kind ? -1 : 1;
	const Vector *found = slice_extreme(slice, collector->order, sign);
	Builder *best = collector->best;

	if (found == NULL ||
		(best->vector.count > 0 &&
		 (int64) order_compare(collector->order, found, 0, builder_finish(best), 0) * sign < 0))
		return;

	builder_reset(best);
	if (collector->order->kind == ORDER_BYTES)
	{
		Bytes key = order_key(collector->order, found->bytes[0]);

		/* A char(n) must stay whole for now: cut short, it could end in spaces. */
		if (!collector->order->trim)
			key.len = Min(key.len, EXACT_BOUND_BYTES + 1);
		builder_add_bytes(best, key);
	}
	else
		builder_add_row(best, found, 0);
}

/*
 * A zone of nulls can be ruled out for any key, so it leaves no room between the innermost bounds.
 */
static void
note_innermost(Collector *collector, const Vector *bound)
{
	uint64 lead = bound->count > 0 ? leading_bytes(bound->bytes[0]) : 0;

	collector->innermost = collector->kind == &min_kind ? Max(collector->innermost, lead)
														: Min(collector->innermost, lead);
}

static void
finish_bound(Collector *base, Builder *out)
{
	Builder *best = ((BoundCollector *) base)->best;
	const Vector *value = builder_finish(best);

	if (((BoundCollector *) base)->order->kind == ORDER_BYTES)
		note_innermost(base, value);
	if (value->count == 0)
		builder_add_null(out);
	else if (!bound_is_exact(value, 0))
		builder_add_bytes(out, (Bytes){value->bytes[0].data, EXACT_BOUND_BYTES + 1});
	else
		builder_add_row(out, value, 0);
	builder_reset(best);
}

static bool
bound_applies(Statistic *statistic, Leaf *leaf)
{
	/* The min tests both. */
	if (statistic->kind == &max_kind && statistic->partner != NULL)
		return false;
	return leaf->condition->order != NULL && leaf->condition->order->basis != NULL &&
		   strcmp(leaf->condition->order->basis, statistic->descriptor->basis) == 0;
}

static Bounds
bounds_of(Statistic *statistic, const Run *run)
{
	const Run *other;

	if (statistic->kind == &max_kind)
		return (Bounds){NULL, run->values};
	other = statistic->partner ? statistic_run(statistic->partner, run->zones.start) : NULL;
	if (other != NULL && other->zones.start == run->zones.start &&
		other->zones.end == run->zones.end)
		return (Bounds){run->values, other->values};
	return (Bounds){run->values, NULL};
}

/* Each rule_out_ function returns the RowKinds that a zone with these bounds cannot hold. */
static RowKinds
rule_out_by_prefix(const Leaf *leaf, Bounds bounds, uint32 zone_in_run)
{
	Bytes prefix = order_key(leaf->condition->order, leaf->matcher->pattern->prefix);
	bool min_within = bounds.min && bytes_start_with(bounds.min->bytes[zone_in_run], prefix);
	bool max_within = bounds.max && bytes_start_with(bounds.max->bytes[zone_in_run], prefix);

	if (bounds.min && !min_within && bytes_compare(bounds.min->bytes[zone_in_run], prefix) > 0)
		return MAY_MATCH;
	if (bounds.max && bytes_compare(bounds.max->bytes[zone_in_run], prefix) < 0 &&
		(bound_is_exact(bounds.max, zone_in_run) ||
		 !bytes_start_with(prefix, bounds.max->bytes[zone_in_run])))
		return MAY_MATCH;
	return min_within && max_within && leaf->matcher->pattern->only_prefix &&
				   !leaf->condition->order->trim
			   ? MAY_MISS
			   : 0;
}

/* One end of a zone, ready to be compared with keys. */
typedef struct Endpoint
{
	int sign; /* -1 for min */
	bool known;
	bool exact;
	Bytes bytes;
	Datum datum;
} Endpoint;

static inline Endpoint
make_endpoint(const Leaf *leaf, const Vector *bounds, uint32 zone_in_run, int sign)
{
	Endpoint end = {.sign = sign};

	if (bounds == NULL || vector_is_null(bounds, zone_in_run))
		return end;
	end.exact = bound_is_exact(bounds, zone_in_run);
	end.known = end.exact || leaf->condition->order->kind == ORDER_BYTES;
	if (leaf->condition->order->kind == ORDER_BYTES)
		end.bytes = bounds->bytes[zone_in_run];
	else if (end.known)
		end.datum = vector_datum(leaf->condition->type, bounds, zone_in_run);
	return end;
}

/* Compares a bound with a key.  If we cannot tell, a min counts as less and a max as greater. */
static inline int
compare_endpoint(Leaf *leaf, const Endpoint *end, int key)
{
	if (!end->known)
		return end->sign;
	if (leaf->condition->order->kind != ORDER_BYTES)
		return matcher_compare(leaf->matcher, end->datum, key);
	if (!end->exact && bytes_start_with(leaf->matcher->key_bytes[key], end->bytes))
		return end->sign;
	return bytes_compare(end->bytes, leaf->matcher->key_bytes[key]);
}

static RowKinds
rule_out_by_keys(Leaf *leaf, Bounds bounds, uint32 zone_in_run)
{
	Endpoint min = make_endpoint(leaf, bounds.min, zone_in_run, -1);
	Endpoint max = make_endpoint(leaf, bounds.max, zone_in_run, 1);
	int low = 0;
	int high = leaf->matcher->nkeys - 1;
	int from;
	int to;

	/* Only the first key that is not below the zone can matter. */
	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (compare_endpoint(leaf, &min, middle) <= 0)
			high = middle;
		else
			low = middle + 1;
	}
	from = compare_endpoint(leaf, &min, low);
	to = compare_endpoint(leaf, &max, low);

	switch (leaf->condition->strategy)
	{
		case BTLessStrategyNumber:
			return from >= 0 ? MAY_MATCH : to < 0 ? MAY_MISS : 0;
		case BTLessEqualStrategyNumber:
			return from > 0 ? MAY_MATCH : to <= 0 ? MAY_MISS : 0;
		case BTGreaterEqualStrategyNumber:
			return to < 0 ? MAY_MATCH : from >= 0 ? MAY_MISS : 0;
		case BTGreaterStrategyNumber:
			return to <= 0 ? MAY_MATCH : from > 0 ? MAY_MISS : 0;
		default:
			return from > 0 || to < 0 ? MAY_MATCH : from == 0 && to == 0 ? MAY_MISS : 0;
	}
}

/*
 * Do the first eight bytes show that a key lies strictly between a zone's bounds?  A random id does
 * so for nearly every zone, and this spares it the full comparisons.
 */
static inline bool
surely_within(Bounds bounds, uint32 zone_in_run, uint64 lead)
{
	return leading_bytes(bounds.min->bytes[zone_in_run]) < lead &&
		   lead < leading_bytes(bounds.max->bytes[zone_in_run]);
}

static bool
is_bytes_equality(const Leaf *leaf)
{
	return leaf->matcher->key_bytes != NULL && leaf->condition->strategy == BTEqualStrategyNumber;
}

/*
 * One key within a zone's bounds is enough to keep the zone, and the middle one is the likeliest.
 */
static uint64
lead_of_middle_key(const Leaf *leaf)
{
	return leading_bytes(leaf->matcher->key_bytes[leaf->matcher->nkeys / 2]);
}

/* Nearly every random id lies within the bounds of all zones, which then need not be read. */
static bool
within_every_zone(Statistic *statistic, Leaf *leaf)
{
	return statistic->partner != NULL && (leaf->matcher->possible & MAY_MATCH) &&
		   is_bytes_equality(leaf) && statistic->descriptor->innermost < lead_of_middle_key(leaf) &&
		   lead_of_middle_key(leaf) < statistic->partner->descriptor->innermost;
}

/*
 * Can the zones be tested as intervals of integers?  A missing bound then counts as the end of the
 * lane.  That is not so for decimals, since a numeric can lie beyond any of them.
 */
static bool
bounds_are_ints(Bounds bounds, const Vector *values)
{
	if (bounds.min == NULL || bounds.max == NULL)
		return values->lane == LANE_INT || values->lane == LANE_FLOAT;
	return values->lane != LANE_BYTES && bounds.max->lane == bounds.min->lane &&
		   bounds.max->scale == bounds.min->scale;
}

static void
test_bounds(Statistic *statistic, const Run *run, Range zones, Leaf *leaf, RowKinds *kinds)
{
	Bounds bounds = bounds_of(statistic, run);
	const Vector *values = run->values;
	const IntSet *set = NULL;
	bool has_lead = is_bytes_equality(leaf) && bounds.min != NULL && bounds.max != NULL;
	uint64 lead = has_lead ? lead_of_middle_key(leaf) : 0;

	if (!(leaf->matcher->possible & MAY_MATCH))
		return;
	if (bounds_are_ints(bounds, values))
		set = matcher_intset(leaf->matcher, values);

	/* The commonest case: one interval of integers, against many zones. */
	if (set != NULL && set->count == 1 && set->slack == 0 && values->nulls == NULL &&
		bounds.min != NULL && bounds.max != NULL)
	{
		kernels->compare_bounds(bounds.min->ints + (zones.start - run->zones.start),
								bounds.max->ints + (zones.start - run->zones.start),
								zones.end - zones.start, set->intervals[0].low,
								set->intervals[0].high, MAY_MATCH, MAY_MISS, kinds);
		return;
	}

	for (uint32 zone_in_run = zones.start - run->zones.start;
		 zone_in_run < zones.end - run->zones.start; zone_in_run++)
	{
		if (vector_is_null(values, zone_in_run))
			*kinds++ &= MAY_BE_NULL;
		else if (set != NULL)
			*kinds++ &=
				~rule_out_by_ints(set, bounds.min ? bounds.min->ints[zone_in_run] : PG_INT64_MIN,
								  bounds.max ? bounds.max->ints[zone_in_run] : PG_INT64_MAX);
		else if (leaf->matcher->pattern != NULL)
			*kinds++ &= ~rule_out_by_prefix(leaf, bounds, zone_in_run);
		else if (has_lead && surely_within(bounds, zone_in_run, lead))
			kinds++;
		else
			*kinds++ &= ~rule_out_by_keys(leaf, bounds, zone_in_run);
	}
}

/*
 * Tests a whole run by the least min and greatest max that its directory entry records.  So a query
 * for a time range reads only the runs at the range's ends, however long the file is.
 */
static RowKinds
test_envelopes(Statistic *statistic, uint64 zone, Leaf *leaf, Range *zones)
{
	Range others;
	Envelope mins;
	Envelope maxes;

	if (leaf->matcher->ints == NULL || statistic->partner == NULL)
		return 0;
	mins = statistic_envelope(statistic, zone, zones);
	maxes = statistic_envelope(statistic->partner, zone, &others);
	if (zones->start != others.start || zones->end != others.end)
		return 0;

	/* Even if all values match, a column with nulls needs the run read, to find all-null zones. */
	return rule_out_by_ints(leaf->matcher->ints, mins.least, maxes.greatest) &
		   (statistic->column->null_count > 0 ? MAY_MATCH : ANY_ROW_KIND);
}

static bool
is_usable(const Order *order, const Vector *bounds, uint32 zone_in_run)
{
	return !vector_is_null(bounds, zone_in_run) &&
		   (order->kind == ORDER_BYTES || bound_is_exact(bounds, zone_in_run));
}

/* Samples pairs of zones from the first run only. */
static double
measure_overlap(Statistic *bound, Order *order)
{
	Statistic *min = bound->kind == &min_kind ? bound : bound->partner;
	const Run *run = min != NULL ? statistic_run(min, 0) : NULL;
	Bounds bounds = run != NULL && run->present ? bounds_of(min, run) : (Bounds){0};
	uint32 zones;
	int pairs = 0;
	int overlaps = 0;

	if (bounds.min == NULL || bounds.max == NULL)
		return 1;

	zones = run->zones.end;
	for (uint32 sample = 0; zones > 1 && sample < OVERLAP_SAMPLES; sample++)
	{
		uint32 a = (uint64) sample * zones / OVERLAP_SAMPLES;
		uint32 b = (a + 1 + (sample * 2654435761U >> 8) % (zones - 1)) % zones;

		if (run_doubts(run, a) || run_doubts(run, b) || !is_usable(order, bounds.min, a) ||
			!is_usable(order, bounds.max, a) || !is_usable(order, bounds.min, b) ||
			!is_usable(order, bounds.max, b))
			continue;
		pairs++;
		overlaps += order_compare(order, bounds.min, a, bounds.max, b) <= 0 &&
					order_compare(order, bounds.min, b, bounds.max, a) <= 0;
	}
	return pairs == 0 ? 1 : (double) overlaps / pairs;
}

double
bounds_overlap(Statistic *bound, Order *order)
{
	if (!bound->knows_overlap)
		bound->overlap = measure_overlap(bound, order);
	bound->knows_overlap = true;
	return bound->overlap;
}

/* A value falls into its own zone, and into about as many others as that one overlaps. */
static double
bounds_hit_rate(Statistic *statistic, Leaf *leaf)
{
	if (leaf->condition->kind != CONDITION_COMPARE)
		return 1;
	return Min(1, bounds_overlap(statistic, leaf->condition->order) +
					  1.0 / statistic->map->zones.count);
}

static char *
show_bound(Statistic *statistic, const Vector *values, uint32 zone_in_run)
{
	const ValueType *type = statistic->column_type;
	Bytes prefix;

	if (bound_is_exact(values, zone_in_run))
		return value_to_text(type, values, zone_in_run);

	prefix = vector_bytes(values, zone_in_run);
	if (type->form == FORM_STRING || type->form == FORM_TEXT)
		prefix.len = pg_mbcliplen(prefix.data, EXACT_BOUND_BYTES, EXACT_BOUND_BYTES - 4);
	if (type->form == FORM_TEXT)
		return psprintf("%s...", pnstrdup(prefix.data, prefix.len));
	if (type->form == FORM_STRING || type->form == FORM_BYTEA)
		return psprintf("%s...",
						value_to_text(type, &(Vector){.lane = LANE_BYTES, .bytes = &prefix}, 0));
	return "...";
}

const StatisticKind min_kind = {
	.id = "min",
	.partner = &max_kind,
	.value_type = bound_type,
	.make_collectors = collectors_for_min,
	.add = add_to_bound,
	.finish = finish_bound,
	.applies = bound_applies,
	.test = test_bounds,
	.test_run = test_envelopes,
	.is_futile = within_every_zone,
	.hit_rate = bounds_hit_rate,
	.show = show_bound,
};

const StatisticKind max_kind = {
	.id = "max",
	.value_type = bound_type,
	.make_collectors = collectors_for_max,
	.add = add_to_bound,
	.finish = finish_bound,
	.applies = bound_applies,
	.test = test_bounds,
	.show = show_bound,
};
