/*
 * key_set.h
 *	  The values that some rows have in the columns of one unique key.
 */
#ifndef ZONED_KEY_SET_H
#define ZONED_KEY_SET_H

#include "executor/tuptable.h"
#include "utils/typcache.h"

#include "codec/intern.h"

typedef struct KeyColumn
{
	AttrNumber number;
	Oid collation;
	TypeCacheEntry *type; /* the base type, with its equality and perhaps its hash */
} KeyColumn;

typedef struct KeyValue
{
	struct KeyValue *next; /* with the same hash */
	Datum values[FLEXIBLE_ARRAY_MEMBER];
} KeyValue;

typedef struct KeySet
{
	int ncolumns;
	KeyColumn *columns;
	List *values; /* of KeyValue */

	/* Private to key_set.c. */
	MemoryContext memory;
	Interner *hashes;
	ByteBuffer chains; /* the first KeyValue of each of those */
} KeySet;

/* Fails unless the rows have columns of these names, which can be compared. */
extern KeySet *key_set_create(TupleDesc descriptor, List *names);

/* An empty set with the same columns. */
extern KeySet *key_set_like(const KeySet *other);
extern void key_set_clear(KeySet *set);

/* A row with a null in its key is equal to no other.  The two functions below must not get one. */
extern bool key_has_null(const KeySet *set, TupleTableSlot *row);
extern bool key_set_has(const KeySet *set, TupleTableSlot *row);
extern void key_set_add(KeySet *set, TupleTableSlot *row);

extern uint32 key_hash(const KeySet *set, TupleTableSlot *row);
extern Size key_set_memory(const KeySet *set);

#endif
