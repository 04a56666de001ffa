/*
 * fs_temporary.c
 *	  The names that files have until their transaction commits.
 *
 * Such a name starts with a dot, so no table sees it, and says which transaction it belongs
 * to.  That is how a parallel worker finds the files that its leader has written, and how
 * zoned_cleanup() tells a dead writer's files from those of a living one.
 */
#include "postgres.h"

#include "compat.h"

#include <unistd.h>

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/lock.h"
#include "store/identity.h"

#include "store/fs.h"
#include "store/location.h"

/* Four fields of hexadecimal digits, with dashes between. */
#define TAG_LENGTH (16 + 3 * (1 + 8))

static const char *const stage_suffixes[] = {"writing", "pending", "old"};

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
		&(TemporaryName){unconstify(char *, target), server_identity(), GetTopTransactionId(),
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
	return name->xid == GetTopTransactionIdIfAny() && name->cluster == server_identity() &&
		   name->start == (uint32) GetCurrentTransactionStartTimestamp();
}

/*
 * We try the lock on its xid.  TransactionIdIsInProgress() would take an xid that a crash
 * has lost for a running one.
 */
static bool
writer_is_alive(const TemporaryName *name)
{
	LOCKTAG tag;

	if (name->xid == GetTopTransactionIdIfAny())
		return is_of_this_transaction(name);
	SET_LOCKTAG_TRANSACTION(tag, name->xid);
	if (LockAcquire(&tag, ShareLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, ShareLock, false);
	return false;
}

List *
fs_old_versions(const char *path)
{
	List *found = NIL;
	struct dirent *item;
	DIR *listing;
	char *directory;
	char *target;

	split_path(path, &directory, &target);
	listing = AllocateDir(directory);
	while ((item = ReadDir(listing, directory)) != NULL)
	{
		TemporaryName name;

		if (parse_temporary_name(item->d_name, &name) && name.stage == STAGE_OLD &&
			strcmp(name.target, target) == 0)
			found = lappend(found, join_path(directory, item->d_name));
	}
	FreeDir(listing);
	return found;
}

/* These return what to report, or NULL. */
static const char *
remove_file(const char *path)
{
	if (unlink(path) == 0)
		return "removed";
	if (errno != ENOENT)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not remove file \"%s\": %m", path));
	return NULL;
}

static const char *
clean_up_old_version(const char *path, const char *target, const Cleanup *cleanup)
{
	OldVersionFate fate;

	if (access(path, F_OK) != 0)
		return NULL;
	fate = cleanup->judge(target, path);
	if (fate == OLD_VERSION_UNKNOWN)
		return "kept: old version from an interrupted overwrite";
	if (fate == OLD_VERSION_UNWANTED)
		return remove_file(path);
	(void) durable_rename(path, target, ERROR);
	return "put back: its overwrite did not commit";
}

void
fs_clean_up(const char *path, Cleanup *cleanup)
{
	DIR *directory = AllocateDir(path);
	struct dirent *item;

	while ((item = ReadDir(directory, path)) != NULL)
	{
		TemporaryName name;
		const char *action = NULL;
		char *file;

		CHECK_FOR_INTERRUPTS();
		if (!parse_temporary_name(item->d_name, &name))
			continue;
		file = join_path(path, item->d_name);
		if (name.cluster != server_identity())
			action = "kept: written by another cluster";
		else if (writer_is_alive(&name))
			cleanup->busy = lappend(cleanup->busy, join_path(path, name.target));
		else if (name.stage == STAGE_OLD)
			action = clean_up_old_version(file, join_path(path, name.target), cleanup);
		else
			action = remove_file(file);
		if (action != NULL)
			cleanup->report(cleanup, file, action);
	}
	FreeDir(directory);
}
