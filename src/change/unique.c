/*
 * unique.c
 *	  Keeps the rows that are added to a stored table from sharing a unique key.
 *
 * A statement keeps its new rows' keys in memory, and searches the table for all of them at once
 * just before it finishes their file.  From then on, others who search will find that file and wait
 * for us.  A lock on the table's keys is held from the search to the end of the file, and no
 * longer.
 *
 * A file that is finished in a trigger's subtransaction may be lost with that, and be written again
 * (see store/storage_writer.c).  Others may have taken its keys meanwhile, so we keep those, and
 * search for them once more.
 *
 * ON CONFLICT DO NOTHING must decide for each row as it comes, so it also searches for each.  Two
 * statements could both find a key free, and the second would then fail its last search.  To make
 * that rare, a statement locks the hashes of its first few keys until it has finished their file.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"

#include "catalog/declaration.h"
#include "change/key_search.h"
#include "change/unique.h"
#include "write/key_spec.h"

#define LOCKED_ROWS 16

typedef struct UniqueKey
{
	KeySet *noted;
	List *unsafe;	   /* of KeySet: those of files that a subtransaction has finished */
	KeySet *single;	   /* of the row that unique_has_conflict() is asked about */
	KeySearch *search; /* for that; NULL if a new one is needed */
} UniqueKey;

struct UniqueCheck
{
	Relation relation;
	const Storage *storage;
	int nkeys;
	UniqueKey *keys;
	MemoryContext search_memory;
	MemoryContext scratch;
	MemoryContext memory;
	int memory_kb;
	ResourceOwner lock_owner; /* the statement's */

	bool is_safe; /* the file that is being finished belongs to the statement's subtransaction */
	Size unsafe_memory;
	int64 asked; /* rows that unique_has_conflict() has had since the last file */
	List *locked_hashes;
};

UniqueCheck *
unique_create(Relation relation, const char *keys, int memory_kb)
{
	UniqueCheck *check = palloc(sizeof(UniqueCheck));
	List *parsed = parse_unique_keys(keys);
	MemoryContext memory = CurrentMemoryContext;

	*check =
		(UniqueCheck){relation,
					  table_storage(relation, NULL),
					  list_length(parsed),
					  palloc0(list_length(parsed) * sizeof(UniqueKey)),
					  AllocSetContextCreate(memory, "zoned key searches", ALLOCSET_DEFAULT_SIZES),
					  AllocSetContextCreate(memory, "zoned key check", ALLOCSET_DEFAULT_SIZES),
					  memory,
					  memory_kb,
					  CurrentResourceOwner};
	for (int i = 0; i < check->nkeys; i++)
	{
		check->keys[i].noted = key_set_create(RelationGetDescr(relation), list_nth(parsed, i));
		check->keys[i].single = key_set_like(check->keys[i].noted);
	}
	return check;
}

static char *
column_list(Relation relation, const KeySet *key)
{
	StringInfo list = makeStringInfo();

	for (int i = 0; i < key->ncolumns; i++)
		appendStringInfo(list, "%s%s", i > 0 ? ", " : "",
						 quote_identifier(get_attname(RelationGetRelid(relation),
													  key->columns[i].number, false)));
	return list->data;
}

/* As for an index, the values are shown only to those who could read them anyway. */
static _Noreturn void
report_duplicate(Relation relation, const KeySet *key, const TupleTableSlot *row)
{
	bool may_see =
		pg_class_aclcheck(RelationGetRelid(relation), GetUserId(), ACL_SELECT) == ACLCHECK_OK;
	StringInfo values = makeStringInfo();

	for (int i = 0; may_see && i < key->ncolumns; i++)
	{
		Oid output;
		bool is_varlena;

		getTypeOutputInfo(key->columns[i].type->type_id, &output, &is_varlena);
		appendStringInfo(
			values, "%s%s", i > 0 ? ", " : "",
			OidOutputFunctionCall(output, row->tts_values[key->columns[i].number - 1]));
	}
	ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
			errmsg("duplicate key value violates the unique_key of zoned table \"%s\"",
				   RelationGetRelationName(relation)),
			may_see ? errdetail("Key (%s)=(%s) already exists.", column_list(relation, key),
								values->data)
					: 0,
			errtable(relation));
}

static _Noreturn void
report_concurrent_insert(const UniqueCheck *check)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not serialize access to zoned table %s", check->storage->table),
			errdetail("Another transaction has inserted a row with the same key."),
			errhint("Run the transaction again."));
}

/* A tuple lock that no tuple has: the storage's items are never locked in that way. */
static LOCKTAG
hash_tag(const UniqueCheck *check, uint32 hash)
{
	LOCKTAG tag;

	SET_LOCKTAG_TUPLE(tag, MyDatabaseId, check->storage->oid, hash, InvalidOffsetNumber);
	return tag;
}

static void
lock_hash(UniqueCheck *check, uint32 hash)
{
	MemoryContext caller = MemoryContextSwitchTo(check->memory);
	LOCKTAG tag = hash_tag(check, hash);

	(void) LockAcquire(&tag, ExclusiveLock, false, false);
	check->locked_hashes = lappend_oid(check->locked_hashes, hash);
	MemoryContextSwitchTo(caller);
}

/* Also before any wait for a transaction, which could want those locks next. */
static void
unlock_hashes(UniqueCheck *check)
{
	ResourceOwner caller = CurrentResourceOwner;
	ListCell *cell;

	/* A trigger may be running, under an owner of its own. */
	CurrentResourceOwner = check->lock_owner;
	foreach(cell, check->locked_hashes)
	{
		LOCKTAG tag = hash_tag(check, lfirst_oid(cell));

		(void) LockRelease(&tag, ExclusiveLock, false);
	}
	CurrentResourceOwner = caller;
	list_free(check->locked_hashes);
	check->locked_hashes = NIL;
}

static void
forget_searches(UniqueCheck *check)
{
	MemoryContextReset(check->search_memory);
	for (int i = 0; i < check->nkeys; i++)
		check->keys[i].search = NULL;
}

static KeySearch *
new_search(UniqueCheck *check, const KeySet *keys, bool of_others)
{
	MemoryContext caller = MemoryContextSwitchTo(check->search_memory);
	KeySearch *search = key_search_create(check->relation, keys, of_others);

	MemoryContextSwitchTo(caller);
	return search;
}

static bool
table_has_key(UniqueCheck *check, UniqueKey *key, TupleTableSlot *row)
{
	KeyMatch match;

	key_set_clear(key->single);
	key_set_add(key->single, row);
	do
	{
		if (check->asked <= LOCKED_ROWS)
		{
			lock_hash(check, key_hash(key->single, row));
			forget_searches(check);
		}
		if (key->search == NULL)
			key->search = new_search(check, key->single, false);
		match = key_search_run(key->search);

		if (TransactionIdIsValid(match.blocker))
		{
			unlock_hashes(check);
			XactLockTableWait(match.blocker, NULL, NULL, XLTW_None);
		}
		if (TransactionIdIsValid(match.blocker) || match.is_stale)
			forget_searches(check);
	} while (key->search == NULL);

	/* As on a heap, a row that the snapshot cannot see must not change what the statement does. */
	if (match.row != NULL && IsolationUsesXactSnapshot() &&
		!TransactionIdIsCurrentTransactionId(match.inserter) &&
		XidInMVCCSnapshot(match.inserter, GetActiveSnapshot()))
		report_concurrent_insert(check);
	return match.row != NULL;
}

bool
unique_has_conflict(UniqueCheck *check, TupleTableSlot *row)
{
	MemoryContext caller = MemoryContextSwitchTo(check->scratch);
	bool found = false;

	check->asked++;
	for (UniqueKey *key = check->keys; !found && key < check->keys + check->nkeys; key++)
		found = !key_has_null(key->noted, row) &&
				(key_set_has(key->noted, row) || table_has_key(check, key, row));
	MemoryContextSwitchTo(caller);
	MemoryContextReset(check->scratch);
	return found;
}

bool
unique_note(UniqueCheck *check, TupleTableSlot *row)
{
	MemoryContext caller = MemoryContextSwitchTo(check->scratch);
	Size memory = check->unsafe_memory;

	for (UniqueKey *key = check->keys; key < check->keys + check->nkeys; key++)
	{
		if (key_has_null(key->noted, row))
			continue;
		if (key_set_has(key->noted, row))
			report_duplicate(check->relation, key->noted, row);
		key_set_add(key->noted, row);
		memory += key_set_memory(key->noted);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextReset(check->scratch);

	/* The search takes about as much again.  An array must stay well under a gigabyte. */
	return memory > Min((Size) check->memory_kb * 1024 / 2, MaxAllocSize / 4);
}

/* Returns a match only if it calls for another search. */
static KeyMatch
search_for_set(UniqueCheck *check, const KeySet *noted, bool of_others)
{
	KeyMatch match =
		noted->values != NIL ? key_search_run(new_search(check, noted, of_others)) : (KeyMatch){0};

	if (match.row == NULL || TransactionIdIsValid(match.blocker) || match.is_stale)
		return match;
	if (check->asked > 0 && !TransactionIdIsCurrentTransactionId(match.inserter))
		report_concurrent_insert(check);
	report_duplicate(check->relation, noted, match.row);
}

static KeyMatch
search_for_noted(UniqueCheck *check, const UniqueKey *key)
{
	KeyMatch match = search_for_set(check, key->noted, false);

	for (int i = 0; check->is_safe && match.row == NULL && i < list_length(key->unsafe); i++)
	{
		forget_searches(check);
		match = search_for_set(check, list_nth(key->unsafe, i), true);
	}
	return match;
}

void
unique_lock_and_check(UniqueCheck *check, bool is_safe)
{
	MemoryContext caller = MemoryContextSwitchTo(check->scratch);
	KeyMatch match;

	check->is_safe = is_safe;
	do
	{
		match = (KeyMatch){0};
		storage_lock(check->storage, STORAGE_UNIQUE, ExclusiveLock);
		for (int i = 0; match.row == NULL && i < check->nkeys; i++)
			match = search_for_noted(check, &check->keys[i]);
		forget_searches(check);
		MemoryContextReset(check->scratch);

		if (match.row != NULL)
			storage_unlock(check->storage, STORAGE_UNIQUE, ExclusiveLock);
		if (TransactionIdIsValid(match.blocker))
		{
			unlock_hashes(check);
			XactLockTableWait(match.blocker, NULL, NULL, XLTW_None);
		}
	} while (match.row != NULL);
	MemoryContextSwitchTo(caller);
}

static void
retire_noted(UniqueCheck *check, UniqueKey *key)
{
	MemoryContext caller = MemoryContextSwitchTo(check->memory);
	ListCell *cell;

	if (check->is_safe)
	{
		foreach(cell, key->unsafe)
			MemoryContextDelete(((KeySet *) lfirst(cell))->memory);
		key->unsafe = NIL;
		check->unsafe_memory = 0;
		key_set_clear(key->noted);
	}
	else if (key->noted->values != NIL)
	{
		check->unsafe_memory += key_set_memory(key->noted);
		key->unsafe = lappend(key->unsafe, key->noted);
		key->noted = key_set_like(key->noted);
	}
	MemoryContextSwitchTo(caller);
}

void
unique_unlock(UniqueCheck *check)
{
	storage_unlock(check->storage, STORAGE_UNIQUE, ExclusiveLock);
	unlock_hashes(check);
	check->asked = 0;
	for (int i = 0; i < check->nkeys; i++)
		retire_noted(check, &check->keys[i]);
}

/* By SQL, since the executor can group any number of rows in bounded memory. */
static void
check_unique_key(Relation relation, const char *table, const KeySet *key)
{
	char *columns = column_list(relation, key);
	SPIPlanPtr plan = SPI_prepare(
		psprintf("SELECT ROW(%1$s)::pg_catalog.text FROM ONLY %2$s"
				 " WHERE pg_catalog.num_nulls(%1$s) OPERATOR(pg_catalog.=) 0 GROUP BY %1$s"
				 " HAVING pg_catalog.count(*) OPERATOR(pg_catalog.>) 1",
				 columns, table),
		0, NULL);

	if (plan == NULL || SPI_execute_snapshot(plan, NULL, NULL, GetLatestSnapshot(), InvalidSnapshot,
											 false, false, 1) != SPI_OK_SELECT)
		elog(ERROR, "could not search for duplicate keys");
	if (SPI_processed > 0)
		ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
				errmsg("the rows of zoned table \"%s\" break its unique_key",
					   RelationGetRelationName(relation)),
				errdetail("Key (%s)=%s is duplicated.", columns,
						  SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1)),
				errtable(relation));
}

void
check_unique_keys(Relation relation)
{
	const char *option = table_options(RelationGetRelid(relation)).unique_key;
	ListCell *cell;

	if (option == NULL)
		return;
	SPI_connect();
	foreach(cell, parse_unique_keys(option))
		check_unique_key(relation, table_storage(relation, NULL)->table,
						 key_set_create(RelationGetDescr(relation), lfirst(cell)));
	SPI_finish();
}
