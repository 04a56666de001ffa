/*
 * store.h
 *	  The interface behind which each place for a file's bytes lives.
 *
 * A store is a kind of place: the file system, or the database.  It reads ranges of a file and
 * writes new files, and knows nothing of what is in them.  A store outside the database is picked
 * by a file's location, and also says which files a location stands for.
 *
 * No code outside src/store makes a file-system call.  A new store is a file that fills
 * in a Store, and a line in store.c.
 */
#ifndef ZONED_STORE_H
#define ZONED_STORE_H

#include "nodes/pg_list.h"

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

/* What a table's storage says of a file, besides what a FileEntry has. */
typedef struct StoredFile
{
	const struct Storage *storage;
	int64 id;
	uint64 footer_offset; /* where the bytes of its ITEM_FOOTER begin */
	TransactionId xmin;	  /* of the transaction that added it */
	TransactionId xmax;	  /* of the one that has removed it; only from file_list_history() */
	bool has_marks;		  /* some of its rows may be deleted */
	int nbounds;
	const ListedBounds *bounds;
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
	PUBLISH_UNIQUE /* the name was made up for the occasion, so no one else can want it */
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
	 * has written.  None is opened.
	 */
	bool (*serves)(const char *location);
	LocationKind (*kind_of)(const char *location);
	List *(*list)(const char *location);			 /* of FileEntry, by name; may be empty */
	FileEntry *(*find)(const char *location);		 /* the file need not exist */
	List *(*list_directories)(const char *location); /* the names of those in a directory */

	/* The same text for all ways to name one place.  Its last part need not exist. */
	char *(*canonical)(const char *location);

	/* The locations of versions that an overwrite has put aside, because it has not committed. */
	List *(*old_versions)(const char *location);

	/* Reading.  The entry must last as long as the open file. */
	FileIdentity (*identify)(const FileEntry *entry);
	StoreFile *(*open)(const FileEntry *entry, FileIdentity *identity);
	void (*close)(StoreFile *file);

	/* Fills every request, and returns false if the file ends before one does. */
	bool (*read)(StoreFile *file, const ReadRequest *requests, int count);

	/* Says that a range will be read soon.  This is only a hint, and may be NULL. */
	void (*prefetch)(StoreFile *file, uint64 offset, uint64 len);

	/*
	 * Writing.  The transaction owns a new file: it can read it once that is finished, others
	 * can from its commit, and a rollback removes it.
	 */
	StoreFile *(*create)(const char *location, PublishMode mode);
	void (*append)(StoreFile *file, const void *data, size_t len);
	void (*finish)(StoreFile *file, const void *footer, size_t len); /* with the trailer */

	/* Removes what writers that crashed have left in a directory. */
	void (*clean_up)(const char *location, Cleanup *cleanup);
};

/* Takes a location that resolve_location() has made whole. */
extern const Store *store_for(const char *location);
extern const Store *store_of(const FileEntry *entry);

static inline List *
list_files(const char *location)
{
	return store_for(location)->list(location);
}

static inline bool
is_directory(const char *location)
{
	return store_for(location)->kind_of(location) == LOCATION_DIRECTORY;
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
