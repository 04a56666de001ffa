/*
 * old_storage.c
 *	  Moves the files of a stored table of version 1.1 into an archive.
 *
 * Such a table kept them as items of a heap table beside it, much as an archive does in a TOAST
 * relation.  So we copy the items and leave the files as they are, and an offloaded file's object
 * is not touched.  Only a file that 1.1 read through a cast is written anew, since an archive has
 * no such casts.
 *
 * This file is all that knows how 1.1 named columns and marked deleted rows.  docs/format.md
 * describes both.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "catalog/archives.h"
#include "catalog/binding.h"
#include "catalog/declaration.h"
#include "commands/old_storage.h"
#include "format/segment.h"
#include "scan/row_reader.h"
#include "store/file_list.h"
#include "store/ledger.h"
#include "store/marking.h"
#include "store/numbering.h"
#include "store/offload_item.h"
#include "store/row_marks.h"
#include "store/toast_keys.h"
#include "table/moves.h"
#include "table/open_archive.h"
#include "table/read_back.h"
#include "table/tuning.h"
#include "write/offload.h"

typedef struct Takeover
{
	Relation relation;
	Schema *schema; /* the archive's */
	Tuning tuning;
	Storage *archive;
	StorageWriter *items;
} Takeover;

/* A column that was added has a number after a '#' in its name, and older files lack it. */
Schema *
old_schema(Relation relation)
{
	Schema *schema = schema_create(RelationGetRelid(relation),
								   CreateTupleDescCopyConstr(RelationGetDescr(relation)));

	for (int i = 0; i < schema->count; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(schema->descriptor, i);
		TableColumn *column = &schema->columns[i];
		List *options;
		const char *stored_as;

		if (attribute->attisdropped || is_virtual_column(attribute))
			continue;
		options = GetForeignColumnOptions(schema->relation, attribute->attnum);
		stored_as = option_value(options, "stored_as");
		if (stored_as == NULL)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("column \"%s\" of zoned table \"%s\" is not known to its storage",
						   NameStr(attribute->attname), RelationGetRelationName(relation)),
					errdetail("It lacks the option \"stored_as\"."));
		*column = (TableColumn){.name = NameStr(attribute->attname),
								.stored_name = name_to_file(stored_as),
								.is_managed = true,
								.type = value_type_create(attribute->atttypid, attribute->atttypmod,
														  attribute->attcollation)};
		if (strchr(stored_as, '#') != NULL && strcmp(strrchr(stored_as, '#'), "#0") != 0)
		{
			column->missing_value = option_value(options, "backfill");
			column->missing_null = column->missing_value == NULL;
		}
	}
	return schema;
}

/* A mark is a checksum and then the rows, as a bitmap or as a shorter list of 16-bit places. */
static void
add_marked_rows(const ItemScan *scan, RowSet *rows)
{
	const StorageItem *item = &scan->item;
	const char *data = item->data + sizeof(uint64);
	size_t len = item->len - sizeof(uint64);

	if (item->len <= sizeof(uint64) || len > sizeof(RowSet) ||
		load_u64(item->data) != checksum(data, len, (uint64) item->file + (uint64) item->number))
		report_storage_damage(
			scan->storage,
			psprintf("A mark on the rows of file " INT64_FORMAT " is invalid.", item->file));

	if (len == sizeof(RowSet))
		for (size_t i = 0; i < STRETCH_WORDS; i++)
			rows->bits[i] |= load_u64(data + i * sizeof(uint64));
	else
		for (size_t i = 0; i < len / sizeof(uint16); i++)
		{
			uint16 place;

			memcpy(&place, data + i * sizeof(place), sizeof(place));
			bit_set(rows->bits, place % STRETCH_ROWS);
		}
}

/* Returns whether there are any. */
static bool
read_deleted_rows(const StoredFile *file, uint64 stretch, RowSet *rows)
{
	ItemScan scan;

	*rows = (RowSet){0};
	items_of_file(&scan, file->storage, file->storage->snapshot, ITEM_DELETION, file->id,
				  (int64) (stretch * STRETCH_ROWS), (int64) ((stretch + 1) * STRETCH_ROWS - 1));
	while (items_next(&scan))
		add_marked_rows(&scan, rows);
	items_end(&scan);
	return row_set_count(rows) > 0;
}

static void
rewrite_file(const Takeover *takeover, Table *file)
{
	const FileEntry *entry = linitial(file->files);
	ArchiveWriter *writer =
		archive_writer_create(takeover->relation, takeover->tuning, GetCurrentCommandId(true), 0);
	RowReader *reader = row_reader_create(file, ALL_COLUMNS);
	uint64 stretch = PG_UINT64_MAX;
	Digest digest = {0};
	RowSet deleted;
	MemoryContext caller;

	if (entry->stored->offloaded != NULL && offload_directory_of(entry->stored) == NULL)
		ereport(
			NOTICE,
			errmsg("an offloaded file of table %s is written anew in the database",
				   takeover->archive->table),
			errdetail("One of its columns has been widened, and its object is another database's."),
			errhint("Offload it again with zoned_offload()."));
	archive_writer_follow(writer, file->files);
	while (row_reader_next(reader))
	{
		uint64 row = row_reader_row(reader);

		if (stretch != row / STRETCH_ROWS)
		{
			stretch = row / STRETCH_ROWS;
			(void) read_deleted_rows(entry->stored, stretch, &deleted);
		}
		if (bit_test(deleted.bits, row % STRETCH_ROWS))
			continue;
		caller = MemoryContextSwitchTo(reader->row_memory);
		digest_row(&digest, file->schema, reader->slot);
		MemoryContextSwitchTo(caller);
		archive_writer_add(writer, reader->slot, 0);
	}
	verify_new_files(takeover->relation, archive_writer_finish(writer), digest);
	archive_writer_list(writer);
}

static void
copy_items(const Takeover *takeover, const StoredFile *old, ItemKind kind, int64 id)
{
	ItemScan scan;

	items_of_file(&scan, old->storage, old->storage->snapshot, kind, old->id, 0, PG_INT64_MAX);
	while (items_next(&scan))
	{
		StorageItem item = scan.item;

		if (kind == ITEM_PART && item.len > PART_BYTES)
			report_storage_damage(old->storage, "A part of a file is too long.");
		item.file = id;
		storage_insert(takeover->items, &item, 1);
	}
	items_end(&scan);
}

/* The ledger's entry passes to the table, and with it the right to delete the object one day. */
static void
keep_offloaded(const Takeover *takeover, const StoredFile *old, int64 id)
{
	const Storage *ledger = ledger_open();
	LedgerEntry *entry = ledger_find(ledger, old->storage->oid, old->offloaded->location);
	StorageItem item = offload_item_create(id, old->offloaded);

	storage_insert(takeover->items, &item, 1);
	if (entry != NULL)
	{
		ledger_remove(ledger, entry);
		entry->storage = storage_identity(takeover->archive);
		ledger_add(ledger, entry);
	}
	ledger_note_use(ledger, storage_identity(takeover->archive), old->offloaded->location);
}

/* An archive knows columns by their numbers, in the file and in the bounds of its entry. */
static void
number_columns(const Takeover *takeover, const TableFile *file, StoredFile *new)
{
	const StoredFile *old = file->file->entry.stored;
	FileColumn *columns = palloc0(own_columns(file->footer) * sizeof(FileColumn));
	ListedBounds *bounds = memcpy(palloc(old->nbounds * sizeof(ListedBounds)), old->bounds,
								  old->nbounds * sizeof(ListedBounds));

	new->bounds = bounds;
	for (int i = 0; i < takeover->schema->count; i++)
	{
		const Binding *binding = &file->bindings[i];
		const ValueType *type = binding->column->type;

		if (binding->stored == NOT_STORED)
			continue;
		columns[binding->stored] = (FileColumn){i + 1, type->oid};
		for (int k = 0; k < old->nbounds && new->nbounds < old->nbounds; k++)
			if (old->bounds[k].column ==
				listed_column_key(binding->column->stored_name, type->name))
			{
				bounds[new->nbounds] = old->bounds[k];
				bounds[new->nbounds++].column =
					listed_column_key(takeover->schema->columns[i].stored_name, type->name);
			}
	}
	file_list_add_columns(takeover->items, new->id, columns, (int) own_columns(file->footer));
}

static void
keep_file(const Takeover *takeover, const TableFile *file)
{
	FileEntry entry = file->file->entry;
	const StoredFile *old = entry.stored;
	int64 id = reserve_file_id(takeover->archive);
	uint64 first_row = reserve_rows(takeover->archive, entry.rows);
	StoredFile new = {.storage = takeover->archive,
					  .id = id,
					  .footer_offset = old->footer_offset,
					  .first_row = first_row,
					  .end_row = first_row + entry.rows,
					  .position = id,
					  .tuning = takeover->tuning.hash,
					  .maker = GetCurrentTransactionId()};
	RowSet deleted;

	copy_items(takeover, old, ITEM_PART, id);
	copy_items(takeover, old, ITEM_FOOTER, id);
	if (old->offloaded != NULL)
		keep_offloaded(takeover, old, id);
	number_columns(takeover, file, &new);
	for (uint64 stretch = 0; stretch * STRETCH_ROWS < entry.rows; stretch++)
		if (read_deleted_rows(old, stretch, &deleted))
			mark_as_gone(&new, stretch, &deleted);
	entry.stored = &new;
	file_list_add(takeover->items, &entry);
}

static bool
can_keep_file(const Schema *schema, const TableFile *file)
{
	for (int i = 0; i < schema->count; i++)
		if (file->bindings[i].conversion != NULL)
			return false;
	return file->file->entry.bytes / PART_BYTES < MAX_ARCHIVE_PART;
}

static void
take_over_backfills(const Takeover *takeover, Schema *schema)
{
	for (int i = 0; i < schema->count; i++)
	{
		TableColumn *column = &schema->columns[i];

		if (column->missing_value == NULL)
			continue;
		make_missing_value(schema, column);
		keep_backfill(takeover->archive, TupleDescAttr(schema->descriptor, i),
					  vector_datum(column->type, column->missing, 0));
	}
}

void
take_over_storage(Relation relation, Schema *schema, const Storage *storage)
{
	Table *table = table_create(relation, storage->snapshot);
	Takeover takeover = {relation, table->schema, tuning_of(relation),
						 storage_of_archive(relation, SnapshotSelf)};
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned old file", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller;

	takeover.items = storage_writer_create(takeover.archive, GetCurrentCommandId(true));
	take_over_backfills(&takeover, schema);
	table->schema = schema;
	table_set_files(table, file_list_read(storage));

	caller = MemoryContextSwitchTo(memory);
	for (int i = 0; i < list_length(table->files); i++)
	{
		Table *part = table_of_file(table, i);
		TableFile *file = table_hold_file(part, 0);

		if (can_keep_file(schema, file))
			keep_file(&takeover, file);
		else
			rewrite_file(&takeover, part);
		MemoryContextReset(memory);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);

	/* To an older snapshot, the table would look empty. */
	storage_raise_barrier(takeover.archive, true);
	archive_changed(relation);
}
