/*
 * patch.c
 *	  Changes some bytes of a heap page in place.
 *
 * GenericXLogFinish() would copy the page and compare it with the copy, which takes ten times as
 * long as deleting a row from a heap.  We know which bytes change, so we write the same kind of WAL
 * record ourselves.  Its data is a list of fragments: an offset, a length and so many bytes.
 */
#include "postgres.h"

#include "compat.h"

#include "access/gist_private.h"
#include "access/transam.h"
#include "access/xlog.h"
#include "access/xloginsert.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "store/patch.h"

static void
log_patches(const Patch *patches, int count)
{
	OffsetNumber headers[MAX_PATCHES][2];
	int block = -1;
	XLogRecPtr end;

	XLogBeginInsert();
	for (int i = 0; i < count; i++)
	{
		if (i == 0 || patches[i].buffer != patches[i - 1].buffer)
			XLogRegisterBuffer(++block, patches[i].buffer, REGBUF_STANDARD);
		headers[i][0] = (const char *) patches[i].place - BufferGetPage(patches[i].buffer);
		headers[i][1] = patches[i].len;
		XLogRegisterBufData(block, (char *) headers[i], sizeof(headers[i]));
		XLogRegisterBufData(block, (char *) patches[i].place, (int) patches[i].len);
	}
	end = XLogInsert(RM_GENERIC_ID, 0);
	for (int i = 0; i < count; i++)
		PageSetLSN(BufferGetPage(patches[i].buffer), end);
}

void
apply_patches(Relation relation, const Patch *patches, int count)
{
	Assert(count <= MAX_PATCHES);
	START_CRIT_SECTION();
	for (int i = 0; i < count; i++)
	{
		memcpy(unconstify(void *, patches[i].place), patches[i].bytes, patches[i].len);
		MarkBufferDirty(patches[i].buffer);
	}
	if (RelationNeedsWAL(relation))
		log_patches(patches, count);
	END_CRIT_SECTION();
}

/* The last patch takes all that is left. */
void
write_differences(Relation relation, Buffer buffer, const void *place, const void *words,
				  size_t len)
{
	const char *old = place;
	const char *new = words;
	Patch patches[MAX_PATCHES];
	int count = 0;

	for (size_t at = 0; at < len; at += sizeof(uint64))
	{
		if (memcmp(old + at, new + at, sizeof(uint64)) == 0)
			continue;
		if (count < MAX_PATCHES)
			patches[count++] = (Patch){buffer, old + at, new + at};
		patches[count - 1].len =
			old + at + sizeof(uint64) - (const char *) patches[count - 1].place;
	}
	if (count > 0)
		apply_patches(relation, patches, count);
}

Buffer
lock_page_of(Relation relation, const ItemPointerData *tid)
{
	Buffer buffer = ReadBuffer(relation, ItemPointerGetBlockNumberNoCheck(tid));

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	return buffer;
}

Patch
edit_header(Buffer buffer, const ItemPointerData *tid, HeapTupleHeaderData *copy)
{
	Page page = BufferGetPage(buffer);
	const void *header = PageGetItem(page, PageGetItemId(page, ItemPointerGetOffsetNumber(tid)));

	return (Patch){buffer, header, memcpy(copy, header, SizeofHeapTupleHeader),
				   SizeofHeapTupleHeader};
}

/*
 * There is no WAL record just for this.  But the one for the reuse of an index page does nothing
 * else: it cancels a standby's queries that are older than a transaction, with SQLSTATE 40001.
 */
void
cancel_standby_snapshots(Relation relation, TransactionId xid)
{
	FullTransactionId next = ReadNextFullTransactionId();

	if (TransactionIdIsNormal(xid) && RelationNeedsWAL(relation) && XLogStandbyInfoActive())
		log_snapshot_conflict(relation,
							  FullTransactionIdFromU64(U64FromFullTransactionId(next) -
													   (XidFromFullTransactionId(next) - xid)));
}

HeapTupleData
heap_row_at(Relation relation, Buffer buffer, OffsetNumber offset)
{
	Page page = BufferGetPage(buffer);
	ItemId line = PageGetItemId(page, offset);
	HeapTupleData row = {ItemIdGetLength(line), .t_tableOid = RelationGetRelid(relation)};

	ItemPointerSet(&row.t_self, BufferGetBlockNumber(buffer), offset);
	if (ItemIdIsNormal(line))
		row.t_data = (HeapTupleHeader) PageGetItem(page, line);
	return row;
}
