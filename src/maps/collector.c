/*
 * collector.c
 *	  What the kinds of statistic have in common while a file is written.
 */
#include "postgres.h"

#include "compat.h"

#include "maps/statistic.h"

void *
collector_create(const StatisticKind *kind, size_t size, const char *basis)
{
	Collector *collector = palloc0(size);

	Assert(size >= sizeof(Collector) && basis != NULL);
	collector->kind = kind;
	collector->basis = basis;
	return collector;
}

void *
bloom_collector_create(const StatisticKind *kind, size_t size, const char *basis, double fpp)
{
	Collector *collector = collector_create(kind, size, basis);

	Assert(kind->value_type == NULL);
	collector->hashes = interner_create(CurrentMemoryContext);
	collector->fpp = fpp;
	return collector;
}
