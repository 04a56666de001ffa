/*
 * parallel.c
 *	  What the processes of a parallel scan share.
 *
 * The table is cut into pieces before it is pruned, so whoever claims a piece
 * also runs the maps for it, and no process waits for another.
 */
#include "postgres.h"

#include "compat.h"

#include "port/atomics.h"
#include "storage/lwlock.h"
#include "utils/rel.h"

#include "catalog/outside_files.h"
#include "scan/parallel.h"

/* Well under a millisecond of a simple scan, and a whole number of the usual chunks and zones. */
#define PIECE_ROWS THRESHOLD("piece_rows", 16 * BATCH_ROWS)

/* Each piece of a remote file begins with a round trip, so it has fewer and longer ones. */
#define REMOTE_PIECES 16
#define MOST_PIECE_ROWS (16 * PIECE_ROWS)

typedef struct SharedFile
{
	uint64 stamp;
	uint64 rows;
	uint64 piece_rows;
	uint64 pieces_end; /* this file's, and those of the files before it */
	Size names;		   /* where its name and then its location are, from the start */
} SharedFile;

struct SharedScan
{
	pg_atomic_uint64 next_piece;
	LWLock lock;
	Counters counters; /* of the workers that have finished */
	MapCounters maps[MAX_MAPS + 1];
	int nfiles;
	SharedFile files[FLEXIBLE_ARRAY_MEMBER];
};

static Size
names_offset(const Table *table)
{
	return offsetof(SharedScan, files) + list_length(table->files) * sizeof(SharedFile);
}

Size
shared_size(Table *table)
{
	Size size;
	ListCell *cell;

	(void) table_count_rows(table);
	size = names_offset(table);
	foreach(cell, table->files)
	{
		const FileEntry *entry = lfirst(cell);

		size += strlen(entry->name) + strlen(entry->location) + 2;
	}
	return size;
}

static Size
put_string(SharedScan *shared, Size offset, const char *string)
{
	Size size = strlen(string) + 1;

	memcpy((char *) shared + offset, string, size);
	return offset + size;
}

static uint64
rows_per_piece(const FileEntry *entry)
{
	if (!is_remote(entry))
		return PIECE_ROWS;
	return Min((entry->rows / REMOTE_PIECES / PIECE_ROWS + 1) * PIECE_ROWS, MOST_PIECE_ROWS);
}

SharedScan *
shared_create(const Table *table, void *memory)
{
	SharedScan *shared = memory;
	Size offset = names_offset(table);
	uint64 pieces = 0;
	ListCell *cell;

	memset(shared, 0, offsetof(SharedScan, files));
	pg_atomic_init_u64(&shared->next_piece, 0);
	LWLockInitialize(&shared->lock, LWTRANCHE_PARALLEL_APPEND);
	foreach(cell, table->files)
	{
		const FileEntry *entry = lfirst(cell);
		uint64 piece_rows = rows_per_piece(entry);

		pieces += Max((entry->rows + piece_rows - 1) / piece_rows, 1);
		shared->files[shared->nfiles++] =
			(SharedFile){entry->stamp, entry->rows, piece_rows, pieces, offset};
		offset = put_string(shared, put_string(shared, offset, entry->name), entry->location);
	}
	return shared;
}

void
shared_rewind(SharedScan *shared)
{
	if (shared != NULL)
		pg_atomic_write_u64(&shared->next_piece, 0);
}

/*
 * Goes on through a worker's own list, for an entry that also has what the record says of a file.
 */
static FileEntry *
find_recorded(const List *own, int *next, FileEntry *leaders)
{
	for (; *next < list_length(own); ++*next)
	{
		FileEntry *entry = list_nth(own, *next);
		int order = strcmp(entry->name, leaders->name);

		if (order >= 0)
			return order == 0 && entry->recorded != NULL ? entry : leaders;
	}
	return leaders;
}

SharedScan *
shared_attach(Table *table, void *memory)
{
	SharedScan *shared = memory;
	MemoryContext caller;
	List *files = NIL;
	List *own = NIL;
	int next = 0;

	/* A worker has the leader's snapshot, and so finds the same files in a stored table. */
	if (table->schema->is_stored)
	{
		if (table_list_files(table) != shared->nfiles)
			elog(ERROR, "a parallel worker found other files than its leader");
		return shared;
	}

	/* Of a file table's, only the leader knows those that others have put there. */
	caller = MemoryContextSwitchTo(table->memory);
	if (table_record(table->relation, NULL) != NULL)
		own = list_outside_files(table->relation, table->snapshot);
	for (int i = 0; i < shared->nfiles; i++)
	{
		const SharedFile *file = &shared->files[i];
		const char *name = (char *) shared + file->names;
		FileEntry *entry = palloc(sizeof(FileEntry));

		*entry = (FileEntry){pstrdup(name), pstrdup(name + strlen(name) + 1), file->stamp,
							 file->rows, .role = RelationGetForm(table->relation)->relowner};
		files = lappend(files, find_recorded(own, &next, entry));
	}
	table_set_files(table, files);
	MemoryContextSwitchTo(caller);
	return shared;
}

/* Shared memory has another address in each process. */
Counters
shared_counters(SharedScan *shared)
{
	Counters counters = shared->counters;

	counters.maps = shared->maps;
	counters.room = lengthof(shared->maps);
	return counters;
}

void
shared_add_counters(SharedScan *shared, Counters *counters)
{
	Counters sum;

	LWLockAcquire(&shared->lock, LW_EXCLUSIVE);
	sum = shared_counters(shared);
	counters_add(&sum, counters);
	shared->counters = sum;
	LWLockRelease(&shared->lock);
	*counters = (Counters){.room = counters->room, .maps = counters->maps};
}

bool
shared_claim_piece(SharedScan *shared, int *file, Range *rows)
{
	uint64 piece = pg_atomic_fetch_add_u64(&shared->next_piece, 1);
	int low = 0;
	int high = shared->nfiles;

	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (shared->files[middle].pieces_end > piece)
			high = middle;
		else
			low = middle + 1;
	}
	if (low == shared->nfiles)
		return false;

	*file = low;
	rows->start =
		(piece - (low > 0 ? shared->files[low - 1].pieces_end : 0)) * shared->files[low].piece_rows;
	rows->end = Min(rows->start + shared->files[low].piece_rows, shared->files[low].rows);
	return true;
}
