/*
 * execute.h
 *	  Runs the scan of a table's files for a plan node.
 */
#ifndef ZONED_EXECUTE_H
#define ZONED_EXECUTE_H

#include "access/parallel.h"
#include "nodes/execnodes.h"

#include "aggregate/feed.h"
#include "plan/plan.h"

typedef struct Execution Execution;

/* The plan need not be the node's own, or last beyond the call. */
extern Execution *execution_begin(ScanState *node, const ForeignScan *plan, int flags);

/*
 * Returns a virtual slot, or NULL at the end.  Allocates in the current context, and may reset it.
 */
extern TupleTableSlot *execution_next(Execution *execution);

/* Also frees temporary files.  The others close with the query's memory. */
extern void execution_restart(Execution *execution);

/* After a restart: leaves a stored table's files open for the next statement. */
extern void execution_end(Execution *execution);

extern ZonedScan *execution_scan(const Execution *execution);
extern const ScanPlan *execution_plan(const Execution *execution);

/* Does it return every row that passes, straight from its batch? */
extern bool execution_returns_each_row(const Execution *execution);

/* Of the row that it has returned last, unless it sorts or aggregates. */
extern uint32 execution_place_in_batch(const Execution *execution);

/* If the node returns just columns, has the scan put them in the feed instead. */
extern void execution_divert(Execution *execution, Feed *feed);

/* The steps of a parallel scan, in their order. */
extern Size execution_shared_size(Execution *execution);
extern void execution_share(Execution *execution, ParallelContext *context, void *memory);
extern void execution_rewind_shared(Execution *execution);
extern void execution_attach(Execution *execution, void *memory);
extern void execution_shut_down(Execution *execution);

#endif
