/*
 * fs.h
 *	  What the parts of the file-system store share.  Private to src/store.
 */
#ifndef ZONED_FS_H
#define ZONED_FS_H

#include "store/store.h"

/* fs_temporary.c */

/* The longest name of a new file.  It leaves room within NAME_MAX for a temporary name's tag. */
#define MAX_FILE_NAME 180

typedef enum Stage
{
	STAGE_WRITING,
	STAGE_PENDING, /* whole, and waiting for commit */
	STAGE_OLD	   /* the version that an overwrite replaced, kept until commit */
} Stage;

/* ".NAME.CLUSTER-XID-START-SEQUENCE.STAGE" */
typedef struct TemporaryName
{
	char *target;
	uint64 cluster; /* see server_identity() */
	TransactionId xid;
	uint32 start; /* tells apart transactions that a crash gave the same xid */
	uint32 sequence;
	Stage stage;
} TemporaryName;

/* A name for the current transaction, which gets an xid if it has none. */
extern char *temporary_name(const char *target, uint32 sequence, Stage stage);
extern bool parse_temporary_name(const char *name, TemporaryName *parsed);

/* Also true in the transaction's parallel workers. */
extern bool is_of_this_transaction(const TemporaryName *name);

extern List *fs_old_versions(const char *path);
extern void fs_clean_up(const char *path, Cleanup *cleanup);

/* fs_list.c */
extern LocationKind fs_kind_of(const char *path);
extern List *fs_list(const char *path);
extern FileEntry *fs_find(const char *path);
extern List *fs_list_directories(const char *path);
extern char *fs_canonical(const char *path);

/* fs_publish.c.  The store is only recorded in the file. */
extern StoreFile *fs_create(const Store *store, const char *path, PublishMode mode);
extern void fs_append(StoreFile *file, const void *data, size_t len);
extern void fs_finish(StoreFile *file, const void *footer, size_t len);

/* Could this transaction have files that are not published yet? */
extern bool may_have_pending_files(void);

#endif
