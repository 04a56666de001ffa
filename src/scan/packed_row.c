/*
 * packed_row.c
 *	  Rows as tuples of only the columns that a query needs.
 *
 * A scan returns rows of the table's own shape, with nulls for the columns that nobody
 * reads.  Such tuples would be much slower to sort: a null before a key stops PostgreSQL
 * from caching where the key lies.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"

#include "scan/packed_row.h"
#include "store/numbering.h"

RowPacker *
packer_create(const Schema *schema, ColumnSet *columns, bool has_ctid)
{
	RowPacker *packer = palloc(sizeof(RowPacker));
	TupleDesc descriptor = CreateTemplateTupleDesc(columns->count + has_ctid);

	for (int k = 0; k < columns->count; k++)
		TupleDescCopyEntry(descriptor, (AttrNumber) (k + 1), schema->descriptor,
						   (AttrNumber) (columns->columns[k] + 1));
	if (has_ctid)
		TupleDescInitEntry(descriptor, (AttrNumber) descriptor->natts, "", INT8OID, -1, 0);

	*packer = (RowPacker){
		.columns = columns,
		.has_ctid = has_ctid,
		.row = make_row_slot(schema),
		.narrow = ExecStoreAllNullTuple(MakeSingleTupleTableSlot(descriptor, &TTSOpsVirtual)),
		.packed = MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple)};
	return packer;
}

AttrNumber
packer_attribute(const RowPacker *packer, int column)
{
	for (int k = 0; k < packer->columns->count; k++)
		if (packer->columns->columns[k] == column)
			return (AttrNumber) (k + 1);
	elog(ERROR, "column %d is not among those that the scan returns", column);
}

TupleTableSlot *
packer_load(RowPacker *packer, Batch *batch, uint32 i)
{
	TupleTableSlot *row = reclaim_slot(packer->row);

	input_fill_slot(&batch->input, packer->columns, i, row);
	for (int k = 0; k < packer->columns->count; k++)
	{
		packer->narrow->tts_values[k] = row->tts_values[packer->columns->columns[k]];
		packer->narrow->tts_isnull[k] = row->tts_isnull[packer->columns->columns[k]];
	}
	if (packer->has_ctid)
	{
		packer->narrow->tts_values[packer->columns->count] =
			UInt64GetDatum(batch->file->file->entry.stored->first_row + batch_row(batch, i));
		packer->narrow->tts_isnull[packer->columns->count] = false;
	}
	return packer->narrow;
}

TupleTableSlot *
packer_unpack(RowPacker *packer)
{
	TupleTableSlot *row = reclaim_slot(packer->row);

	slot_getallattrs(packer->packed);
	for (int k = 0; k < packer->columns->count; k++)
	{
		row->tts_values[packer->columns->columns[k]] = packer->packed->tts_values[k];
		row->tts_isnull[packer->columns->columns[k]] = packer->packed->tts_isnull[k];
	}
	if (packer->has_ctid)
		row->tts_tid =
			tid_of_row(DatumGetUInt64(packer->packed->tts_values[packer->columns->count]));
	return row;
}
