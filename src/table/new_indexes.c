/*
 * new_indexes.c
 *	  Builds the indexes of a table's new heap while the table is still in use.
 *
 * finish_heap_swap() rebuilds all indexes while everyone is locked out, which can take longer than
 * to copy the rows.  So we build copies of them beforehand, and swap just their files.  The indexes
 * keep their OIDs, and the copies are dropped with the old heap.  While the heaps are swapped, we
 * mark those indexes as dead, so that they are passed over.  No other transaction sees that.
 */
#include "postgres.h"

#include "compat.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/indexing.h"
#include "optimizer/optimizer.h"
#include "storage/bufmgr.h"
#include "storage/predicate.h"
#include "utils/inval.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "table/keys.h"
#include "table/new_indexes.h"

typedef struct IndexCopy
{
	Oid index;
	Oid copy;
} IndexCopy;

/* The rows of a heap, from a block on, that are to go into an index. */
typedef struct Indexing
{
	Relation heap;
	Relation index;
	BlockNumber first_block;
	IndexInfo *info;
} Indexing;

/* A whole row of the new heap has another type. */
static bool
can_be_copied(Relation index)
{
	Bitmapset *attributes = NULL;

	pull_varattnos(
		(Node *) list_make2(RelationGetIndexExpressions(index), RelationGetIndexPredicate(index)),
		1, &attributes);
	return index->rd_index->indisvalid && !index->rd_index->indisexclusion &&
		   !bms_is_member(0 - FirstLowInvalidHeapAttributeNumber, attributes);
}

/*
 * The keys are known to hold.  And PostgreSQL would leave out all deleted rows of a heap that this
 * transaction has made, since it takes for granted that no older snapshot will read that.
 */
static void
run_step(void (*step)(Indexing *), Relation heap, Relation index, BlockNumber first_block)
{
	SubTransactionId made_in = heap->rd_createSubid;
	Indexing indexing = {heap, index, first_block, BuildIndexInfo(index)};

	indexing.info->ii_Unique = false;
	heap->rd_createSubid = InvalidSubTransactionId;
	PG_TRY();
	{
		step(&indexing);
	}
	PG_FINALLY();
	{
		heap->rd_createSubid = made_in;
	}
	PG_END_TRY();
}

static void
build_index(Indexing *indexing)
{
	index_build(indexing->heap, indexing->index, indexing->info, false, true);
}

static IndexCopy *
build_copy(Relation index, Relation new)
{
	IndexCopy *result = palloc(sizeof(IndexCopy));
	Relation copy;

	result->index = RelationGetRelid(index);
	result->copy =
		index_concurrently_create_copy(new, result->index, RelationGetForm(index)->reltablespace,
									   psprintf("pg_temp_%u", result->index));
	CommandCounterIncrement();
	copy = index_open(result->copy, AccessExclusiveLock);
	run_step(build_index, new, copy, 0);
	index_close(copy, NoLock);
	return result;
}

List *
build_index_copies(Relation old, Relation new, bool has_all_rows)
{
	List *copies = NIL;
	ListCell *cell;

	foreach(cell, RelationGetIndexList(old))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		if (can_be_copied(index) && (has_all_rows || !holds_every_row(index)))
			copies = lappend(copies, build_copy(index, new));
		index_close(index, NoLock);
	}
	return copies;
}

static void
insert_entry(Relation index, ItemPointer tid, Datum *values, bool *nulls, bool is_alive, void *arg)
{
	const Indexing *indexing = arg;

	(void) index_insert(index, values, nulls, tid, indexing->heap, UNIQUE_CHECK_NO, false,
						indexing->info);
}

static void
add_entries(Indexing *indexing)
{
	BlockNumber blocks = RelationGetNumberOfBlocks(indexing->heap) - indexing->first_block;

	if (blocks > 0)
		(void) table_index_build_range_scan(indexing->heap, indexing->index, indexing->info, false,
											false, false, indexing->first_block, blocks,
											insert_entry, indexing, NULL);
	end_index_inserts(indexing->index, indexing->info);
}

static void
take_file(Relation catalog, Relation relation, const FormData_pg_class *from)
{
	HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(RelationGetRelid(relation)));
	Form_pg_class form = (Form_pg_class) GETSTRUCT(row);

	form->relfilenode = from->relfilenode;
	form->reltablespace = from->reltablespace;
	form->relpages = from->relpages;
	form->reltuples = from->reltuples;
	CatalogTupleUpdate(catalog, &row->t_self, row);
	RelationCloseSmgr(relation);
}

/* With wal_level = minimal, the relcache must know which of the two files is new. */
void
swap_files(Relation relation, Relation copy)
{
	Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
	FormData_pg_class forms[2] = {*RelationGetForm(relation), *RelationGetForm(copy)};

	take_file(catalog, relation, &forms[1]);
	take_file(catalog, copy, &forms[0]);
	hand_on_new_file(copy, relation);
	table_close(catalog, RowExclusiveLock);
}

/* The new heap has no broken HOT chains, so snapshots of any age may use the index. */
static void
set_live(Oid index, bool is_live)
{
	Relation catalog = table_open(IndexRelationId, RowExclusiveLock);
	HeapTuple row = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index));
	Form_pg_index form = (Form_pg_index) GETSTRUCT(row);

	form->indislive = is_live;
	form->indcheckxmin = false;
	CatalogTupleUpdate(catalog, &row->t_self, row);
	CacheInvalidateRelcacheByRelid(form->indrelid);
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
}

void
swap_index_copies(List *copies, Relation new, BlockNumber first_block)
{
	ListCell *cell;

	foreach(cell, copies)
	{
		const IndexCopy *pair = lfirst(cell);
		Relation index = index_open(pair->index, AccessExclusiveLock);
		Relation copy = index_open(pair->copy, NoLock);

		run_step(add_entries, new, copy, first_block);
		TransferPredicateLocksToHeapRelation(index);
		swap_files(index, copy);
		index_close(copy, NoLock);
		index_close(index, NoLock);
		set_live(pair->index, false);
	}
}

void
reveal_indexes(List *copies)
{
	ListCell *cell;

	foreach(cell, copies)
		set_live(((IndexCopy *) lfirst(cell))->index, true);
}
