/*
 * ordered.c
 *	  Rows in sorted order, the first of them without reading the rest.
 *
 * A round finds the best N rows.  It takes zones from zone_queue.c, most promising
 * first, shows them to ranking.c, and stops when no zone left can beat the worst row in
 * hand.  If more rows are asked for, the next round looks for more, after the last one
 * returned.
 *
 * Rounds are a bet that few rows will be wanted and that the bounds will spare us most
 * of the table.  The planner cannot know either for sure.  So we keep count of what the
 * rounds have cost, and before they would cost more than a set share of simply sorting
 * the table, we sort what is left of it.  A lost bet then costs no more than that share.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/tuplesort.h"

#include "scan/ordered.h"
#include "scan/zone_queue.h"

/* The share of a scan and sort that the rounds may cost. */
#define STAKE 0.25

/* A round wants at least this many times the rows of the one before it. */
#define GROWTH 8

/* Rough times in nanoseconds.  Only their proportions matter. */
#define FILE_TIME 10000		 /* opening one and running its maps */
#define ZONE_TIME 30		 /* queueing it */
#define KEY_BATCH_TIME 3000	 /* finding a batch's first key in the file */
#define LEAD_TIME 3			 /* a glance at a row's first key */
#define COMPARE_TIME 40		 /* making datums of its keys, and comparing them */
#define ADMIT_TIME 150		 /* keeping it among the best for a while */
#define SCAN_BATCH_TIME 6000 /* reading a batch in a plain scan */
#define SORT_TIME 120		 /* returning a row from that, and sorting it */

typedef enum Phase
{
	PHASE_NEW,
	PHASE_ROUNDS,
	PHASE_LAST_ROUND, /* it found fewer rows than it wanted, and so all */
	PHASE_SORTED
} Phase;

struct OrderedScan
{
	ZonedScan *scan;
	int nkeys;
	const SortKey *keys;
	RowPacker *packer;
	Revisit *revisit;
	Ranking *ranking;
	ZoneQueue *queue;
	MemoryContext sort_memory;

	Phase phase;
	uint64 wanted;	   /* by the latest round */
	double time_spent; /* by all rounds */
	Tuplesortstate *rest;
};

OrderedScan *
ordered_create(ZonedScan *scan, const SortKey *keys, int nkeys, ColumnSet *output, bool has_ctid)
{
	OrderedScan *ordered = palloc(sizeof(OrderedScan));
	SortSupport support = palloc0(nkeys * sizeof(SortSupportData));

	for (int i = 0; i < nkeys; i++)
	{
		support[i].ssup_cxt = CurrentMemoryContext;
		support[i].ssup_collation = keys[i].collation;
		support[i].ssup_nulls_first = keys[i].nulls_first;
		PrepareSortSupportFromOrderingOp(keys[i].sort_operator, &support[i]);
	}

	*ordered = (OrderedScan){.scan = scan,
							 .nkeys = nkeys,
							 .keys = keys,
							 .packer = packer_create(scan->table->schema, output, has_ctid),
							 .revisit = revisit_create(scan),
							 .queue = zone_queue_create(scan, keys, support, nkeys == 1),
							 .sort_memory = AllocSetContextCreate(
								 CurrentMemoryContext, "zoned sort", ALLOCSET_SMALL_SIZES)};
	ordered->ranking = ranking_create(scan, ordered->revisit, keys, support, nkeys);
	return ordered;
}

static Tuplesortstate *
begin_sort(const OrderedScan *ordered)
{
	AttrNumber *attributes = palloc(ordered->nkeys * sizeof(AttrNumber));
	Oid *operators = palloc(ordered->nkeys * sizeof(Oid));
	Oid *collations = palloc(ordered->nkeys * sizeof(Oid));
	bool *nulls_first = palloc(ordered->nkeys * sizeof(bool));

	for (int i = 0; i < ordered->nkeys; i++)
	{
		attributes[i] = packer_attribute(ordered->packer, ordered->keys[i].column);
		operators[i] = ordered->keys[i].sort_operator;
		collations[i] = ordered->keys[i].collation;
		nulls_first[i] = ordered->keys[i].nulls_first;
	}
	return tuplesort_begin_heap(ordered->packer->narrow->tts_tupleDescriptor, ordered->nkeys,
								attributes, operators, collations, nulls_first, work_mem, NULL,
								TUPLESORT_NONE);
}

static void
add_batch_to_sort(OrderedScan *ordered)
{
	Batch *batch = ordered->scan->batch;

	for (uint32 i = 0; i < batch_count(batch); i++)
	{
		if (!revisit_row_passes(ordered->revisit, i))
			continue;
		(void) packer_load(ordered->packer, batch, i);
		if (ranking_is_after_last(ordered->ranking, i, ordered->packer->row))
			tuplesort_puttupleslot(ordered->rest, ordered->packer->narrow);
		if (!CurrentMemoryContext->isReset)
			MemoryContextReset(CurrentMemoryContext);
	}
}

static void
sort_the_rest(OrderedScan *ordered)
{
	MemoryContext caller = MemoryContextSwitchTo(ordered->sort_memory);
	Range rows;

	ranking_release(ordered->ranking);
	read_ahead_expect(ordered->scan->ahead, ordered->packer->columns);
	revisit_stop_learning(ordered->revisit);
	ordered->rest = begin_sort(ordered);
	ordered->phase = PHASE_SORTED;

	MemoryContextSwitchTo(
		AllocSetContextCreate(ordered->sort_memory, "zoned row", ALLOCSET_DEFAULT_SIZES));
	zone_queue_begin(ordered->queue, ranking_last(ordered->ranking), true);
	while (zone_queue_next(ordered->queue, NULL, &rows))
		while (revisit_load_batch(ordered->revisit, &rows))
			add_batch_to_sort(ordered);
	MemoryContextSwitchTo(caller);
	tuplesort_performsort(ordered->rest);
}

static void
run_round(OrderedScan *ordered, double wanted)
{
	Ranking *ranking = ordered->ranking;
	Range rows;

	ordered->wanted = (uint64) Min(wanted, (double) ranking_capacity(ranking));
	ranking_begin(ranking, ordered->wanted);
	zone_queue_begin(ordered->queue, ranking_last(ranking), false);
	while (zone_queue_next(ordered->queue, ranking_worst(ranking), &rows))
		while (revisit_load_batch(ordered->revisit, &rows))
			ranking_add_batch(ranking);
	ordered->phase = ranking_finish(ranking, ordered->packer) ? PHASE_ROUNDS : PHASE_LAST_ROUND;
}

/* Of rows in random order, about this many are among the best when they come. */
static double
admissions(double wanted, double rows)
{
	return Min(wanted, rows) * (1 + log(Max(rows / wanted, 1)));
}

void
ordered_start(OrderedScan *ordered, uint64 expected)
{
	double rows = (double) table_count_rows(ordered->scan->table);
	double wanted = (double) Max(expected, 1);
	double capacity = (double) ranking_capacity(ordered->ranking);

	Assert(ordered->phase == PHASE_NEW);
	ordered->time_spent = 0;

	/*
	 * Nothing is known yet but the size of the table.  One round that finds all the rows
	 * expected need only beat the sort.  Otherwise both those rows, and the first round even
	 * if its bounds are no help, must be within the stake.
	 */
	if (wanted <= capacity
			? admissions(wanted, rows) * ADMIT_TIME > rows * SORT_TIME
			: Max(wanted, admissions(capacity, rows)) * ADMIT_TIME > STAKE * rows * SORT_TIME)
		sort_the_rest(ordered);
	else
		run_round(ordered, wanted);
}

/* Judges by the round that has just been used up. */
static void
find_more_rows(OrderedScan *ordered)
{
	const QueueWork *queue = zone_queue_work(ordered->queue);
	const RankingWork *ranking = ranking_work(ordered->ranking);
	double passing =
		(double) ranking->selected * (double) ranking->compared / (double) Max(ranking->tested, 1);
	double wanted = Min(Max((double) ordered->wanted * GROWTH, passing * SHARE_OF_ROWS_SEEN),
						(double) ranking_capacity(ordered->ranking));

	/* The next round will take as long to search, and longer to keep what it finds. */
	double search_time =
		(double) (queue->files * FILE_TIME + queue->zones * ZONE_TIME +
				  ranking->batches * KEY_BATCH_TIME + ranking->selected * LEAD_TIME +
				  ranking->compared * COMPARE_TIME);
	double next_time = search_time + admissions(wanted, Max(passing, wanted)) * ADMIT_TIME;

	/* The rows that it skipped are taken to be like those that it visited. */
	double sort_time = ((double) ranking->batches * SCAN_BATCH_TIME + passing * SORT_TIME) *
					   (1 + (double) queue->rows_skipped / (double) Max(queue->rows_visited, 1));

	ExecClearTuple(ordered->packer->packed);
	ordered->time_spent += search_time + (double) ranking->admitted * ADMIT_TIME;
	if (ordered->time_spent + next_time > STAKE * sort_time)
		sort_the_rest(ordered);
	else
		run_round(ordered, wanted);
}

bool
ordered_has_started(const OrderedScan *ordered)
{
	return ordered->phase != PHASE_NEW;
}

TupleTableSlot *
ordered_next(OrderedScan *ordered)
{
	Assert(ordered->phase != PHASE_NEW);
	while (ordered->phase != PHASE_SORTED)
	{
		MinimalTuple tuple = ranking_next(ordered->ranking);

		if (tuple != NULL)
		{
			ExecStoreMinimalTuple(tuple, ordered->packer->packed, false);
			return packer_unpack(ordered->packer);
		}
		if (ordered->phase == PHASE_LAST_ROUND)
			return NULL;
		find_more_rows(ordered);
	}
	if (!tuplesort_gettupleslot(ordered->rest, true, false, ordered->packer->packed, NULL))
		return NULL;
	return packer_unpack(ordered->packer);
}

void
ordered_release(OrderedScan *ordered)
{
	zone_queue_end(ordered->queue);
}

void
ordered_reset(OrderedScan *ordered)
{
	ExecClearTuple(ordered->packer->packed);
	if (ordered->rest != NULL)
		tuplesort_end(ordered->rest);
	ordered->rest = NULL;
	MemoryContextReset(ordered->sort_memory);
	ranking_reset(ordered->ranking);
	revisit_reset(ordered->revisit);
	ordered->phase = PHASE_NEW;
}
