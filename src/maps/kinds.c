/*
 * kinds.c
 *	  The list of the kinds of statistic.
 *
 * A zone map divides a file's rows into zones, and keeps statistics about each, so that a scan can
 * skip the zones that cannot match.  Each kind of statistic is in a stat_*.c file, behind the
 * interface in statistic.h.  runs.c reads stored statistics, and prune.c applies them.
 */
#include "postgres.h"

#include "compat.h"

#include "maps/statistic.h"

const StatisticKind *const statistic_kinds[] = {
	&min_kind,	 &max_kind,	   &null_count_kind, &sum_kind, &set_kind,
	&bloom_kind, &tokens_kind, &locate_kind,	 NULL,
};

const StatisticKind *
statistic_kind_named(const char *id)
{
	const StatisticKind *const *kind = statistic_kinds;

	while (*kind != NULL && strcmp((*kind)->id, id) != 0)
		kind++;
	return *kind;
}
