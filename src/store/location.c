/*
 * location.c
 *	  Where files are, and who may name such places.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_authid.h"
#include "miscadmin.h"
#include "utils/acl.h"

#include "s3/url.h"
#include "settings.h"
#include "store/location.h"

static void
require_role(Oid role, const char *action)
{
	if (!has_privs_of_role(GetUserId(), role))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to %s", action),
				errdetail("Only roles with privileges of the \"%s\" role may do this.",
						  GetUserNameFromId(role, false)));
}

void
require_read_role(const char *action)
{
	require_role(ROLE_PG_READ_SERVER_FILES, action);
}

void
require_write_role(const char *action)
{
	require_role(ROLE_PG_WRITE_SERVER_FILES, action);
}

char *
join_path(const char *directory, const char *name)
{
	size_t len = strlen(directory);
	char *path = palloc(len + strlen(name) + 2);

	memcpy(path, directory, len + 1);
	if (len == 0 || directory[len - 1] != '/')
		path[len++] = '/';
	memcpy(path + len, name, strlen(name) + 1);
	return path;
}

bool
can_resolve_location(const char *location)
{
	return is_absolute_path(location) || is_s3_url(location) || zoned_directory[0] != '\0';
}

char *
resolve_location(const char *location)
{
	if (location[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("file name must not be empty"));
	if (is_s3_url(location))
		return normalize_url(location);
	if (is_absolute_path(location))
		return pstrdup(location);
	if (strncmp(location + strcspn(location, ":/"), "://", strlen("://")) == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("URLs that begin with \"%.*s://\" are not supported",
					   (int) strcspn(location, ":"), location),
				errhint("Write s3://bucket/key, and give the host as the endpoint of a server."));
	if (zoned_directory[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("path \"%s\" is relative, and zoned_fdw.directory is not set", location),
				errhint("Give an absolute path, or have a superuser set zoned_fdw.directory."));
	return join_path(zoned_directory, location);
}

void
split_path(const char *path, char **directory, char **name)
{
	const char *slash = strrchr(path, '/');

	*directory = pnstrdup(path, Max(slash - path, 1));
	*name = pstrdup(slash + 1);
}

const char *
last_part(const char *path)
{
	return strrchr(path, '/') + 1;
}
