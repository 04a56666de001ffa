/*
 * deleted_rows.c
 *	  Rows that are in a file, but no longer in its table.
 *
 * Files never change, so a deleted row stays in its file and in its zone's statistics.  Those
 * still bound the other rows, so pruning and ordering need not know of it.  Values leave a file
 * in just two ways, and both ask here: scan/batch.c never selects a deleted row, and
 * aggregate/from_statistics.c does not use the statistics of a zone that has one.
 *
 * We read each stretch's marks when they are wanted.  But a long transaction may have left one for
 * each of its rows, and would read them all again for each lookup.  So the first few rows that a
 * scan finds are asked about one by one, and so is each that is the first of its stretch.
 */
#include "postgres.h"

#include "compat.h"

#include "port/pg_bitutils.h"

#include "catalog/deleted_rows.h"
#include "codec/kernels.h"
#include "codec/vector.h"
#include "store/row_marks.h"

/* The groups of stretches that we keep.  Each has one place among them, given by its number. */
#define CACHED_GROUPS 8

#define MOST_SINGLE_ROWS THRESHOLD("single_rows_asked", 16)

/* An estimate looks at so many stretches.  Each takes several reads, which a plan would feel. */
#define SAMPLED_STRETCHES UINT64CONST(2)

/* STRETCHES_AT_ONCE consecutive stretches.  The masks have a bit for each. */
typedef struct RowGroup
{
	uint64 number;
	uint32 is_loaded;
	uint32 has_rows;
	RowSet sets[STRETCHES_AT_ONCE];
} RowGroup;

struct DeletedRows
{
	MemoryContext memory;
	const StoredFile *file;
	uint64 file_rows;
	uint64 next_stretch;  /* after the last that was loaded, or zero */
	uint32 asked;		  /* rows, one by one */
	uint64 asked_stretch; /* of the last of those */
	RowGroup *cache[CACHED_GROUPS];
};

DeletedRows *
deleted_rows_open(const FileEntry *file)
{
	DeletedRows *deleted;

	if (file->stored == NULL || !file_has_marks(file->stored))
		return NULL;
	deleted = palloc(sizeof(DeletedRows));
	*deleted = (DeletedRows){CurrentMemoryContext, file->stored, file->rows};
	return deleted;
}

/* A scan that goes through the stretches in order gets the rest of the group too. */
static void
load_stretch(DeletedRows *deleted, RowGroup *group, uint64 stretch)
{
	uint32 place = stretch % STRETCHES_AT_ONCE;
	uint32 count = stretch > 0 && stretch == deleted->next_stretch ? STRETCHES_AT_ONCE - place : 1;
	uint32 mask = ((1U << count) - 1) << place;

	group->is_loaded &= ~mask;
	group->has_rows &= ~mask;
	group->has_rows |= find_hidden_rows(deleted->file, (Range){stretch, stretch + count},
										deleted->file->storage->snapshot, &group->sets[place])
					   << place;
	group->is_loaded |= mask;
	deleted->next_stretch = stretch + count;
}

const RowSet *
deleted_rows_of_stretch(DeletedRows *deleted, uint64 stretch)
{
	uint64 number = stretch / STRETCHES_AT_ONCE;
	uint32 place = stretch % STRETCHES_AT_ONCE;
	RowGroup *group;

	if (deleted == NULL)
		return NULL;
	group = deleted->cache[number % CACHED_GROUPS];
	if (group == NULL || group->number != number)
	{
		if (group == NULL)
			group = deleted->cache[number % CACHED_GROUPS] =
				MemoryContextAlloc(deleted->memory, sizeof(RowGroup));
		group->number = number;
		group->is_loaded = group->has_rows = 0;
	}
	if (!(group->is_loaded >> place & 1))
		load_stretch(deleted, group, stretch);
	return group->has_rows >> place & 1 ? &group->sets[place] : NULL;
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
	size_t i = 0;

	Assert(rows.start < rows.end && rows.end - rows.start <= STRETCH_ROWS);
	if (deleted_rows_of_stretch(deleted, rows.start / STRETCH_ROWS) == NULL &&
		deleted_rows_of_stretch(deleted, (rows.end - 1) / STRETCH_ROWS) == NULL)
		return false;

	/* Most batches begin with a word, and lie within one stretch. */
	if (rows.start % 64 == 0 && rows.start / STRETCH_ROWS == (rows.end - 1) / STRETCH_ROWS)
	{
		const uint64 *bits = deleted_rows_of_stretch(deleted, rows.start / STRETCH_ROWS)->bits +
							 rows.start % STRETCH_ROWS / 64;

		for (; i < (rows.end - rows.start) / 64; i++)
		{
			left[i] = ~bits[i];
			any |= bits[i];
		}
	}
	for (; i < BITMAP_WORDS(rows.end - rows.start); i++)
	{
		uint64 bits = first_bits(deleted, (Range){rows.start + i * 64, rows.end});

		left[i] = ~bits;
		any |= bits;
	}
	bitmap_trim(left, rows.end - rows.start);
	return any != 0;
}

bool
deleted_rows_can_wait(const DeletedRows *deleted)
{
	return deleted != NULL && deleted->next_stretch == 0;
}

void
deleted_rows_remove(DeletedRows *deleted, Range rows, uint64 *wanted)
{
	size_t count = rows.end - rows.start;
	uint32 rows_wanted = kernels->count_bits(wanted, count);
	uint64 left[STRETCH_WORDS];

	if (rows_wanted > 1 || rows.start / STRETCH_ROWS == deleted->asked_stretch)
		deleted->asked += rows_wanted;
	if (rows_wanted > 0)
		deleted->asked_stretch = rows.start / STRETCH_ROWS;
	if (deleted->asked > MOST_SINGLE_ROWS || !deleted_rows_can_wait(deleted))
	{
		bool any = deleted_rows_mask(deleted, rows, left);

		for (size_t i = 0; any && i < BITMAP_WORDS(count); i++)
			wanted[i] &= left[i];
		return;
	}
	for (size_t i = 0; i < BITMAP_WORDS(count); i++)
		for (uint64 word = wanted[i]; word != 0; word &= word - 1)
		{
			int bit = pg_rightmost_one_pos64(word);

			if (row_is_hidden((ArchivedRow){deleted->file, rows.start + i * 64 + bit},
							  deleted->file->storage->snapshot))
				wanted[i] &= ~(UINT64CONST(1) << bit);
		}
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

		count += (double) estimate_hidden_rows(deleted->file, start / STRETCH_ROWS,
											   deleted->file->storage->snapshot);
		rows += (double) (sample.end - sample.start);
	}
	return count / rows;
}
