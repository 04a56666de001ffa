/*
 * row_id.h
 *	  A zoned row's ctid, which is its number among all rows of the table's files.
 */
#ifndef ZONED_ROW_ID_H
#define ZONED_ROW_ID_H

#include "storage/itemptr.h"

static inline void
ctid_from_row(ItemPointer ctid, uint64 row)
{
	ItemPointerSet(ctid, row / MaxOffsetNumber, row % MaxOffsetNumber + 1);
}

#endif
