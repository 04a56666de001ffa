/*
 * upload.c
 *	  Writes an object a part at a time, or copies one.
 *
 * A small object takes one request.  A larger one takes a "multipart upload": a request to begin
 * it, one for each part, and one to put the parts together.  Each part but the last must have 5 MB,
 * and there can be 10,000.  We do not know the size beforehand, so our parts grow as they go.
 *
 * Only that last request makes the object appear.  It can also be told to fail unless it replaces a
 * certain version, which is why a copy is made in parts too.
 */
#include "postgres.h"

#include "compat.h"

#include "utils/memutils.h"

#include "format/footer.h"
#include "s3/upload.h"
#include "s3/url.h"

#define MAX_PARTS 10000
#define FIRST_PART_BYTES (8 << 20)
#define PARTS_PER_DOUBLING 1000
#define MOST_PART_BYTES (64 << 20)

/* Parts that are being sent, besides the one that is being filled. */
#define SENT_PARTS 2

/* The most that the store copies as one part. */
#define MOST_COPIED_BYTES (UINT64CONST(5) << 30)

/* A zoned file's trailer tells it from any other. */
#define ENDING_BYTES TRAILER_BYTES

struct Upload
{
	MemoryContext memory;
	const Place *place;
	const Place *marker;
	const char *id; /* escaped; NULL before the first part */
	bool has_twin;	/* a failed attempt may have begun another upload */

	int parts;				 /* that have been sent */
	List *sent;				 /* the requests of the last of those, each in its own context */
	StringInfoData receipts; /* for the others, as XML */

	MemoryContext part_memory;
	StringInfoData part;
	char ending[ENDING_BYTES];
};

static void
begin_part(Upload *upload)
{
	MemoryContext caller;

	upload->part_memory = AllocSetContextCreate(upload->memory, "zoned part", ALLOCSET_SMALL_SIZES);
	caller = MemoryContextSwitchTo(upload->part_memory);
	initStringInfo(&upload->part);
	MemoryContextSwitchTo(caller);
}

static Upload *
create_upload(const Place *place)
{
	MemoryContext caller = MemoryContextSwitchTo(
		AllocSetContextCreate(CurrentMemoryContext, "zoned upload", ALLOCSET_SMALL_SIZES));
	Upload *upload = palloc(sizeof(Upload));

	*upload = (Upload){CurrentMemoryContext, place};
	initStringInfo(&upload->receipts);
	MemoryContextSwitchTo(caller);
	return upload;
}

Upload *
upload_begin(const Place *place, const char *marker)
{
	Upload *upload = create_upload(place);
	MemoryContext caller = MemoryContextSwitchTo(upload->memory);

	upload->marker = place_beside(place, marker);
	MemoryContextSwitchTo(caller);
	begin_part(upload);
	return upload;
}

static void
begin_multipart(Upload *upload)
{
	Request *request = object_request(upload->place, "POST", "uploads=", "", 0);

	upload->id = escape_value(
		xml_text(expect_document(request, "write", "InitiateMultipartUploadResult"), "UploadId"));
	upload->has_twin = request->attempts > 1;
}

static char *
part_query(Upload *upload)
{
	if (upload->parts == MAX_PARTS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("\"%s\" is too large for one object", upload->place->url),
				errhint("Write the rows to several files."));
	return psprintf("partNumber=%d&uploadId=%s", ++upload->parts, upload->id);
}

static void
add_receipt(Upload *upload, int part, const char *etag)
{
	appendStringInfo(&upload->receipts,
					 "<Part><PartNumber>%d</PartNumber><ETag><![CDATA[%s]]></ETag></Part>", part,
					 etag);
}

static void
wait_for_parts(Upload *upload, int left)
{
	while (list_length(upload->sent) > left)
	{
		Request *request = linitial(upload->sent);

		expect_success(request, "write");
		add_receipt(upload, upload->parts + 1 - list_length(upload->sent), request->reply.etag);
		upload->sent = list_delete_first(upload->sent);
		MemoryContextDelete(GetMemoryChunkContext(request));
	}
}

static void
send_part(Upload *upload)
{
	MemoryContext caller = MemoryContextSwitchTo(upload->memory);
	Request *request;

	if (upload->id == NULL)
	{
		expect_success(object_request(upload->marker, "PUT", "", "", 0), "write");
		begin_multipart(upload);
	}
	wait_for_parts(upload, SENT_PARTS - 1);
	MemoryContextSwitchTo(upload->part_memory);
	request = object_request(upload->place, "PUT", part_query(upload), upload->part.data,
							 upload->part.len);
	request_send(request);
	MemoryContextSwitchTo(upload->memory);
	upload->sent = lappend(upload->sent, request);
	MemoryContextSwitchTo(caller);
	begin_part(upload);
}

static void
send_last_part(Upload *upload)
{
	if (upload->part.len > 0)
		send_part(upload);
	wait_for_parts(upload, 0);
}

void
upload_append(Upload *upload, const void *data, size_t len)
{
	size_t kept = ENDING_BYTES - Min(len, ENDING_BYTES);

	memmove(upload->ending, upload->ending + ENDING_BYTES - kept, kept);
	memcpy(upload->ending + kept, (const char *) data + len - (ENDING_BYTES - kept),
		   ENDING_BYTES - kept);
	for (size_t done = 0, taken; done < len; done += taken)
	{
		/* Less one, since a StringInfo's room is a power of two that includes a terminator. */
		size_t limit = Min((size_t) FIRST_PART_BYTES << (upload->parts / PARTS_PER_DOUBLING),
						   MOST_PART_BYTES) -
					   1;

		taken = Min(len - done, limit - upload->part.len);
		appendBinaryStringInfo(&upload->part, (const char *) data + done, (int) taken);
		if ((size_t) upload->part.len == limit)
			send_part(upload);
	}
	requests_advance();
}

static void
abandon(const Place *place, const char *id)
{
	request_wait(object_request(place, "DELETE", psprintf("uploadId=%s", id), NULL, 0));
}

/* Without an ending, any object will do. */
static bool
is_our_object(const Place *place, Bytes ending)
{
	Request *request = ending_request(place, Max(ending.len, 1));

	request_wait(request);
	return ending.len > 0 ? has_fetched(request, ending) : has_succeeded(request);
}

/*
 * Returns false if the condition has failed.  If an attempt has worked but its reply was lost, the
 * next finds the upload gone, or the object there.  So then we look at whose object that is.
 */
static bool
complete(Upload *upload, const char *condition, Bytes ending)
{
	char *body =
		psprintf("<CompleteMultipartUpload>%s</CompleteMultipartUpload>", upload->receipts.data);
	Request *request = object_request(upload->place, "POST", psprintf("uploadId=%s", upload->id),
									  body, strlen(body));

	request->is_slow = request->wants_document = true;
	if (condition != NULL)
		request->headers = lappend(request->headers, unconstify(char *, condition));
	request_wait(request);
	if (has_succeeded(request) || (request->attempts > 1 && request->reply.status / 100 == 4 &&
								   is_our_object(upload->place, ending)))
		return true;
	if (condition == NULL ||
		(request->reply.status != 409 && request->reply.status != 412 &&
		 !has_error_code(request, "NoSuchKey") && !has_error_code(request, "PreconditionFailed")))
		report_failure(request, "write");
	abandon(upload->place, upload->id);
	return false;
}

/*
 * A role that may not delete leaves its marker for zoned_cleanup(), and has done its job all the
 * same.
 */
void
upload_finish(Upload *upload)
{
	MemoryContext caller = MemoryContextSwitchTo(upload->memory);

	if (upload->id == NULL)
		expect_success(
			object_request(upload->place, "PUT", "", upload->part.data, upload->part.len), "write");
	else
	{
		send_last_part(upload);
		(void) complete(upload, NULL, (Bytes){upload->ending, ENDING_BYTES});
		if (upload->has_twin)
			abandon_uploads(upload->place);
		request_wait(object_request(upload->marker, "DELETE", "", NULL, 0));
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(upload->memory);
}

static Request *
with_source(Request *request, const Place *from)
{
	request->headers =
		lappend(request->headers, psprintf("x-amz-copy-source: /%s/%s", url_bucket(from->url),
										   escape_key(url_key(from->url))));
	request->is_slow = true;
	return request;
}

Request *
copy_request(const Place *from, const Place *to)
{
	return with_source(object_request(to, "PUT", "", "", 0), from);
}

/*
 * The store could copy a larger object in ranges.  But libcurl before 8.10 signs the two headers
 * for that in the wrong order.  So the bytes go through us.
 */
static void
relay_parts(Upload *upload, const Copy *copy)
{
	MemoryContext memory =
		AllocSetContextCreate(upload->memory, "zoned relay", ALLOCSET_SMALL_SIZES);

	begin_part(upload);
	for (uint64 start = 0; start < copy->size; start += FIRST_PART_BYTES)
	{
		size_t len = Min(FIRST_PART_BYTES, copy->size - start);
		Request *request;

		MemoryContextSwitchTo(memory);
		request = range_request(copy->from, "", start, len);
		request_wait(request);
		if (version_fetched(request, start).etag == NULL || request->reply.len != len)
			report_failure(request, "read");
		MemoryContextSwitchTo(upload->memory);
		upload_append(upload, request->reply.body, len);
		MemoryContextReset(memory);
	}
	send_last_part(upload);
}

bool
copy_object(const Copy *copy)
{
	Upload *upload = create_upload(copy->to);
	MemoryContext caller = MemoryContextSwitchTo(upload->memory);
	bool is_done;

	begin_multipart(upload);
	if (copy->size > MOST_COPIED_BYTES)
		relay_parts(upload, copy);
	else
	{
		Request *request =
			with_source(object_request(copy->to, "PUT", part_query(upload), "", 0), copy->from);

		add_receipt(upload, upload->parts,
					xml_text(expect_document(request, "write", "CopyPartResult"), "ETag"));
	}
	is_done = complete(upload,
					   copy->replaced == NULL	   ? "If-None-Match: *"
					   : copy->replaced[0] != '\0' ? psprintf("If-Match: %s", copy->replaced)
												   : NULL,
					   copy->ending);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(upload->memory);
	return is_done;
}

/* MinIO lists the uploads of one key only, which is why they need markers. */
void
abandon_uploads(const Place *place)
{
	Request *request =
		bucket_request(place, psprintf("prefix=%s&uploads=", escape_value(url_key(place->url))));
	const char *key = key_to_utf8(url_key(place->url));
	ListCell *cell;

	foreach(cell, xml_children(
					  expect_document(request, "list the uploads of", "ListMultipartUploadsResult"),
					  "Upload"))
		if (strcmp(xml_text(lfirst(cell), "Key"), key) == 0)
			abandon(place, escape_value(xml_text(lfirst(cell), "UploadId")));
}
