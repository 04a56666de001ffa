/*
 * file_record.h
 *	  Which files the database has put under a file table.
 */
#ifndef ZONED_FILE_RECORD_H
#define ZONED_FILE_RECORD_H

#include "store/storage_writer.h"
#include "store/store.h"

typedef struct Claim
{
	uint64 tag;	  /* ends the names of the table's own files; zero if there is no claim */
	bool is_ours; /* this database may change the table's files */
} Claim;

extern Claim record_claim(const Storage *storage);

/* Gives the claim to this database.  With a tag of zero, it makes up a new one. */
extern void record_set_claim(const Storage *storage, uint64 tag);
extern void record_drop_claim(const Storage *storage);

/* A name for a new file.  The tag may be zero. */
extern char *make_file_name(uint64 tag);

/* Did make_file_name() make this one with the given tag?  And did it make it at all? */
extern bool file_name_has_tag(const char *name, uint64 tag);
extern bool file_name_is_made(const char *name);

/*
 * The files that the storage's snapshot sees, as a list of FileEntry sorted by their names, which
 * have no directory.  One that has been forgotten has a stamp of zero.
 */
extern List *record_read(const Storage *storage);

/* Takes an entry like those.  No other of its name may be left. */
extern void record_add(StorageWriter *writer, const FileEntry *entry);

/* Returns whether there was such an entry. */
extern bool record_remove(const Storage *storage, const char *name);

/* Is there an entry of that name now, even a forgotten one? */
extern bool record_has_file(const Storage *storage, const char *name);

/* Has anyone made or removed the entry since a snapshot was taken? */
extern bool record_has_changed(const Storage *storage, const char *name, Snapshot snapshot);

/*
 * The newest transaction to have changed the record.  It is not a normal id if that is long past.
 */
extern TransactionId record_latest_xid(const Storage *storage);

/*
 * For any file outside the database that is gone, or is not the version that its entry has fixed.
 */
extern _Noreturn void report_file_changed(const FileEntry *entry, bool is_missing);

#endif
