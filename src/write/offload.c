/*
 * offload.c
 *	  Writes a stored table's file to a bucket or a directory.
 *
 * The file goes there whole, so that anyone can read it.  Its storage keeps what a query needs
 * before it knows which rows it wants: the footer, the directories, and the statistics that are
 * values.  Bloom filters and locators are too large for that, and a lookup reads little of them.
 *
 * What has been written is read back in full, and as the role that will be reading it, before
 * anything relies on it.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "port/pg_crc32c.h"

#include "maps/statistic.h"
#include "store/ledger.h"
#include "store/location.h"
#include "store/offload_item.h"
#include "write/offload.h"

/* What is copied at a time, and how far ahead of that we ask for bytes. */
#define PIECE_PARTS UINT64CONST(128)
#define PIECE_BYTES (PIECE_PARTS * PART_BYTES)
#define PIECES_AHEAD 12

/* It passes for a store's new file, so that it sees all that is written. */
struct Offloading
{
	StoreFile base;
	const Storage *storage;
	char *location; /* as the storage will have it */
	StoreFile *file;
	uint64 size;
	pg_crc32c crc;
	ZonedFile *written; /* once it has been checked */
};

static void
add_bytes(Offloading *offloading, const void *data, size_t len)
{
	offloading->size += len;
	COMP_CRC32C(offloading->crc, data, len);
}

static void
pass_on_append(StoreFile *base, const void *data, size_t len)
{
	Offloading *offloading = (Offloading *) base;

	add_bytes(offloading, data, len);
	offloading->file->store->append(offloading->file, data, len);
}

static void
pass_on_finish(StoreFile *base, const void *footer, size_t len)
{
	Offloading *offloading = (Offloading *) base;

	add_bytes(offloading, footer, len);
	offloading->file->store->finish(offloading->file, footer, len);
}

/* The ledger's entry comes first.  So a file that is there without one has been rolled back. */
Offloading *
offloading_begin(const Storage *storage, const char *directory, Oid role)
{
	static const Store passing_on = {.append = pass_on_append, .finish = pass_on_finish};
	Offloading *offloading = palloc(sizeof(Offloading));
	Storage *ledger = ledger_open();
	char *location;

	if (ledger == NULL)
		elog(ERROR, "zoned_fdw has no table for its offloaded files");
	*offloading = (Offloading){
		{&passing_on}, storage, join_path(directory, make_object_name(ledger_owner(ledger)))};
	INIT_CRC32C(offloading->crc);
	ledger_add(ledger, &(LedgerEntry){storage_identity(storage), offloading->location,
									  ledger_owner(ledger)});
	location = resolve_location(offloading->location);
	offloading->file = store_for(location)->create(location, PUBLISH_UNSEEN, role);
	return offloading;
}

StoreFile *
offloading_file(Offloading *offloading)
{
	return &offloading->base;
}

/* Reads the next piece of some bytes, which began at "first".  Returns its length. */
static size_t
read_piece(ZonedFile *file, uint64 first, Range left, char *piece)
{
	uint64 hinted = left.start == first ? first : left.start + (PIECES_AHEAD - 1) * PIECE_BYTES;
	size_t len = Min(left.end - left.start, PIECE_BYTES);

	CHECK_FOR_INTERRUPTS();
	if (hinted < left.end)
		file_prefetch(file,
					  (Range){hinted, Min(left.start + PIECES_AHEAD * PIECE_BYTES, left.end)});
	source_read(&file->source, &(ReadRequest){piece, len, left.start}, 1);
	return len;
}

void
offloading_copy(Offloading *offloading, ZonedFile *file)
{
	char *piece = palloc(PIECE_BYTES);
	uint64 size = file->source.size;

	for (Range left = {0, size - TRAILER_BYTES}; left.start < left.end; left.start += PIECE_BYTES)
		pass_on_append(&offloading->base, piece, read_piece(file, 0, left, piece));
	source_read(&file->source, &(ReadRequest){piece, TRAILER_BYTES, size - TRAILER_BYTES}, 1);
	pass_on_finish(&offloading->base, piece, TRAILER_BYTES);
	pfree(piece);
}

static void
read_back(const Offloading *offloading, ZonedFile *file)
{
	char *piece = palloc(PIECE_BYTES);
	pg_crc32c crc;

	INIT_CRC32C(crc);
	for (Range left = {0, file->source.size}; left.start < left.end; left.start += PIECE_BYTES)
	{
		size_t len = read_piece(file, 0, left, piece);

		COMP_CRC32C(crc, piece, len);
	}
	if (file->source.size != offloading->size || !EQ_CRC32C(crc, offloading->crc))
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("\"%s\" does not read back as it was written", file->source.path),
				errdetail("Table %s is unchanged.", offloading->storage->table));
	pfree(piece);
}

static void
keep_segment(ByteBuffer *parts, Extent extent)
{
	if (extent.length > 0)
		buffer_push(
			parts, Range,
			((Range){extent.offset / PART_BYTES,
					 (extent.offset + segment_stored_size(extent.length) - 1) / PART_BYTES + 1}));
}

static void
keep_cheap_statistics(ByteBuffer *parts, ZonedFile *file, size_t position)
{
	const MapMetadata *map = file->footer->layout->maps[position];

	keep_segment(parts, extent_from(map->zones->row_ends));
	for (size_t i = 0; i < map->n_aggregates; i++)
	{
		Extent directory = extent_from(file->footer->layout->tables[position]->directories[i]);
		const StatisticKind *kind = statistic_kind_named(map->aggregates[i]->id);
		RunDirectory runs;

		CHECK_FOR_INTERRUPTS();
		if (map->aggregates[i]->locator != NULL)
			continue;
		keep_segment(parts, directory);
		if (kind == NULL || kind->value_type == NULL)
			continue;
		run_directory_open(&runs, CurrentMemoryContext, &file->source, directory,
						   map->zones->count);
		for (uint64 run = 0; run < runs.count; run++)
			keep_segment(parts, run_entry(&runs, run).extent);
	}
}

/* A short file lies whole in its footer's item, and has no parts. */
static void
choose_kept_parts(Offloaded *offloaded, ZonedFile *file, uint64 footer_offset)
{
	const Zoned__ZonedLayout *layout = file->footer->layout;
	ByteBuffer buffer = BUFFER_IN(CurrentMemoryContext);
	Range *parts;

	if (footer_offset == 0)
		return;
	keep_segment(&buffer, extent_from(layout->data->directory));
	keep_segment(&buffer, extent_from(layout->data->chunks->row_ends));
	for (size_t i = 0; i < layout->n_maps; i++)
		keep_cheap_statistics(&buffer, file, i);

	offloaded->kept = parts = (Range *) buffer.data;
	qsort(parts, buffer_count(&buffer, Range), sizeof(Range), compare_range_starts);
	for (size_t i = 0; i < buffer_count(&buffer, Range); i++)
		if (offloaded->nkept > 0 && parts[i].start <= parts[offloaded->nkept - 1].end)
			parts[offloaded->nkept - 1].end = Max(parts[offloaded->nkept - 1].end, parts[i].end);
		else
			parts[offloaded->nkept++] = parts[i];
}

Offloaded *
offloading_check(Offloading *offloading, uint64 footer_offset)
{
	Offloaded *offloaded = palloc0(sizeof(Offloaded));

	offloading->written =
		file_open(find_file(resolve_location(offloading->location), offloading->storage->owner),
				  OPEN_UNCACHED);
	offloaded->location = offloading->location;
	read_back(offloading, offloading->written);
	choose_kept_parts(offloaded, offloading->written, footer_offset);
	return offloaded;
}

void
store_parts(StorageWriter *writer, const StoredFile *stored, ZonedFile *from, Range parts)
{
	Range bytes = {parts.start * PART_BYTES, Min(parts.end * PART_BYTES, stored->footer_offset)};
	char *piece = palloc(PIECE_BYTES);

	for (Range left = bytes; left.start < left.end; left.start += PIECE_BYTES)
	{
		size_t len = read_piece(from, bytes.start, left, piece);
		StorageItem items[PIECE_PARTS];
		int count = 0;

		for (size_t done = 0; done < len; done += PART_BYTES)
			items[count++] =
				(StorageItem){ITEM_PART, stored->id, (int64) ((left.start + done) / PART_BYTES),
							  piece + done, Min(len - done, PART_BYTES)};
		storage_insert(writer, items, count);
	}
	pfree(piece);
}

void
offloading_keep(Offloading *offloading, StorageWriter *writer, const StoredFile *file)
{
	const Offloaded *offloaded = file->offloaded;
	size_t len = offloading->size - file->footer_offset;
	char *footer = palloc(len);

	for (const Range *parts = offloaded->kept; parts < offloaded->kept + offloaded->nkept; parts++)
		file_prefetch(offloading->written,
					  (Range){parts->start * PART_BYTES, parts->end * PART_BYTES});
	for (int i = 0; i < offloaded->nkept; i++)
		store_parts(writer, file, offloading->written, offloaded->kept[i]);
	source_read(&offloading->written->source, &(ReadRequest){footer, len, file->footer_offset}, 1);
	storage_insert(writer,
				   (StorageItem[]){{ITEM_FOOTER, file->id, 0, footer, len},
								   offload_item_create(file->id, offloaded)},
				   2);
}

/* We go by the ledger, and not by the storage, whose owner might name any directory there. */
char *
offload_directory_of(const StoredFile *file)
{
	Storage *ledger = file->offloaded != NULL ? ledger_open() : NULL;
	const LedgerEntry *entry = ledger != NULL ? ledger_find(ledger, storage_identity(file->storage),
															file->offloaded->location)
											  : NULL;
	char *directory = NULL;

	if (entry != NULL && entry->owner == ledger_owner(ledger))
		split_path(entry->location, &directory, &(char *){NULL});
	return directory;
}
