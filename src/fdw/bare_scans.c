/*
 * bare_scans.c
 *	  Refuses a plan that reads a zoned table through an index alone.
 *
 * Our planner hook puts each such scan below a Zoned Scan.  But another extension's hook may run
 * after ours, and make PostgreSQL's paths anew.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/rel.h"

#include "catalog/archives.h"
#include "fdw/bare_scans.h"
#include "fdw/stored_node.h"

static ExecutorStart_hook_type next_start_hook;

/* "allowed" is the scan of hot rows that belongs to the Zoned Scan above, if there is one. */
static bool
refuse_bare_index_scans(PlanState *node, ScanState *allowed)
{
	if (stored_hot_scan(node) != NULL)
		allowed = stored_hot_scan(node);
	else if ((IsA(node, IndexScanState) || IsA(node, IndexOnlyScanState) ||
			  IsA(node, BitmapHeapScanState)) &&
			 (ScanState *) node != allowed && has_archive(((ScanState *) node)->ss_currentRelation))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot run a plan that reads zoned table \"%s\" through an index alone",
					   RelationGetRelationName(((ScanState *) node)->ss_currentRelation)),
				errdetail("It would miss the archived rows."),
				errhint("Another extension has replaced the plan.  Turn that off for this query."));
	return planstate_tree_walker(node, refuse_bare_index_scans, allowed);
}

static void
start_query(QueryDesc *query, int flags)
{
	(next_start_hook != NULL ? next_start_hook : standard_ExecutorStart)(query, flags);
	if (archive_routine != NULL)
		(void) refuse_bare_index_scans(query->planstate, NULL);
}

void
bare_scans_init(void)
{
	next_start_hook = ExecutorStart_hook;
	ExecutorStart_hook = start_query;
}
