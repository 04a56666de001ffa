/*
 * top_groups.c
 *	  Tells which groups cannot be among the first few, for ORDER BY with a LIMIT.
 *
 * A Sort node still stands above us, so this only has to spare it most of its input.  We collect
 * the sort keys of twice as many groups as are wanted, sort them, and keep the better half.  The
 * last of those is then the bar that a group must reach.  Most groups miss it by their first key,
 * and their other outputs are never computed.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/sortsupport.h"

#include "aggregate/top_groups.h"

struct TopGroups
{
	TupleDesc outputs;
	int nkeys;
	SortSupportData *keys; /* each with its output as ssup_attno */
	int wanted;
	MemoryContext memory; /* of the rows */
	NullableDatum **rows;
	int count;
	const NullableDatum *bar; /* NULL until the rows have been sorted once */
};

TopGroups *
top_groups_create(List *order, int wanted, TupleDesc outputs)
{
	TopGroups *top = palloc(sizeof(TopGroups));
	ListCell *cell;

	*top = (TopGroups){.outputs = outputs,
					   .keys = palloc0(list_length(order) * sizeof(SortSupportData)),
					   .wanted = wanted,
					   .memory = AllocSetContextCreate(CurrentMemoryContext, "zoned top groups",
													   ALLOCSET_DEFAULT_SIZES),
					   .rows = palloc(2 * sizeof(NullableDatum *) * wanted)};
	foreach(cell, order)
	{
		SortSupport key = &top->keys[top->nkeys++];

		key->ssup_cxt = CurrentMemoryContext;
		key->ssup_attno = (AttrNumber) list_nth_oid(lfirst(cell), ORDER_OUTPUT);
		key->ssup_collation = list_nth_oid(lfirst(cell), ORDER_COLLATION);
		key->ssup_nulls_first = list_nth_oid(lfirst(cell), ORDER_NULLS_FIRST);
		PrepareSortSupportFromOrderingOp(list_nth_oid(lfirst(cell), ORDER_OPERATOR), key);
	}
	return top;
}

static inline int
compare_keys(const TopGroups *top, int key, NullableDatum a, NullableDatum b)
{
	return ApplySortComparator(a.value, a.isnull, b.value, b.isnull, &top->keys[key]);
}

static int
compare_rows(const void *a, const void *b, void *arg)
{
	const TopGroups *top = arg;
	int order = 0;

	for (int i = 0; order == 0 && i < top->nkeys; i++)
		order = compare_keys(top, i, (*(NullableDatum *const *) a)[i],
							 (*(NullableDatum *const *) b)[i]);
	return order;
}

static Form_pg_attribute
attribute_of(const TopGroups *top, int key)
{
	return TupleDescAttr(top->outputs, top->keys[key].ssup_attno);
}

static void
raise_bar(TopGroups *top)
{
	qsort_interruptible(top->rows, top->count, sizeof(NullableDatum *), compare_rows, top);
	while (top->count > top->wanted)
	{
		NullableDatum *row = top->rows[--top->count];

		for (int i = 0; i < top->nkeys; i++)
			if (!row[i].isnull && !attribute_of(top, i)->attbyval)
				pfree(DatumGetPointer(row[i].value));
		pfree(row);
	}
	top->bar = top->rows[top->wanted - 1];
}

static void
keep_row(TopGroups *top, OutputGetter get, void *arg)
{
	NullableDatum *row = MemoryContextAlloc(top->memory, top->nkeys * sizeof(NullableDatum));
	MemoryContext caller;

	for (int i = 0; i < top->nkeys; i++)
		row[i] = get(arg, top->keys[i].ssup_attno);
	caller = MemoryContextSwitchTo(top->memory);
	for (int i = 0; i < top->nkeys; i++)
		if (!row[i].isnull)
			row[i].value = datumCopy(row[i].value, attribute_of(top, i)->attbyval,
									 attribute_of(top, i)->attlen);
	MemoryContextSwitchTo(caller);

	top->rows[top->count++] = row;
	if (top->count == 2 * top->wanted)
		raise_bar(top);
}

/* A group that ties with the bar passes, since later sort keys or WITH TIES may still want it. */
bool
top_groups_offer(TopGroups *top, OutputGetter get, void *arg)
{
	int order = top->bar == NULL ? -1 : 0;

	for (int i = 0; order == 0 && i < top->nkeys; i++)
		order = compare_keys(top, i, get(arg, top->keys[i].ssup_attno), top->bar[i]);
	if (order < 0)
		keep_row(top, get, arg);
	return order <= 0;
}

void
top_groups_reset(TopGroups *top)
{
	MemoryContextReset(top->memory);
	top->count = 0;
	top->bar = NULL;
}
