/*
 * temporary.h
 *	  The names that files have until their transaction commits.
 */
#ifndef ZONED_TEMPORARY_H
#define ZONED_TEMPORARY_H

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
extern char *format_temporary_name(const TemporaryName *name);
extern bool parse_temporary_name(const char *name, TemporaryName *parsed);

/* Also true in the transaction's parallel workers. */
extern bool is_of_this_transaction(const TemporaryName *name);

/* Takes a name with this server's identity. */
extern bool writer_is_alive(const TemporaryName *name);

/* What zoned_cleanup() says of such files, in any store. */
#define KEPT_FOREIGN "kept: written by another cluster"
#define KEPT_OLD_VERSION "kept: old version from an interrupted overwrite"
#define PUT_BACK "put back: its overwrite did not commit"

#endif
