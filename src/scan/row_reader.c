/*
 * row_reader.c
 *	  A table's rows one at a time, for commands that have no plan.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "scan/row_reader.h"

RowReader *
row_reader_create(Table *table, const Bitmapset *attributes)
{
	RowReader *reader = palloc(sizeof(RowReader));

	*reader = (RowReader){.slot = make_row_slot(table->schema),
						  .row_memory = AllocSetContextCreate(CurrentMemoryContext, "zoned row",
															  ALLOCSET_DEFAULT_SIZES),
						  .scan = scan_create(table, NULL),
						  .columns = column_set_create(table->schema, attributes)};
	read_ahead_expect(reader->scan->ahead, reader->columns);
	batch_limit_rows(reader->scan->batch, reader->columns->count * sizeof(Bytes));
	return reader;
}

static bool
find_row(RowReader *reader)
{
	do
	{
		if (reader->next >= batch_count(reader->scan->batch))
		{
			reader->next = 0;
			if (!scan_next_batch(reader->scan))
				return false;
		}
	} while (!scan_row_passes(reader->scan, reader->next++));
	return true;
}

bool
row_reader_next(RowReader *reader)
{
	MemoryContext caller = MemoryContextSwitchTo(reader->row_memory);
	bool found;

	CHECK_FOR_INTERRUPTS();
	MemoryContextReset(reader->row_memory);
	found = find_row(reader);
	if (found)
		input_fill_slot(&reader->scan->batch->input, reader->columns, reader->next - 1,
						reclaim_slot(reader->slot));
	MemoryContextSwitchTo(caller);
	return found;
}
