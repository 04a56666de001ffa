/*
 * store.h
 *	  The interface behind which each place for a file's bytes lives.
 *
 * A store is a kind of place: the file system, a bucket, or the database.  It reads ranges of a
 * file and writes new files, and knows nothing of what is in them.  A store outside the database is
 * picked by a file's location, and also says which files a location stands for.
 *
 * No code outside src/store and src/s3 makes a file-system call.  A new store is a file that fills
 * in a Store, and a line in store.c.
 */
#ifndef ZONED_STORE_H
#define ZONED_STORE_H

#include "nodes/pg_list.h"

#include "format/directory.h"
#include "format/host.h"

#define ZONED_SUFFIX ".zoned"

typedef struct Store Store;

/* The least and the greatest value of an integer or time column of a file, nulls aside. */
typedef struct ListedBounds
{
	uint64 column; /* see listed_column_key() */
	int64 least;
	int64 greatest;
} ListedBounds;

/* Where a stored table's file has gone, and which of its parts have stayed in the storage too. */
typedef struct Offloaded
{
	const char *location; /* as it was given */
	int nkept;
	const Range *kept; /* of the parts' numbers; sorted, and apart from each other */
} Offloaded;

/* What one of a file's own columns is to the table whose archive has the file. */
typedef struct FileColumn
{
	int32 number;		/* of the attribute, which no other ever gets */
	Oid type;			/* that it had then, without domains */
	uint32 index_needs; /* that the file was written for: see Tuning */
} FileColumn;

/* What a table's storage says of a file, besides what a FileEntry has. */
typedef struct StoredFile
{
	const struct Storage *storage;
	int64 id;
	uint64 footer_offset; /* where the bytes of its ITEM_FOOTER begin */
	TransactionId xmin;	  /* of the transaction that added it */
	TransactionId xmax;	  /* of the one that has removed it; only from file_list_history() */
	bool has_marks;		  /* some rows may be deleted; ask file_has_marks() */
	bool marks_are_in_doubt;
	int nbounds;
	const ListedBounds *bounds;
	const Offloaded *offloaded; /* NULL if all of it is in the storage */

	/* Only in an archive. */
	uint64 first_row; /* see numbering.c */
	uint64 end_row;
	int64 position;			/* files are listed in the order of this, and then of their ids */
	uint64 tuning;			/* stands for the maps and the order that were asked for */
	TransactionId maker;	/* the xmin that its rows show, which is never frozen */
	bool has_newcomers;		/* see mark_items.c */
	bool has_grown;			/* by maps, since it was first written */
	TransactionId grown_by; /* in a history, if some snapshots see an earlier form */
	TransactionId
		changer; /* in a history: a running transaction that adds, changes or removes it */
} StoredFile;

/* A file of a table.  Its first opening fixes the version that a scan will read. */
typedef struct FileEntry
{
	char *name;		/* for people */
	char *location; /* for the store; differs while the file waits for commit */
	uint64 stamp;	/* the checksum of that version's footer, or zero before it is fixed */
	uint64 rows;	/* of that version */
	uint64 bytes;
	const StoredFile *stored;	/* NULL unless it is a stored table's */
	const StoredFile *recorded; /* NULL unless it lies outside, and is in its table's record */
	Oid role;					/* whose user mapping reaches it, if it is in a bucket */
	struct KnownObject *object; /* what the bucket has said of it so far; may be NULL */
} FileEntry;

/* Which file something is, whatever its name.  Only its store knows what the numbers mean. */
typedef struct FileKey
{
	const Store *store;
	uint64 numbers[2];
} FileKey;

/* What a store can tell of a file without reading it.  Others may only compare these. */
typedef struct FileIdentity
{
	FileKey key;
	uint64 size;
	uint64 version[2];
	bool is_settled; /* any later change to the file is sure to change the version */
} FileIdentity;

static inline bool
is_surely_unchanged(const FileIdentity *then, const FileIdentity *now)
{
	return then->is_settled && then->size == now->size &&
		   memcmp(then->version, now->version, sizeof(now->version)) == 0;
}

/* A store begins its own structs for an open file and for a new one with this. */
typedef struct StoreFile
{
	const Store *store;
} StoreFile;

typedef enum LocationKind
{
	LOCATION_ABSENT,
	LOCATION_FILE,
	LOCATION_DIRECTORY,
	LOCATION_GLOB
} LocationKind;

typedef enum PublishMode
{
	PUBLISH_NEW, /* the name must be free */
	PUBLISH_OVERWRITE,
	PUBLISH_UNIQUE, /* the name was made up for the occasion, so no one else can want it */
	PUBLISH_UNSEEN	/* and no one looks for it before commit, so it may appear at once, and stay */
} PublishMode;

/* What to do with the version that an interrupted overwrite has put aside. */
typedef enum OldVersionFate
{
	OLD_VERSION_UNKNOWN,
	OLD_VERSION_RIGHT,
	OLD_VERSION_UNWANTED
} OldVersionFate;

typedef struct Cleanup
{
	/* Called for each thing that has been removed, or has been found and kept. */
	void (*report)(struct Cleanup *cleanup, const char *file, const char *action);
	OldVersionFate (*judge)(const char *file, const char *old_version);
	List *busy; /* receives the files that living transactions are publishing */
} Cleanup;

/* Every function raises an error if it fails, except close(). */
struct Store
{
	/* Its files never change, their entries have their stamps, and their footers lie apart. */
	bool keeps_footers;

	/*
	 * Only for a store that has locations: the files that this transaction sees, with those that it
	 * has written.  None is opened.  The role is the one whose credentials a bucket gets.
	 */
	bool (*serves)(const char *location);
	LocationKind (*kind_of)(const char *location, Oid role);
	List *(*list)(const char *location, Oid role);		/* of FileEntry, by name; may be empty */
	FileEntry *(*find)(const char *location, Oid role); /* the file need not exist */
	List *(*list_directories)(const char *location,
							  Oid role); /* the names of those in a directory */

	/* The same text for all ways to name one place.  Its last part need not exist. */
	char *(*canonical)(const char *location);

	/* The locations of versions that an overwrite has put aside, because it has not committed. */
	List *(*old_versions)(const char *location, Oid role);

	/* Reading.  The entry must last as long as the open file. */
	FileIdentity (*identify)(const FileEntry *entry);
	StoreFile *(*open)(const FileEntry *entry, bool uses_cache, FileIdentity *identity);
	void (*close)(StoreFile *file);

	/* Only if a file may stay open between statements: readies it for the next. */
	void (*resume)(StoreFile *file);

	/* Fills every request, and returns false if the file ends before one does. */
	bool (*read)(StoreFile *file, const ReadRequest *requests, int count);

	/* These may be NULL.  The first two say that a range, or a file's footer, will be read soon. */
	void (*prefetch)(StoreFile *file, uint64 offset, uint64 len);
	void (*prefetch_footer)(const FileEntry *entry);
	void (*forget)(StoreFile *file); /* drops copies of its bytes, since those seem damaged */

	/*
	 * Writing.  The transaction owns a new file: it can read it once that is finished, others
	 * can from its commit, and a rollback removes it.
	 */
	StoreFile *(*create)(const char *location, PublishMode mode, Oid role);
	void (*append)(StoreFile *file, const void *data, size_t len);
	void (*finish)(StoreFile *file, const void *footer, size_t len); /* with the trailer */

	/* Removes what writers that crashed have left in a directory. */
	void (*clean_up)(const char *location, Oid role, Cleanup *cleanup);

	/* Removes a file at once, whatever becomes of the transaction.  It need not exist. */
	void (*remove)(const char *location, Oid role);
};

/* Takes a location that resolve_location() has made whole. */
extern const Store *store_for(const char *location);
extern const Store *store_of(const FileEntry *entry);

/* Could this transaction have written files that are not published yet? */
extern bool may_have_pending_files(void);
extern bool may_have_pending_version(const char *location);

/* Do some of its bytes lie in a bucket, where each read takes a round trip? */
extern bool is_remote(const FileEntry *entry);

/* A copy in the current context, of the entry of a file table that has no record. */
extern FileEntry *copy_bucket_entry(const FileEntry *entry);

static inline List *
list_files(const char *location, Oid role)
{
	return store_for(location)->list(location, role);
}

static inline FileEntry *
find_file(const char *location, Oid role)
{
	return store_for(location)->find(location, role);
}

static inline LocationKind
location_kind(const char *location, Oid role)
{
	return store_for(location)->kind_of(location, role);
}

static inline char *
canonical_location(const char *location)
{
	return store_for(location)->canonical(location);
}

static inline _Noreturn void
report_file_replaced(const FileEntry *entry)
{
	ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("zoned file \"%s\" was replaced or removed while being read", entry->name),
			errhint("Run the query again."));
}

static inline _Noreturn void
report_overwritten(const char *location)
{
	ereport(
		ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
		errmsg("could not overwrite zoned file \"%s\", because another transaction has", location),
		errhint("Run the transaction again."));
}

#endif
