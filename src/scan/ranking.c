/*
 * ranking.c
 *	  The best so many rows of those that a scan has shown it.
 *
 * A round keeps the keys and positions of its best rows in a heap, with the worst on
 * top.  The other columns are fetched at the end, for those rows alone.
 *
 * Most rows lose on their first key.  So, as with tuplesort's abbreviated keys, each
 * row gets a "lead": an integer such that a row with a lower lead sorts earlier.  Only
 * rows with equal leads need their keys made into datums and compared in full.
 *
 * If its rows turn out too large for memory, a round settles for fewer than it was asked for.
 */
#include "postgres.h"

#include "compat.h"

#include "access/sysattr.h"
#include "executor/executor.h"
#include "executor/nodeHash.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "scan/ranking.h"

/* What a row takes besides its keys: its entry, a narrow tuple, and the headers of two chunks. */
#define ROW_OVERHEAD 96

typedef struct Entry
{
	int64 lead;
	RankedRow *row;
} Entry;

struct Ranking
{
	ZonedScan *scan;
	Revisit *revisit;
	int nkeys;
	const SortKey *keys;
	SortSupport support;
	ColumnSet *key_columns;
	TupleTableSlot *slot;
	Size row_size;
	bool sorts_as_bytes; /* the first key does */
	MemoryContext memory;
	MemoryContext round_memory;
	MemoryContext tuple_memory;
	MemoryContext row_memory;
	RankedRow *newcomer; /* the row that ranking_is_after_last() was last asked about */
	RankedRow *last;

	/* Of the present round. */
	uint64 wanted;
	Entry *entries; /* a heap once there are as many as wanted, and sorted at the end */
	uint64 count;
	uint64 returned;
	Size key_bytes; /* of the keys that are passed by reference */
	bool has_leads; /* if not, every lead is zero */
	int lead_scale; /* of the numerics that the leads are of; negative until one is seen */
	RankingWork work;
};

static const ValueType *
key_type(const Ranking *ranking, int key)
{
	return ranking->scan->table->schema->columns[ranking->keys[key].column].type;
}

Ranking *
ranking_create(ZonedScan *scan, Revisit *revisit, const SortKey *keys, SortSupport support,
			   int nkeys)
{
	Ranking *ranking = palloc(sizeof(Ranking));
	MemoryContext memory = CurrentMemoryContext;
	Bitmapset *attributes = NULL;
	const Order *order;

	*ranking = (Ranking){
		.scan = scan,
		.revisit = revisit,
		.nkeys = nkeys,
		.keys = keys,
		.support = support,
		.slot = make_row_slot(scan->table->schema),
		.row_size = offsetof(RankedRow, keys) + nkeys * sizeof(NullableDatum),
		.memory = memory,
		.round_memory =
			AllocSetContextCreate(memory, "zoned best rows", ALLOCSET_START_SMALL_SIZES),
		.tuple_memory = AllocSetContextCreate(memory, "zoned tuples", ALLOCSET_START_SMALL_SIZES),
		.row_memory = AllocSetContextCreate(memory, "zoned row", ALLOCSET_START_SMALL_SIZES)};
	ranking->newcomer = palloc0(ranking->row_size);

	for (int i = 0; i < nkeys; i++)
		attributes =
			bms_add_member(attributes, keys[i].column + 1 - FirstLowInvalidHeapAttributeNumber);
	ranking->key_columns = column_set_create(scan->table->schema, attributes);

	order = order_create(key_type(ranking, 0), keys[0].collation);
	ranking->sorts_as_bytes = order->kind == ORDER_BYTES && !order->trim;
	return ranking;
}

/*
 * We keep keys as well as tuples, so under work_mem we would have to give up on limits that
 * a Sort node can still keep in memory.  A hash table's allowance is twice that by default.
 */
static Size
memory_limit(void)
{
	return Min(get_hash_memory_limit(), MaxAllocSize);
}

uint64
ranking_capacity(const Ranking *ranking)
{
	return Max(memory_limit() / (ranking->row_size + ROW_OVERHEAD), 1);
}

static int
compare_rows(const Ranking *ranking, const RankedRow *a, const RankedRow *b)
{
	for (int i = 0; i < ranking->nkeys; i++)
	{
		int order = compare_keys(&ranking->support[i], a->keys[i], b->keys[i]);

		if (order != 0)
			return order;
	}
	return compare_locations(a->position, b->position);
}

static inline int
compare_entries(const Entry *a, const Entry *b, const Ranking *ranking)
{
	if (a->lead != b->lead)
		return a->lead < b->lead ? -1 : 1;
	return compare_rows(ranking, a->row, b->row);
}

#define ST_SORT sort_by_keys
#define ST_ELEMENT_TYPE Entry
#define ST_COMPARE(a, b, ranking) compare_entries(a, b, ranking)
#define ST_COMPARE_ARG_TYPE Ranking
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

#define ST_SORT sort_by_position
#define ST_ELEMENT_TYPE Entry
#define ST_COMPARE(a, b) compare_locations((a)->row->position, (b)->row->position)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Not lib/binaryheap.h, whose comparisons could not look at the leads without a call. */
static void
sift_down(Ranking *ranking, uint64 hole, Entry entry)
{
	Entry *entries = ranking->entries;

	for (uint64 child; (child = 2 * hole + 1) < ranking->count; hole = child)
	{
		if (child + 1 < ranking->count)
			child += compare_entries(&entries[child], &entries[child + 1], ranking) < 0;
		if (compare_entries(&entry, &entries[child], ranking) > 0)
			break;
		entries[hole] = entries[child];
	}
	entries[hole] = entry;
}

/* Copies the keys into the current context, and returns their size. */
static Size
copy_row(const Ranking *ranking, RankedRow *copy, const RankedRow *row)
{
	Size bytes = 0;

	memcpy(copy, row, ranking->row_size);
	for (int i = 0; i < ranking->nkeys; i++)
		if (!row->keys[i].isnull && !key_type(ranking, i)->byval)
		{
			copy->keys[i].value = datumCopy(row->keys[i].value, false, key_type(ranking, i)->len);
			bytes += GetMemoryChunkSpace(DatumGetPointer(copy->keys[i].value));
		}
	return bytes;
}

/* Returns their size. */
static Size
free_keys(const Ranking *ranking, RankedRow *row)
{
	Size bytes = 0;

	for (int i = 0; i < ranking->nkeys; i++)
		if (!row->keys[i].isnull && !key_type(ranking, i)->byval)
		{
			bytes += GetMemoryChunkSpace(DatumGetPointer(row->keys[i].value));
			pfree(DatumGetPointer(row->keys[i].value));
		}
	return bytes;
}

/* From now on, a row gets in only by putting out another. */
static void
close_heap(Ranking *ranking)
{
	ranking->wanted = ranking->count;
	for (uint64 parent = ranking->count / 2; parent-- > 0;)
		sift_down(ranking, parent, ranking->entries[parent]);
}

static void
drop_worst(Ranking *ranking)
{
	if (ranking->count < ranking->wanted)
		close_heap(ranking);
	ranking->key_bytes -= free_keys(ranking, ranking->entries[0].row);
	pfree(ranking->entries[0].row);
	ranking->wanted = --ranking->count;
	sift_down(ranking, 0, ranking->entries[ranking->count]);
}

static void
admit(Ranking *ranking, Entry newcomer)
{
	MemoryContext caller = MemoryContextSwitchTo(ranking->round_memory);
	bool is_full = ranking->count == ranking->wanted;
	Entry entry = {newcomer.lead, is_full ? ranking->entries[0].row : palloc(ranking->row_size)};

	if (is_full)
		ranking->key_bytes -= free_keys(ranking, entry.row);
	ranking->key_bytes += copy_row(ranking, entry.row, newcomer.row);
	MemoryContextSwitchTo(caller);
	ranking->work.admitted++;

	if (is_full)
		sift_down(ranking, 0, entry);
	else
	{
		ranking->entries[ranking->count++] = entry;
		if (ranking->count == ranking->wanted)
			close_heap(ranking);
	}

	while (ranking->key_bytes > 0 && ranking->count > 1 &&
		   ranking->key_bytes + ranking->count * (ranking->row_size + ROW_OVERHEAD) >
			   memory_limit())
		drop_worst(ranking);
}

/* The first key's values, or NULL if leads cannot be made of them. */
static const Vector *
lead_values(Ranking *ranking)
{
	const Vector *values;

	if (!ranking->has_leads)
		return NULL;
	values = batch_column(ranking->scan->batch, ranking->keys[0].column, true);
	if (key_type(ranking, 0)->form != FORM_NUMERIC)
		return values;
	if (ranking->lead_scale < 0)
		ranking->lead_scale = values->scale;
	if (values->lane == LANE_DECIMAL && values->scale == ranking->lead_scale)
		return values;

	/* These numerics do not compare with the earlier ones as integers.  The heap stays sound. */
	ranking->has_leads = false;
	for (uint64 i = 0; i < ranking->count; i++)
		ranking->entries[i].lead = 0;
	return NULL;
}

static inline int64
lead_of(const SortKey *key, const Vector *values, uint32 i)
{
	int64 lead;

	if (vector_is_null(values, i))
		return key->nulls_first ? PG_INT64_MIN : PG_INT64_MAX;
	if (values->lane == LANE_BYTES)
		lead = (int64) (leading_bytes(vector_bytes(values, i)) ^ (UINT64CONST(1) << 63));
	else
		lead = vector_int(values, i);

	/* A float's two zeros sort as equal. */
	if (values->lane == LANE_FLOAT && lead == float_to_key(-0.0))
		lead = float_to_key(0.0);
	return key->descending ? ~lead : lead;
}

bool
ranking_is_after_last(Ranking *ranking, uint32 i, const TupleTableSlot *slot)
{
	ZonedScan *scan = ranking->scan;
	RankedRow *newcomer = ranking->newcomer;

	newcomer->position = (RowLocation){scan->file->index, batch_row(scan->batch, i)};
	for (int k = 0; k < ranking->nkeys; k++)
		newcomer->keys[k] = (NullableDatum){slot->tts_values[ranking->keys[k].column],
											slot->tts_isnull[ranking->keys[k].column]};
	return ranking->last == NULL || compare_rows(ranking, newcomer, ranking->last) > 0;
}

static pg_noinline void
consider_row(Ranking *ranking, uint32 i, int64 lead)
{
	Entry newcomer = {lead, ranking->newcomer};

	ranking->work.tested++;
	if (!revisit_row_passes(ranking->revisit, i))
		return;
	ranking->work.compared++;
	input_fill_slot(&ranking->scan->batch->input, ranking->key_columns, i, ranking->slot);
	if (ranking_is_after_last(ranking, i, ranking->slot) &&
		(ranking->count < ranking->wanted ||
		 compare_entries(&newcomer, &ranking->entries[0], ranking) < 0))
		admit(ranking, newcomer);
	if (!ranking->row_memory->isReset)
		MemoryContextReset(ranking->row_memory);
}

/* Most keys are integers and most rows lose, which is worth a loop of its own. */
static inline uint32
skip_losers(const SortKey *key, const Vector *values, uint32 n, int64 worst_lead)
{
	if (values == NULL || values->lane != LANE_INT || values->codes != NULL ||
		values->nulls != NULL)
		return n;
	if (key->descending)
		while (n < values->count && values->ints[values->count - 1 - n] < ~worst_lead)
			n++;
	else
		while (n < values->count && values->ints[n] > worst_lead)
			n++;
	return n;
}

void
ranking_add_batch(Ranking *ranking)
{
	const SortKey key = ranking->keys[0];
	uint32 count = batch_count(ranking->scan->batch);
	const Vector *values = lead_values(ranking);
	MemoryContext caller = MemoryContextSwitchTo(ranking->row_memory);
	int64 worst_lead = ranking_worst(ranking) ? ranking->entries[0].lead : PG_INT64_MAX;

	for (uint32 n = 0; (n = skip_losers(&key, values, n, worst_lead)) < count; n++)
	{
		/* Data mostly ascends, and meeting the best rows first saves replacing them. */
		uint32 i = key.descending ? count - 1 - n : n;
		int64 lead = values != NULL ? lead_of(&key, values, i) : 0;

		if (lead > worst_lead)
			continue;
		consider_row(ranking, i, lead);
		if (ranking->count == ranking->wanted)
			worst_lead = ranking->entries[0].lead;
	}
	MemoryContextSwitchTo(caller);
	ranking->work.batches++;
	ranking->work.selected += count;
}

const RankedRow *
ranking_worst(const Ranking *ranking)
{
	return ranking->count == ranking->wanted ? ranking->entries[0].row : NULL;
}

void
ranking_begin(Ranking *ranking, uint64 wanted)
{
	Form form = key_type(ranking, 0)->form;

	Assert(wanted > 0 && wanted <= ranking_capacity(ranking));
	ranking_release(ranking);
	read_ahead_expect(ranking->scan->ahead, ranking->key_columns);
	ranking->wanted = wanted;
	ranking->entries = MemoryContextAlloc(ranking->round_memory, wanted * sizeof(Entry));
	ranking->has_leads =
		form == FORM_INT || form == FORM_FLOAT || form == FORM_NUMERIC || ranking->sorts_as_bytes;
	ranking->lead_scale = -1;
	ranking->work = (RankingWork){0};
}

/* Hints at the chunks of a window of entries in one file, and returns its end. */
static uint64
prefetch_tuples(Ranking *ranking, const RowPacker *packer, uint64 first)
{
	int file = ranking->entries[first].row->position.file;
	Prefetching prefetching = {0};
	uint64 end = first;

	scan_enter_file(ranking->scan, file);
	while (end < ranking->count && ranking->entries[end].row->position.file == file &&
		   prefetch_row(&prefetching, ranking->scan->file, packer->columns,
						ranking->entries[end].row->position.row))
		end++;
	return end;
}

/* Fetches the tuples of as many entries as one batch holds, and returns their number. */
static uint64
fetch_batch(Ranking *ranking, RowPacker *packer, uint64 first, Size *bytes)
{
	ZonedScan *scan = ranking->scan;
	const Entry *entries = ranking->entries + first;
	RowLocation start = entries[0].row->position;
	uint64 *rows = palloc(Min(ranking->count - first, BATCH_ROWS) * sizeof(uint64));
	size_t count = 0;

	for (; first + count < ranking->count && entries[count].row->position.file == start.file &&
		   entries[count].row->position.row < start.row + BATCH_ROWS;
		 count++)
		rows[count] = entries[count].row->position.row;
	scan_enter_file(scan, start.file);
	count = batch_select_rows(scan->batch, rows, count);
	pfree(rows);

	for (uint32 i = 0; i < count; i++)
	{
		if (*bytes > memory_limit())
			return i;
		MemoryContextSwitchTo(ranking->row_memory);
		(void) packer_load(packer, scan->batch, i);
		MemoryContextSwitchTo(ranking->tuple_memory);
		entries[i].row->tuple = ExecCopySlotMinimalTuple(packer->narrow);
		*bytes += entries[i].row->tuple->t_len;
		MemoryContextReset(ranking->row_memory);
	}
	return count;
}

static void
set_last(Ranking *ranking, const RankedRow *row)
{
	MemoryContext caller = MemoryContextSwitchTo(ranking->memory);

	if (ranking->last != NULL)
	{
		(void) free_keys(ranking, ranking->last);
		pfree(ranking->last);
	}
	ranking->last = row != NULL ? palloc(ranking->row_size) : NULL;
	if (row != NULL)
		(void) copy_row(ranking, ranking->last, row);
	MemoryContextSwitchTo(caller);
}

/* Goes on until memory is full, and returns how many it has fetched. */
static uint64
fetch_tuples(Ranking *ranking, RowPacker *packer)
{
	MemoryContext caller = MemoryContextSwitchTo(ranking->tuple_memory);
	uint64 done = 0;
	uint64 hinted = 0;
	Size bytes = 0;

	MemoryContextReset(ranking->tuple_memory);
	sort_by_position(ranking->entries, ranking->count);
	while (done < ranking->count && bytes <= memory_limit())
	{
		CHECK_FOR_INTERRUPTS();
		if (done >= hinted)
			hinted = prefetch_tuples(ranking, packer, done);
		done += fetch_batch(ranking, packer, done, &bytes);
	}
	MemoryContextSwitchTo(caller);
	return done;
}

bool
ranking_finish(Ranking *ranking, RowPacker *packer)
{
	for (;;)
	{
		uint64 fetched = fetch_tuples(ranking, packer);

		sort_by_keys(ranking->entries, ranking->count, ranking);
		if (fetched == ranking->count)
			break;

		/* Leave a margin, since the best rows may be longer than those that were fetched. */
		ranking->wanted = ranking->count = Max(fetched * 3 / 4, 1);
	}
	if (ranking->count > 0)
		set_last(ranking, ranking->entries[ranking->count - 1].row);
	return ranking->count == ranking->wanted;
}

MinimalTuple
ranking_next(Ranking *ranking)
{
	return ranking->returned < ranking->count ? ranking->entries[ranking->returned++].row->tuple
											  : NULL;
}

const RankingWork *
ranking_work(const Ranking *ranking)
{
	return &ranking->work;
}

const RankedRow *
ranking_last(const Ranking *ranking)
{
	return ranking->last;
}

void
ranking_release(Ranking *ranking)
{
	MemoryContextReset(ranking->round_memory);
	MemoryContextReset(ranking->tuple_memory);
	ranking->entries = NULL;
	ranking->count = ranking->returned = ranking->key_bytes = 0;
}

void
ranking_reset(Ranking *ranking)
{
	ranking_release(ranking);
	set_last(ranking, NULL);
}
