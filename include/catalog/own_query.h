/*
 * own_query.h
 *	  Runs the statements of upkeep, from which no policy hides the rows of the user's own table.
 */
#ifndef ZONED_OWN_QUERY_H
#define ZONED_OWN_QUERY_H

#include "nodes/plannodes.h"
#include "tcop/dest.h"

/* Plans a SELECT.  Policies apply, except to the table in its FROM if the user owns that. */
extern PlannedStmt *plan_own_select(SelectStmt *select);

/* With the active snapshot.  Without a receiver, it makes only the checks before the first row. */
extern uint64 run_plan(PlannedStmt *plan, DestReceiver *receiver);

/*
 * Runs DDL, or a SELECT or a DELETE, whose rows it counts.  Policies apply, except to the user's
 * own tables where the statement itself names them.
 */
extern uint64 run_own_statement(const char *text, DestReceiver *receiver);

#endif
