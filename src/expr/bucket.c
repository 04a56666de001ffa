/*
 * bucket.c
 *	  The kernel for date_trunc(), date_bin() and casts to date.
 *
 * These are step functions, and calling one for each row is slow.  So we look for "cells":
 * stretches of time in which the function has one result.  A row's time is then only compared
 * with the cell of the row before.  The result itself always comes from PostgreSQL's function.
 *
 * While the offset from UTC stays the same, each of these functions only ever rises.  So a local
 * day, hour, minute or second without a clock change is a cell if the function gives the same at
 * both its ends.  That needs no knowledge of units, and holds even in a time zone whose days
 * start at 00:30 or happen twice.
 */
#include "postgres.h"

#include "compat.h"

#include "fmgr.h"
#include "utils/timestamp.h"

#include "codec/kernels.h"
#include "expr/clock.h"
#include "expr/kernel.h"
#include "types/value.h"

/* Enough for years of days or months of hours, in any order.  A power of two. */
#define CACHE_SLOTS 4096

static const int64 cell_lengths[] = {USECS_PER_DAY, USECS_PER_HOUR, USECS_PER_MINUTE,
									 USECS_PER_SEC};

typedef struct Cell
{
	int64 start;
	uint64 length;
	int64 result;
	uint32 serial; /* of the vector that the code is for */
	uint32 code;
} Cell;

typedef struct Bucketer
{
	MemoryContext memory;
	FmgrInfo function;
	FunctionCallInfo call;
	int time_argument;
	Oid result_type;
	pg_tz *zone;	/* NULL for a timestamp without one */
	int64 stride;	/* of date_bin() */
	size_t longest; /* the first of cell_lengths that is not known to be too long */

	Cell recent;
	Cell *cache; /* two to a slot, since cells do not line up with slots */
	uint32 serial;
	ByteBuffer results;
	Vector dictionary;
	ByteBuffer codes;
	Vector coded;
	OwnedVector repeated;
} Bucketer;

/* Returns false for a unit, zone or stride that we cannot be sure of. */
static bool
study_arguments(Bucketer *bucketer, const KernelCall *call, const Datum *arguments)
{
	if (call->variant == CLOCK_OF_STRIDE)
	{
		bucketer->stride = plain_stride(arguments[0], arguments[2]);
		return bucketer->stride > 0;
	}
	if (call->variant != CLOCK_WITHOUT_ZONE)
	{
		bucketer->zone =
			call->variant == CLOCK_OF_SESSION ? session_timezone : zone_named(arguments[2]);
		if (bucketer->zone == NULL)
			return false;
	}
	return call->nargs == 1 || can_truncate_to(arguments[0]);
}

static bool
prepare_buckets(KernelCall *call, const Datum *arguments)
{
	Bucketer *bucketer = call->state = palloc0(sizeof(Bucketer));

	bucketer->memory = CurrentMemoryContext;
	bucketer->time_argument = call->nargs == 1 ? 0 : 1;
	bucketer->result_type = call->result_type;
	bucketer->results = bucketer->codes = BUFFER_IN(bucketer->memory);
	fmgr_info(call->function, &bucketer->function);
	bucketer->call = palloc0(SizeForFunctionCallInfo(call->nargs));
	InitFunctionCallInfoData(*bucketer->call, &bucketer->function, call->nargs, call->collation,
							 NULL, NULL);
	for (int i = 0; i < call->nargs; i++)
		bucketer->call->args[i].value = arguments[i];
	return study_arguments(bucketer, call, arguments);
}

static int64
result_at(Bucketer *bucketer, int64 time)
{
	bucketer->call->args[bucketer->time_argument].value = Int64GetDatum(time);
	return datum_to_int(bucketer->result_type, FunctionCallInvoke(bucketer->call));
}

static Cell
find_cell(Bucketer *bucketer, int64 time)
{
	Cell cell = {time, 1, result_at(bucketer, time)};
	int64 offset;
	int64 until;

	if (TIMESTAMP_NOT_FINITE(time))
		return cell;
	if (bucketer->stride > 0)
	{
		if (cell.result <= time && time - cell.result < bucketer->stride)
			cell = (Cell){cell.result, bucketer->stride, cell.result};
		return cell;
	}
	if (bucketer->longest == lengthof(cell_lengths) ||
		!offset_at(bucketer->zone, time, &offset, &until))
		return cell;

	for (size_t i = bucketer->longest; i < lengthof(cell_lengths); i++)
	{
		int64 length = cell_lengths[i];
		int64 start = divide_down(time + offset, length) * length - offset;
		int64 offset_then;

		if (!offset_at(bucketer->zone, start, &offset_then, &until) || until < start + length)
			continue;
		if (result_at(bucketer, start) == cell.result &&
			result_at(bucketer, start + length - 1) == cell.result)
			return (Cell){start, length, cell.result};
		bucketer->longest = i + 1;
	}
	return cell;
}

static inline bool
cell_holds(const Cell *cell, int64 time)
{
	return (uint64) time - (uint64) cell->start < cell->length;
}

static Cell *
cached_cell(Bucketer *bucketer, int64 time)
{
	int64 length = bucketer->stride > 0
					   ? bucketer->stride
					   : cell_lengths[Min(bucketer->longest, lengthof(cell_lengths) - 1)];
	Cell *slot;

	if (bucketer->cache == NULL)
		bucketer->cache = MemoryContextAllocZero(bucketer->memory, sizeof(Cell) * 2 * CACHE_SLOTS);
	slot = &bucketer->cache[2 * ((uint64) (time / length) % CACHE_SLOTS)];

	if (cell_holds(&slot[1], time))
		return &slot[1];
	if (!cell_holds(&slot[0], time))
	{
		slot[1] = slot[0];
		slot[0] = find_cell(bucketer, time);
	}
	return &slot[0];
}

/* Returns false for a time at which the function might raise an error. */
static pg_noinline bool
enter_cell(Bucketer *bucketer, int64 time)
{
	Cell *cell;

	if (!is_plain_time(time) && !TIMESTAMP_NOT_FINITE(time))
		return false;
	cell = cached_cell(bucketer, time);
	if (cell->serial != bucketer->serial)
	{
		cell->serial = bucketer->serial;
		cell->code = buffer_count(&bucketer->results, int64);
		buffer_push(&bucketer->results, int64, cell->result);
	}
	bucketer->recent = *cell;
	return true;
}

static const Vector *
results_so_far(Bucketer *bucketer)
{
	if (bucketer->results.len == 0)
		buffer_push(&bucketer->results, int64, 0);
	bucketer->dictionary = (Vector){.count = buffer_count(&bucketer->results, int64),
									.ints = (const int64 *) bucketer->results.data};
	return &bucketer->dictionary;
}

static const Vector *
apply_buckets(KernelCall *call, const Vector *const *inputs, const uint64 *skip)
{
	Bucketer *bucketer = call->state;
	const Vector *times = inputs[0];
	uint32 *codes = buffer_scratch(&bucketer->codes, times->count * sizeof(uint32));
	Cell cell = {0};

	bucketer->serial++;
	bucketer->results.len = 0;

	if (skip == NULL)
	{
		int64 min;
		int64 max;

		kernels->min_max(times->ints, times->count, &min, &max);
		if (!enter_cell(bucketer, min))
			return NULL;
		if (cell_holds(&bucketer->recent, max))
			return vector_repeat(&bucketer->repeated, bucketer->memory, results_so_far(bucketer),
								 times->count);
	}

	for (uint32 row = 0; row < times->count; row++)
	{
		if (unlikely(!cell_holds(&cell, times->ints[row])) && !(skip && bit_test(skip, row)))
		{
			if (!enter_cell(bucketer, times->ints[row]))
				return NULL;
			cell = bucketer->recent;
		}
		codes[row] = cell.code;
	}
	bucketer->coded = (Vector){.count = times->count,
							   .nulls = skip,
							   .codes = codes,
							   .dictionary = results_so_far(bucketer)};
	return &bucketer->coded;
}

const Kernel date_cast_kernel = {
	.varying_argument = 0, .prepare = prepare_buckets, .apply = apply_buckets};

const Kernel time_bucket_kernel = {
	.varying_argument = 1, .prepare = prepare_buckets, .apply = apply_buckets};
