/*
 * scan.h
 *	  From a table's files, through its maps, to filtered batches.
 *
 * Plain, ordered and aggregating scans are all built on this.
 */
#ifndef ZONED_SCAN_H
#define ZONED_SCAN_H

#include "scan/counters.h"
#include "scan/filter.h"
#include "scan/read_ahead.h"

typedef struct ZonedScan
{
	Table *table;
	Batch *batch;
	EvalContext *context; /* of all expressions that are evaluated for the batch */
	Filter *filter;
	MemoryContext scratch;
	ReadAhead *ahead;
	struct SharedScan *shared; /* in a parallel scan */
	struct ZonedScan *sibling; /* of a later partition, which may be started early */

	Counters *counters; /* NULL except under EXPLAIN ANALYZE */

	TableFile *file;
	int next_file;
	int prepared_files;	  /* see prepare_remote_files() */
	Range piece;		  /* of the file: what was pruned last, less what has been handed out */
	const Pruner *pruner; /* knows its live rows; NULL if pruning is off */
	Range rows;			  /* handed out, and not yet in a batch */
	bool has_row_quals;	  /* the batch's rows have yet to pass scan_row_passes() */
	bool will_glance;	  /* see scan_glance_first() */
	uint64 glanced_rows;  /* of the first file, in this run */
} ZonedScan;

/* The parent is NULL for a scan without a plan, whose quals may then have no parameters. */
extern ZonedScan *scan_create(Table *table, PlanState *parent);

/* Lists the files and evaluates arguments, if that is not done.  Returns the number of files. */
extern int scan_start(ZonedScan *scan);
extern void scan_restart(ZonedScan *scan);

/* So many of a table's first rows are tested one by one sooner than the maps could be run. */
#define GLANCE_ROWS THRESHOLD("glance_rows", 64)

/* After a restart: has scan_next_batch() try those, before it evaluates arguments and prunes. */
static inline void
scan_glance_first(ZonedScan *scan)
{
	scan->will_glance = scan->shared == NULL;
}

/* Closes its files and frees its buffers.  It can go on with another file, or be restarted. */
extern void scan_release(ZonedScan *scan);

/* Ends its table too.  It is needed only for a table that has been borrowed. */
extern void scan_end(ZonedScan *scan);

/* Makes a file the current one, or none (-1). */
extern void scan_enter_file(ZonedScan *scan, int index);

/* Prunes some rows of the current file, which become the piece. */
extern void scan_prune(ZonedScan *scan, Range rows);

/* If the table's list shows that no row of a file can pass, counts some as pruned and says so. */
extern bool scan_pass_over_file(ZonedScan *scan, int index, Range rows);

/* Moves to the next piece that is this process's to scan. */
extern bool scan_next_piece(ZonedScan *scan);

/*
 * Takes the next live rows from the piece.  If "certain" is given, rows that are
 * known to pass every qual come apart from the others, and it says which these are.
 */
extern bool scan_next_live(ZonedScan *scan, Range *rows, bool *certain);

/* Loads the next batch of some live rows that has any left after the kernels. */
extern bool scan_load_batch(ZonedScan *scan, Range *rows);

/* All of the above in turn. */
extern bool scan_next_batch(ZonedScan *scan);

static inline bool
scan_row_passes(ZonedScan *scan, uint32 i)
{
	if (!scan->has_row_quals || filter_row(scan->filter, i))
		return true;
	if (scan->counters != NULL)
		scan->counters->rows_removed++;
	return false;
}

/* The place of the batch's i'th row in the whole table. */
extern uint64 scan_row_number(ZonedScan *scan, uint32 i);

/* Narrows the batch to the rows that pass. */
extern void scan_finish_filter(ZonedScan *scan);

/* Adds to the counters, if there are any, what has been asked of buckets since some time. */
extern void scan_count_requests(ZonedScan *scan, const BucketUsage *before);

/* Brings the count of bytes up to date. */
extern void scan_count_bytes(ZonedScan *scan);

#endif
