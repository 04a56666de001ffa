/*
 * offload_item.h
 *	  The item that says where a stored table's file has been offloaded to.
 */
#ifndef ZONED_OFFLOAD_ITEM_H
#define ZONED_OFFLOAD_ITEM_H

#include "datatype/timestamp.h"

#include "store/storage.h"
#include "store/store.h"

/* A name that no other file has.  It says when it was made, and by which database. */
extern char *make_object_name(uint64 owner);
extern bool parse_object_name(const char *name, uint64 *owner, TimestampTz *made_at);

/* The item's data is allocated in the current context. */
extern StorageItem offload_item_create(int64 file, const Offloaded *offloaded);

/* False if the item is invalid. */
extern bool offload_item_unpack(const StorageItem *item, Offloaded *offloaded);

/* Of the scan's present item. */
extern Offloaded *offload_item_read(const ItemScan *scan);

/* NULL if the snapshot sees none for the file. */
extern Offloaded *find_offloaded(const Storage *storage, Snapshot snapshot, int64 file);

/* Has the storage kept all of these? */
extern bool keeps_parts(const Offloaded *offloaded, Range parts);

/* All of a stored table's file, or what the storage has kept of an offloaded one. */
extern uint64 bytes_in_database(const FileEntry *entry);

/* Directly in it.  Either may be given in any way that leads there. */
extern bool lies_in_directory(const char *location, const char *directory);

#endif
