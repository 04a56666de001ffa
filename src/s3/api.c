/*
 * api.c
 *	  S3's requests, and what their replies mean.
 *
 * A reply's status does not tell all.  A request that keeps the server busy is answered with 200 at
 * once, and may end in an error all the same.  And a server may ignore a header that it does not
 * know, so we check that it has sent the bytes and the version that we asked for.
 *
 * We never use HEAD, whose errors have no body to say what is wrong.
 */
#include "postgres.h"

#include "compat.h"

#include "common/cryptohash.h"
#include "common/sha2.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "s3/api.h"
#include "s3/url.h"

#define HASH_OF_NOTHING "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

/* The most that we repeat of a server's own words. */
#define MAX_MESSAGE_BYTES 300

void
sha256(const void *data, size_t len, uint8 *digest)
{
	pg_cryptohash_ctx *context = pg_cryptohash_create(PG_SHA256);

	if (pg_cryptohash_init(context) < 0 || pg_cryptohash_update(context, data, len) < 0 ||
		pg_cryptohash_final(context, digest, PG_SHA256_DIGEST_LENGTH) < 0)
		elog(ERROR, "could not compute SHA-256: %s", pg_cryptohash_error(context));
	pg_cryptohash_free(context);
}

/* NULL unless the reply tells of an error.  An object's own bytes may look like one. */
static XmlElement *
error_in(const Request *request)
{
	const Reply *reply = &request->reply;
	XmlElement *root = reply->len > 0 && (reply->status >= 300 || request->body != NULL)
						   ? xml_parse(reply->body, reply->len)
						   : NULL;

	return root != NULL && strcmp(root->name, "Error") == 0 ? root : NULL;
}

bool
has_error_code(const Request *request, const char *code)
{
	XmlElement *error = error_in(request);

	return error != NULL && strcmp(xml_text(error, "Code"), code) == 0;
}

static bool
is_damaged_document(const Request *request)
{
	return request->reply.status == 200 && request->wants_document &&
		   xml_parse(request->reply.body, request->reply.len) == NULL;
}

static bool
has_passing_fault(Request *request)
{
	return is_damaged_document(request) || has_error_code(request, "InternalError") ||
		   has_error_code(request, "SlowDown") || has_error_code(request, "ServiceUnavailable") ||
		   has_error_code(request, "RequestTimeout") || has_error_code(request, "IncompleteBody") ||
		   has_error_code(request, "XAmzContentSHA256Mismatch");
}

/* The server checks the body against its hash, which is signed. */
static Request *
make_request(const Place *place, const char *method, const char *key, const char *query,
			 const char *body, size_t len)
{
	Request *request = request_create(place, method,
									  psprintf("%s/%s%s%s", place->bucket_url, escape_key(key),
											   query[0] != '\0' ? "?" : "", query));
	char hash[] = HASH_OF_NOTHING;
	uint8 digest[PG_SHA256_DIGEST_LENGTH];

	if (len > 0)
	{
		sha256(body, len, digest);
		hex_encode((const char *) digest, sizeof(digest), hash);
	}
	request->headers = list_make1(psprintf("x-amz-content-sha256: %s", hash));
	if (body != NULL)
		request->headers = lappend(request->headers, "Content-Type: application/octet-stream");
	request->body = body;
	request->body_len = len;
	request->has_passing_fault = has_passing_fault;
	return request;
}

Request *
object_request(const Place *place, const char *method, const char *query, const char *body,
			   size_t len)
{
	return make_request(place, method, url_key(place->url), query, body, len);
}

Request *
bucket_request(const Place *place, const char *query)
{
	return make_request(place, "GET", "", query, NULL, 0);
}

/* The range that a reply says it has, and the size of the whole. */
static bool
parse_content_range(const Reply *reply, uint64 *first, uint64 *last, uint64 *size)
{
	char *next = unconstify(char *, reply->content_range);

	if (reply->status != 206 || pg_strncasecmp(next, "bytes ", strlen("bytes ")) != 0)
		return false;
	*first = strtou64(next + strlen("bytes "), &next, 10);
	*last = *next == '-' ? strtou64(next + 1, &next, 10) : 0;
	*size = *next == '/' ? strtou64(next + 1, &next, 10) : 0;
	return *first <= *last && *last < *size && *next == '\0';
}

/* A proxy may cut a body short, and give it a length to match. */
static bool
has_passing_fault_of_range(Request *request)
{
	uint64 first;
	uint64 last;
	uint64 size;

	if (parse_content_range(&request->reply, &first, &last, &size) &&
		request->reply.len < last + 1 - first)
		request->reply.failure = "The reply was cut short";
	return request->reply.failure != NULL || has_passing_fault(request);
}

Request *
range_request(const Place *place, const char *etag, uint64 offset, size_t len)
{
	Request *request = object_request(place, "GET", "", NULL, 0);

	request->headers =
		lappend(request->headers, psprintf("Range: bytes=" UINT64_FORMAT "-" UINT64_FORMAT, offset,
										   offset + len - 1));
	if (etag != NULL && etag[0] != '\0')
		request->headers = lappend(request->headers, psprintf("If-Match: %s", etag));
	request->expected_len = len;
	request->has_passing_fault = has_passing_fault_of_range;
	return request;
}

ObjectVersion
version_fetched(const Request *request, uint64 offset)
{
	const Reply *reply = &request->reply;
	uint64 first = 0;
	uint64 last = reply->len - 1;
	uint64 size = reply->len;

	/* With 200 it is the whole object, which may be what we have asked for. */
	if (reply->failure != NULL ||
		(reply->status != 200 && !parse_content_range(reply, &first, &last, &size)) ||
		first != offset || last + 1 != Min(offset + request->expected_len, size) ||
		reply->len != last + 1 - first)
		return (ObjectVersion){NULL};
	return (ObjectVersion){reply->etag, size};
}

bool
has_succeeded(const Request *request)
{
	return request->reply.failure == NULL && request->reply.status / 100 == 2 &&
		   !is_damaged_document(request) && error_in(request) == NULL;
}

bool
found_no_object(const Request *request)
{
	return request->reply.status == 404 && !has_error_code(request, "NoSuchBucket");
}

/* What a server says may be anything, so we repeat it only as plain ASCII. */
static char *
printable(const Request *request, const char *text)
{
	char *copy = pstrdup(text);

	for (char *c = copy; *c != '\0'; c++)
		*c = *c >= ' ' && *c <= '~' ? *c : '?';
	copy = pnstrdup(without_credentials(copy, &request->place->credentials), MAX_MESSAGE_BYTES);
	if (copy[0] != '\0' && copy[strlen(copy) - 1] == '.')
		copy[strlen(copy) - 1] = '\0';
	return copy;
}

static char *
describe_reply(const Request *request)
{
	const Reply *reply = &request->reply;
	XmlElement *error = error_in(request);
	StringInfo text = makeStringInfo();

	if (reply->failure != NULL && !reply->is_too_long)
		appendStringInfo(text, "%s.", printable(request, reply->failure));
	else if (error != NULL)
		appendStringInfo(text, "%s answered with status %ld, %s.", request->place->host,
						 reply->status,
						 printable(request, psprintf("%s: %s", xml_text(error, "Code"),
													 xml_text(error, "Message"))));
	else
		appendStringInfo(text, "%s answered with status %ld.", request->place->host, reply->status);
	if (request->attempts > 1)
		appendStringInfo(text, " That was the last of %d attempts.", request->attempts);
	return text->data;
}

typedef struct Cause
{
	int sqlstate;
	const char *text;
	const char *hint;
} Cause;

static bool
has_wrong_credentials(const Request *request)
{
	return has_error_code(request, "InvalidAccessKeyId") ||
		   has_error_code(request, "SignatureDoesNotMatch") ||
		   has_error_code(request, "InvalidToken") || has_error_code(request, "InvalidTokenId") ||
		   has_error_code(request, "ExpiredToken");
}

static Cause
find_cause(const Request *request)
{
	const Reply *reply = &request->reply;
	const Place *place = request->place;
	const char *check_mapping = psprintf("Check the user mapping of role \"%s\" for server \"%s\".",
										 place->role, place->server);
	const char *check_server =
		psprintf("Check the endpoint and the region of server \"%s\".", place->server);

	if (reply->region[0] != '\0' && strcmp(reply->region, place->region) != 0)
		check_server = psprintf("The bucket is in region \"%s\". %s",
								printable(request, reply->region), check_server);

	if (reply->code == CURLE_PEER_FAILED_VERIFICATION || reply->code == CURLE_SSL_CACERT_BADFILE)
		return (Cause){
			ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION,
			psprintf("the certificate of %s could not be verified", place->host),
			psprintf(
				"If it is from an authority of your own, name that in the option ca_file of server \"%s\".",
				place->server)};
	if (reply->failure != NULL && !reply->is_too_long)
		return (Cause){ERRCODE_CONNECTION_FAILURE, reply->code == CURLE_OPERATION_TIMEDOUT
													   ? "the request timed out"
													   : "the connection failed"};
	if (reply->status / 100 == 3)
		return (Cause){ERRCODE_FDW_ERROR, "the server sent a redirect, which is never followed",
					   check_server};
	if (has_wrong_credentials(request))
		return (Cause){ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION, "the credentials were refused",
					   check_mapping};
	if (has_error_code(request, "NoSuchBucket"))
		return (Cause){ERRCODE_UNDEFINED_FILE,
					   psprintf("bucket \"%s\" does not exist", url_bucket(place->url))};
	if (has_error_code(request, "AuthorizationHeaderMalformed"))
		return (Cause){ERRCODE_FDW_ERROR, "the signature is for another region", check_server};
	if (reply->status == 401 || reply->status == 403)
		return (Cause){ERRCODE_INSUFFICIENT_PRIVILEGE, "access was denied", check_mapping};
	if (has_error_code(request, "NoSuchKey"))
		return (Cause){ERRCODE_UNDEFINED_FILE, "there is no such object"};
	if (reply->status == 200 && request->expected_len > 0)
		return (Cause){ERRCODE_FEATURE_NOT_SUPPORTED, "the server ignores the Range header",
					   check_server};
	if ((reply->status / 100 == 2 && error_in(request) == NULL) || reply->is_too_long)
		return (Cause){ERRCODE_PROTOCOL_VIOLATION, "the reply is not what S3 would send",
					   check_server};
	return (Cause){ERRCODE_IO_ERROR, psprintf("the server failed with status %ld", reply->status)};
}

void
report_failure(const Request *request, const char *action)
{
	Cause cause = find_cause(request);
	char *detail = describe_reply(request);

	ereport(ERROR, errcode(cause.sqlstate),
			errmsg("could not %s \"%s\": %s", action, request->place->url, cause.text),
			errdetail_internal("%s", detail), cause.hint != NULL ? errhint("%s", cause.hint) : 0);
}

void
expect_success(Request *request, const char *action)
{
	request_wait(request);
	if (!has_succeeded(request))
		report_failure(request, action);
}

XmlElement *
expect_document(Request *request, const char *action, const char *root)
{
	XmlElement *document;

	request->wants_document = true;
	expect_success(request, action);
	document = xml_parse(request->reply.body, request->reply.len);
	if (document == NULL || strcmp(document->name, root) != 0)
		report_failure(request, action);
	return document;
}

ObjectVersion
object_version(const Place *place)
{
	Request *request = range_request(place, NULL, 0, 1);
	ObjectVersion version;

	request_wait(request);
	if (found_no_object(request))
		return (ObjectVersion){NULL};

	/* An empty object has no byte to ask for. */
	if (request->reply.status == 416)
		return (ObjectVersion){"", 0};
	version = version_fetched(request, 0);
	if (version.etag == NULL)
		report_failure(request, "read");
	return version;
}

Request *
ending_request(const Place *place, size_t len)
{
	Request *request = object_request(place, "GET", "", NULL, 0);

	request->headers = lappend(request->headers, psprintf("Range: bytes=-%zu", len));
	return request;
}

bool
has_fetched(const Request *request, Bytes bytes)
{
	return request->reply.status == 206 && bytes.len > 0 &&
		   bytes_equal((Bytes){request->reply.body, request->reply.len}, bytes);
}

/* NULL if we could not name it.  Not every server escapes keys when it is asked to. */
static char *
listed_url(const Place *place, const XmlElement *page, const char *key)
{
	if (strcmp(xml_text(page, "EncodingType"), "url") == 0)
		key = unescape_key(key);
	else
		key = key_from_utf8(key, (int) strlen(key));
	if (key == NULL || strncmp(key, url_key(place->url), strlen(url_key(place->url))) != 0)
		return NULL;
	return psprintf(S3_SCHEME "%s/%s", url_bucket(place->url), key);
}

/* It goes back in a header.  Some servers leave out the quotes in a listing. */
static char *
listed_etag(const char *etag)
{
	if (etag[0] == '\0' || strpbrk(etag, "\r\n") != NULL)
		return "";
	return psprintf(etag[0] == '"' ? "%s" : "\"%s\"", etag);
}

static void
add_page(ObjectList *listing, const Place *place, const XmlElement *page)
{
	ListCell *cell;

	foreach(cell, xml_children(page, "Contents"))
	{
		ListedObject *object = palloc(sizeof(ListedObject));

		*object = (ListedObject){listed_url(place, page, xml_text(lfirst(cell), "Key")),
								 {listed_etag(xml_text(lfirst(cell), "ETag")),
								  strtou64(xml_text(lfirst(cell), "Size"), NULL, 10)}};
		if (object->url != NULL)
			listing->objects = lappend(listing->objects, object);
	}
	foreach(cell, xml_children(page, "CommonPrefixes"))
	{
		char *url = listed_url(place, page, xml_text(lfirst(cell), "Prefix"));

		if (url != NULL)
			listing->prefixes = lappend(listing->prefixes, url);
	}
}

/* A page may be short, or even empty, and yet not be the last. */
ObjectList
list_objects(const Place *place, bool is_deep)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext per_page = AllocSetContextCreate(caller, "zoned listing", ALLOCSET_DEFAULT_SIZES);
	const char *query =
		psprintf("%sencoding-type=url&list-type=2&prefix=%s", is_deep ? "" : "delimiter=%2F&",
				 escape_value(url_key(place->url)));
	const char *token = "";
	ObjectList listing = {NIL};

	for (bool has_more = true; has_more; MemoryContextReset(per_page))
	{
		Request *request;
		XmlElement *page;
		const char *next;

		MemoryContextSwitchTo(per_page);
		request = bucket_request(place, token[0] != '\0' ? psprintf("continuation-token=%s&%s",
																	escape_value(token), query)
														 : query);
		page = expect_document(request, "list", "ListBucketResult");
		MemoryContextSwitchTo(caller);

		add_page(&listing, place, page);
		has_more = strcmp(xml_text(page, "IsTruncated"), "true") == 0;
		next = xml_text(page, "NextContinuationToken");
		if (has_more && (next[0] == '\0' || strcmp(next, token) == 0))
			report_failure(request, "list");
		token = pstrdup(next);
	}
	MemoryContextDelete(per_page);
	return listing;
}

void
delete_object(const Place *place)
{
	Request *request = object_request(place, "DELETE", "", NULL, 0);

	request_wait(request);
	if (!found_no_object(request))
		expect_success(request, "delete");
}
