/*
 * from_statistics.h
 *	  Aggregates over whole zones, from their statistics.
 */
#ifndef ZONED_FROM_STATISTICS_H
#define ZONED_FROM_STATISTICS_H

#include "aggregate/accumulator.h"

/* The statistics of one map that stand in for the rows of some accumulators. */
typedef struct ZoneAnswers ZoneAnswers;

/* NULL if no map of the file has them all.  Lives in the current context. */
extern ZoneAnswers *zone_answers_create(TableFile *file, List *accumulators, Range rows);

/*
 * Takes a zone, or what is left of one, from the start of a range in which every row passes.
 * Returns whether it has added those rows to the accumulators; if not, they must be read.
 */
extern bool zone_answers_add_next(ZoneAnswers *answers, Range *range, Range *taken,
								  uint64 *zones_answered);

/*
 * Takes off the end of a range the rows that had best be added first, which may be none.  In a
 * column that is in order they have one of the extremes, so the zones between can be passed over.
 */
extern Range zone_answers_take_last(ZoneAnswers *answers, Range *range);

#endif
