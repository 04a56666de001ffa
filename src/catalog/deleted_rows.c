/*
 * deleted_rows.c
 *	  Rows that are in a file, but no longer in its table.
 *
 * Files never change, so a deleted row stays in its file and in its zone's statistics.  Those
 * still bound the other rows, so pruning and ordering need not know of it.  Values leave a file
 * in just two ways, and both ask here: scan/batch.c never selects a deleted row, and
 * aggregate/from_statistics.c does not use the statistics of a zone that has one.
 *
 * A lookup needs the marks of only a stretch or two, so we read each stretch's when it is wanted.
 */
#include "postgres.h"

#include "compat.h"

#include "port/pg_bitutils.h"

#include "catalog/deleted_rows.h"
#include "codec/vector.h"
#include "store/row_marks.h"

/* The stretches that we keep.  Each has one place among them, given by its number. */
#define CACHED_STRETCHES 32

/* An estimate looks at so many stretches.  Each takes several reads, which a plan would feel. */
#define SAMPLED_STRETCHES UINT64CONST(2)

typedef struct CachedStretch
{
	uint64 number;
	bool has_rows;
	RowSet rows;
} CachedStretch;

struct DeletedRows
{
	MemoryContext memory;
	const StoredFile *file;
	uint64 file_rows;
	CachedStretch *cache[CACHED_STRETCHES];
};

DeletedRows *
deleted_rows_open(const FileEntry *file)
{
	DeletedRows *deleted;

	if (file->stored == NULL || !file->stored->has_marks)
		return NULL;
	deleted = palloc(sizeof(DeletedRows));
	*deleted = (DeletedRows){CurrentMemoryContext, file->stored, file->rows};
	return deleted;
}

static void
load_stretch(const DeletedRows *deleted, CachedStretch *cached, uint64 number)
{
	*cached = (CachedStretch){PG_UINT64_MAX};
	cached->has_rows =
		find_hidden_rows(deleted->file, number, deleted->file->storage->snapshot, &cached->rows);
	cached->number = number;
}

const RowSet *
deleted_rows_of_stretch(DeletedRows *deleted, uint64 stretch)
{
	CachedStretch *cached;

	if (deleted == NULL)
		return NULL;
	cached = deleted->cache[stretch % CACHED_STRETCHES];
	if (cached == NULL || cached->number != stretch)
	{
		if (cached == NULL)
			cached = MemoryContextAlloc(deleted->memory, sizeof(CachedStretch));
		deleted->cache[stretch % CACHED_STRETCHES] = cached;
		load_stretch(deleted, cached, stretch);
	}
	return cached->has_rows ? &cached->rows : NULL;
}

static inline uint64
word_of_file(DeletedRows *deleted, uint64 word)
{
	const RowSet *rows = deleted_rows_of_stretch(deleted, word / STRETCH_WORDS);

	return rows != NULL ? rows->bits[word % STRETCH_WORDS] : 0;
}

/* A bit for each of the first 64 rows of a range, which is set if it is deleted. */
static inline uint64
first_bits(DeletedRows *deleted, Range rows)
{
	uint64 count = Min(rows.end - rows.start, 64);
	uint64 shift = rows.start % 64;
	uint64 bits = word_of_file(deleted, rows.start / 64) >> shift;

	if (shift + count > 64)
		bits |= word_of_file(deleted, rows.start / 64 + 1) << (64 - shift);
	return count < 64 ? bits & ((UINT64CONST(1) << count) - 1) : bits;
}

uint64
deleted_rows_count(DeletedRows *deleted, Range rows)
{
	uint64 count = 0;

	while (deleted != NULL && rows.start < rows.end)
	{
		uint64 stretch = rows.start / STRETCH_ROWS;
		uint64 end = Min((stretch + 1) * STRETCH_ROWS, rows.end);
		const RowSet *set = deleted_rows_of_stretch(deleted, stretch);

		if (set != NULL && end - rows.start == STRETCH_ROWS)
			count += row_set_count(set);
		else if (set != NULL)
			for (uint64 row = rows.start; row < end; row += 64)
				count += pg_popcount64(first_bits(deleted, (Range){row, end}));
		rows.start = end;
	}
	return count;
}

bool
deleted_rows_mask(DeletedRows *deleted, Range rows, uint64 *left)
{
	uint64 any = 0;

	Assert(rows.start < rows.end && rows.end - rows.start <= STRETCH_ROWS);
	if (deleted_rows_of_stretch(deleted, rows.start / STRETCH_ROWS) == NULL &&
		deleted_rows_of_stretch(deleted, (rows.end - 1) / STRETCH_ROWS) == NULL)
		return false;

	for (size_t i = 0; i < BITMAP_WORDS(rows.end - rows.start); i++)
	{
		uint64 bits = first_bits(deleted, (Range){rows.start + i * 64, rows.end});

		left[i] = ~bits;
		any |= bits;
	}
	bitmap_trim(left, rows.end - rows.start);
	return any != 0;
}

double
deleted_rows_share(DeletedRows *deleted)
{
	uint64 stretches;
	double count = 0;
	double rows = 0;

	if (deleted == NULL || deleted->file_rows == 0)
		return 0;
	stretches = (deleted->file_rows - 1) / STRETCH_ROWS + 1;
	for (uint64 i = 0; i < SAMPLED_STRETCHES; i++)
	{
		uint64 start = (2 * i + 1) * stretches / (2 * SAMPLED_STRETCHES) * STRETCH_ROWS;
		Range sample = {start, Min(start + STRETCH_ROWS, deleted->file_rows)};

		count += (double) deleted_rows_count(deleted, sample);
		rows += (double) (sample.end - sample.start);
	}
	return count / rows;
}
