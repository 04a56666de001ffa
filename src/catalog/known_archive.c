/*
 * known_archive.c
 *	  What a session remembers of an archive's list of files, from one statement to the next.
 *
 * To read the list takes several index scans, which is as long as a lookup takes on a heap.  But it
 * seldom changes.  So we keep every file that any snapshot may see with the table's relcache entry,
 * and with them the least and the greatest archived value of each column.
 *
 * A move invalidates that entry before it lets writers in again.  But a reader does not wait for
 * it, and may see the move before it has heard of it.  So readers also check the archive's stamp.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "storage/procarray.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/declaration.h"
#include "catalog/known_archive.h"
#include "settings.h"
#include "store/file_list.h"

/* A session may use a thousand partitions, and each file takes half a kilobyte. */
#define MOST_KNOWN_FILES THRESHOLD("known_files", 256)

typedef struct KnownFile
{
	FileEntry entry; /* without its pointers */
	StoredFile stored;
	ListedBounds bounds[MAX_LISTED_BOUNDS];
} KnownFile;

/* One allocation, as rd_amcache must be. */
typedef struct KnownArchive
{
	ListStamp stamp;
	TransactionId barrier;
	TransactionId changer; /* of the list, which was still running; or invalid */
	TransactionId grower;  /* the latest that has added maps to a file; or invalid */
	int count;			   /* of files */
	bool has_files;		   /* they follow the bounds, unless they are many or offloaded */
	Envelope columns[FLEXIBLE_ARRAY_MEMBER];
} KnownArchive;

static KnownFile *
files_of(KnownArchive *known, Relation table)
{
	return (KnownFile *) &known->columns[RelationGetNumberOfAttributes(table)];
}

static Envelope
bounds_in_files(List *files, const TableColumn *column)
{
	Envelope all = {PG_INT64_MAX, PG_INT64_MIN};
	uint64 key;
	ListCell *cell;

	if (column->name == NULL || column->type->form != FORM_INT)
		return OPEN_ENVELOPE;
	key = listed_column_key(column->stored_name, column->type->name);
	foreach(cell, files)
	{
		const ListedBounds *bounds = find_listed_bounds(((FileEntry *) lfirst(cell))->stored, key);

		if (bounds == NULL)
			return OPEN_ENVELOPE;
		all = (Envelope){Min(all.least, bounds->least), Max(all.greatest, bounds->greatest)};
	}
	return all;
}

void
forget_known_archive(Relation table)
{
	if (table->rd_amcache != NULL)
		pfree(table->rd_amcache);
	table->rd_amcache = NULL;
}

static void
keep_archive(Relation table, const Schema *schema, KnownArchive head, List *files)
{
	int columns = RelationGetNumberOfAttributes(table);
	KnownArchive *known = MemoryContextAlloc(
		CacheMemoryContext, offsetof(KnownArchive, columns) + columns * sizeof(Envelope) +
								(head.has_files ? head.count : 0) * sizeof(KnownFile));

	memcpy(known, &head, offsetof(KnownArchive, columns));
	for (int i = 0; schema != NULL && i < columns; i++)
		known->columns[i] = bounds_in_files(files, &schema->columns[i]);
	for (int i = 0; head.has_files && i < head.count; i++)
	{
		const FileEntry *entry = list_nth(files, i);
		KnownFile *file = &files_of(known, table)[i];

		file->entry = *entry;
		file->stored = *entry->stored;
		memcpy(file->bounds, entry->stored->bounds, entry->stored->nbounds * sizeof(ListedBounds));
	}
	forget_known_archive(table);
	table->rd_amcache = known;
}

/* The barrier comes last, so we cannot miss one that was put up along with a file that we see. */
static void
read_archive(Relation table)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned list", ALLOCSET_DEFAULT_SIZES));
	Storage *storage = storage_of_archive(table, NULL);
	KnownArchive head = {0};
	const Schema *schema;
	List *files;
	ListCell *cell;

	/* The invalidation from a move that ends meanwhile would come too early to undo our work. */
	do
	{
		files = list_settled_history(storage, &head.stamp);
		head.barrier = storage_barrier_xid(storage);
		schema = files != NIL ? schema_from_relation(table) : NULL;
	} while (!list_is_unchanged(table, head.stamp));

	head.count = list_length(files);
	head.has_files = head.count <= (int) MOST_KNOWN_FILES;
	foreach(cell, files)
	{
		const StoredFile *file = ((FileEntry *) lfirst(cell))->stored;

		head.has_files &= file->offloaded == NULL;
		if (TransactionIdFollows(file->grown_by, head.grower))
			head.grower = file->grown_by;
		if (TransactionIdIsValid(file->changer))
			head.changer = file->changer;
	}
	keep_archive(table, schema, head, files);
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}

/* The test of the stamp takes a lock, and so may bring an invalidation. */
static bool
is_current(Relation table)
{
	const KnownArchive *known = table->rd_amcache;

	if (known == NULL || (TransactionIdIsValid(known->changer) && !is_running(known->changer)))
		return false;
	return list_is_unchanged(table, known->stamp) && table->rd_amcache != NULL;
}

static bool
is_seen(TransactionId xid, Snapshot snapshot)
{
	return TransactionIdIsValid(xid) &&
		   (!TransactionIdIsNormal(xid) || !XidInMVCCSnapshot(xid, snapshot));
}

/* NULL for a snapshot that is older than the barrier, which must go on to get its error. */
static KnownArchive *
find_archive(Relation table, Snapshot snapshot)
{
	KnownArchive *known;

	if (!zoned_enable_archive_skipping || (snapshot != NULL && !IsMVCCSnapshot(snapshot)))
		return NULL;
	if (snapshot != NULL ? !is_current(table) : table->rd_amcache == NULL)
		read_archive(table);
	known = table->rd_amcache;
	return snapshot == NULL || !TransactionIdIsValid(known->barrier) ||
				   is_seen(known->barrier, snapshot)
			   ? known
			   : NULL;
}

bool
find_archive_bounds(Relation table, Snapshot snapshot, const Envelope **bounds)
{
	const KnownArchive *known = find_archive(table, snapshot);

	*bounds = known != NULL && known->count > 0 ? known->columns : NULL;
	return known != NULL;
}

List *
list_archive_files(Relation table, const Storage *storage)
{
	KnownArchive *known = find_archive(table, storage->snapshot);
	List *files = NIL;

	/* We have only the longest form of each file, whose footer an older snapshot cannot see. */
	if (known == NULL || !known->has_files || TransactionIdIsValid(known->changer) ||
		!TransactionIdPrecedes(known->grower, storage->snapshot->xmin))
		return file_list_read(storage);
	for (int i = 0; i < known->count; i++)
	{
		KnownFile *file = &files_of(known, table)[i];

		file->entry.stored = &file->stored;
		file->stored.bounds = file->bounds;
		if (is_seen(file->stored.xmin, storage->snapshot) &&
			!is_seen(file->stored.xmax, storage->snapshot))
			files = lappend(files, copy_listed_file(&file->entry, storage));
	}
	return with_marks_in_doubt(storage, files);
}
