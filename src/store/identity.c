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
