/*
 * storage.c
 *	  The rows in which the database keeps files, or what it knows of them.
 *
 * A "storage" is a heap whose rows we call "items".  Each has a kind, a file, a number and some
 * data.  So PostgreSQL itself sees to snapshots, crashes and standbys, and none of that is written
 * here.  A storage has one of two shapes:
 *
 * - The archive of a table that is USING zoned lies in its TOAST relation: see toast_keys.c.
 * - The record of a file table, and the ledger, are tables of their own:
 *
 *	kind "char", file bigint, number bigint, data bytea, PRIMARY KEY (kind, file, number)
 *
 * We read and write a storage directly, on behalf of users who have no rights to it.  A record's
 * owner can still alter it, or put anything in it.  So we check its shape whenever we open it, and
 * trust its contents no more than those of a file.
 */
#include "postgres.h"

#include "compat.h"

#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_am.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "store/storage.h"
#include "store/toast_keys.h"

static const Oid column_types[ITEM_COLUMNS] = {CHAROID, INT8OID, INT8OID, BYTEAOID};

void
report_storage_damage(const Storage *storage, const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("the storage of zoned table %s is damaged", storage->table),
			errdetail_internal("%s", detail));
}

bool
has_storage_columns(Relation relation)
{
	TupleDesc descriptor = RelationGetDescr(relation);

	if (RelationGetForm(relation)->relkind != RELKIND_RELATION ||
		RelationGetForm(relation)->relam != HEAP_TABLE_AM_OID || descriptor->natts != ITEM_COLUMNS)
		return false;
	for (int i = 0; i < ITEM_COLUMNS; i++)
		if (TupleDescAttr(descriptor, i)->atttypid != column_types[i] ||
			TupleDescAttr(descriptor, i)->attgenerated)
			return false;
	return true;
}

Relation
storage_open(const Storage *storage, LOCKMODE mode)
{
	Relation heap = try_table_open(storage->oid, mode);

	if (heap == NULL)
		report_storage_damage(storage, "It has been dropped.");
	if (!is_archive(storage) && !has_storage_columns(heap))
		report_storage_damage(storage, psprintf("Table \"%s\" lacks the columns of a storage.",
												RelationGetRelationName(heap)));
	return heap;
}

static Storage *
make_storage(Oid oid, Relation table, Snapshot snapshot)
{
	Storage *storage = palloc(sizeof(Storage));

	*storage = (Storage){oid,
						 quote_qualified_identifier(get_namespace_name(RelationGetNamespace(table)),
													RelationGetRelationName(table)),
						 snapshot, RelationGetForm(table)->relowner};
	return storage;
}

Storage *
storage_of_archive(Relation table, Snapshot snapshot)
{
	Storage *storage = make_storage(RelationGetForm(table)->reltoastrelid, table, snapshot);

	storage->archive_of = RelationGetRelid(table);
	storage->rewrite_of = RelationGetForm(table)->relrewrite;
	return storage;
}

Oid
extension_schema(void)
{
	Relation catalog = table_open(ExtensionRelationId, AccessShareLock);
	Oid schema = InvalidOid;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum("zoned_fdw"));
	scan = systable_beginscan(catalog, ExtensionNameIndexId, true, NULL, 1, &key);
	if (HeapTupleIsValid(tuple = systable_getnext(scan)))
		schema = ((Form_pg_extension) GETSTRUCT(tuple))->extnamespace;
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return schema;
}

/* Before ALTER EXTENSION, anyone could have made a schema of that name. */
Oid
private_schema(void)
{
	Oid schema = get_namespace_oid(PRIVATE_SCHEMA, true);
	Oid extension = get_extension_oid("zoned_fdw", true);

	return OidIsValid(extension) && getExtensionOfObject(NamespaceRelationId, schema) == extension
			   ? schema
			   : InvalidOid;
}

/* Version 1.1 kept a storage beside its table, and a temporary table's still lies there. */
Oid
storage_named(const char *name, Oid schema)
{
	const char *prefix = PRIVATE_SCHEMA ".";

	if (strncmp(name, prefix, strlen(prefix)) == 0)
		return get_relname_relid(name + strlen(prefix), get_namespace_oid(PRIVATE_SCHEMA, true));
	return get_relname_relid(name, schema);
}

Storage *
storage_find(Relation table, const char *name, Snapshot snapshot)
{
	Storage *storage =
		make_storage(storage_named(name, RelationGetNamespace(table)), table, snapshot);
	Relation heap;

	if (!OidIsValid(storage->oid))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("the storage of zoned table %s does not exist", storage->table),
				errdetail("Its rows belong in table \"%s\".", name),
				errhint("If the table comes from a dump, restore that table too."));

	/* This check is what keeps an option from giving access to the rows of another role. */
	heap = storage_open(storage, AccessShareLock);
	if (RelationGetForm(heap)->relowner != RelationGetForm(table)->relowner)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("zoned table %s and its storage \"%s\" have different owners",
					   storage->table, name));
	if (RelationGetForm(heap)->relpersistence != RelationGetForm(table)->relpersistence)
		report_storage_damage(storage, psprintf("Table \"%s\" is not logged.", name));
	table_close(heap, NoLock);
	return storage;
}

void
storage_lock(const Storage *storage, StorageLock lock, LOCKMODE mode)
{
	LockDatabaseObject(RelationRelationId, storage->oid, lock, mode);
}

bool
storage_try_lock(const Storage *storage, StorageLock lock, LOCKMODE mode)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, storage->oid, lock);
	return LockAcquire(&tag, mode, false, true) != LOCKACQUIRE_NOT_AVAIL;
}

void
storage_unlock(const Storage *storage, StorageLock lock, LOCKMODE mode)
{
	UnlockDatabaseObject(RelationRelationId, storage->oid, lock, mode);
}

Snapshot
storage_whole_history(const Storage *storage)
{
	Relation heap = is_archive(storage) ? table_open(storage->archive_of, AccessShareLock)
										: storage_open(storage, AccessShareLock);
	Snapshot snapshot = palloc0(sizeof(SnapshotData));

	InitNonVacuumableSnapshot(*snapshot, GlobalVisTestFor(heap));
	table_close(heap, NoLock);
	return snapshot;
}

bool
storage_is_empty(const Storage *storage)
{
	Relation heap = OidIsValid(storage->oid) ? storage_open(storage, AccessShareLock) : NULL;
	bool result = heap == NULL || RelationGetNumberOfBlocks(heap) == 0;

	if (heap != NULL)
		table_close(heap, NoLock);
	return result;
}

bool
storage_has_key(Relation heap)
{
	return OidIsValid(primary_key_index(heap));
}

static bool
is_storage_key(Relation index)
{
	const int2vector *columns = &index->rd_index->indkey;

	return columns->dim1 == ITEM_NUMBER && columns->values[0] == ITEM_KIND &&
		   columns->values[1] == ITEM_FILE && columns->values[2] == ITEM_NUMBER;
}

static void
begin_items(ItemScan *scan, const Storage *storage, Snapshot snapshot, ScanKey keys, int nkeys)
{
	*scan = (ItemScan){.storage = storage, .heap = storage_open(storage, AccessShareLock)};

	/* A restore makes the key last, and may attach the table while it is still empty. */
	if (!storage_has_key(scan->heap) && RelationGetNumberOfBlocks(scan->heap) == 0)
		return;
	if (storage_has_key(scan->heap))
		scan->index = index_open(primary_key_index(scan->heap), AccessShareLock);
	if (scan->index == NULL || !is_storage_key(scan->index))
		report_storage_damage(storage,
							  "It lacks its primary key, as it does until a restore is complete.");
	scan->scan = systable_beginscan_ordered(scan->heap, scan->index, snapshot, nkeys, keys);
}

/*
 * The index cannot start at a pair of values.  So we scan the rest of one chunk_id first, and then
 * all the later ones.
 */
static void
scan_more_keys(ItemScan *scan)
{
	ToastKey first = scan->next_key;
	bool is_whole = (uint32) first == 0 && chunk_id_of(first) < chunk_id_of(scan->last_key);
	ToastKey last = is_whole ? scan->last_key : Min(scan->last_key, first | PG_UINT32_MAX);
	ScanKeyData keys[3];

	ScanKeyInit(&keys[0], 1, is_whole ? BTGreaterEqualStrategyNumber : BTEqualStrategyNumber,
				is_whole ? F_OIDGE : F_OIDEQ, ObjectIdGetDatum(chunk_id_of(first)));
	if (is_whole)
		ScanKeyInit(&keys[1], 1, BTLessEqualStrategyNumber, F_OIDLE,
					ObjectIdGetDatum(chunk_id_of(last)));
	else
	{
		ScanKeyInit(&keys[1], 2, BTGreaterEqualStrategyNumber, F_INT4GE,
					Int32GetDatum(chunk_seq_of(first)));
		ScanKeyInit(&keys[2], 2, BTLessEqualStrategyNumber, F_INT4LE,
					Int32GetDatum(chunk_seq_of(last)));
	}
	if (scan->scan != NULL)
		systable_endscan_ordered(scan->scan);
	scan->scan =
		systable_beginscan_ordered(scan->heap, scan->index, scan->snapshot, is_whole ? 2 : 3, keys);
	scan->next_key = last + 1;
}

static void
begin_toast_items(ItemScan *scan, const Storage *storage, Snapshot snapshot, ToastKey first,
				  ToastKey last)
{
	*scan =
		(ItemScan){.storage = storage, .snapshot = snapshot, .next_key = first, .last_key = last};
	if (!OidIsValid(storage->oid) || first > last)
		return;
	scan->heap = storage_open(storage, AccessShareLock);
	scan->index = index_open(primary_key_index(scan->heap), AccessShareLock);

	/* Predicate locks on items would make readers conflict with those who change other rows. */
	if (IsolationIsSerializable() && IsMVCCSnapshot(snapshot))
	{
		scan->filter = snapshot;
		scan->snapshot = SnapshotAny;
	}
	scan_more_keys(scan);
}

void
items_of_kinds(ItemScan *scan, const Storage *storage, Snapshot snapshot, ItemKind first,
			   ItemKind last)
{
	ScanKeyData keys[2];

	if (is_archive(storage))
	{
		begin_toast_items(scan, storage, snapshot, first_toast_key(first, 0, 0),
						  last_toast_key(last, PG_INT64_MAX, PG_INT64_MAX));
		return;
	}
	ScanKeyInit(&keys[0], ITEM_KIND, BTGreaterEqualStrategyNumber, F_CHARGE, CharGetDatum(first));
	ScanKeyInit(&keys[1], ITEM_KIND, BTLessEqualStrategyNumber, F_CHARLE, CharGetDatum(last));
	begin_items(scan, storage, snapshot, keys, lengthof(keys));
}

void
items_of_file(ItemScan *scan, const Storage *storage, Snapshot snapshot, ItemKind kind, int64 file,
			  int64 first_number, int64 last_number)
{
	ScanKeyData keys[4];

	if (is_archive(storage))
	{
		begin_toast_items(scan, storage, snapshot, first_toast_key(kind, file, first_number),
						  last_toast_key(kind, file, last_number));
		return;
	}
	ScanKeyInit(&keys[0], ITEM_KIND, BTEqualStrategyNumber, F_CHAREQ, CharGetDatum(kind));
	ScanKeyInit(&keys[1], ITEM_FILE, BTEqualStrategyNumber, F_INT8EQ, Int64GetDatum(file));
	ScanKeyInit(&keys[2], ITEM_NUMBER, BTGreaterEqualStrategyNumber, F_INT8GE,
				Int64GetDatum(first_number));
	ScanKeyInit(&keys[3], ITEM_NUMBER, BTLessEqualStrategyNumber, F_INT8LE,
				Int64GetDatum(last_number));
	begin_items(scan, storage, snapshot, keys, lengthof(keys));
}

void
items_from_file(ItemScan *scan, const Storage *storage, Snapshot snapshot, ItemKind kind,
				int64 first_file)
{
	ScanKeyData keys[2];

	if (is_archive(storage))
	{
		begin_toast_items(scan, storage, snapshot, first_toast_key(kind, first_file, 0),
						  last_toast_key(kind, PG_INT64_MAX, PG_INT64_MAX));
		return;
	}
	ScanKeyInit(&keys[0], ITEM_KIND, BTEqualStrategyNumber, F_CHAREQ, CharGetDatum(kind));
	ScanKeyInit(&keys[1], ITEM_FILE, BTGreaterEqualStrategyNumber, F_INT8GE,
				Int64GetDatum(first_file));
	begin_items(scan, storage, snapshot, keys, lengthof(keys));
}

static void
forget_item(ItemScan *scan)
{
	if (scan->detoasted != NULL)
		pfree(scan->detoasted);
	scan->detoasted = NULL;
}

/* Returns the data as it is stored, which may be compressed or out of line. */
static struct varlena *
unpack_key(const Storage *storage, Relation heap, HeapTuple tuple, StorageItem *item)
{
	Datum values[ITEM_COLUMNS];
	bool nulls[ITEM_COLUMNS] = {0};

	heap_deform_tuple(tuple, RelationGetDescr(heap), values, nulls);
	if (memchr(nulls, true, sizeof(nulls)) != NULL)
		report_storage_damage(storage, "One of its rows has a null.");
	if (is_archive(storage))
	{
		if (!item_of_toast_key(
				make_toast_key(DatumGetObjectId(values[0]), DatumGetInt32(values[1])), item))
			*item = (StorageItem){0};
		return (struct varlena *) DatumGetPointer(values[2]);
	}
	*item = (StorageItem){DatumGetChar(values[ITEM_KIND - 1]), DatumGetInt64(values[ITEM_FILE - 1]),
						  DatumGetInt64(values[ITEM_NUMBER - 1])};
	return (struct varlena *) DatumGetPointer(values[ITEM_DATA - 1]);
}

static bool
is_toasted(const struct varlena *data)
{
	return VARATT_IS_COMPRESSED(data) || VARATT_IS_EXTERNAL(data);
}

Buffer
item_buffer(const ItemScan *scan)
{
	return ((BufferHeapTupleTableSlot *) scan->scan->slot)->buffer;
}

static bool
next_piece(ItemScan *scan)
{
	while (scan->scan != NULL)
	{
		struct varlena *data;

		CHECK_FOR_INTERRUPTS();
		scan->tuple = systable_getnext_ordered(scan->scan, ForwardScanDirection);
		if (scan->tuple == NULL && scan->next_key > scan->last_key)
			return false;
		if (scan->tuple == NULL)
		{
			scan_more_keys(scan);
			continue;
		}

		data = unpack_key(scan->storage, scan->heap, scan->tuple, &scan->item);
		if (scan->item.kind == 0 || is_toasted(data))
			report_storage_damage(scan->storage, "One of its rows is not an item.");
		if (toast_key(scan->item.kind, scan->item.file, scan->item.number) > scan->last_key)
			return false;
		scan->item.data = VARDATA_ANY(data);
		scan->item.len = VARSIZE_ANY_EXHDR(data);
		if (scan->filter == NULL || item_is_visible(scan, scan->filter))
			return true;
	}
	return false;
}

static bool
is_replaced_by_its_writer(const ItemScan *scan)
{
	return HeapTupleHeaderGetRawXmax(scan->tuple->t_data) ==
		   HeapTupleHeaderGetRawXmin(scan->tuple->t_data);
}

/*
 * A snapshot may see several versions of an item, so we take the pieces that were written together.
 */
static void
join_pieces(ItemScan *scan)
{
	TransactionId writer = HeapTupleHeaderGetRawXmin(scan->tuple->t_data);
	bool is_replaced = is_replaced_by_its_writer(scan);
	StringInfoData whole;
	ItemScan rest;

	initStringInfo(&whole);
	appendBinaryStringInfo(&whole, scan->item.data, (int) scan->item.len);
	items_of_file(&rest, scan->storage, scan->filter ? scan->filter : scan->snapshot,
				  scan->item.kind, scan->item.file, 1, PG_INT64_MAX);
	while (next_piece(&rest))
		if (HeapTupleHeaderGetRawXmin(rest.tuple->t_data) == writer &&
			is_replaced_by_its_writer(&rest) == is_replaced &&
			rest.item.number * PART_BYTES == whole.len)
			appendBinaryStringInfo(&whole, rest.item.data, (int) rest.item.len);
	items_end(&rest);
	scan->item.data = scan->detoasted = whole.data;
	scan->item.len = whole.len;
}

static bool
next_toast_item(ItemScan *scan)
{
	while (next_piece(scan))
	{
		if (scan->shows_pieces || !may_be_long(scan->item.kind))
			return true;
		if (scan->item.number > 0)
			continue;
		if (scan->item.len == PART_BYTES)
			join_pieces(scan);
		return true;
	}
	return false;
}

bool
items_next(ItemScan *scan)
{
	struct varlena *data;

	CHECK_FOR_INTERRUPTS();
	forget_item(scan);
	if (is_archive(scan->storage))
		return next_toast_item(scan);
	scan->tuple = scan->scan ? systable_getnext_ordered(scan->scan, ForwardScanDirection) : NULL;
	if (scan->tuple == NULL)
		return false;

	data = unpack_key(scan->storage, scan->heap, scan->tuple, &scan->item);
	if (is_toasted(data))
		data = scan->detoasted = pg_detoast_datum(data);
	scan->item.data = VARDATA_ANY(data);
	scan->item.len = VARSIZE_ANY_EXHDR(data);
	return true;
}

bool
item_is_visible(const ItemScan *scan, Snapshot snapshot)
{
	return table_tuple_satisfies_snapshot(scan->heap, scan->scan->slot, snapshot);
}

/* The transaction may still be running.  One that has been rolled back does not count. */
TransactionId
item_deleter(const ItemScan *scan)
{
	Buffer buffer = item_buffer(scan);
	HeapTupleHeader header = scan->tuple->t_data;
	TransactionId xid = InvalidTransactionId;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	if (!(header->t_infomask & HEAP_XMAX_INVALID) && !HEAP_XMAX_IS_LOCKED_ONLY(header->t_infomask))
		xid = HeapTupleHeaderGetUpdateXid(header);
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	return TransactionIdIsValid(xid) &&
				   (TransactionIdIsInProgress(xid) || TransactionIdDidCommit(xid))
			   ? xid
			   : InvalidTransactionId;
}

Buffer
first_item_of_page(const Storage *storage, Relation heap, Snapshot snapshot, BlockNumber page,
				   StorageItem *item)
{
	HeapTupleData tuple;
	struct varlena *data;
	Buffer buffer;

	ItemPointerSet(&tuple.t_self, page, FirstOffsetNumber);
	if (!heap_fetch(heap, snapshot, &tuple, &buffer, false))
		return InvalidBuffer;
	data = unpack_key(storage, heap, &tuple, item);
	if (is_toasted(data))
	{
		ReleaseBuffer(buffer);
		return InvalidBuffer;
	}
	item->data = VARDATA_ANY(data);
	item->len = VARSIZE_ANY_EXHDR(data);
	return buffer;
}

void
items_end(ItemScan *scan)
{
	forget_item(scan);
	if (scan->scan != NULL)
	{
		systable_endscan_ordered(scan->scan);
		index_close(scan->index, NoLock);
	}
	if (scan->heap != NULL)
		table_close(scan->heap, NoLock);
}

/*
 * An old snapshot sees the newest catalog, but not the newest rows.  So a table that has been
 * swapped in for a heap, or whose files have been rewritten, would look empty or short to it.
 * Whatever does such a thing also inserts a barrier.  SnapshotSelf finds that, however new it is.
 */
void
storage_check_snapshot(const Storage *storage)
{
	int version = is_archive(storage) ? ARCHIVE_VERSION : STORAGE_VERSION;
	ItemScan scan;

	items_of_kinds(&scan, storage, SnapshotSelf, ITEM_BARRIER, ITEM_VERSION);
	while (items_next(&scan))
	{
		if (scan.item.kind == ITEM_VERSION && scan.item.number > version)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("zoned table %s needs a newer release of zoned_fdw", storage->table),
					errdetail("Its storage has version %lld, and this release reads version %d.",
							  (long long) scan.item.number, version));
		if (scan.item.kind == ITEM_BARRIER && !item_is_visible(&scan, storage->snapshot))
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("could not serialize access to zoned table %s", storage->table),
					errdetail("Its rows were archived or rewritten after the snapshot was taken."),
					errhint("Run the transaction again."));
	}
	items_end(&scan);
}

TransactionId
storage_barrier_xid(const Storage *storage)
{
	TransactionId xid = InvalidTransactionId;
	ItemScan scan;

	items_of_kinds(&scan, storage, SnapshotSelf, ITEM_BARRIER, ITEM_BARRIER);
	if (items_next(&scan) && !HeapTupleHeaderXminFrozen(scan.tuple->t_data))
		xid = HeapTupleHeaderGetRawXmin(scan.tuple->t_data);
	items_end(&scan);
	return xid;
}
