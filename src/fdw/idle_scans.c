/*
 * idle_scans.c
 *	  Keeps the buffers of a query's idle scans within one budget.
 *
 * A scan holds decoded vectors, open files and their maps, which may come to megabytes.  It keeps
 * them after a run, since the inner side of a nested loop soon needs them again.  But a query can
 * have a scan for each of a thousand partitions.  So whenever one starts, we measure the one that
 * started before it, and make idle scans free their buffers until the total fits.
 *
 * The latest go first.  A loop over more partitions than fit then still finds the first ones ready.
 */
#include "postgres.h"

#include "compat.h"

#include "lib/ilist.h"
#include "utils/memutils.h"

#include "fdw/idle_scans.h"
#include "format/host.h"

/* Enough for some dozens of partitions in which rows are only looked up. */
#define BUDGET_BYTES THRESHOLD("idle_scan_bytes", 8 << 20)

typedef struct Budget
{
	dlist_node node;
	MemoryContextCallback cleanup;
	const EState *query;
	List *holders;		  /* those that may have buffers, oldest first */
	BufferHolder *latest; /* to start a run */
	Size bytes;
	int members;
} Budget;

/* One for each query that is open, with the newest first. */
static dlist_head budgets = DLIST_STATIC_INIT(budgets);

static void
forget_budget(void *budget)
{
	dlist_delete(&((Budget *) budget)->node);
}

static Budget *
budget_of(EState *query)
{
	dlist_iter iter;
	Budget *budget;

	dlist_foreach(iter, &budgets)
		if (dlist_container(Budget, node, iter.cur)->query == query)
			return dlist_container(Budget, node, iter.cur);

	budget = MemoryContextAlloc(query->es_query_cxt, sizeof(Budget));
	*budget = (Budget){.cleanup = {forget_budget, budget}, .query = query};
	MemoryContextRegisterResetCallback(query->es_query_cxt, &budget->cleanup);
	dlist_push_head(&budgets, &budget->node);
	return budget;
}

void
holder_join_query(BufferHolder *holder, EState *query)
{
	holder->budget = budget_of(query);
	holder->budget->members++;
}

int
holders_in_query(const BufferHolder *holder)
{
	return holder->budget->members;
}

static void
set_bytes(BufferHolder *holder, Size bytes)
{
	holder->budget->bytes += bytes - holder->bytes;
	holder->bytes = bytes;
}

static void
release_idle_holders(Budget *budget)
{
	for (int i = list_length(budget->holders) - 1; i >= 0 && budget->bytes > BUDGET_BYTES; i--)
	{
		BufferHolder *holder = list_nth(budget->holders, i);

		if (holder == budget->latest || !holder->try_release(holder->arg))
			continue;
		set_bytes(holder, 0);
		holder->has_buffers = false;
		budget->holders = list_delete_nth_cell(budget->holders, i);
	}
}

void
holder_start_run(BufferHolder *holder)
{
	Budget *budget = holder->budget;
	BufferHolder *before = budget->latest;

	if (before == holder)
		return;
	budget->latest = holder;
	if (before != NULL)
		set_bytes(before, MemoryContextMemAllocated(before->memory, true));
	release_idle_holders(budget);

	if (!holder->has_buffers)
	{
		MemoryContext caller = MemoryContextSwitchTo(budget->query->es_query_cxt);

		budget->holders = lappend(budget->holders, holder);
		holder->has_buffers = true;
		MemoryContextSwitchTo(caller);
	}
}
