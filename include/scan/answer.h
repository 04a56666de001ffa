/*
 * answer.h
 *	  Aggregates over whole zones, from their statistics.
 */
#ifndef ZONED_ANSWER_H
#define ZONED_ANSWER_H

#include "scan/accumulator.h"

/* The statistics of one map that some accumulators need. */
typedef struct Answerer Answerer;

/* NULL if no map of the file has them all.  Lives in the current context. */
extern Answerer *answerer_create(TableFile *file, List *accumulators, bool whole_file);

/*
 * Takes rows from the start of a range in which every row passes: a zone or what
 * is left of one.  Returns whether it has answered for them; if not, they must be read.
 */
extern bool answer_next(Answerer *answerer, Range *range, Range *taken, uint64 *zones_answered);

#endif
