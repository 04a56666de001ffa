/*
 * toast_keys.c
 *	  Where an archive's items lie among the keys of a TOAST relation.
 *
 * A table that is USING zoned keeps its items in its own TOAST relation.  That already follows the
 * table through TRUNCATE, SET TABLESPACE, DROP and pg_upgrade, and counts in its size.  Its rows
 * are
 *
 *    chunk_id oid, chunk_seq integer, chunk_data bytea, UNIQUE (chunk_id, chunk_seq)
 *
 * PostgreSQL gives no toasted value a chunk_id below 10,000, so those are ours.  Each kind of item
 * has a range of them, in which it packs its file and its number.
 */
#include "postgres.h"

#include "compat.h"

#include "store/toast_keys.h"

#define FILE_BITS 22
#define ROW_BITS 39

typedef struct KeyRange
{
	ItemKind kind;
	Oid first_chunk;
	int file_bits;
	int number_bits;
} KeyRange;

/* In the order of their keys.  This is part of ARCHIVE_VERSION. */
static const KeyRange ranges[] = {
	{ITEM_BARRIER, 1, 0, 8},
	{ITEM_VERSION, 2, 0, 8},
	{ITEM_BACKFILL, 3, 11, 20},
	{ITEM_COPY, 4, FILE_BITS, 10},
	{ITEM_ENTRY, 5, FILE_BITS, 0},
	{ITEM_COLUMNS_OF_FILE, 6, FILE_BITS, 10},
	{ITEM_FOOTER, 64, FILE_BITS, 16},
	{ITEM_TOUCHED, 128, 0, ROW_BITS},
	{ITEM_GONE, 256, 0, ROW_BITS},
	{ITEM_ANCHOR, 384, 0, ROW_BITS},
	{ITEM_ROW_MARK, 512, 0, ROW_BITS},
	{ITEM_BULK_MARK, 640, 0, ROW_BITS},
	{ITEM_NEWCOMERS, 768, 0, ROW_BITS},
	{ITEM_PART, 4096, FILE_BITS, 22},
};

static const KeyRange *
range_of(ItemKind kind)
{
	for (size_t i = 0; i < lengthof(ranges); i++)
		if (ranges[i].kind == kind)
			return &ranges[i];
	elog(ERROR, "an archive has no items of kind \"%c\"", kind);
}

static int64
greatest_of(int bits)
{
	return (INT64CONST(1) << bits) - 1;
}

static ToastKey
pack(const KeyRange *range, int64 file, int64 number)
{
	return ((uint64) range->first_chunk << 32) + ((uint64) file << range->number_bits) +
		   (uint64) number;
}

ToastKey
toast_key(ItemKind kind, int64 file, int64 number)
{
	const KeyRange *range = range_of(kind);

	if (file < 0 || file > greatest_of(range->file_bits) || number < 0 ||
		number > greatest_of(range->number_bits))
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("zoned file is too large for the archive of a table"));
	return pack(range, file, number);
}

ToastKey
first_toast_key(ItemKind kind, int64 file, int64 number)
{
	const KeyRange *range = range_of(kind);

	return pack(range, Min(Max(file, 0), greatest_of(range->file_bits) + 1),
				Min(Max(number, 0), greatest_of(range->number_bits) + 1));
}

ToastKey
last_toast_key(ItemKind kind, int64 file, int64 number)
{
	const KeyRange *range = range_of(kind);

	return pack(range, Min(file, greatest_of(range->file_bits)),
				Min(number, greatest_of(range->number_bits)));
}

bool
item_of_toast_key(ToastKey key, StorageItem *item)
{
	for (const KeyRange *range = ranges; range < ranges + lengthof(ranges); range++)
	{
		uint64 rest = key - pack(range, 0, 0);

		if (rest >> (range->file_bits + range->number_bits) == 0)
		{
			*item = (StorageItem){range->kind, (int64) (rest >> range->number_bits),
								  (int64) rest & greatest_of(range->number_bits)};
			return true;
		}
	}
	return false;
}

bool
may_be_long(ItemKind kind)
{
	return kind == ITEM_FOOTER || kind == ITEM_COPY || kind == ITEM_COLUMNS_OF_FILE ||
		   kind == ITEM_BACKFILL;
}
