/*
 * offload.h
 *	  Writes a stored table's file to a bucket or a directory.
 */
#ifndef ZONED_OFFLOAD_H
#define ZONED_OFFLOAD_H

#include "store/file.h"
#include "store/storage_writer.h"

typedef struct Offloading Offloading;

/*
 * Begins a file with a new name in a directory or under a prefix, and enters it in the ledger.  It
 * is written as "role", and read back as the storage's owner.
 */
extern Offloading *offloading_begin(const Storage *storage, const char *directory, Oid role);
extern StoreFile *offloading_file(Offloading *offloading);

/* Writes a whole file, as it is. */
extern void offloading_copy(Offloading *offloading, ZonedFile *file);

/* Fails unless the finished file reads back as it was written.  Chooses the parts to keep. */
extern Offloaded *offloading_check(Offloading *offloading, uint64 footer_offset);

/* After that, for a file that the storage has never had: gives it those parts and the footer. */
extern void offloading_keep(Offloading *offloading, StorageWriter *writer, const StoredFile *file);

/* Copies some parts of a file into its storage. */
extern void store_parts(StorageWriter *writer, const StoredFile *stored, ZonedFile *from,
						Range parts);

/* Where a file that replaces this one should go.  NULL unless this database has offloaded it. */
extern char *offload_directory_of(const StoredFile *file);

#endif
