/*
 * bucket_publish.c
 *	  Makes new objects appear at commit, and vanish at rollback.
 *
 * A file is uploaded under a temporary name, where its transaction can read it.  A bucket cannot
 * rename, so just before commit the server copies it to its real name, on the condition that what
 * has that name is still what we saw there.  An overwrite first copies the old version aside.
 *
 * At the transaction's end we delete the temporary names, but we try only once and wait only for a
 * moment, since a cancelled query must not hang on a bucket that is down.  zoned_cleanup() finds
 * the rest.
 *
 * An offloaded file needs none of this, since no one knows its name before the commit.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "format/footer.h"
#include "s3/upload.h"
#include "s3/url.h"
#include "store/bucket.h"
#include "store/location.h"
#include "store/pending.h"

/* How long a transaction's end waits in all: to tidy up, and to take back what it has published. */
#define TIDYING_MS 500
#define UNDOING_MS 10000

typedef struct NewObject
{
	PendingFile pending; /* "replaced" is an ObjectVersion */
	const Place *place;
	Upload *upload;
	uint64 size;
	bool has_old_version;
	bool is_published; /* for certain */
	char trailer[TRAILER_BYTES];
} NewObject;

static const Place *
place_of_stage(const NewObject *file, Stage stage)
{
	return place_beside(file->place, file->pending.names[stage]);
}

/* Returns the version to replace, whose ETag is NULL if there is none. */
static ObjectVersion
check_target(const Place *place, PublishMode mode)
{
	ObjectVersion version = mode == PUBLISH_UNIQUE ? (ObjectVersion){NULL} : object_version(place);
	Request *head;

	if (version.etag == NULL)
		return version;
	if (mode != PUBLISH_OVERWRITE)
		report_exists(place->url);
	if (version.size < MAGIC_BYTES)
		report_not_zoned(place->url);
	head = range_request(place, NULL, 0, MAGIC_BYTES);
	expect_success(head, "read");
	if (head->reply.len < MAGIC_BYTES || memcmp(head->reply.body, MAGIC, MAGIC_BYTES) != 0)
		report_not_zoned(place->url);
	return version;
}

/* We look first, since not every server heeds the condition. */
static void
publish(PendingFile *pending, const PendingFile *next)
{
	NewObject *file = (NewObject *) pending;
	const ObjectVersion *replaced = pending->replaced;
	ObjectVersion present = check_target(file->place, pending->mode);

	if ((present.etag == NULL) != (replaced->etag == NULL) ||
		(present.etag != NULL && strcmp(present.etag, replaced->etag) != 0))
		report_overwritten(pending->path);
	file->has_old_version = present.etag != NULL;
	if (file->has_old_version)
		(void) copy_object(&(Copy){file->place, place_of_stage(file, STAGE_OLD), present.size, ""});

	pending->progress = file->has_old_version ? REPLACED : LINKED;
	file->is_published = copy_object(&(Copy){place_of_stage(file, STAGE_PENDING),
											 file->place,
											 file->size,
											 present.etag,
											 {file->trailer, TRAILER_BYTES}});
	if (file->is_published)
		return;
	pending->progress = COMPLETE;
	if (pending->mode == PUBLISH_OVERWRITE)
		report_overwritten(pending->path);
	report_exists(pending->path);
}

static bool
try_once(Request *request, TimestampTz deadline)
{
	request->deadline = deadline;
	if (GetCurrentTimestamp() < deadline)
		request_wait(request);
	return request->state == REQUEST_DONE && has_succeeded(request);
}

/* Returns false if the object may be left in place.  One that is not ours is never touched. */
static bool
undo(const NewObject *file, TimestampTz deadline)
{
	Request *request = ending_request(file->place, TRAILER_BYTES);

	if (!try_once(request, deadline))
		return request->reply.status == 404;
	if (!has_fetched(request, (Bytes){file->trailer, TRAILER_BYTES}))
		return true;
	return try_once(file->has_old_version
						? copy_request(place_of_stage(file, STAGE_OLD), file->place)
						: object_request(file->place, "DELETE", "", NULL, 0),
					deadline);
}

/*
 * A bucket that has not answered in time is left alone for a while, however many files there are.
 */
static void
tidy(const NewObject *file, Stage stage)
{
	static TimestampTz gave_up_at;
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), TIDYING_MS);

	if (TimestampDifferenceExceeds(gave_up_at, GetCurrentTimestamp(), TIDYING_MS) &&
		!try_once(object_request(place_of_stage(file, stage), "DELETE", "", NULL, 0), deadline))
		gave_up_at = GetCurrentTimestamp();
}

/*
 * An upload that was broken off keeps its marker, and a copy the name that it was made from.  By
 * those, zoned_cleanup() finds their parts.
 */
static void
settle(PendingFile *pending, bool committed)
{
	const NewObject *file = (NewObject *) pending;
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned requests", ALLOCSET_SMALL_SIZES));
	bool is_in_doubt = !committed && pending->progress >= LINKED;

	if (is_in_doubt &&
		!undo(file, TimestampTzPlusMilliseconds(GetCurrentTimestamp(),
												file->is_published ? UNDOING_MS : TIDYING_MS)))
		ereport(WARNING, errcode(ERRCODE_IO_ERROR),
				errmsg("\"%s\" may have been written, although its transaction is rolled back",
					   pending->path),
				errhint("Run zoned_cleanup() on its prefix."));
	else if (!is_in_doubt || file->is_published)
	{
		tidy(file, STAGE_PENDING);
		if (file->has_old_version)
			tidy(file, STAGE_OLD);
	}
	MemoryContextDelete(MemoryContextSwitchTo(caller));
}

StoreFile *
bucket_create(const Store *store, const char *url, PublishMode mode, Oid role)
{
	static const Publisher publisher = {publish, settle};
	NewObject *file = pending_create(sizeof(NewObject), url, mode);
	PendingFile *pending = &file->pending;
	const Place *place = place_find(url, role);
	ObjectVersion *replaced = MemoryContextAllocZero(TopTransactionContext, sizeof(ObjectVersion));
	MemoryContext caller;

	if (url_key(url)[0] == '\0' || last_part(url)[0] == '\0')
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("\"%s\" is a prefix", url),
				errhint("Add the name of a file."));

	/* settle() must not be the first to try this. */
	(void) key_to_utf8(url);
	pending->base.store = store;
	if (mode != PUBLISH_UNSEEN)
		*replaced = check_target(place, mode);

	caller = MemoryContextSwitchTo(TopTransactionContext);
	file->place = place_beside(place, url);
	pending->replaced = replaced;
	replaced->etag = replaced->etag != NULL ? pstrdup(replaced->etag) : NULL;
	split_path(url, &pending->directory_key, &(char *){NULL});
	MemoryContextSwitchTo(caller);

	if (mode != PUBLISH_UNSEEN)
		pending_register(pending, store, &publisher);
	file->upload =
		upload_begin(mode == PUBLISH_UNSEEN ? file->place : place_of_stage(file, STAGE_PENDING),
					 pending->names[STAGE_WRITING]);
	return &pending->base;
}

void
bucket_append(StoreFile *base, const void *data, size_t len)
{
	NewObject *file = (NewObject *) base;

	upload_append(file->upload, data, len);
	file->size += len;
}

void
bucket_finish(StoreFile *base, const void *footer, size_t len)
{
	NewObject *file = (NewObject *) base;

	Assert(len >= TRAILER_BYTES);
	bucket_append(base, footer, len);
	upload_finish(file->upload);
	memcpy(file->trailer, (const char *) footer + len - TRAILER_BYTES, TRAILER_BYTES);
	file->pending.progress = COMPLETE;
}
