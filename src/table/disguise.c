/*
 * disguise.c
 *	  Lets a table pass for a heap, for heapam's index builds.
 *
 * Those refuse a relation whose rd_tableam is not heapam's own.  So we set it for the time of the
 * call, and again whenever an invalidation has reloaded the relation.  A query that the index's own
 * functions run meanwhile would miss the archived rows, so we refuse it.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/executor.h"
#include "optimizer/plancat.h"
#include "utils/inval.h"

#include "catalog/archives.h"
#include "table/callbacks.h"
#include "table/disguise.h"

static Relation disguised = NULL;

static get_relation_info_hook_type next_info_hook;
static ExecutorStart_hook_type next_start_hook;

static void
disguise_again(Datum unused, Oid relation)
{
	if (disguised != NULL)
		disguised->rd_tableam = heapam;
}

static _Noreturn void
refuse_query(void)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg("cannot read zoned table \"%s\" while building one of its indexes",
				   RelationGetRelationName(disguised)),
			errhint("The functions of an index must not read its table."));
}

static void
plan_relation(PlannerInfo *root, Oid table, bool is_parent, RelOptInfo *rel)
{
	if (disguised != NULL && table == RelationGetRelid(disguised))
		refuse_query();
	if (next_info_hook != NULL)
		next_info_hook(root, table, is_parent, rel);
}

static void
start_query(QueryDesc *query, int flags)
{
	if (disguised != NULL &&
		list_member_oid(query->plannedstmt->relationOids, RelationGetRelid(disguised)))
		refuse_query();
	(next_start_hook != NULL ? next_start_hook : standard_ExecutorStart)(query, flags);
}

void
disguise_init(void)
{
	next_info_hook = get_relation_info_hook;
	get_relation_info_hook = plan_relation;
	next_start_hook = ExecutorStart_hook;
	ExecutorStart_hook = start_query;
	CacheRegisterRelcacheCallback(disguise_again, 0);
}

void
disguise(Relation relation)
{
	if (disguised != NULL)
		elog(ERROR, "cannot build an index of a zoned table while building another");
	disguised = relation;
	relation->rd_tableam = heapam;
}

void
end_disguise(void)
{
	if (disguised != NULL)
		disguised->rd_tableam = archive_routine;
	disguised = NULL;
}

bool
lift_disguise(Relation relation)
{
	if (disguised != relation)
		return false;
	end_disguise();
	return true;
}
