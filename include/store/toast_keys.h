/*
 * toast_keys.h
 *	  Where an archive's items lie among the keys of a TOAST relation.
 */
#ifndef ZONED_TOAST_KEYS_H
#define ZONED_TOAST_KEYS_H

#include "store/storage.h"

/* No file of an archive has a greater id, and no part or row a greater number. */
#define MAX_ARCHIVE_FILE ((INT64CONST(1) << 22) - 1)
#define MAX_ARCHIVE_PART ((INT64CONST(1) << 22) - 1)
#define MAX_ARCHIVE_ROW ((INT64CONST(1) << 39) - 513)

/* A chunk_id in its upper half and a chunk_seq in its lower, so that it sorts as they do. */
typedef uint64 ToastKey;

/* Fails if the numbers are too large.  The next two take any, and come as near as they can. */
extern ToastKey toast_key(ItemKind kind, int64 file, int64 number);
extern ToastKey first_toast_key(ItemKind kind, int64 file, int64 number);
extern ToastKey last_toast_key(ItemKind kind, int64 file, int64 number);

/* Returns false for a chunk of an ordinary toasted value. */
extern bool item_of_toast_key(ToastKey key, StorageItem *item);

/* An item of such a kind is cut into pieces of PART_BYTES, of which the last is shorter. */
extern bool may_be_long(ItemKind kind);

static inline Oid
chunk_id_of(ToastKey key)
{
	return (Oid) (key >> 32);
}

static inline int32
chunk_seq_of(ToastKey key)
{
	return (int32) ((uint32) key ^ 0x80000000);
}

static inline ToastKey
make_toast_key(Oid chunk_id, int32 chunk_seq)
{
	return (uint64) chunk_id << 32 | ((uint32) chunk_seq ^ 0x80000000);
}

#endif
