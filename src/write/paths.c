/*
 * paths.c
 *	  Where files are, who may touch them, and what unpublished ones are called.
 *
 * A temporary name says which transaction it belongs to.  That is how parallel
 * workers find what their leader has written, and zoned_cleanup() the dead.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_authid.h"
#include "miscadmin.h"
#include "utils/acl.h"

#include "settings.h"
#include "write/paths.h"

/* Four fields of hexadecimal digits, with dashes between. */
#define TAG_LENGTH (16 + 3 * (1 + 8))

static const char *const stage_suffixes[] = {"writing", "pending", "old"};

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

char *
resolve_path(const char *path)
{
	if (path[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME), errmsg("file name must not be empty"));
	if (is_absolute_path(path))
		return pstrdup(path);
	if (zoned_directory[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_NAME),
				errmsg("path \"%s\" is relative, and zoned_fdw.directory is not set", path),
				errhint("Give an absolute path, or have a superuser set zoned_fdw.directory."));
	return join_path(zoned_directory, path);
}

void
split_path(const char *path, char **directory, char **name)
{
	const char *slash = strrchr(path, '/');

	*directory = pnstrdup(path, Max(slash - path, 1));
	*name = pstrdup(slash + 1);
}

static char *
format_name(const TemporaryName *name)
{
	return psprintf(".%s.%016llx-%08x-%08x-%08x.%s", name->target,
					(unsigned long long) name->cluster, name->xid, name->start, name->sequence,
					stage_suffixes[name->stage]);
}

char *
temporary_name(const char *target, uint32 sequence, Stage stage)
{
	return format_name(
		&(TemporaryName){unconstify(char *, target), GetSystemIdentifier(), GetTopTransactionId(),
						 (uint32) GetCurrentTransactionStartTimestamp(), sequence, stage});
}

bool
parse_temporary_name(const char *name, TemporaryName *parsed)
{
	const char *suffix = strrchr(name, '.');
	const char *tag;

	if (name[0] != '.' || suffix - name < TAG_LENGTH + 3)
		return false;
	tag = suffix - TAG_LENGTH;
	parsed->target = pnstrdup(name + 1, tag - name - 2);
	parsed->cluster = strtoull(tag, NULL, 16);
	parsed->xid = strtoul(tag + 17, NULL, 16);
	parsed->start = strtoul(tag + 26, NULL, 16);
	parsed->sequence = strtoul(tag + 35, NULL, 16);

	/* It is ours only if we would have written it just so. */
	for (parsed->stage = STAGE_WRITING; parsed->stage <= STAGE_OLD; parsed->stage++)
		if (strcmp(format_name(parsed), name) == 0)
			return true;
	return false;
}

bool
is_of_this_transaction(const TemporaryName *name)
{
	return name->cluster == GetSystemIdentifier() && name->xid == GetTopTransactionIdIfAny() &&
		   name->start == (uint32) GetCurrentTransactionStartTimestamp();
}
