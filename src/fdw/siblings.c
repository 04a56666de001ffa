/*
 * siblings.c
 *	  Links the scans of one parent's partitions.
 *
 * An Append runs its children one after another, so a lookup in twenty offloaded partitions would
 * wait for twenty round trips.  With these links, the first scan that goes to a bucket can ask for
 * the others as well.  The executor initializes the children in order, which is how we find them.
 */
#include "postgres.h"

#include "compat.h"

#include "nodes/pathnodes.h"

#include "fdw/siblings.h"

/* The scan that was added last, for as long as its query lasts. */
static struct
{
	const EState *query;
	Index parent;
	int position; /* in the plan's appendRelations */
	ZonedScan *scan;
} latest;

static void
forget_query(void *query)
{
	if (latest.query == query)
		latest.query = NULL;
}

/* Zero for none.  The list is in much the same order as the scans, so we go on from the last. */
static Index
parent_of(const EState *query, Index child)
{
	List *links = query->es_plannedstmt->appendRelations;

	for (int i = 0; i < list_length(links); i++)
	{
		int position = (latest.position + i) % list_length(links);
		const AppendRelInfo *link = list_nth(links, position);

		if (link->child_relid != child)
			continue;
		latest.position = position;
		return OidIsValid(link->parent_reloid) ? link->parent_relid : 0;
	}
	return 0;
}

/*
 * A scan with parameters cannot start before its time, and may never run.  A file table would take
 * requests just to be listed.  A parallel scan does not know which files will be its own.
 */
void
link_to_sibling(ScanState *node, ZonedScan *scan)
{
	EState *query = node->ps.state;
	Index parent;

	if (!bms_is_empty(node->ps.plan->allParam) || !scan->table->schema->is_stored ||
		node->ps.plan->parallel_aware)
		return;
	parent = parent_of(query, ((Scan *) node->ps.plan)->scanrelid);
	if (parent == 0)
		return;

	if (latest.query != query)
	{
		MemoryContextCallback *callback =
			MemoryContextAlloc(query->es_query_cxt, sizeof(MemoryContextCallback));

		*callback = (MemoryContextCallback){forget_query, query};
		MemoryContextRegisterResetCallback(query->es_query_cxt, callback);
	}
	else if (latest.parent == parent)
		latest.scan->sibling = scan;
	latest.query = query;
	latest.parent = parent;
	latest.scan = scan;
}
