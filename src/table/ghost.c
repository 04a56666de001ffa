/*
 * ghost.c
 *	  Has heapam update or delete an archived row.
 *
 * An update must be decoded as one, and must hand KEY SHARE locks on to the new version.  heapam
 * does both if it has an old version to update.  So we insert a "ghost" of the archived row into
 * the heap, under a command id that no snapshot reaches, and have heapam update that.  Then we make
 * the ghost dead to everyone, and cut the new version loose from it.
 *
 * This rewrites the headers of heap tuples.  test/specs fails if their meaning changes.
 */
#include "postgres.h"

#include "compat.h"

#include "access/heapam.h"
#include "access/heaptoast.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/datum.h"
#include "utils/snapmgr.h"

#include "store/patch.h"
#include "table/callbacks.h"
#include "table/ghost.h"

#define GHOST_COMMAND (InvalidCommandId - 2)

static bool
is_in(const Bitmapset *attributes, int index)
{
	return bms_is_member(index + 1 - FirstLowInvalidHeapAttributeNumber, attributes);
}

bool
changes_key(Relation relation, const TupleTableSlot *old, TupleTableSlot *new)
{
	Bitmapset *keys = RelationGetIndexAttrBitmap(relation, INDEX_ATTR_BITMAP_KEY);
	bool is_changed = false;

	slot_getallattrs(new);
	for (int i = 0; i < RelationGetNumberOfAttributes(relation) && !is_changed; i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(relation), i);

		is_changed =
			is_in(keys, i) &&
			(old->tts_isnull[i] != new->tts_isnull[i] ||
			 (!old->tts_isnull[i] && !datum_image_eq(old->tts_values[i], new->tts_values[i],
													 column->attbyval, column->attlen)));
	}
	bms_free(keys);
	return is_changed;
}

/* It has only the values that heapam looks at: the keys, and what decoding needs of an old row. */
static ItemPointerData
insert_ghost(Relation relation, const TupleTableSlot *old, RowLocks locks)
{
	TupleDesc descriptor = RelationGetDescr(relation);
	Bitmapset *needed =
		bms_join(RelationGetIndexAttrBitmap(relation, INDEX_ATTR_BITMAP_KEY),
				 RelationGetIndexAttrBitmap(relation, INDEX_ATTR_BITMAP_IDENTITY_KEY));
	bool needs_all = RelationGetForm(relation)->relreplident == REPLICA_IDENTITY_FULL &&
					 RelationIsLogicallyLogged(relation);
	bool *nulls = palloc(descriptor->natts);
	ItemPointerData place;
	HeapTuple ghost;

	for (int i = 0; i < descriptor->natts; i++)
		nulls[i] = old->tts_isnull[i] || !(needs_all || is_in(needed, i));
	ghost = heap_form_tuple(descriptor, old->tts_values, nulls);
	heap_insert(relation, ghost, GHOST_COMMAND, HEAP_INSERT_NO_LOGICAL, NULL);
	place = ghost->t_self;
	if (relation->pgstat_info != NULL && relation->pgstat_info->trans != NULL)
		relation->pgstat_info->trans->tuples_inserted--;

	/* A command cannot delete the toasted values that it has inserted. */
	if (ghost->t_len > TOAST_TUPLE_THRESHOLD)
		CommandCounterIncrement();
	heap_freetuple(ghost);
	bms_free(needed);
	pfree(nulls);

	if (TransactionIdIsValid(locks.xmax))
	{
		Buffer buffer = lock_page_of(relation, &place);
		HeapTupleHeaderData header;
		Patch patch = edit_header(buffer, &place, &header);

		set_row_locks(&header, locks);
		apply_patches(relation, &patch, 1);
		UnlockReleaseBuffer(buffer);
	}
	return place;
}

/*
 * The ghost ends as an aborted speculative insertion does, so that no index build meets its nulls.
 * It has no index entries, so it cannot be the root of a HOT chain.  If it is that now, its heir is
 * on the same page and must change along with it.
 */
static void
lay_to_rest(Relation relation, ItemPointer ghost, ItemPointer heir, CommandId command)
{
	Buffer buffer = lock_page_of(relation, ghost);
	HeapTupleHeaderData old;
	HeapTupleHeaderData new;
	Patch patches[2] = {edit_header(buffer, ghost, &old)};
	int count = 1;

	HeapTupleHeaderSetXmin(&old, InvalidTransactionId);
	HeapTupleHeaderClearHotUpdated(&old);
	old.t_ctid = *ghost;
	if (heir != NULL && ItemPointerGetBlockNumber(heir) != BufferGetBlockNumber(buffer))
	{
		apply_patches(relation, patches, count--);
		UnlockReleaseBuffer(buffer);
		buffer = lock_page_of(relation, heir);
	}
	if (heir != NULL)
	{
		patches[count++] = edit_header(buffer, heir, &new);
		HeapTupleHeaderClearHeapOnly(&new);
		HeapTupleHeaderSetCmin(&new, command);
	}
	apply_patches(relation, patches, count);
	UnlockReleaseBuffer(buffer);
}

void
update_ghost(Relation relation, const TupleTableSlot *old, RowLocks locks, TupleTableSlot *new,
			 CommandId command)
{
	ItemPointerData ghost = insert_ghost(relation, old, locks);
	TM_FailureData failure;
	IndexUpdates indexes;
	LockTupleMode mode;

	if (heapam->tuple_update(relation, &ghost, new, GHOST_COMMAND + 1, SnapshotAny, InvalidSnapshot,
							 true, &failure, &mode, &indexes) != TM_Ok)
		elog(ERROR, "could not update the copy of an archived row");
	lay_to_rest(relation, &ghost, &new->tts_tid, command);
}

void
delete_ghost(Relation relation, const TupleTableSlot *old)
{
	ItemPointerData ghost = insert_ghost(relation, old, (RowLocks){0});
	TM_FailureData failure;

	if (heap_delete(relation, &ghost, GHOST_COMMAND + 1, InvalidSnapshot, true, &failure, false) !=
		TM_Ok)
		elog(ERROR, "could not delete the copy of an archived row");
	lay_to_rest(relation, &ghost, NULL, InvalidCommandId);
}
