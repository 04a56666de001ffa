/*
 * feed.c
 *	  Gives a consumer batches of vectors, whether the rows come from zoned scans or as tuples.
 *
 * A parent's partitions may be heaps as well as zoned tables, and have their columns in any order.
 * The feed makes them all look alike.  A zoned scan lends its own vectors, and a heap's tuples are
 * collected into new ones.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/executor.h"
#include "utils/memutils.h"

#include "aggregate/feed.h"
#include "types/builder.h"
#include "types/owned.h"

/* A batch of tuples ends when a column has this many bytes. */
#define MOST_COLUMN_BYTES (1 << 20)

typedef struct FeedColumn
{
	Builder *builder;
	const Vector *built;

	/* For narrowed rows: indexed by whether the vector may be coded. */
	OwnedVector kept[2];
	uint64 kept_for[2]; /* the input's serial */
} FeedColumn;

struct Feed
{
	VectorInput input;
	Schema schema;
	FeedColumn *columns;
	Consumer consume;
	void *arg;
	bool is_stopped;
	MemoryContext garbage;
	uint32 tuples; /* in the builders */

	VectorInput *source; /* NULL while the builders are */
	const int *source_columns;
	const uint16 *rows; /* of the source, if the input has been narrowed */
};

static const Vector *
gather_rows(OwnedVector *owned, MemoryContext memory, const Vector *all, const uint16 *rows,
			uint32 count)
{
	void *values = owned_start(owned, memory, all->lane, count);

	if (all->codes != NULL)
	{
		for (uint32 i = 0; i < count; i++)
			((uint32 *) values)[i] = all->codes[rows[i]];
		owned->vector = (Vector){count, all->lane, .codes = values, .dictionary = all->dictionary};
	}
	else if (all->lane == LANE_BYTES)
		for (uint32 i = 0; i < count; i++)
			((Bytes *) values)[i] = all->bytes[rows[i]];
	else
		for (uint32 i = 0; i < count; i++)
			((int64 *) values)[i] = all->ints[rows[i]];
	owned->vector.scale = all->scale;
	owned->vector.source = all->source;

	if (all->nulls != NULL)
	{
		uint64 *nulls = owned_nulls(owned);

		bitmap_fill(nulls, count, false);
		for (uint32 i = 0; i < count; i++)
			nulls[i / 64] |= (uint64) bit_test(all->nulls, rows[i]) << (i % 64);
	}
	return &owned->vector;
}

static const Vector *
feed_column(VectorInput *input, int index, bool may_be_coded)
{
	Feed *feed = (Feed *) input;
	FeedColumn *column = &feed->columns[index];
	const Vector *all =
		feed->source != NULL
			? feed->source->column(feed->source, feed->source_columns[index], may_be_coded)
			: column->built;

	if (feed->rows == NULL)
		return all;
	if (column->kept_for[may_be_coded] != input->serial)
		(void) gather_rows(&column->kept[may_be_coded], feed->schema.memory, all, feed->rows,
						   input->count);
	column->kept_for[may_be_coded] = input->serial;
	return &column->kept[may_be_coded].vector;
}

static const Vector *
feed_dictionary(VectorInput *input, int index)
{
	Feed *feed = (Feed *) input;

	return feed->source != NULL
			   ? feed->source->dictionary(feed->source, feed->source_columns[index])
			   : NULL;
}

static bool
feed_may_have_nulls(VectorInput *input, int index)
{
	Feed *feed = (Feed *) input;

	return feed->source == NULL ||
		   feed->source->may_have_nulls(feed->source, feed->source_columns[index]);
}

Feed *
feed_create(TupleDesc descriptor, Consumer consume, void *arg)
{
	Feed *feed = palloc(sizeof(Feed));

	*feed =
		(Feed){.input = {&feed->schema, 0, 1, 1, feed_column, feed_dictionary, feed_may_have_nulls},
			   .schema = {.memory = CurrentMemoryContext,
						  .descriptor = descriptor,
						  .count = descriptor->natts,
						  .columns = palloc0(descriptor->natts * sizeof(TableColumn))},
			   .columns = palloc0(descriptor->natts * sizeof(FeedColumn)),
			   .consume = consume,
			   .arg = arg,
			   .garbage = AllocSetContextCreate(CurrentMemoryContext, "zoned batch",
												ALLOCSET_START_SMALL_SIZES)};
	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
		TableColumn *column = &feed->schema.columns[i];

		column->name = NameStr(attribute->attname);
		column->type = value_type_create(attribute->atttypid, -1, attribute->attcollation);
		feed->columns[i].builder = builder_create(column->type);
	}
	return feed;
}

VectorInput *
feed_input(Feed *feed)
{
	return &feed->input;
}

static void
empty_builders(Feed *feed)
{
	for (int i = 0; i < feed->schema.count; i++)
		builder_reset(feed->columns[i].builder);
	feed->tuples = 0;
}

void
feed_release(Feed *feed)
{
	for (FeedColumn *column = feed->columns; column < feed->columns + feed->schema.count; column++)
	{
		builder_release(column->builder);
		owned_release(&column->kept[false]);
		owned_release(&column->kept[true]);
	}
}

void
feed_start(Feed *feed)
{
	empty_builders(feed);
	feed->is_stopped = false;
}

static void
hand_over(Feed *feed, VectorInput *source, uint32 count)
{
	MemoryContext caller = MemoryContextSwitchTo(feed->garbage);

	feed->source = source;
	feed->rows = NULL;
	feed->input.count = count;
	feed->input.serial++;
	feed->input.dictionary_serial++;
	feed->is_stopped = !feed->consume(feed->arg);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(feed->garbage);
}

uint64
feed_scan(Feed *feed, ZonedScan *scan, const int *columns)
{
	uint64 rows = 0;

	feed->source_columns = columns;
	while (!feed->is_stopped && scan_next_batch(scan))
	{
		scan_finish_filter(scan);
		rows += batch_count(scan->batch);
		if (batch_count(scan->batch) > 0)
			hand_over(feed, &scan->batch->input, batch_count(scan->batch));
	}
	return rows;
}

void
feed_flush(Feed *feed)
{
	for (int i = 0; i < feed->schema.count; i++)
		feed->columns[i].built = builder_finish(feed->columns[i].builder);
	if (feed->tuples > 0 && !feed->is_stopped)
		hand_over(feed, NULL, feed->tuples);
	empty_builders(feed);
}

bool
feed_tuple(Feed *feed, TupleTableSlot *slot)
{
	MemoryContext caller = MemoryContextSwitchTo(feed->garbage);
	bool is_full = ++feed->tuples == BATCH_ROWS;

	slot_getallattrs(slot);
	for (int i = 0; i < feed->schema.count; i++)
	{
		Builder *builder = feed->columns[i].builder;

		if (slot->tts_isnull[i])
			builder_add_null(builder);
		else
			builder_add(builder, slot->tts_values[i]);
		is_full |= builder->heap.len > MOST_COLUMN_BYTES;
	}
	MemoryContextSwitchTo(caller);
	if (is_full)
		feed_flush(feed);
	return !feed->is_stopped;
}

void
feed_narrow(Feed *feed, const uint16 *rows, uint32 count)
{
	Assert(feed->rows == NULL && count > 0);
	feed->rows = rows;
	feed->input.count = count;
	feed->input.serial++;
}
