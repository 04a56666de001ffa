/*
 * paths.h
 *	  Where files are, who may touch them, and what unpublished ones are called.
 */
#ifndef ZONED_PATHS_H
#define ZONED_PATHS_H

#define ZONED_SUFFIX ".zoned"
#define GLOB_CHARACTERS "*?["

/* Leaves room within NAME_MAX for what a temporary name adds. */
#define MAX_FILE_NAME 180

/* These raise 42501.  The action completes "permission denied to ...". */
extern void require_read_role(const char *action);
extern void require_write_role(const char *action);

/* Makes a path absolute by zoned_fdw.directory. */
extern char *resolve_path(const char *path);

/* Splits an absolute path at its last slash. */
extern void split_path(const char *path, char **directory, char **name);
extern char *join_path(const char *directory, const char *name);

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
	uint64 cluster;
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

#endif
