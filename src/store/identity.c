/*
 * identity.c
 *	  Numbers that tell this server and database from their copies.
 *
 * A copy reaches the same outside files as its original, and must not change them.  A dump or a
 * template has another system identifier or database OID.  A promoted standby and a point-in-time
 * restore keep both, but get a new timeline.  A base backup that is simply started keeps even that,
 * so we also look at which directory the data is in.
 */
#include "postgres.h"

#include "compat.h"

#include <sys/stat.h>
#include <unistd.h>

#include "access/xlog.h"
#include "miscadmin.h"

#include "format/segment.h"
#include "store/identity.h"

static uint64
data_directory_inode(void)
{
	static struct stat status;

	if (status.st_ino == 0 && stat(DataDir, &status) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not stat \"%s\": %m", DataDir));
	return status.st_ino;
}

uint64
server_identity(void)
{
	uint64 parts[] = {GetSystemIdentifier(), RecoveryInProgress() ? 0 : GetWALInsertionTimeLine(),
					  data_directory_inode()};

	return checksum(parts, sizeof(parts), 0);
}

uint64
database_identity(void)
{
	return checksum(&MyDatabaseId, sizeof(MyDatabaseId), server_identity());
}

uint64
database_lineage(void)
{
	return checksum(&MyDatabaseId, sizeof(MyDatabaseId), GetSystemIdentifier()) | 1;
}

/*
 * A server that is started from a snapshot of the whole disk has even the same inodes.  Deleting an
 * object cannot be undone, so for that we also want the same host.
 */
uint64
object_owner_identity(void)
{
	char host[256] = {0};

	(void) gethostname(host, sizeof(host) - 1);
	return checksum(host, strlen(host), database_identity());
}

uint64
random_number(void)
{
	uint64 number;

	if (!pg_strong_random(&number, sizeof(number)))
		ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR), errmsg("could not generate a file name"));
	return number;
}
