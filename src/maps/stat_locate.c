/*
 * stat_locate.c
 *	  locate: for each value, the zones that may hold it.
 *
 * A Bloom filter is asked once for each zone, and says nothing where a value lies in most zones.
 * This statistic turns the map round, so that a search takes a read or two however many zones there
 * are.  Those can then be very short, down to single rows.
 *
 * Unlike the others it is not stored in runs.  write/locator_writer.c writes it, codec/locator.c
 * searches its pages, and located_zones.c makes the search for a leaf.
 */
#include "postgres.h"

#include "compat.h"

#include "maps/zone_map.h"

/* It collects nothing itself, but this tells whether a type suits it. */
static List *
collectors_for_locate(const ValueType *column, const OptionValue *options)
{
	const char *basis = hasher_create(column, column->collation)->basis;

	return basis != NULL ? list_make1(collector_create(&locate_kind, sizeof(Collector), basis))
						 : NIL;
}

/* The leaf's own basis is compared later, with those of the other parts. */
static bool
locate_applies(Statistic *statistic, Leaf *leaf)
{
	return statistic->descriptor->locator->slots > 0 &&
		   (leaf->condition->hasher != NULL || leaf->condition->on_key != NULL);
}

static double
locate_hit_rate(Statistic *statistic, Leaf *leaf)
{
	const Descriptor *descriptor = statistic->descriptor;
	double per_key = (double) descriptor->keys / (double) Max(descriptor->locator->distinct, 1);

	if (has_mostly_common_keys(descriptor->locator))
		return 1;
	return Min(Max(per_key, 1) / (double) statistic->map->zones.count, 1);
}

const StatisticKind locate_kind = {
	.id = LOCATE_ID,
	.options = {FPP_OPTION, {"max_share", OPTION_REAL, 0.0001, 1, 1}},
	.make_collectors = collectors_for_locate,
	.applies = locate_applies,
	.hit_rate = locate_hit_rate,
};
