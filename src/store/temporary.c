/*
 * temporary.c
 *	  The names that files have until their transaction commits.
 *
 * Such a name starts with a dot, so no table sees it, and says which transaction it belongs to.
 * That is how a parallel worker finds the files that its leader has written, and how
 * zoned_cleanup() tells a dead writer's files from those of a living one.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "storage/lock.h"

#include "store/identity.h"
#include "store/temporary.h"

/* Four fields of hexadecimal digits, with dashes between. */
#define TAG_LENGTH (16 + 3 * (1 + 8))

static const char *const stage_suffixes[] = {"writing", "pending", "old"};

char *
format_temporary_name(const TemporaryName *name)
{
	return psprintf(".%s.%016llx-%08x-%08x-%08x.%s", name->target,
					(unsigned long long) name->cluster, name->xid, name->start, name->sequence,
					stage_suffixes[name->stage]);
}

char *
temporary_name(const char *target, uint32 sequence, Stage stage)
{
	return format_temporary_name(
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
		if (strcmp(format_temporary_name(parsed), name) == 0)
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
 * We try the lock on its xid.  TransactionIdIsInProgress() would take an xid that a crash has lost
 * for a running one.
 */
bool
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
