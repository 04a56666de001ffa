/*
 * ranking.h
 *	  The best so many rows of those that a scan has shown it.
 */
#ifndef ZONED_RANKING_H
#define ZONED_RANKING_H

#include "scan/packed_row.h"
#include "scan/revisit.h"
#include "scan/sort_key.h"

typedef struct RankedRow
{
	RowLocation position;
	MinimalTuple tuple; /* NULL until ranking_finish() */
	NullableDatum keys[FLEXIBLE_ARRAY_MEMBER];
} RankedRow;

/* What a round has taken, for deciding whether another is worth it. */
typedef struct RankingWork
{
	uint64 batches;
	uint64 selected; /* rows that passed the kernels */
	uint64 tested;	 /* of those, rows that a glance at the first key did not rule out */
	uint64 compared; /* of those, rows that passed all quals */
	uint64 admitted; /* of those, rows that were among the best when they came */
} RankingWork;

typedef struct Ranking Ranking;

extern Ranking *ranking_create(ZonedScan *scan, Revisit *revisit, const SortKey *keys,
							   SortSupport support, int nkeys);

/* The most rows that a round can be asked for. */
extern uint64 ranking_capacity(const Ranking *ranking);

/* Starts a round, which wants the best rows after those of the rounds that have finished. */
extern void ranking_begin(Ranking *ranking, uint64 wanted);

/* Takes in the rows of the scan's batch that pass its quals. */
extern void ranking_add_batch(Ranking *ranking);

/* The row that a newcomer must beat, or NULL while there is room. */
extern const RankedRow *ranking_worst(const Ranking *ranking);

/* Sorts the round's rows and fetches their tuples.  Returns whether there may be more rows. */
extern bool ranking_finish(Ranking *ranking, RowPacker *packer);

/* The tuples of a finished round, in order.  NULL after the last. */
extern MinimalTuple ranking_next(Ranking *ranking);

extern const RankingWork *ranking_work(const Ranking *ranking);

/* The last row of the rounds that have finished, or NULL. */
extern const RankedRow *ranking_last(const Ranking *ranking);

/* Is the i'th row of the scan's batch after that one?  The slot must hold its keys. */
extern bool ranking_is_after_last(Ranking *ranking, uint32 i, const TupleTableSlot *slot);

/* Frees the rows of the present round. */
extern void ranking_release(Ranking *ranking);

/* Also forgets the rounds that have finished. */
extern void ranking_reset(Ranking *ranking);

#endif
