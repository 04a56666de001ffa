/*
 * packed_row.h
 *	  Rows as tuples of only the columns that a query needs.
 */
#ifndef ZONED_PACKED_ROW_H
#define ZONED_PACKED_ROW_H

#include "scan/batch.h"

typedef struct RowPacker
{
	ColumnSet *columns;
	bool has_ctid;			/* the row's number in its archive follows the columns */
	TupleTableSlot *row;	/* virtual, with the table's descriptor */
	TupleTableSlot *narrow; /* virtual, with an attribute for each of the columns */
	TupleTableSlot *packed; /* for minimal tuples of that descriptor */
} RowPacker;

extern RowPacker *packer_create(const Schema *schema, ColumnSet *columns, bool has_ctid);

/* The attribute of the narrow tuples that holds one of the columns. */
extern AttrNumber packer_attribute(const RowPacker *packer, int column);

/* Puts the i'th selected row in both virtual slots, and returns the narrow one. */
extern TupleTableSlot *packer_load(RowPacker *packer, Batch *batch, uint32 i);

/* Returns the tuple that is in the packed slot, as a row of the table. */
extern TupleTableSlot *packer_unpack(RowPacker *packer);

#endif
