/*
 * scrolling.c
 *	  Lets a cursor move backward over a node that can only go forward.
 *
 * A cursor on a heap may do that without having said SCROLL.  Few ever do, and many read far more
 * rows than we could keep.  So we only count the rows until the first step backward.  Then we run
 * the node again up to that place, and from there on keep all of its rows, as a Material node does.
 * Unlike that node we keep their ctids too, so WHERE CURRENT OF goes on working.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/rel.h"
#include "utils/tuplestore.h"

#include "fdw/scrolling.h"

struct Scrolling
{
	ScanState *node;
	TupleTableSlot *(*next)(ScanState *node);
	void (*restart)(ScanState *node);

	uint64 fetches; /* before the first step backward, with the one that found no row */
	bool has_ended;

	Tuplestorestate *rows; /* NULL until that step */
	TupleTableSlot *kept;  /* has the ctid after the node's outputs */
	TupleTableSlot *result;
};

Scrolling *
scrolling_create(ScanState *node, TupleTableSlot *(*next)(ScanState *node),
				 void (*restart)(ScanState *node))
{
	TupleDesc outputs = ExecGetResultType(&node->ps);
	TupleDesc kept = CreateTemplateTupleDesc(outputs->natts + 1);
	Scrolling *scrolling = palloc(sizeof(Scrolling));

	for (int number = 1; number <= outputs->natts; number++)
		TupleDescCopyEntry(kept, (AttrNumber) number, outputs, (AttrNumber) number);
	TupleDescInitEntry(kept, (AttrNumber) kept->natts, "", TIDOID, -1, 0);
	*scrolling =
		(Scrolling){node, next, restart,
					.kept = ExecInitExtraTupleSlot(node->ps.state, kept, &TTSOpsMinimalTuple),
					.result = ExecInitExtraTupleSlot(node->ps.state, outputs, &TTSOpsVirtual)};
	return scrolling;
}

static void
copy_outputs(TupleTableSlot *to, TupleTableSlot *from, int count)
{
	slot_getallattrs(from);
	ExecClearTuple(to);
	memcpy(to->tts_values, from->tts_values, count * sizeof(Datum));
	memcpy(to->tts_isnull, from->tts_isnull, count * sizeof(bool));
}

static void
keep_row(Scrolling *scrolling, TupleTableSlot *row)
{
	TupleTableSlot *kept = scrolling->kept;
	int count = kept->tts_tupleDescriptor->natts - 1;

	copy_outputs(kept, row, count);
	kept->tts_values[count] = PointerGetDatum(&scrolling->node->ss_ScanTupleSlot->tts_tid);
	kept->tts_isnull[count] = false;
	tuplestore_putvalues(scrolling->rows, kept->tts_tupleDescriptor, kept->tts_values,
						 kept->tts_isnull);
}

static TupleTableSlot *
fetch_new_row(Scrolling *scrolling)
{
	TupleTableSlot *row = scrolling->has_ended ? NULL : scrolling->next(scrolling->node);

	scrolling->has_ended = TupIsNull(row);
	if (scrolling->has_ended)
		return ExecClearTuple(scrolling->node->ss_ScanTupleSlot);
	if (scrolling->rows != NULL)
		keep_row(scrolling, row);
	return row;
}

/* Leaves the store's pointer beyond its last row. */
static void
begin_keeping(Scrolling *scrolling)
{
	EState *query = scrolling->node->ps.state;

	scrolling->rows = tuplestore_begin_heap(true, false, work_mem);
	(void) tuplestore_advance(scrolling->rows, true);
	scrolling->has_ended = false;
	query->es_direction = ForwardScanDirection;
	scrolling->restart(scrolling->node);
	for (uint64 i = 0; i < scrolling->fetches; i++)
		(void) fetch_new_row(scrolling);
	query->es_direction = BackwardScanDirection;
}

static TupleTableSlot *
return_kept_row(Scrolling *scrolling)
{
	const ScanState *node = scrolling->node;
	int count = scrolling->result->tts_tupleDescriptor->natts;

	copy_outputs(scrolling->result, scrolling->kept, count);
	if (node->ss_currentRelation != NULL)
	{
		if (TTS_EMPTY(node->ss_ScanTupleSlot))
			ExecStoreAllNullTuple(node->ss_ScanTupleSlot);
		node->ss_ScanTupleSlot->tts_tableOid = RelationGetRelid(node->ss_currentRelation);
		node->ss_ScanTupleSlot->tts_tid =
			*(ItemPointer) DatumGetPointer(scrolling->kept->tts_values[count]);
	}
	return ExecStoreVirtualTuple(scrolling->result);
}

TupleTableSlot *
scrolling_fetch(Scrolling *scrolling)
{
	bool is_forward = ScanDirectionIsForward(scrolling->node->ps.state->es_direction);

	if (scrolling->rows == NULL && is_forward)
	{
		scrolling->fetches += !scrolling->has_ended;
		return fetch_new_row(scrolling);
	}
	if (scrolling->rows == NULL)
		begin_keeping(scrolling);

	/* From beyond the end, the store first steps onto its last row, where we may be already. */
	if (!is_forward && tuplestore_ateof(scrolling->rows) && !scrolling->has_ended)
		(void) tuplestore_advance(scrolling->rows, false);
	if (tuplestore_gettupleslot(scrolling->rows, is_forward, false, scrolling->kept))
		return return_kept_row(scrolling);
	return is_forward ? fetch_new_row(scrolling)
					  : ExecClearTuple(scrolling->node->ss_ScanTupleSlot);
}

void
scrolling_reset(Scrolling *scrolling)
{
	ExecClearTuple(scrolling->kept);
	if (scrolling->rows != NULL)
		tuplestore_end(scrolling->rows);
	scrolling->rows = NULL;
	scrolling->fetches = 0;
	scrolling->has_ended = false;
}
