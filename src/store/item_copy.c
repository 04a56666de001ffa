/*
 * item_copy.c
 *	  Copies an archive's items to another TOAST relation, each with its history.
 *
 * When PostgreSQL rewrites a table, it copies only the toasted values that rows point to.  We copy
 * the items as it does the rows.  They go in the order of their keys, so that a file's parts follow
 * each other again.
 */
#include "postgres.h"

#include "compat.h"

#include "access/heapam.h"
#include "access/rewriteheap.h"
#include "access/table.h"
#include "storage/bufmgr.h"
#include "utils/snapmgr.h"

#include "store/item_copy.h"
#include "store/marking.h"
#include "store/storage_writer.h"

bool
is_left_behind(HeapTuple row, Buffer buffer, TransactionId horizon, TransactionId *unseen)
{
	TransactionId deleter = InvalidTransactionId;
	bool is_dead;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	is_dead = HeapTupleSatisfiesVacuum(row, horizon, buffer) == HEAPTUPLE_DEAD;
	if (is_dead && !HeapTupleHeaderXminInvalid(row->t_data))
		deleter = HeapTupleHeaderGetUpdateXid(row->t_data);
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	if (TransactionIdFollows(deleter, *unseen))
		*unseen = deleter;
	return is_dead;
}

void
copy_items(const Storage *old, const Storage *new, ItemKind first, ItemKind last, Cutoffs *cutoffs)
{
	Relation from = storage_open(old, AccessShareLock);
	Relation to = storage_open(new, AccessExclusiveLock);
	RewriteState rewrite =
		begin_heap_rewrite(from, to, cutoffs->horizon, cutoffs->frozen, cutoffs->oldest_multi);
	ItemScan scan;

	items_of_kinds(&scan, old, SnapshotAny, first, last);
	scan.shows_pieces = true;
	while (items_next(&scan))
	{
		HeapTuple copy;

		if (is_left_behind(scan.tuple, item_buffer(&scan), cutoffs->horizon, &cutoffs->unseen))
			continue;
		copy = heap_copytuple(scan.tuple);
		if (scan.item.kind == ITEM_ROW_MARK)
			forget_successor(copy, scan.item.number);
		rewrite_heap_tuple(rewrite, scan.tuple, copy);
		index_toast_row(to, copy);
		heap_freetuple(copy);
	}
	items_end(&scan);
	end_heap_rewrite(rewrite);
	table_close(to, NoLock);
	table_close(from, NoLock);
}
