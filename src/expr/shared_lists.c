/*
 * shared_lists.c
 *	  Lets the scans of one query share what is made from a long list.
 *
 * Sorting and hashing the keys of "= ANY (...)" can take milliseconds and megabytes.  Each of a
 * thousand partitions has that condition, with the same list.  So the work is done by a matcher
 * that belongs to the query, and those of the scans borrow from it.
 */
#include "postgres.h"

#include "compat.h"

#include "access/detoast.h"
#include "lib/ilist.h"
#include "utils/memutils.h"

#include "expr/shared_lists.h"

/* A shorter list is not worth looking for. */
#define LEAST_BYTES THRESHOLD("shared_list_bytes", 1024)

/* Each lies in a memory context of its own, under its query's. */
typedef struct SharedList
{
	dlist_node node;
	MemoryContextCallback cleanup;
	MemoryContext query;
	Matcher *matcher;
} SharedList;

static dlist_head shared_lists = DLIST_STATIC_INIT(shared_lists);

/* They may be about different tables. */
static bool
is_same_test(const Condition *a, const Condition *b)
{
	return a->type->oid == b->type->oid && a->type->typmod == b->type->typmod &&
		   a->opno == b->opno && a->collation == b->collation && a->is_negated == b->is_negated &&
		   a->cast == b->cast && (a->hasher == NULL) == (b->hasher == NULL) &&
		   a->order->kind == b->order->kind;
}

static void
forget_list(void *list)
{
	dlist_delete(&((SharedList *) list)->node);
}

/* On the way, it frees those that no scan uses any more. */
static Matcher *
find_lender(const Condition *condition, Datum value, MemoryContext query)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify(iter, &shared_lists)
	{
		SharedList *list = dlist_container(SharedList, node, iter.cur);

		if (list->query != query)
			continue;
		if (is_same_test(list->matcher->condition, condition) &&
			matcher_has_argument(list->matcher, value))
			return list->matcher;
		if (list->matcher->borrowers == 0)
			MemoryContextDelete(GetMemoryChunkContext(list));
	}
	return NULL;
}

static Matcher *
make_lender(const Condition *condition, Datum value, MemoryContext query)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(query, "zoned shared list", ALLOCSET_SMALL_SIZES));
	SharedList *list = palloc(sizeof(SharedList));

	*list = (SharedList){
		.cleanup = {forget_list, list}, .query = query, .matcher = matcher_create(condition)};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &list->cleanup);
	dlist_push_head(&shared_lists, &list->node);
	MemoryContextSwitchTo(caller);
	matcher_set_argument(list->matcher, value, false);
	return list->matcher;
}

bool
share_long_list(Matcher *matcher, Datum value, MemoryContext query)
{
	const Condition *condition = matcher->condition;
	Matcher *lender;

	if (condition->kind != CONDITION_COMPARE || !condition->is_list || condition->rising != NULL ||
		toast_raw_datum_size(value) < LEAST_BYTES)
		return false;
	matcher_forget_argument(matcher);
	lender = find_lender(condition, value, query);
	matcher_borrow_argument(matcher,
							lender != NULL ? lender : make_lender(condition, value, query));
	return true;
}
